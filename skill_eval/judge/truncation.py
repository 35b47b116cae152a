"""The sections of the judge's record, and how they are shortened when it is over its budget."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from skill_eval.judge.request import Block
from skill_eval.system.redaction import Redactor
from skill_eval.system.text import shorten

BUDGET_CHARACTERS = 300_000
_FLOORS = (2000, 100)
"""Sections are cut down to 2,000 characters first, and to 100 only if that is not enough."""


class Priority(IntEnum):
    """Lower priorities are shortened first."""

    TOOL_RESULT = 0
    FILE_OR_CALL = 1
    MESSAGE = 2


@dataclass
class Section:
    title: str
    text: str
    priority: Priority
    path: str | None = None
    """The changed file that it shows."""
    attachment: Block | None = None
    attached_text: str = ""
    """What the attachment says, so that a quote from it can be verified."""
    limit: int | None = None

    @property
    def length(self) -> int:
        return len(self.text) if self.limit is None else self.limit

    def shown_text(self, redactor: Redactor) -> str:
        return shorten(self.text, self.length, redactor)


def fit(sections: Sequence[Section], budget: int) -> None:
    """Sets the `limit` of the bulkiest sections of the lowest priority, until all fit in `budget`."""
    for floor in _FLOORS:
        for priority in Priority:
            excess = sum(section.length for section in sections) - budget
            peers = [section for section in sections if section.priority == priority]
            if excess > 0 and peers:
                level = max(floor, _level([section.length for section in peers], excess))
                for section in peers:
                    if section.length > level:
                        section.limit = level


def _level(lengths: list[int], excess: int) -> int:
    """The greatest length at which cutting every longer one saves `excess`."""

    def saves_too_little(level: int) -> bool:
        return sum(max(0, length - level) for length in lengths) < excess

    return bisect_left(range(max(lengths) + 1), True, key=saves_too_little) - 1
