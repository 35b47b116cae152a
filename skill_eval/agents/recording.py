"""Lenient readers for what other programs print: a field of the wrong type counts as missing."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any

Event = dict[str, Any]

_QUOTED_CHARACTERS = 600


def json_objects(lines: Iterable[str]) -> Iterator[Event]:
    """The lines that hold a JSON object. Banners and half-written lines are passed over."""
    for line in lines:
        try:
            # Half of a surrogate pair is valid JSON, but could not be stored as UTF-8.
            text = json.dumps(json.loads(line), ensure_ascii=False).encode("utf-8", "replace")
        except (ValueError, RecursionError):
            continue
        if isinstance(value := json.loads(text), dict):
            yield value


def mapping(value: object) -> Event:
    return value if isinstance(value, dict) else {}


def text_of(value: object) -> str:
    """The text of a string, of a content block, or of a list of them."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if isinstance(value, dict):
        return text_of(value["text"]) if "text" in value else json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def amount(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < math.inf else None


def count(value: object) -> int | None:
    return None if (number := amount(value)) is None else int(number)


def last_words(stderr: str) -> str:
    """What a program that failed had to say, short enough for a message."""
    return stderr.strip()[-_QUOTED_CHARACTERS:] or "it printed no error"
