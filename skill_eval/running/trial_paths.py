"""Where each trial's file is in an output folder."""

import re
from pathlib import Path

from skill_eval.domain.run import Run
from skill_eval.domain.trial import Place
from skill_eval.system.files import digest_bytes

TRIALS = "trials"
BLOBS = "_files"
"""The folder under `trials/` for the files that trials produced."""

_FILE_NAME = re.compile(r"(?P<variant>.+)-(?P<index>\d+)\.json")


def trial_path(out: Path, place: Place) -> Path:
    suite, case, variant, index = place
    return _case_folder(out, suite, case) / f"{_slug(variant)}-{index}.json"


class PlannedPaths:
    """The files that a run's trials may be written to."""

    def __init__(self, out: Path, run: Run) -> None:
        self._cases: dict[Path, tuple[set[str], int | None]] = {}
        for each in run.suites:
            variants = {_slug(variant.name) for variant in each.suite.variants}
            for case in each.suite.cases:
                self._cases[_case_folder(out, each.suite.name, case.id)] = (variants, case.trials)

    def folders(self) -> set[Path]:
        return {*self._cases, *(folder.parent for folder in self._cases)}

    def __contains__(self, path: Path) -> bool:
        name = _FILE_NAME.fullmatch(path.name)
        if name is None or path.parent not in self._cases:
            return False
        variants, trials = self._cases[path.parent]
        return name["variant"] in variants and (trials is None or int(name["index"]) < trials)


def _case_folder(out: Path, suite: str, case: str) -> Path:
    return out / TRIALS / _slug(suite) / _slug(case)


def _slug(name: str) -> str:
    """A file name that every system and artifact upload takes, and that no other name shares."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name) and not re.fullmatch(
        r"con|prn|aux|nul|com\d|lpt\d", name
    ):
        return name
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:40] or 'x'}.{digest_bytes(name.encode())[:10]}"
