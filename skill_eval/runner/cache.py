"""Attempts and grades, kept between runs, and which of them a run may take over."""

import contextlib
import io
import time
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import platformdirs

from skill_eval.models.base import FORMAT, FrozenModel
from skill_eval.models.trial import Trial
from skill_eval.runner.fairness import find_fault
from skill_eval.runner.grading import GradedAttempt
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.reach import reached_outside
from skill_eval.settings import Settings
from skill_eval.system.files import write_atomically
from skill_eval.workspace.snapshot import Blobs

Entry = TypeVar("Entry", bound=FrozenModel)

LIFETIME_S = 14 * 24 * 3600
"""Models change behind their names, so an old attempt stops speaking for a new one."""
CAPACITY_BYTES = 1024**3

_RECORD = "entry.json"
_DAMAGE = (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Cache:
    folder: Path | None
    """None keeps nothing."""

    @classmethod
    def open(cls, settings: Settings) -> "Cache":
        if settings.no_cache:
            return cls(None)
        return cls((settings.cache_dir or platformdirs.user_cache_path("skill-eval")) / f"v{FORMAT}")

    def get(self, key: str, kind: type[Entry], blobs: Blobs | None = None) -> Entry | None:
        """Its files go into `blobs`. An entry that is expired or damaged is a miss."""
        if not self.folder:
            return None
        try:
            with zipfile.ZipFile(self.folder / f"{key}.zip") as archive:
                if time.time() - float(archive.comment) > LIFETIME_S:
                    return None
                entry = kind.model_validate_json(archive.read(_RECORD))
                for name in archive.namelist():
                    if name != _RECORD and blobs:
                        blobs.put(archive.read(name))
                return entry
        except _DAMAGE:
            return None

    def put(
        self, key: str, entry: FrozenModel, files: Iterable[bytes] = (), made_at: float | None = None
    ) -> None:
        """Raises `OSError`."""
        if not self.folder:
            return
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = f"{made_at or time.time():.0f}".encode()
            archive.writestr(_RECORD, entry.model_dump_json())
            for number, content in enumerate(files):
                archive.writestr(str(number), content)
        write_atomically(self.folder / f"{key}.zip", buffer.getvalue())

    def prune(self, capacity_bytes: int = CAPACITY_BYTES) -> None:
        """Drop what has expired, then the oldest until the rest fits. Another run may be doing the same."""
        entries = []
        for pattern in ("?" * 64 + ".zip", ".*.partial"):
            for path in self.folder.glob(pattern) if self.folder else ():
                with contextlib.suppress(OSError):
                    entries.append((path.stat().st_mtime, path.stat().st_size, path))
        for written_at, size, path in sorted(entries, reverse=True):
            capacity_bytes -= size
            if capacity_bytes < 0 or time.time() - written_at > LIFETIME_S:
                with contextlib.suppress(OSError):
                    path.unlink()


class TrialCache:
    def __init__(self, cache: Cache, resumed: Iterable[Trial] = ()) -> None:
        self.cache = cache
        self._resumed = {trial.attempt_key: trial for trial in resumed}

    def find(self, planned: PlannedTrial, blobs: Blobs | None = None) -> GradedAttempt | None:
        """A graded that needs no agent. Its files go into `blobs`."""
        cached = self.cache.get(planned.key, GradedAttempt, blobs)
        resumed = GradedAttempt.of(self._resumed[planned.key]) if planned.key in self._resumed else None
        for graded in (cached, resumed):
            if (
                graded
                and _is_reusable(planned, graded)
                and graded.without_timeouts().is_reusable_for(planned)
            ):
                return graded.without_timeouts()
        return None

    def keep(self, planned: PlannedTrial, graded: GradedAttempt, blobs: Blobs) -> None:
        """Raises `OSError`."""
        if not _is_reusable(planned, graded) or reached_outside(graded.attempt.transcript, planned.config):
            return
        files = [blobs.get(digest) for digest in sorted(graded.attempt.blobs)]
        if None not in files:
            self.cache.put(
                planned.key, graded.without_timeouts(), [content or b"" for content in files], graded.made_at
            )


def _is_reusable(planned: PlannedTrial, graded: GradedAttempt) -> bool:
    """Whether the attempt speaks for a new one. One that time or the machine cut short does not."""
    return graded.attempt.transcript.ending != "timeout" and not find_fault(planned, graded.attempt)
