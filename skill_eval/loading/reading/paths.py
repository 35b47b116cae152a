"""Paths that a case names: on the author's disk, or in the workspace."""

import os
import posixpath
import re
from pathlib import Path
from typing import Literal

from skill_eval.loading.reading.read import Reader, words
from skill_eval.models.document import Node, shown
from skill_eval.models.document import absolute as absolute
from skill_eval.system.files import is_inside, walk

NEVER_COPIED = frozenset({".git", "node_modules"})


def posix_words(node: Node) -> str:
    path = words(node).replace("\\", "/")
    if "\0" in path or any(len(part.encode()) > 255 for part in path.split("/")) or len(path) > 1024:
        raise node.error(f'"{node.key}" is too long for a path, or holds a NUL. Write a file name.')
    return path


def workspace_path(node: Node) -> str:
    """A relative POSIX path or glob that stays inside the workspace."""
    path = posixpath.normpath(posix_words(node))
    if re.match(r"/|~/|[A-Za-z]:/|\.\.(/|$)", path):
        raise node.error(f'"{words(node)}" is outside the workspace. Write a relative path with no "..".')
    return path


def existing(kind: Literal["file", "folder", "file or folder"], base: Path | None = None) -> Reader[Path]:
    """A path from `base`, by default the folder of the file that names it."""

    def read(node: Node) -> Path:
        folder = base or node.document.path.parent
        path = absolute(folder / posix_words(node))
        if ("file" in kind and os.path.isfile(path)) or ("folder" in kind and os.path.isdir(path)):  # noqa: PTH112, PTH113
            return path
        mend = f"Create it, or write its path from {shown(folder).as_posix()}."
        raise node.error(f'"{node.key}": there is no {kind} at {shown(path).as_posix()}. {mend}')

    return read


def fixture(node: Node, base: Path | None = None) -> Path:
    """A folder that can be copied into a workspace."""
    return sealed(node, existing("folder", base)(node))


def sealed(node: Node, folder: Path) -> Path:
    """`folder`, once no link in it is found to lead outside."""
    try:
        for path in walk(folder, lambda path: path.name in NEVER_COPIED):
            if path.is_symlink() and not is_inside(path, folder):
                link = shown(path).as_posix()
                raise node.error(f"the link {link} leads outside its folder. Replace it with a copy.")
    except OSError as error:
        raise node.error(
            f"{error.filename} cannot be read: {error.strerror}. Check its permissions."
        ) from None
    return folder
