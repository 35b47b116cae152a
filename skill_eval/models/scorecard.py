"""Scorecards: weighted dimensions that are reported beside a trial's verdict."""

from skill_eval.models.base import FrozenModel


class Dimension(FrozenModel):
    name: str
    weight: float
    score: float | None
    """None where the dimension does not apply."""
    reason: str = ""


class Scorecard(FrozenModel):
    profile: str
    weighted_score: float | None
    dimensions: tuple[Dimension, ...]
