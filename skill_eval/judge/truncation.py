"""The sections of the judge's record, and how they share its budget."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from skill_eval.judge.request import Block
from skill_eval.system.text import shorten

BUDGET_CHARACTERS = 300_000
LONGEST_UNNAMED = 30_000
"""Claude Code shows its own model no more of a command's output."""
UNNAMED_CHARACTERS = 120_000
SMALL_SECTION = 10_000
"""One of up to this length is cut only when the record is over its budget."""
_SHORTEST = 100


class Share(Enum):
    """Each has a third of the budget, and also what the others leave of theirs."""

    MESSAGES = auto()
    NAMED = auto()
    """Files and tool calls that a criterion names."""
    UNNAMED = auto()


@dataclass
class InputSection:
    title: str
    text: str
    share: Share
    path: str | None = None
    """The file that it shows."""
    attachment: Block | None = None
    attached_text: str = ""
    """What the attachment says, so that a quote from it can be verified."""
    is_reply: bool = False
    limit: int | None = None

    @property
    def length(self) -> int:
        return len(self.text) if self.limit is None else self.limit

    @property
    def shown_title(self) -> str:
        # An agent could write the mark in the text itself, but it cannot reach the title's end.
        return self.title if self.limit is None else f"{self.title} (shortened)"

    @property
    def shown_text(self) -> str:
        """Mask secrets first, or a cut could leave part of one."""
        return shorten(self.text, self.length)


def fit(sections: Sequence[InputSection], budget: int) -> None:
    """Sets the `limit` of the longest sections of each share."""
    shares = {share: [section for section in sections if section.share is share] for share in Share}
    _cut_to(shares[Share.UNNAMED], LONGEST_UNNAMED)
    _shrink(shares[Share.UNNAMED], UNNAMED_CHARACTERS, SMALL_SECTION)
    totals = [sum(section.length for section in peers) for peers in shares.values()]
    allowance = _level(totals, budget)
    for peers in shares.values():
        _shrink(peers, allowance, _SHORTEST)


def _shrink(sections: Sequence[InputSection], total: int, floor: int) -> None:
    _cut_to(sections, max(floor, _level([section.length for section in sections], total)))


def _cut_to(sections: Sequence[InputSection], limit: int) -> None:
    for section in sections:
        if section.length > limit:
            section.limit = limit


def _level(lengths: list[int], total: int) -> int:
    """The greatest length to which the longer ones can be cut for all to fit in `total`."""

    def is_too_long(level: int) -> bool:
        return sum(min(length, level) for length in lengths) > total

    return bisect_left(range(total + 1), True, key=is_too_long) - 1
