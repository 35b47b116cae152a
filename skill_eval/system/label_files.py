"""Where labels are kept, and how to tell them from the cases and fixtures around them."""

import os
import re
from pathlib import Path

from skill_eval.system.text import decode

SUFFIX = ".label.json"

_HEADER = re.compile(r'\s*\{\s*"format":\s*\d+,\s*"verdict":')
_HEADER_BYTES = 256


def labels_folder(root: Path) -> Path:
    """For the suite whose eval files are in `root`."""
    return root / "labels" if is_labels_folder(root / "labels") else root / "evals" / "labels"


def is_labels_folder(path: Path) -> bool:
    """`evals/labels`, or `evals/NAME/labels` where one `evals/` serves several skills."""
    return path.name == "labels" and "evals" in path.parts[-3:-1]


def is_label_file(path: Path) -> bool:
    """Its name tells a damaged label, and its start a renamed one. Any other file there is the user's own."""
    if "labels" not in path.parts or path.name.startswith("."):
        return False
    if not any(map(is_labels_folder, path.parents)):
        return False
    if path.name.lower().endswith(SUFFIX):
        return True
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return _HEADER.match(decode(file.read(_HEADER_BYTES))) is not None
    except OSError:
        return False


def is_only_labels(path: Path) -> bool:
    """Whether it is a label, or a folder that is there for labels alone. Neither is an input of any trial."""
    if path.name not in ("evals", "labels"):
        return "labels" in path.parts and is_label_file(path)
    try:
        # A file manager or a write in progress may leave a hidden file.
        names = [name for name in os.listdir(path) if not name.startswith(".")]  # noqa: PTH208 (far quicker)
    except OSError:
        return False
    if not names:
        return is_labels_folder(path)
    return all(is_only_labels(path / name) for name in names)
