"""What an agent added, changed and removed in its workspace, and the stored content of those files."""

import os
import re
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.models.trial import FileChange
from skill_eval.system.files import digest_bytes, digest_file, walk, write_atomically
from skill_eval.system.globs import is_ignored
from skill_eval.system.secret_files import withhold_secrets


@dataclass(frozen=True)
class Blobs:
    """Produced files, each stored once under its digest."""

    folder: Path
    redact: Callable[[bytes], bytes] = bytes

    def put(self, content: bytes) -> str:
        content = self.redact(content)
        digest = digest_bytes(content)
        if self.get(digest) is None:
            write_atomically(self.folder / digest, content)
        return digest

    def mask_text(self, text: str) -> str:
        return self.redact(text.encode("utf-8", "replace")).decode("utf-8", "replace")

    def get(self, digest: str) -> bytes | None:
        """None if it is missing or damaged."""
        try:
            content = (self.folder / digest).read_bytes() if re.fullmatch(r"[0-9a-f]{64}", digest) else b""
        except OSError:
            return None
        return content if digest_bytes(content) == digest else None


CACHES = (
    ".git",
    ".terraform",
    "node_modules",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".venv",
    ".DS_Store",
)
"""What tools keep for themselves, and is neither an input nor the agent's work."""
MB = 1024 * 1024
KEPT_PER_FILE = 10 * MB
KEPT_PER_TRIAL = 50 * MB
_REMEMBERED_PER_FILE = MB // 4
_REMEMBERED_PER_TRIAL = 4 * MB


@dataclass(frozen=True)
class _FileState:
    identity: str
    size: int = 0
    link: str | None = None
    unreadable: str | None = None


class Snapshot:
    """A workspace before the agent runs. Small files are remembered, so that a change can be shown as a diff."""

    def __init__(
        self, workspace: Path, ignore: Sequence[str], is_withheld: Callable[[str, bytes], bool]
    ) -> None:
        self._is_withheld = is_withheld
        self._workspace = workspace
        self._ignore = ignore
        self._before = self._scan()
        self._contents: dict[str, bytes] = {}
        bytes_left = _REMEMBERED_PER_TRIAL
        for name, state in sorted(self._before.items(), key=lambda item: item[1].size):
            if not (state.link or state.unreadable) and state.size <= min(bytes_left, _REMEMBERED_PER_FILE):
                self._contents[name] = (workspace / name).read_bytes()
                bytes_left -= state.size

    def changes(self, blobs: Blobs) -> tuple[FileChange, ...]:
        after = self._scan()
        names = [
            name for name in self._before.keys() | after.keys() if self._before.get(name) != after.get(name)
        ]
        changes = []
        bytes_left = KEPT_PER_TRIAL
        # Smallest first, so that one huge file does not crowd out the rest.
        for name in sorted(names, key=lambda name: (after[name].size if name in after else 0, name)):
            change = self._change(name, after.get(name), blobs, bytes_left)
            changes.append(change)
            if change.blob:
                bytes_left -= change.size
        return tuple(sorted(changes, key=lambda change: change.path))

    def _change(self, name: str, state: _FileState | None, blobs: Blobs, bytes_left: int) -> FileChange:
        path = os.fsencode(name).decode("utf-8", "replace")
        earlier = self._contents.get(name)
        # The judge is shown what a removed file held.
        if state is None and earlier and self._is_withheld(name, earlier):
            earlier = None
        before = None if earlier is None else store_file(path, earlier, blobs)
        if state is None:
            return FileChange(path=path, kind="removed", before=before)
        not_kept = state.unreadable
        if state.size > KEPT_PER_FILE:
            not_kept = f"it is larger than {KEPT_PER_FILE // MB} MB"
        elif state.size > bytes_left:
            not_kept = f"the trial's files pass {KEPT_PER_TRIAL // MB} MB in all"
        blob = None
        if not (not_kept or state.link):
            blob = store_file(path, (self._workspace / name).read_bytes(), blobs)
        return FileChange(
            path=path,
            kind="modified" if name in self._before else "added",
            size=state.size,
            blob=blob,
            before=before,
            link=state.link,
            not_kept=not_kept,
        )

    def _scan(self) -> dict[str, _FileState]:
        if self._workspace.is_symlink() or not self._workspace.is_dir():
            return {}
        paths = walk(self._workspace, lambda path: is_ignored(self._name(path), self._ignore))
        return {self._name(path): _state(path) for path in paths if path.is_symlink() or not path.is_dir()}

    def _name(self, path: Path) -> str:
        return path.relative_to(self._workspace).as_posix()


def store_file(path: str, content: bytes, blobs: Blobs) -> str:
    return blobs.put(withhold_secrets(path, content, blobs.redact))


def _state(path: Path) -> _FileState:
    try:
        status = path.lstat()
        if stat.S_ISLNK(status.st_mode):
            target = os.fsencode(path.readlink())
            return _FileState(digest_bytes(target), link=target.decode("utf-8", "replace"))
        if not stat.S_ISREG(status.st_mode):
            return _FileState("special", unreadable="it is not a regular file")
        return _FileState(f"{digest_file(path)} {status.st_mode & stat.S_IXUSR}", status.st_size)
    except OSError as error:
        return _FileState("unreadable", unreadable=f"it could not be read ({error.strerror})")
