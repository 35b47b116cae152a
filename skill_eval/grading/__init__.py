"""A transcript and a workspace in, verdicts out."""

from skill_eval.grading.checks import CHECKS, run_checks
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding

__all__ = ["CHECKS", "Evidence", "Finding", "run_checks"]
