"""Plans trials, makes them and stores them: the one path behind the command line, the action and the API."""

from skill_eval.runner.dry_run import preview
from skill_eval.runner.execution import run
from skill_eval.runner.merging import merge
from skill_eval.runner.output import RunOutput, read_results, report
from skill_eval.runner.regrading import regrade

__all__ = ["RunOutput", "merge", "preview", "read_results", "regrade", "report", "run"]
