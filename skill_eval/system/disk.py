"""Notices that the disk was full during a trial, even if there is room again by its end."""

import contextlib
import errno
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from skill_eval.errors import TrialError
from skill_eval.system.files import walk

_LEAST_FREE_BYTES = 128 * 1024
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_ERROR_PHRASES = ("no space left on device", "disk quota exceeded", "edquot", "not enough space on the disk")
# As the tools of a shell, Python and Node word it. A later command may hide that one of them failed.
_ERROR_LINE = re.compile(
    r"(?:^[\w./-]{1,99}: .{0,999}: |\[Errno \d+\] |ENOSPC: )(?:No space left on device|Disk quota exceeded)",
    re.MULTILINE | re.IGNORECASE,
)
_MOST_SEARCHED_FILES = 2000
_LARGEST_SEARCHED_BYTES = 1024 * 1024


class DiskWatch:
    def __init__(self, folder: Path, workspace: Path) -> None:
        self._folder = folder
        self._workspace = workspace
        self._symptom: str | None = None

    def sample(self) -> None:
        """Cheap enough to call many times a second while a program runs."""
        with contextlib.suppress(OSError):
            # The figure alone proves nothing: root may write past it, and some file systems give none.
            if not self._symptom and shutil.disk_usage(self._folder).free < _LEAST_FREE_BYTES:
                self._try_writing()

    def read_output(self, output: str, *, failed: bool, quotable: Iterable[str]) -> None:
        """Take note if a program said that it ran out of room.

        A case may be about full disks, so words that `quotable` or a file of the workspace holds prove nothing.
        """
        lowered = output.lower()
        for words in _ERROR_PHRASES:
            if words not in lowered or not (failed or _ERROR_LINE.search(output)):
                continue
            if not any(words in text.lower() for text in quotable) and not self._is_in_a_file(words):
                self._symptom = f'a program reported "{words}"'

    def confirm(self) -> None:
        """Raises `TrialError` if the disk is full or has been."""
        self._try_writing()
        if self._symptom:
            raise TrialError(
                f"The disk or its quota was full during the trial ({self._symptom}). "
                f"Free some space in {tempfile.gettempdir()}, or point TMPDIR at a larger disk, and run again."
            )

    def _try_writing(self) -> None:
        """This also detects a quota or a lack of inodes, which the free space does not show."""
        try:
            with tempfile.TemporaryFile(dir=self._folder) as file:
                file.write(bytes(_LEAST_FREE_BYTES))
        except OSError as error:
            if error.errno in _DISK_FULL:
                self._symptom = os.strerror(error.errno).lower()

    def _is_in_a_file(self, words: str) -> bool:
        with contextlib.suppress(OSError):
            for path in itertools.islice(walk(self._workspace), _MOST_SEARCHED_FILES):
                if path.is_symlink() or not path.is_file() or path.stat().st_size > _LARGEST_SEARCHED_BYTES:
                    continue
                if words.encode() in path.read_bytes().lower():
                    return True
        return False
