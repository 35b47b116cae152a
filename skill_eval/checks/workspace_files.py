"""Finds and reads files in a workspace, whatever links, pipes and huge files the agent left there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skill_eval.checks.context import CheckContext
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system import globs
from skill_eval.system.clock import Clock

LARGEST_FILE_BYTES = 64 * 1024 * 1024
SEARCH_TIME_S = 30.0
_WILDCARD = re.compile(r"[*?\[{]")


class NotAFileError(Exception):
    """What the agent left at a path is not a file that can be read. The check then fails."""


class WorkspaceFiles:
    """Paths are relative and POSIX. A link is followed only as far as it stays inside."""

    def __init__(self, context: CheckContext) -> None:
        folder = context.live_trial_env.workspace
        # The last part is left unresolved, in case the folder itself was swapped for a link.
        self._root = folder.parent.resolve() / folder.name
        self._ignore = context.config.ignore

    def find(self, glob: str) -> list[str]:
        """Every file, folder and link that fits `glob`, or else the one that is spelled just like it."""
        path = PurePosixPath(glob)
        if path.is_absolute() or ".." in path.parts:
            raise BrokenCaseError(f"{glob} is outside the workspace. Give a path relative to it")
        glob = path.as_posix()
        if self.is_inside(path.parent.as_posix()) and os.path.lexists(self._root / glob):
            return [glob]
        if not _WILDCARD.search(glob):
            return []
        return [path for path in self._search(glob) if globs.matches(path, glob)]

    def is_inside(self, path: str) -> bool:
        """Whether `path` exists and, with its links followed, is inside the workspace."""
        target = self._target(path)
        return target.is_relative_to(self._root) and os.path.exists(target)  # noqa: PTH110 (never raises)

    def is_folder(self, path: str) -> bool:
        return self.is_inside(path) and self._target(path).is_dir()

    def read(self, path: str) -> bytes:
        if not self.is_inside(path):
            raise NotAFileError(f"{path} is a link that leads nowhere in the workspace")
        try:
            if not self._target(path).is_file():  # Opening a named pipe would wait for a writer.
                raise NotAFileError(f"{path} is not a regular file")
            with self._target(path).open("rb") as file:
                content = file.read(LARGEST_FILE_BYTES + 1)
        except OSError as error:
            raise TrialError(f"{path} could not be read: {error.strerror}") from error
        if len(content) > LARGEST_FILE_BYTES:
            raise TrialError(
                f"{path} is over the {LARGEST_FILE_BYTES >> 20} MB limit. Check it with a command"
            )
        return content

    def _target(self, path: str) -> Path:
        return Path(os.path.realpath(self._root / path))

    def _search(self, glob: str) -> Iterator[str]:
        start = _WILDCARD.split(glob)[0].rpartition("/")[0]
        if not self.is_inside(start):
            return
        clock = Clock(SEARCH_TIME_S)
        for folder, folders, files in os.walk(self._root / start):
            if clock.expired:
                raise TrialError(
                    f"looking for {glob} took over {SEARCH_TIME_S:g} s. Name the folder to search"
                )
            parent = PurePosixPath(Path(folder).relative_to(self._root).as_posix())
            folders[:] = sorted(name for name in folders if self._is_searched(parent / name, glob))
            yield from (str(parent / name) for name in (*folders, *sorted(files)))
            if "**" not in glob and len(parent.parts) >= glob.count("/"):
                folders.clear()

    def _is_searched(self, folder: PurePosixPath, glob: str) -> bool:
        """`**/*.md` must not be matched by the installed skill, or by something in `node_modules`."""
        if folder.name in glob.split("/"):
            return True
        ignored = globs.is_ignored(str(folder), self._ignore)
        return not ignored or globs.is_ignored(str(folder.parent), self._ignore)
