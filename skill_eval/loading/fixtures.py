"""Folders that are copied into a workspace."""

from pathlib import Path

from skill_eval.models.document import Node, shown
from skill_eval.models.file_fields import find_path
from skill_eval.system.files import is_inside, walk

_NEVER_COPIED = frozenset({".git", "node_modules"})


def find_fixture(node: Node, base: Path | None = None) -> Path:
    """The folder that `node` names, from `base` or else from its file."""
    return refuse_links_out(node, find_path(node, "folder", base))


def refuse_links_out(node: Node, folder: Path) -> Path:
    """`folder`, unless a link in it would let the agent reach outside its copy."""
    try:
        for path in walk(folder, lambda path: path.name in _NEVER_COPIED):
            if path.is_symlink() and not is_inside(path, folder):
                link = shown(path).as_posix()
                raise node.error(f"the link {link} leads outside its folder. Replace it with a copy.")
    except OSError as error:
        raise node.error(
            f"{error.filename} cannot be read: {error.strerror}. Check its permissions."
        ) from None
    return folder
