"""The output folder: `run.json`, and under `trials/` one file for each trial and the files that they produced."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from skill_eval.domain.record import FORMAT, Record
from skill_eval.domain.run import Run
from skill_eval.domain.trial import Trial
from skill_eval.errors import InputError
from skill_eval.running.blobs import Blobs
from skill_eval.system.files import digest_bytes, remove_tree, write_atomically
from skill_eval.system.secrets import Redactor

Stored = TypeVar("Stored", bound=Record)

_REPORTS = ("results.json", "summary.md", "report.html", "junit.xml")
_DEFAULT_NAME = ".skill-eval"


class Store:
    def __init__(self, folder: Path, redactor: Redactor | None = None) -> None:
        self.folder = folder
        self.redactor = redactor or Redactor()
        self._run = folder / "run.json"
        self._trials = folder / "trials"
        self.blobs = Blobs(self._trials / "_files", self.redactor.data)

    def begin(self, run: Run, carried_over: Iterable[Trial] = ()) -> None:
        """Clear the last run, so that nothing of it can pass for a result of this one."""
        if self._trials.exists() and not self._run.exists():
            raise InputError(f"--out: {self._trials} was not written by skill-eval. Choose another folder.")
        kept = {self._path(trial): trial for trial in carried_over}
        try:
            self.write_run(run)
            if self.folder.name == _DEFAULT_NAME:
                write_atomically(self.folder / ".gitignore", "*\n")
            for stale in (*(self.folder / name for name in _REPORTS), *self._trial_files()):
                if stale not in kept:
                    stale.unlink(missing_ok=True)
            if not kept and not self._trials.is_symlink():
                remove_tree(self._trials)
            self._trials.mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(
                f"--out: {self.folder} cannot be written ({error}). Choose another folder."
            ) from error

    def write_run(self, run: Run) -> None:
        write_atomically(self._run, self.redactor.record(run).model_dump_json())

    def write_trial(self, trial: Trial) -> None:
        write_atomically(self._path(trial), trial.model_dump_json(indent=1))

    def read_run(self) -> Run:
        if not self._run.is_file():
            raise InputError(f"{self.folder}: there is no run.json here. Give the --out folder of a run.")
        return _read(self._run, Run)

    def read_trials(self) -> list[Trial]:
        return [_read(path, Trial) for path in self._trial_files()]

    def last_run(self) -> Run | None:
        return _read_if_sound(self._run, Run)

    def last_trials(self) -> list[Trial]:
        """Those that can still be read."""
        return [trial for path in self._trial_files() if (trial := _read_if_sound(path, Trial))]

    def _trial_files(self) -> list[Path]:
        return sorted(self._trials.glob("*/*/*.json"))

    def _path(self, trial: Trial) -> Path:
        return (
            self._trials
            / _slug(trial.suite)
            / _slug(trial.case)
            / f"{_slug(trial.variant)}-{trial.index}.json"
        )


def _slug(name: str) -> str:
    """A file name that every system and artifact upload takes, and that no other name shares."""
    if re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name) and not re.fullmatch(
        r"con|prn|aux|nul|com\d|lpt\d", name
    ):
        return name
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:40] or 'x'}.{digest_bytes(name.encode())[:10]}"


def _read(path: Path, kind: type[Stored]) -> Stored:
    try:
        data = json.loads(path.read_bytes())
        if (version := data["format"]) != FORMAT:
            raise InputError(
                f"{path}: it has format {version}, and this version reads {FORMAT}. Upgrade skill-eval."
            )
        return kind.model_validate(data)
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(f"{path}: it is damaged ({reason}). Remove it, or run again.") from error


def _read_if_sound(path: Path, kind: type[Stored]) -> Stored | None:
    try:
        return _read(path, kind)
    except InputError:
        return None
