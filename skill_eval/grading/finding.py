from dataclasses import dataclass

from skill_eval.domain.scorecard import Scorecard
from skill_eval.domain.trial import Part


@dataclass(frozen=True)
class Finding:
    """What a check found. A check that breaks finds nothing: it raises `BrokenCaseError` or `TrialError`."""

    passed: bool
    reason: str
    evidence: str = ""
    parts: tuple[Part, ...] = ()
    scorecard: Scorecard | None = None
    timed_out: bool = False
