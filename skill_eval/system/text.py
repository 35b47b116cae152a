"""Decoding text, and cutting it down to what a reader needs.

Every function that cuts takes a redactor and masks first, so that no cut can leave part of a secret.
"""

import codecs

from skill_eval.system.redaction import Redactor

_AROUND = 80
_ONE_LINE = 200
_SEARCHED_AROUND = 2000


def decode(content: bytes) -> str | None:
    """The text in `content`, with plain line ends. None if it is binary."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace")
    return None if "\0" in text else text.replace("\r\n", "\n")


def shorten(text: str, limit: int, redactor: Redactor) -> str:
    """Keeps both ends, since commands and answers alike put what matters first or last."""
    text = redactor.text(text)
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def one_line(text: str, redactor: Redactor) -> str:
    return shorten(text, _ONE_LINE, redactor).replace("\n", " ")


def excerpt(text: str, start: int, end: int, redactor: Redactor) -> str:
    """A span of `text`, with some of the line around it."""
    start -= len(text[max(0, start - _AROUND) : start].rpartition("\n")[2])
    end += len(text[end : end + _AROUND].partition("\n")[0])
    # A secret that lies across either end is taken in whole, so that it is masked.
    offset = max(0, start - _SEARCHED_AROUND)
    for first, last in redactor.locate(text[offset : end + _SEARCHED_AROUND]):
        if offset + first < end and offset + last > start:
            start, end = min(start, offset + first), max(end, offset + last)
    return shorten(text[start:end], 6 * _AROUND, redactor).strip()


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
