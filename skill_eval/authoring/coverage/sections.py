"""Divides a `SKILL.md` at its headings, and writes it again without some of the sections."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from skill_eval.authoring.skill_text import body_of
from skill_eval.runner.assumed_usage import count_tokens

NO_HEADING = "(text with no heading)"

_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_CLOSING_HASHES = re.compile(r"[ \t]#+$")
_UNDERLINE = re.compile(r" {0,3}(?:={2,}|-{2,})[ \t]*")
_PARAGRAPH = re.compile(r"(?![-*+] |\d+[.)] |[>|<#]|```|~~~|[-=*_ ]+$)\S")
# At any depth and after a bullet, since a fence may be inside a list.
_FENCE = re.compile(r"\s*(?:[-*+] +|\d+[.)] +)?(`{3,}(?!.*`)|~{3,})")
_DEEPEST = 7


class _Heading(NamedTuple):
    text: str
    level: int
    start: int
    stop: int
    """Like `start`, an index of the lines. An underlined heading has two."""


@dataclass(frozen=True)
class Section:
    """A heading with the text up to the next one, or several such in a row."""

    headings: tuple[str, ...]
    level: int
    lines: range
    """Counted from 0."""
    tokens: int

    def joined_with(self, later: "Section") -> "Section":
        lines = range(self.lines.start, later.lines.stop)
        return Section(self.headings + later.headings, self.level, lines, self.tokens + later.tokens)


class Outline:
    def __init__(self, text: str) -> None:
        """`text` has `\\n` line ends."""
        self.text = text
        # Not `splitlines`, which also breaks where an editor does not.
        self.lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        head = text[: len(text) - len(body_of(text))]
        self.body_start = len(self.lines) if head == text else head.count("\n")
        self._headings = list(_find_headings(self.lines, self.body_start))
        self.sections = list(self._divide())

    def _divide(self) -> Iterator[Section]:
        first = _Heading(NO_HEADING, _DEEPEST, self.body_start, self.body_start)
        end = _Heading("", 0, len(self.lines), len(self.lines))
        for heading, following in zip([first, *self._headings], [*self._headings, end], strict=True):
            has_text = any(line.strip() for line in self.lines[heading.stop : following.start])
            # A heading that only leads to its subsections is no section. Any other may be a rule by itself.
            if has_text or (heading is not first and following.level <= heading.level):
                tokens = count_tokens("".join(self.lines[heading.start : following.start]))
                yield Section((heading.text,), heading.level, range(heading.start, following.start), tokens)

    def merge_into(self, count: int) -> list[Section]:
        """Joins neighbours until there are only so many: subsections first, and among those the shortest."""
        sections = list(self.sections)

        def cost(place: int) -> tuple[int, int]:
            before, after = sections[place - 1 : place + 1]
            between = [
                each.level for each in self._headings if before.lines.stop <= each.start < after.lines.start
            ]
            return -min([after.level, *between]), before.tokens + after.tokens

        while len(sections) > count:
            place = min(range(1, len(sections)), key=cost)
            sections[place - 1 : place + 1] = [sections[place - 1].joined_with(sections[place])]
        return sections

    def without(self, removed: Collection[Section]) -> str:
        """A heading stays while one of its subsections does, which would otherwise fall under another."""
        gone = {line for section in removed for line in section.lines}
        kept = {section.lines.start for section in self.sections} - gone
        level_below = 0  # Going upwards: a heading of a lower level than this holds something that is kept.
        for heading in reversed(self._headings):
            own = range(heading.start, heading.stop)
            if heading.start in kept or heading.level < level_below:
                gone.difference_update(own)
                level_below = heading.level
            else:
                gone.update(own)
        return "".join(line for index, line in enumerate(self.lines) if index not in gone)


def _find_headings(lines: Sequence[str], start: int) -> Iterator[_Heading]:
    paragraph: list[int] = []
    for index in _outside_code(lines, start):
        line = lines[index].rstrip()
        if found := _HEADING.fullmatch(line):
            yield _Heading(_CLOSING_HASHES.sub("", found[2]).strip(), len(found[1]), index, index + 1)
            paragraph = []
        elif _UNDERLINE.fullmatch(line) and paragraph == [index - 1] and _PARAGRAPH.match(lines[index - 1]):
            yield _Heading(lines[index - 1].strip(), 1 if "=" in line else 2, index - 1, index + 1)
            paragraph = []
        else:
            paragraph = [*paragraph[-1:], index] if line else []


def _outside_code(lines: Sequence[str], start: int) -> Iterator[int]:
    """The lines that are in no code fence and no HTML comment."""
    closing = None
    for index in range(start, len(lines)):
        line = lines[index]
        if closing:
            if closing.search(line):
                closing = None
        elif fence := _FENCE.match(line):
            closing = re.compile(rf"^\s*{fence[1]}+\s*$")
        elif line.lstrip().startswith("<!--") and "-->" not in line:
            closing = re.compile("-->")
        else:
            yield index
