import os
import sys

from skill_eval.cli.shared import conclude, say

SETTINGS = ("out",)


def command(**given: object) -> None:
    """Run a bundled example against a scripted model. Needs no key."""
    from skill_eval.cli.flags import read_flags
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.testing import demo

    say(demo.INTRODUCTION)
    with TerminalProgress(sys.stderr) as progress:
        outcome = demo.run(read_flags(given).out, os.environ, progress)
    conclude(outcome)
