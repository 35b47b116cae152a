"""How far the descriptions of a library must be shortened for all of them to be listed."""

import bisect
from dataclasses import dataclass

from skill_eval.models.listing import Listing


@dataclass(frozen=True)
class Shortening:
    limit: int
    """The length that no description may pass. 0 if the names alone use up the budget."""
    by_skill: dict[str, int]
    """How much each longer one must lose, the most first."""


def plan_shortening(listing: Listing) -> Shortening:
    """The highest limit that saves enough, so that the longest descriptions give way first."""

    def saves_too_little(limit: int) -> bool:
        return sum(max(0, entry.needed - limit) for entry in listing.entries) < listing.over

    longest = max((entry.needed for entry in listing.entries), default=0)
    limit = max(0, bisect.bisect_left(range(longest + 1), True, key=saves_too_little) - 1)
    for entry in listing.entries:
        # An agent that cuts to fit counts in tokens, so only what it did send is sure to fit.
        if entry.listed == "cut" and entry.cause == "budget":
            limit = min(limit, entry.sent)
    by_skill = {}
    for entry in sorted(listing.entries, key=lambda entry: -entry.length):
        if entry.length > limit:
            by_skill[entry.skill] = entry.length - limit
    return Shortening(limit, by_skill)
