"""What an agent tells its model about the installed skills. Lengths are in characters."""

from dataclasses import dataclass
from typing import Literal

from skill_eval.models.transcript import Listed

Cause = Literal["budget", "length", "user-only", "paths", "no-description", "unknown"]
"""Why a skill is not listed whole. `length` is the agent's limit on one description."""


@dataclass(frozen=True)
class Entry:
    skill: str
    listed: Listed
    cause: Cause | None = None
    length: int = 0
    """Of its whole description."""
    sent: int = 0
    needed: int = 0
    """What would be sent of it if the budget allowed."""


@dataclass(frozen=True)
class Listing:
    model: str
    entries: tuple[Entry, ...]
    over: int = 0
    """By how much the descriptions must shrink for all to fit."""
    budget: int | None = None
    """Of the whole listing, the agent's own skills included. None if it was not reached or cannot be seen."""
    budget_option: str | None = None
    """What the agent's users can set to raise the budget."""
    notes: tuple[str, ...] = ()
    """What else a reader should know, such as why the real run may differ."""


@dataclass(frozen=True)
class ListingObservation:
    """Of the suites that share an agent, a model and a set of skills."""

    agent: str
    suites: tuple[str, ...]
    listing: Listing | None
    error: str | None = None
    """Why there is no listing. None there means that the agent cannot show one."""
