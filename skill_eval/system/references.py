"""Finds the paths that a document or a script refers to. It reads the text, and runs nothing."""

# os.path answers False where pathlib raises for an odd name.
# ruff: noqa: PTH110, PTH113

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from skill_eval.system.text import decode_unless_binary

SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".ps1")
_LARGEST_BYTES = 1024 * 1024
_MOST_WORDS_IN_A_NAME = 6

# A path runs to the next quote or bracket. Whether a space ends it is settled by what exists.
_REST = r"""(?P<rest>[^\n`'"()<>|;*{$\[\]]{0,300})(?=(?P<next>.?))"""
_UPWARD = re.compile(rf"(?<![\w.])(?=\.\.[/\\]){_REST}")
_MARKDOWN = re.compile(rf"(?:\]\(<?|`)(?=[\w.][\w./% -]{{0,200}}\.\w){_REST}")
_PLACEHOLDERS = ("*", "{", "<", "$", "[")
_OWN_LOCATION = re.compile(r"^.{0,300}\b(?:__file__|__dirname|import\.meta)\b.{0,300}", re.MULTILINE)


@dataclass(frozen=True)
class Reference:
    text: str
    """A relative path, perhaps followed by other words."""
    line: int

    def resolve(self, folder: Path) -> Path | None:
        """The file or folder that it names, as seen from `folder`."""
        words = self.text.split(" ")[:_MOST_WORDS_IN_A_NAME]
        for count in range(len(words), 0, -1):
            name = " ".join(words[:count])
            # Punctuation after a name belongs to the sentence.
            bare = name if name.endswith("..") else name.rstrip(".,:!?")
            for spelling in (bare, _as_url(name)):
                path = Path(os.path.normpath(folder / spelling))
                if os.path.exists(path):
                    return path
                for suffix in SCRIPT_SUFFIXES:  # An import leaves it out.
                    if os.path.isfile(f"{path}{suffix}"):
                        return Path(f"{path}{suffix}")
        return None

    def first_guess(self, folder: Path) -> Path:
        """What it would name, if it ends at the first space."""
        return Path(os.path.normpath(folder / _as_url(self.text.partition(" ")[0]).rstrip(".,:!")))


def read_source(path: Path) -> str:
    """The text of a file, or nothing if it is large, binary or unreadable."""
    try:
        if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
            return ""
        return decode_unless_binary(path.read_bytes()) or ""
    except OSError:
        return ""


def is_script(path: Path) -> bool:
    return path.suffix in SCRIPT_SUFFIXES or (not path.suffix and read_source(path).startswith("#!"))


def find_upward(text: str) -> Iterator[Reference]:
    """Paths that start with `../`, and those that a script builds from its own location."""
    if ".." in text:
        yield from _find(_UPWARD, text)
    if any(marker in text for marker in ("__file__", "__dirname", "import.meta")):
        for found in _OWN_LOCATION.finditer(text):
            if path := _built_path(found[0]):
                yield Reference(path, _line_of(found))


def find_in_markdown(text: str) -> Iterator[Reference]:
    """Links, and file names in backticks."""
    return _find(_MARKDOWN, text)


def find_after(variable: str, text: str) -> Iterator[Reference]:
    """The paths that follow `$variable`, and `.` where it stands alone."""
    if variable in text:
        for reference in _find(re.compile(rf"{variable}\b\}}?\"?{_REST}"), text):
            yield Reference(f".{reference.text}" if reference.text.startswith("/") else ".", reference.line)


def _find(pattern: re.Pattern[str], text: str) -> Iterator[Reference]:
    position = 0
    while found := pattern.search(text, position):
        path = found["rest"].replace("\\", "/")
        if found["next"] in _PLACEHOLDERS and not re.search(r"\s", path):
            # `references/*.md` and `references/{language}.md` stand for the whole folder.
            path = path.rpartition("/")[0]
        yield Reference(path.strip(), _line_of(found))
        # Another path may start after the next space.
        position = found.start("rest") + max(len(found["rest"].partition(" ")[0]), 1)


def _built_path(line: str) -> str | None:
    """`../../lib`, for `Path(__file__).parents[2] / "lib"` and its other spellings."""
    steps = len(re.findall(r"\.parent\b|\bdirname\(", line))
    steps += sum(int(index) + 1 for index in re.findall(r"\.parents\[(\d)\]", line))
    if "__dirname" not in line:
        steps -= 1  # The first step only leads from the file to its folder.
    names = re.findall(r"""["']([\w./-]+)["']""", line)
    path = "/".join([".."] * steps + names)
    return path if path.startswith("..") else None


def _as_url(name: str) -> str:
    return unquote(re.split("[#?]", name)[0]).replace("\0", "")


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1
