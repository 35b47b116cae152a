"""Shares a budget of trials between the search and the confirmation."""

import itertools
from dataclasses import dataclass

from skill_eval.analysis.significance import ERROR_RATE
from skill_eval.analysis.statistics import at_least, smallest_p
from skill_eval.authoring.improve.split import Split, SplitCase, ids_of

LEAST_POSITIVES = 2
"""On each side."""
MOST_REPEATS = 3

_LEAST_CONFIRMATION_REPEATS = 2
_MOST_CONFIRMATION_REPEATS = 10
_LEAST_PASSES = 4
"""Over the search cases: one for the original, and the rest for a round of candidates."""
_PASSES_FOR_ALL_ROUNDS = 8


@dataclass(frozen=True)
class Allocation:
    search: tuple[SplitCase, ...]
    search_repeats: int
    held_out: tuple[SplitCase, ...]
    confirmation_repeats: int
    """Like `search_repeats`, the trials of a case under one text."""

    @property
    def confirmation_trials(self) -> int:
        return 2 * len(self.held_out) * self.confirmation_repeats


def allocate(split: Split, budget: int) -> Allocation | None:
    """Keeps up to half for the confirmation. None if that could reach no verdict."""
    for count in range(len(split.held_out), 0, -1):
        held_out = split.held_out[:count]
        repeats = min(budget // 2 // (2 * count), _MOST_CONFIRMATION_REPEATS)
        if _can_conclude(len(ids_of(held_out, "positive")), repeats):
            left = budget - 2 * count * repeats
            search = split.search[: left // _LEAST_PASSES]
            search_repeats = min(max(left // (len(search) * _PASSES_FOR_ALL_ROUNDS), 1), MOST_REPEATS)
            return Allocation(search, search_repeats, held_out, repeats)
    return None


def least_budget(split: Split) -> int:
    """The split must hold out `LEAST_POSITIVES`."""
    return next(budget for budget in itertools.count(1) if allocate(split, budget))


def _can_conclude(positives: int, repeats: int) -> bool:
    # Negatives mostly pass under both texts, and then add nothing to the test.
    if positives < LEAST_POSITIVES or repeats < _LEAST_CONFIRMATION_REPEATS:
        return False
    return at_least(ERROR_RATE, smallest_p([(repeats, repeats)] * positives))
