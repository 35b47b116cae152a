"""Trials -> Results: scores, statistics, comparisons and diagnosis. Pure functions."""

from skill_eval.analysis.results import analyse
from skill_eval.analysis.sample_size import Shortfall, find_shortfalls
from skill_eval.analysis.scoring import trial_outcome
from skill_eval.analysis.stopping import needs_more_trials
from skill_eval.analysis.suite_scores import INTERIM_LOOKS

__all__ = ["INTERIM_LOOKS", "Shortfall", "analyse", "find_shortfalls", "needs_more_trials", "trial_outcome"]
