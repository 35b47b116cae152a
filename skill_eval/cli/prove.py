import os
from pathlib import Path

import typer

from skill_eval.cli.shared import Paths, say

SETTINGS = ("case", "tag", "subject", "jobs", "pass_env", "container")


def command(paths: Paths = None, **given: object) -> None:
    """Show, with no model, that the checks can fail and can pass."""
    from skill_eval.cli.flags import read_flags
    from skill_eval.reports.proofs import account, tally
    from skill_eval.runner import prove

    proofs = prove.prove(
        paths or [Path()],
        read_flags(given),
        os.environ,
        tell=lambda proof: say(account(proof)),
        warn=lambda sentence: say(f"warning: {sentence}", error=True),
    )
    say(f"\n{tally(proofs)}")
    raise typer.Exit(prove.exit_code(proofs))
