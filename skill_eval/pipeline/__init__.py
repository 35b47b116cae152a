"""Load, run, analyse: the one path behind the command line, the action and the Python API."""

from skill_eval.pipeline.execution import run
from skill_eval.pipeline.preview import preview
from skill_eval.pipeline.publishing import Outcome
from skill_eval.pipeline.regrading import regrade
from skill_eval.pipeline.selection import load, select, unmatched_selectors
from skill_eval.pipeline.stored import merge, report

__all__ = ["Outcome", "load", "merge", "preview", "regrade", "report", "run", "select", "unmatched_selectors"]
