"""Lenient readers for what other programs print: a field of the wrong type counts as missing."""

import json
import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from skill_eval.errors import TrialError
from skill_eval.system.process import LONGEST_LINE_BYTES

Event = dict[str, Any]

MOST_EVENTS = 20_000
MOST_EVENT_CHARACTERS = 16 * 1024 * 1024

_QUOTED_CHARACTERS = 600


class EventLimit:
    """Bounds what one attempt's record may take in. Part of a record proves nothing, so more is an error."""

    def __init__(self) -> None:
        self._events = self._characters = 0

    def count(self, characters: int) -> None:
        self._events += 1
        self._characters += characters
        if self._events > MOST_EVENTS or self._characters > MOST_EVENT_CHARACTERS:
            raise TrialError(
                f"The agent reported over {MOST_EVENTS:,} events or {MOST_EVENT_CHARACTERS >> 20} MB of them, "
                "which is more than is kept. Split the case into smaller ones."
            )

    def read(self, lines: Iterable[str]) -> Iterator[Event]:
        """Like `json_objects`, and counts each."""
        for line in lines:
            for event in json_objects([line]):
                self.count(len(line))
                yield event


class GrowingFile:
    """A file of JSON lines that a running program appends to."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._read_to = 0

    def read_new(self) -> Iterator[Event]:
        """The whole lines that have been added since the last call."""
        if not self._path.exists():
            return
        for line in read_lines(self._path, self._read_to):
            if not line.endswith(b"\n"):
                return
            self._read_to += len(line)
            yield from json_objects([line.decode("utf-8", "replace")])


def json_objects(lines: Iterable[str]) -> Iterator[Event]:
    """The lines that hold a JSON object. Banners and half-written lines are skipped."""
    for line in lines:
        if not line.lstrip().startswith("{"):
            continue
        try:
            value = json.loads(line)
            if not line.isascii() or "\\ud" in line or "\\uD" in line:
                # Half of a surrogate pair is valid JSON, but could not be stored as UTF-8.
                value = json.loads(json.dumps(value, ensure_ascii=False).encode("utf-8", "replace"))
        except (ValueError, RecursionError):
            continue
        yield value


def read_lines(path: Path, start: int = 0) -> Iterator[bytes]:
    """The lines of an agent's file from the offset `start`, one in memory at a time."""
    with path.open("rb") as file:
        file.seek(start)
        while line := file.readline(LONGEST_LINE_BYTES + 1):
            if len(line) > LONGEST_LINE_BYTES:
                raise TrialError(
                    f"The agent wrote a line of over {LONGEST_LINE_BYTES >> 20} MB to {path.name}, "
                    "which is too long to read."
                )
            yield line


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
    """A finite number that is not negative, or None."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if 0 <= value < math.inf else None


def count(value: object) -> int | None:
    number = amount(value)
    return None if number is None else int(number)


def last_words(stderr: str) -> str:
    """The end of a failed program's error output, short enough for a message."""
    said = stderr.strip()
    if len(said) > _QUOTED_CHARACTERS:
        # The word that is cut goes too, since the end of a secret might be too short to be masked.
        said = said[-_QUOTED_CHARACTERS:].split(maxsplit=1)[-1]
    return said or "it printed no error"
