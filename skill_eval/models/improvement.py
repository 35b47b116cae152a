"""`improve.json`: what `improve` tried, and whether the winner's gain was confirmed."""

from typing import Literal

from skill_eval.models.base import FrozenModel
from skill_eval.models.results import Comparison, Verdict

IMPROVEMENT_FORMAT = 1
ORIGINAL = "original"
"""The name of the variant that has `SKILL.md` as it was."""

SkillPart = Literal["description", "body"]
SearchOutcome = Literal[
    "gain", "no-gain", "steals", "no-candidate", "nothing-to-fix", "not-loaded", "inconclusive", "interrupted"
]
CandidateStatus = Literal["winner", "beaten", "dropped", "steals", "refused", "errors", "not-run"]


class Candidate(FrozenModel):
    name: str
    status: CandidateStatus
    reason: str = ""
    """Why it was refused, or whose prompts it took."""
    why: str = ""
    """The writer's own account of it."""
    diff: str = ""
    """From the original. Empty where its edits could not be made."""
    trials: int = 0
    search_score: float | None = None
    """In percent, on the cases that it ran. The winner was chosen for it, so it is too high."""


class Improvement(FrozenModel):
    # `runner/ownership.py` recognises the file by its first three fields.
    format: int = IMPROVEMENT_FORMAT
    outcome: SearchOutcome
    verdict: Verdict = "unclear"
    """`better` only for a confirmed gain."""
    skill: str
    """The path of its folder."""
    name: str
    part: SkillPart
    reason: str = ""
    """What left it inconclusive, or whose prompts the winner took."""
    comparison: Comparison | None = None
    """Of the winner with the original, on the held-out cases. None if it did not come to that."""
    applied: bool = False

    searched: tuple[str, ...] = ()
    held_out: tuple[str, ...] = ()
    """Like `searched`, the ids of the skill's own cases."""
    held_out_siblings: tuple[str, ...] = ()
    """As `SUITE/CASE`."""
    earlier_uses: int = 0
    """How many earlier comparisons used some of the held-out prompts."""
    sibling_prompts: int = 0
    sibling_prompts_checked: int = 0
    """How many of them the winner was sent."""
    candidates: tuple[Candidate, ...] = ()

    budget: int
    trials: int = 0
    """The attempts, with the reused ones."""
    reused: int = 0
    errors: int = 0
    cost_usd: float | None = None
    """What this call paid: agent, judge and writer."""
    notes: tuple[str, ...] = ()

    @property
    def winner(self) -> Candidate | None:
        return next((each for each in self.candidates if each.status == "winner"), None)


class ImprovementPlan(FrozenModel):
    """What `--dry-run` shows."""

    name: str
    part: SkillPart
    searched: int
    held_out: int
    """Like `searched`, a number of cases."""
    search_trials: int
    confirmation_trials: int
    writer: str
    writer_requests: int
    usd: float | None
    """If the whole budget is used and nothing is reused."""
    max_cost: float | None
    earlier_uses: int
    notes: tuple[str, ...]
