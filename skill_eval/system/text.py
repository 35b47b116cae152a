"""Decoding text, comparing it, and cutting it down to what a reader needs.

A function that cuts masks secrets first, so that no cut can leave part of one.
"""

import difflib
import json
import re

from skill_eval.system.redaction import Redactor

MOST_DIFFED_LINES = 5000
"""Aligning lines takes quadratic time at worst."""

_NOT_TEXT = re.compile("[\0-\x08\ufffd]")
_INLINE_GAP = " [...] "
_AROUND = 80
_ONE_LINE = 200
_SEARCHED_AROUND = 2000


def decode(content: bytes, errors: str = "replace") -> str:
    """The text of UTF-8, UTF-16 or UTF-32 bytes, with no byte order mark and with `\\n` for `\\r\\n`."""
    return content.decode(json.detect_encoding(content), errors).replace("\r\n", "\n")


def decode_unless_binary(content: bytes, errors: str = "replace") -> str | None:
    """None for a binary file: one whose zero bytes are not those of UTF-16 or UTF-32 text."""
    text = decode(content, errors)
    if b"\0" in content and _NOT_TEXT.search(text):
        return None
    return text


def diff(before: str, after: str, context_lines: int = 3) -> list[str] | None:
    """The hunks of a unified diff, by the line. None if a text has over `MOST_DIFFED_LINES`."""
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > MOST_DIFFED_LINES:
        return None
    lines = list(difflib.unified_diff(old, new, lineterm="", n=context_lines))
    return lines[2:]  # The first two would name the files.


def shorten(text: str, limit: int, redactor: Redactor | None = None, *, inline: bool = False) -> str:
    """Cuts the middle, since commands and answers alike put what matters first or last.

    A line of its own says how much was left out. `inline`, the mark is short and counts towards `limit`.
    """
    if redactor:
        text = redactor.text(text)
    if len(text) <= limit:
        return text
    if inline:
        gap = _INLINE_GAP
        room = max(limit - len(gap), 0)
        tail = room // 3
        head = room - tail
    else:
        head = tail = limit // 2
        gap = f"\n[... {len(text) - head - tail:,} characters left out ...]\n"
    return text[:head] + gap + text[len(text) - tail :]


def one_line(text: str, redactor: Redactor) -> str:
    return shorten(text, _ONE_LINE, redactor).replace("\n", " ")


def excerpt(text: str, start: int, end: int, redactor: Redactor) -> str:
    """A span of `text`, with some of the line around it."""
    before = text[max(0, start - _AROUND) : start].rpartition("\n")[2]
    after = text[end : end + _AROUND].partition("\n")[0]
    start -= len(before)
    end += len(after)
    # A secret that lies across either end is taken in whole, so that it is masked.
    offset = max(0, start - _SEARCHED_AROUND)
    for first, last in redactor.locate(text[offset : end + _SEARCHED_AROUND]):
        if offset + first < end and offset + last > start:
            start, end = min(start, offset + first), max(end, offset + last)
    return shorten(text[start:end], 6 * _AROUND, redactor).strip()
