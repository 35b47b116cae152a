"""Decoding text, and cutting it down to what a reader needs."""

import codecs

_AROUND = 80


def decode(content: bytes) -> str | None:
    """The text in `content`, with plain line ends. None if it is binary."""
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16" if wide else "utf-8-sig", "replace")
    return None if "\0" in text else text.replace("\r\n", "\n")


def shorten(text: str, limit: int) -> str:
    """Keeps both ends, since commands and answers alike put what matters first or last."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half:,} characters left out ...]\n{text[-half:]}"


def excerpt(text: str, start: int, end: int) -> str:
    """A span of `text`, with some of the line around it."""
    before = text[max(0, start - _AROUND) : start].rpartition("\n")[2]
    after = text[end : end + _AROUND].partition("\n")[0]
    return (before + shorten(text[start:end], 4 * _AROUND) + after).strip()


def times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"
