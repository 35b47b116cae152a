"""The entries of the judge's record, and how they give way when there are too many characters."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from skill_eval.judge.request import Block
from skill_eval.system.redaction import Redactor
from skill_eval.system.text import shorten

BUDGET_CHARACTERS = 300_000
_FLOORS = (2000, 100)
"""No entry gets shorter than the first while any other is longer; then likewise the second."""


class Priority(IntEnum):
    """Lower ranks are shortened first."""

    TOOL_RESULT = 0
    FILE_OR_CALL = 1
    MESSAGE = 2


@dataclass
class Section:
    title: str
    text: str
    rank: Priority
    path: str | None = None
    """The changed file that it shows."""
    attachment: Block | None = None
    attached_text: str = ""
    """What the attachment says, so that a quote from it can be verified."""
    limit: int | None = None

    @property
    def length(self) -> int:
        return len(self.text) if self.limit is None else self.limit

    def show(self, redactor: Redactor) -> str:
        return shorten(self.text, self.length, redactor)


def fit(entries: Sequence[Section], budget: int) -> None:
    """Sets the `limit` of the bulkiest entries of the lowest ranks, until all fit in `budget`."""
    for floor in _FLOORS:
        for rank in Priority:
            excess = sum(entry.length for entry in entries) - budget
            ranked = [entry for entry in entries if entry.rank == rank]
            if excess > 0 and ranked:
                level = max(floor, _level([entry.length for entry in ranked], excess))
                for entry in ranked:
                    if entry.length > level:
                        entry.limit = level


def _level(lengths: list[int], excess: int) -> int:
    """The greatest length at which cutting every longer one saves `excess`."""

    def saves_too_little(level: int) -> bool:
        return sum(max(0, length - level) for length in lengths) < excess

    return bisect_left(range(max(lengths) + 1), True, key=saves_too_little) - 1
