"""Finds the files that a sentence names."""

import re
from pathlib import PurePosixPath

# ASCII, since Chinese and Japanese put no space around a name.
_FILE_NAME = re.compile(r"(?<![\w./-])[\w./-]*\w\.[A-Za-z][A-Za-z0-9]{0,9}(?![\w-]|\.\w)", re.ASCII)
_FOLDERS = re.compile(r"[\w./-]*$", re.ASCII)
_LONGEST_PATH = 300
_ABBREVIATIONS = ("e.g", "i.e")


def is_named(path: str, text: str) -> bool:
    """Whether `text` has the file's whole name, after no folder or after one that the file is in."""
    file = PurePosixPath(path)
    # README stands for README.md. A name with no extension may be a word, so its case counts.
    if file.stem.isupper() and len(file.stem) > 3 and _mentions(file.with_name(file.stem), text):
        return True
    if file.suffix:
        return _mentions(PurePosixPath(path.lower()), text.lower())
    return _mentions(file, text)


def _mentions(file: PurePosixPath, text: str) -> bool:
    if file.name not in text:
        return False
    text = text.replace("\\", "/")
    for found in re.finditer(rf"(?<![\w.-]){re.escape(file.name)}(?![\w-]|\.\w)", text, re.ASCII):
        before = _FOLDERS.findall(text[max(0, found.start() - _LONGEST_PATH) : found.start()] + "/")[0]
        folders = [part for part in before.split("/") if part.strip(".")]
        pairs = zip(reversed(folders), reversed(file.parent.parts), strict=False)
        if all(real.endswith(said) for said, real in pairs):
            return True
    return False


def find_file_names(text: str) -> list[str]:
    """The words that look like a file's name or path."""
    return [name for name in dict.fromkeys(_FILE_NAME.findall(text)) if name.lower() not in _ABBREVIATIONS]
