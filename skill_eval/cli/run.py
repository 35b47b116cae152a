import os
import sys
from pathlib import Path

from skill_eval.cli.shared import Paths, conclude, say

SETTINGS = None
"""Every setting is a flag."""


def command(paths: Paths = None, **given: object) -> None:
    """Run the evals, grade them and report."""
    from skill_eval import loading, runner
    from skill_eval.cli.flags import read_flags
    from skill_eval.reports.progress import TerminalProgress

    flags = read_flags(given)
    catalog = loading.load(paths or [Path()], flags, os.environ)
    if flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
        say(runner.preview(catalog, flags, os.environ))
        return
    with TerminalProgress(sys.stderr) as progress:
        outcome = runner.run(catalog, flags, os.environ, progress)
    conclude(outcome)
