"""What can still be told from an output whose middle was too long to keep: only that something is in it."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from skill_eval.checks import matching
from skill_eval.system.trial_environment import GAP

if TYPE_CHECKING:
    from regex import Match

_NEGATIVE_LOOKAROUND = re.compile(r"\(\?<?!")
_LINE_BREAK = 2  # As JSON spells it.


def without_gap(text: str) -> str:
    """For finding plain texts, which must not match the words that mark the gap."""
    return re.sub(rf"\n{GAP.pattern}\n", "\0", text)


def find_sure_matches(pattern: str, text: str) -> Iterator["Match[str]"]:
    """The matches that the whole text has too."""
    if _NEGATIVE_LOOKAROUND.search(pattern):  # It may assert an absence.
        return
    gaps = [(gap.start() - _LINE_BREAK, gap.end() + _LINE_BREAK) for gap in GAP.finditer(text)]
    for match in matching.find_all(pattern, text):
        if all(match.end() <= start or match.start() >= end for start, end in gaps):
            yield match
