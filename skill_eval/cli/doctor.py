import os
from pathlib import Path

import typer

from skill_eval.cli.shared import Paths, say

SETTINGS = (
    *("dry_run", "max_cost", "agent", "agent_path", "agent_command", "model", "judge_model"),
    *("allowed_tools", "pass_env", "sandbox", "container", "prepare"),
)
HELP = {"dry_run": "Do only the checks that cost nothing."}


def command(paths: Paths = None, **given: object) -> None:
    """Check the login, the model, the judge and what the skills need, for a few cents."""
    from skill_eval.cli.flags import read_flags
    from skill_eval.doctor import examine

    raise typer.Exit(examine(paths or [Path()], read_flags(given), os.environ, say))
