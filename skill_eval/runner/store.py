"""The output folder: `run.json`, and under `trials/` one file for each trial and the files that they produced."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from skill_eval.english import join_names
from skill_eval.errors import InputError, SkillEvalError
from skill_eval.models.base import BLOBS, OWN_BLOB_FOLDERS, TRIALS, FrozenModel
from skill_eval.models.calibration import Calibration
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial
from skill_eval.runner.migrations import migrate_run
from skill_eval.runner.ownership import (
    CALIBRATION,
    EARLIER_RUNS,
    LOCK,
    RUN,
    Ownership,
    is_from_another_command,
    out_folder_above,
    own_blobs,
    trial_path,
)
from skill_eval.system.files import write_atomically
from skill_eval.system.redaction import Redactor
from skill_eval.workspace.snapshot import Blobs

Stored = TypeVar("Stored", bound=FrozenModel)

_DEFAULT_NAME = ".skill-eval"


@dataclass(frozen=True)
class _SharedBlobs(Blobs):
    """An earlier run's. A file that the latest run has too is stored only there."""

    of_latest: Path = Path()

    def get(self, digest: str) -> bytes | None:
        content = super().get(digest)
        return Blobs(self.of_latest).get(digest) if content is None else content


class Store:
    def __init__(self, folder: Path, redactor: Redactor | None = None) -> None:
        self.folder = folder
        self.redactor = redactor or Redactor()
        self._run = folder / RUN
        self._lock = folder / LOCK
        self._trials = folder / TRIALS
        self.blobs = Blobs(self._trials / BLOBS, self.redactor.data)
        self.blob_folders: tuple[str, ...] = OWN_BLOB_FOLDERS
        """As seen from `folder`."""
        if out := out_folder_above(folder):
            shared, of_latest = out / EARLIER_RUNS / BLOBS, out / TRIALS / BLOBS
            self.blobs = _SharedBlobs(shared, self.redactor.data, of_latest)
            self.blob_folders = tuple(
                Path(os.path.relpath(each, folder.resolve())).as_posix() for each in (shared, of_latest)
            )

    @contextlib.contextmanager
    def reopened(self, *, to_change_trials: bool = False) -> Iterator[None]:
        """Locks the folder of a stored run, whose reports are to be written again."""
        run = self.read_run()
        if to_change_trials:
            self.check_room_for(run)
        else:
            self.check_room_for_reports()
        with self.locked():
            yield

    @contextlib.contextmanager
    def opened_to_read(self) -> Iterator[None]:
        """Locks the folder without adding to it. Where there is no lock file, no run is at work."""
        with self.locked() if os.path.lexists(self._lock) else contextlib.nullcontext():
            yield

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other processes and threads out. Check for room first: this leaves a lock file behind."""
        import filelock  # It is slow to import, and most commands need no lock.

        lock = filelock.FileLock(self._lock, blocking=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(
                f"{self.folder}: another skill-eval is using this folder. "
                "Wait until it ends, or give each run its own --out."
            ) from None
        except OSError:
            pass  # A read-only folder can still be read, and whatever writes to it reports that it cannot.
        try:
            yield
        finally:
            lock.release()

    def is_in_use(self) -> bool:
        try:
            with self.opened_to_read():
                return False
        except InputError:
            return True

    def check_room_for(self, run: Run) -> None:
        """Refuses a folder in which `run` would replace someone else's file, or write through a link."""
        with self.opened_to_read(), self.explain_write_errors():
            self._refuse(Ownership(self.folder, self.last_run(), run).conflicts_with(run))

    def check_room_for_reports(self) -> None:
        with self.explain_write_errors():
            self._refuse(Ownership(self.folder).conflicts_with_reports())

    def check_room_for_files(self, *names: str) -> None:
        """For the files of a command other than `run`."""
        paths = [self.folder / name for name in names]
        with self.explain_write_errors():
            self._refuse(
                [path for path in paths if os.path.lexists(path) and not is_from_another_command(path)]
            )

    def _refuse(self, foreign: list[Path]) -> None:
        if not foreign:
            return
        names = join_names([path.relative_to(self.folder).as_posix() for path in foreign], 5)
        was, it = ("was", "it") if len(foreign) == 1 else ("were", "them")
        raise InputError(
            f"{self.folder}: {names} {was} not written by skill-eval, which would write over {it}. "
            f"Move {it} away, or choose another folder with --out."
        )

    @contextlib.contextmanager
    def explain_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"--out: {self.folder} cannot be written ({error}). Choose another folder."
            ) from error

    def own_files(self, run: Run) -> list[Path]:
        """Every file that skill-eval wrote, as far as the last run and the coming one can tell."""
        with self.explain_write_errors():
            return Ownership(self.folder, self.last_run(), run).own_files()

    def begin(self, run: Run, carried_over: Iterable[Trial] = ()) -> None:
        """Clear the last run, so that nothing of it can pass for a result of this one."""
        carried = {trial_path(self.folder, trial.id) for trial in carried_over}
        # The blobs stay until the run has ended, when it is known which of them are still used.
        stale = set(self.own_files(run)) - {self._run, self._lock, *carried, *own_blobs(self.blobs.folder)}
        with self.explain_write_errors():
            self.write_run(run)
            self._hide_from_git()
            for path in stale:
                self._remove(path)
            self._trials.mkdir(exist_ok=True)

    def copy_run(self, trials: Iterable[Trial], target: Path) -> None:
        """Byte for byte, without reports and blobs. `run.json` comes last, so half a copy is no run."""
        for trial in trials:
            source = trial_path(self.folder, trial.id)
            if source.is_file():
                write_atomically(trial_path(target, trial.id), source.read_bytes())
        write_atomically(target / RUN, self._run.read_bytes())

    def clear(self) -> None:
        """Removes the run and its reports. `run.json` goes first, so what a kill leaves is no run."""
        own = Ownership(self.folder, self.last_run()).own_files()
        for path in sorted(own, key=lambda path: path != self._run):
            self._remove(path)
        with contextlib.suppress(OSError):
            self._trials.rmdir()

    def prepare_folder(self) -> None:
        """Makes the folder, and refuses one that cannot be written to."""
        with self.explain_write_errors():
            self.folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.folder).close()
            self._hide_from_git()

    def _hide_from_git(self) -> None:
        if self.folder.name == _DEFAULT_NAME and not os.path.lexists(self.folder / ".gitignore"):
            write_atomically(self.folder / ".gitignore", "*\n")

    def _remove(self, path: Path) -> None:
        """Removes a file, and the folders under `trials/` that this leaves empty."""
        path.unlink(missing_ok=True)
        for folder in path.parents:
            if self._trials not in folder.parents or any(folder.iterdir()):
                return
            folder.rmdir()

    def write_run(self, run: Run) -> None:
        write_atomically(self._run, self.redactor.record(run).model_dump_json())

    def write_trial(self, trial: Trial) -> None:
        write_atomically(trial_path(self.folder, trial.id), trial.model_dump_json(indent=1))

    def write_calibration(self, calibration: Calibration) -> Path:
        return self.write_file(CALIBRATION, calibration.model_dump_json(indent=1) + "\n")

    def write_file(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        try:
            write_atomically(path, content)
        except OSError as error:
            raise SkillEvalError(f"{path} could not be written: {error}. Fix that, and run again.") from error
        return path

    def read_run(self) -> Run:
        if not self._run.is_file():
            raise InputError(f"{self.folder}: there is no run.json here. Give the --out folder of a run.")
        return read_record(self._run, Run)

    def read_trials(self) -> list[Trial]:
        return [read_record(path, Trial) for path in self._trial_files()]

    def read_case(self, run: Run, suite: str, case: str) -> list[Trial]:
        """The trials of one case, however many others there are."""
        return [read_record(path, Trial) for path in Ownership(self.folder, run).case_files(suite, case)]

    def last_run(self) -> Run | None:
        """None if there is none, or it cannot be read."""
        return _read_or_none(self._run, Run)

    def last_trials(self) -> list[Trial]:
        """Those that can still be read."""
        return [trial for path in self._trial_files() if (trial := _read_or_none(path, Trial))]

    def _trial_files(self) -> list[Path]:
        return Ownership(self.folder, self.last_run()).trial_files()


def read_record(path: Path, kind: type[Stored]) -> Stored:
    try:
        data = json.loads(path.read_bytes())
        newest = kind.model_fields["format"].default
        if data["format"] > newest:
            raise InputError(
                f"{path}: it has format {data['format']}, and this version reads up to {newest}. "
                "Upgrade skill-eval."
            )
        if kind is Run:
            data = migrate_run(data)
        if data["format"] != newest:
            raise ValueError(f"there is no format {data['format']}")
        return kind.model_validate(data)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        reason = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(f"{path}: it is damaged ({reason}). Remove it, or run again.") from error


def _read_or_none(path: Path, kind: type[Stored]) -> Stored | None:
    try:
        return read_record(path, kind)
    except InputError:
        return None
