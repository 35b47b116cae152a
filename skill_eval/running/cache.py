"""Attempts and grades, kept between runs. An entry is one zip file, so it is written, checked and dropped whole."""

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

from skill_eval.domain.record import FORMAT, Record
from skill_eval.domain.settings import Settings
from skill_eval.running.blobs import Blobs
from skill_eval.system.files import write_atomically

Entry = TypeVar("Entry", bound=Record)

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

    def put(self, key: str, entry: Record, files: Iterable[bytes] = (), made_at: float | None = None) -> None:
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
