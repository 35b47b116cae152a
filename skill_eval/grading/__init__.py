"""A transcript and a workspace in, verdicts out."""

from skill_eval.grading.checks import CHECKS, run_checks
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding
from skill_eval.grading.judging import Judgement, judge
from skill_eval.grading.judging.question import JUDGE_PROMPT

__all__ = ["CHECKS", "JUDGE_PROMPT", "Evidence", "Finding", "Judgement", "judge", "run_checks"]
