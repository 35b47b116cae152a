"""Where skill-eval's files are in an output folder, and how to tell them from anyone else's.

It goes by what a file holds, so that it works for a folder of any release and for a run that was killed.
"""

import json
import os
import re
from functools import cached_property
from pathlib import Path

from skill_eval.models.base import BLOBS, TRIALS, FrozenModel
from skill_eval.models.coverage import COVERAGE_JSON, COVERAGE_PAGE
from skill_eval.models.history import HISTORY
from skill_eval.models.results import Results
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial, TrialId
from skill_eval.system.files import digest_bytes, walk

RUN = "run.json"
CALIBRATION = "calibration.json"
IMPROVEMENT = "improve.json"
IMPROVE_PATCH = "improve.patch"
IMPROVE_HISTORY = "improve-history.json"
PATCH_HEADER = "Written by skill-eval improve."
LOCK = ".skill-eval.lock"
EARLIER_RUNS = "earlier-runs"
OVERVIEW = "overview.json"

_FILE_NAME = re.compile(r"(?P<variant>.+)-(?P<index>\d+)\.json")
_SAFE_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def trial_path(out: Path, trial_id: TrialId) -> Path:
    suite, case, variant, index = trial_id
    return _case_folder(out, suite, case) / f"{_slug(variant)}-{index}.json"


class PlannedPaths:
    """The files that a run's trials may be written to."""

    def __init__(self, out: Path, run: Run) -> None:
        self._cases: dict[Path, tuple[set[str], int | None]] = {}
        """By a case's folder, its variants and its number of trials."""
        for suite in run.suites:
            variants = {_slug(variant.name) for variant in suite.variants}
            for case in suite.cases:
                self._cases[_case_folder(out, suite.name, case.id)] = (variants, case.trials)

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
    if _SAFE_NAME.fullmatch(name) and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    readable = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "x"
    return f"{readable}.{digest_bytes(name.encode())[:10]}"


# How each file starts. When one changes, the old pattern must still match: stored runs have it.
_HEADERS = {
    RUN: r'\{\s*"format":\s*\d+,\s*"version":\s*"[^"]*",\s*"started_at"',
    "results.json": r'\{\s*"format":\s*\d+,\s*"status":\s*"(passed|failed|inconclusive)",\s*"pass_rate"',
    "summary.md": (
        r"## \S+ .*: (passed|failed|inconclusive), (nothing was scored|\S+% \(\S+ of \S+ assertion)"
        r"|## \S+ (No case was run|This shard was dealt no case)\s"
        r"|## .*\n<!--skill-eval-->\n"
    ),
    "report.html": r"(?s)<!doctype html>.*This page needs JavaScript\. summary\.md, beside it",
    "junit.xml": r'<\?xml [^>]*>\s*<testsuites name="skill-eval"',
}
_OTHER_HEADERS = {
    CALIBRATION: r'\{\s*"format":\s*\d+,\s*"total":\s*\d+,\s*"agreed"',
    IMPROVEMENT: r'\{\s*"format":\s*\d+,\s*"outcome":\s*"[^"]*",\s*"verdict"',
    IMPROVE_PATCH: re.escape(PATCH_HEADER),
    IMPROVE_HISTORY: r'\{\s*"format":\s*\d+,\s*"skill_histories"',
    COVERAGE_JSON: r'\{\s*"format":\s*\d+,\s*"skill":\s*".*",\s*"suite"',
    COVERAGE_PAGE: r"(?s)<!doctype html>.*This page needs JavaScript\. coverage\.json, beside it",
}
"""The files of other commands. They are no part of a run, so a run neither replaces nor removes them."""
_HEADER_LENGTH = 100_000
"""Long, because the page's styles come before its first words."""
_RECORDS: dict[str, type[FrozenModel]] = {RUN: Run, "results.json": Results}
_BLOB = re.compile(r"[0-9a-f]{64}")
_HALF_WRITTEN = re.compile(r"\.[0-9a-f]{32}\.partial")
"""What `write_atomically` leaves behind when it is killed."""


class Ownership:
    """An output folder as it is now. `runs` are those whose trials it may hold."""

    def __init__(self, folder: Path, *runs: Run | None) -> None:
        self._folder = folder
        self._trials = folder / TRIALS
        self._planned = [PlannedPaths(folder, run) for run in runs if run]

    def trial_files(self) -> list[Path]:
        """The files to read as trials. One that is damaged is among them, so that it is not passed over."""
        paths = sorted(self._trials.glob("*/*/*.json"))
        return [path for path in paths if self._is_planned(path) or self._holds_its_trial(path)]

    def case_files(self, suite: str, case: str) -> list[Path]:
        """Like `trial_files`, of one case."""
        paths = sorted(_case_folder(self._folder, suite, case).glob("*.json"))
        return [path for path in paths if self._is_planned(path) or self._holds_its_trial(path)]

    def own_files(self) -> list[Path]:
        """Every file that skill-eval wrote."""
        if not self._has_held_a_run:
            return []
        own = [self._folder / name for name in _HEADERS if not self._is_foreign(name)]
        own += [path for path in self._folder.iterdir() if _HALF_WRITTEN.fullmatch(path.name)]
        if _is_plain_folder(self._trials):
            own += [path for path in walk(self._trials) if self._is_own_among_trials(path)]
        return [self._folder / LOCK, *own]

    def conflicts_with_reports(self) -> list[Path]:
        return [self._folder / name for name in _HEADERS if name != RUN and self._is_foreign(name)]

    def conflicts_with(self, run: Run) -> list[Path]:
        """Other people's files that `run` would replace, and links that it would write through."""
        found = [self._folder / name for name in _HEADERS if self._is_foreign(name)]
        if (self._folder / LOCK).is_symlink():
            found.append(self._folder / LOCK)
        for folder in (self._folder / EARLIER_RUNS, self._folder / EARLIER_RUNS / BLOBS):
            if os.path.lexists(folder) and not _is_plain_folder(folder):
                found.append(folder)
        if not os.path.lexists(self._trials):
            return found
        if not _is_plain_folder(self._trials) or (any(self._trials.iterdir()) and not self._has_held_a_run):
            return [*found, self._trials]
        planned = PlannedPaths(self._folder, run)
        folders = {self._trials / BLOBS, *planned.folders()}
        for path in walk(self._trials):
            if path in folders and not _is_plain_folder(path):
                found.append(path)
            if path in planned and not self._is_own_among_trials(path):
                found.append(path)
        return found

    @cached_property
    def _has_held_a_run(self) -> bool:
        if os.path.lexists(self._folder / LOCK):
            return True
        if any(_has_our_header(self._folder / name) for name in _HEADERS):
            return True
        return any(map(self._holds_its_trial, self._trials.glob("*/*/*.json")))

    def _is_foreign(self, name: str) -> bool:
        path = self._folder / name
        if not os.path.lexists(path) or _has_our_header(path):
            return False
        if not _is_plain_file(path):
            return True
        # Without its header it can only be a damaged file of ours, and only where a run has been.
        if not self._has_held_a_run:
            return True
        if name in _RECORDS:
            return not _may_be_damaged(path, _RECORDS[name])
        return path.stat().st_size > 0

    def _is_own_among_trials(self, path: Path) -> bool:
        if not _is_plain_file(path):
            return False
        if _HALF_WRITTEN.fullmatch(path.name):
            return True
        if path.parent == self._trials / BLOBS:
            return _BLOB.fullmatch(path.name) is not None
        return self._holds_its_trial(path) or (self._is_planned(path) and _may_be_damaged(path, Trial))

    def _is_planned(self, path: Path) -> bool:
        return any(path in planned for planned in self._planned)

    def _holds_its_trial(self, path: Path) -> bool:
        """Whether it holds the trial that belongs at this path. A copy under another name does not."""
        if path.suffix != ".json" or not path.is_file():
            return False
        try:
            data = json.loads(path.read_bytes())
            trial_id = TrialId(data["suite"], data["case"], data["variant"], data["index"])
            return path == trial_path(self._folder, trial_id)
        except (OSError, ValueError, KeyError, TypeError):
            return False


def is_own_name(name: str) -> bool:
    """Whether some command writes a file or folder of this name at the top of `--out`."""
    return name in (*_HEADERS, *_OTHER_HEADERS, LOCK, TRIALS, EARLIER_RUNS, HISTORY)


def own_blobs(folder: Path) -> list[Path]:
    if not _is_plain_folder(folder):
        return []
    return [path for path in folder.iterdir() if _BLOB.fullmatch(path.name) and _is_plain_file(path)]


def out_folder_above(folder: Path) -> Path | None:
    """If `folder` holds an earlier run, the `--out` folder that keeps it."""
    if not (folder / OVERVIEW).is_file():
        return None
    parent = folder.resolve().parent
    return parent.parent if parent.name == EARLIER_RUNS else None


def is_from_another_command(path: Path) -> bool:
    return path.name in _OTHER_HEADERS and _starts_with(path, _OTHER_HEADERS[path.name])


def _has_our_header(path: Path) -> bool:
    return _starts_with(path, _HEADERS[path.name])


def _starts_with(path: Path, pattern: str) -> bool:
    if not _is_plain_file(path):
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return re.match(pattern, file.read(_HEADER_LENGTH)) is not None


def _may_be_damaged(path: Path, kind: type[FrozenModel]) -> bool:
    """Whether it may be what is left of such a record. Valid JSON with other fields is someone else's."""
    try:
        data = json.loads(path.read_bytes())
    except ValueError:
        return True
    return not data or (isinstance(data, dict) and data.keys() <= kind.model_fields.keys())


def _is_plain_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def _is_plain_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
