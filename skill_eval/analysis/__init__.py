"""Trials -> Results: scores, statistics, comparisons and diagnosis. Pure functions."""

from skill_eval.analysis.results import analyse
from skill_eval.analysis.scoresheet import INTERIM_LOOKS
from skill_eval.analysis.scoring import trial_outcome
from skill_eval.analysis.verdicts import needs_more_trials, size_warning

__all__ = ["INTERIM_LOOKS", "analyse", "needs_more_trials", "size_warning", "trial_outcome"]
