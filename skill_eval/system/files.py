"""Walking, copying, digesting and writing files."""

import contextlib
import hashlib
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

Skip = Callable[[Path], bool]


def walk(root: Path, skip: Skip = lambda path: False) -> Iterator[Path]:
    """Every file, folder and link under `root`, in a fixed order. Links are never followed."""
    pending = sorted(root.iterdir(), reverse=True)
    while pending:
        path = pending.pop()
        if not skip(path):
            yield path
            if path.is_dir() and not path.is_symlink():
                pending += sorted(path.iterdir(), reverse=True)


def is_inside(path: Path, folder: Path) -> bool:
    """Whether `path` is still in `folder` once every link is followed."""
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def overlap(one: Path, other: Path) -> bool:
    """Whether either path is the other or lies in it, going by their names alone."""
    return one.is_relative_to(other) or other.is_relative_to(one)


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader, or a run that is killed, sees the old file or the new one and never half of either."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content.encode("utf-8", "replace") if isinstance(content, str) else content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_tree(root: Path) -> None:
    """Remove a folder of ours, also where a program left parts of it read-only."""
    shutil.rmtree(root, ignore_errors=True)
    # Whatever is left is made writable. If nothing is, the first call raises.
    with contextlib.suppress(OSError):
        root.chmod(stat.S_IRWXU)
        for path in walk(root):
            if not path.is_symlink() and (path.is_dir() or os.name == "nt"):
                path.chmod(stat.S_IRWXU)
        shutil.rmtree(root, ignore_errors=True)
