"""The command that measures the judge."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli.arguments import with_flags
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED

if TYPE_CHECKING:
    from skill_eval.settings import Settings


@with_flags(
    "judge_provider",
    "judge_model",
    "dry_run",
    "max_cost",
    "jobs",
    "max_retries",
    "retry_delay",
    "no_cache",
    "cache_dir",
    "out",
    helps={
        "judge_provider": "Ask Claude (`anthropic`), or the chat completions server at `OPENAI_BASE_URL` (`openai`).",
        "judge_model": "Measure this model, even on criteria that name a judge of their own.",
        "dry_run": "Send nothing. Show the number of requests, and estimate the cost.",
        "jobs": "Send this many requests at once.",
        "max_retries": "Try a request at most this many times. The first try counts as one.",
        "no_cache": "Do not reuse earlier answers, and do not cache new ones.",
        "cache_dir": "Cache the judge's answers in this folder.",
        "out": "Write calibration.json to this folder.",
    },
)
def calibrate(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="Use the labels of this skill, or all those under this folder. The default is the current folder.",
        ),
    ] = None,
    bundled: Annotated[
        bool,
        typer.Option(
            "--bundled",
            help="Use the model-written examples that come with skill-eval, so that you need no labels.",
        ),
    ] = False,
    *,
    flags: "Settings",
) -> None:
    """Measure how well the judge agrees with your labels.

    The command runs no agent, and changes no result.

    Example: skill-eval calibrate skills/tf-guide
    Example: skill-eval calibrate --bundled
    """
    from skill_eval.reports.calibration import show
    from skill_eval.reports.console import say
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.runner import calibrating
    from skill_eval.runner.calibration_plan import plan_calibration
    from skill_eval.runner.store import Store

    plan = plan_calibration(path, flags, os.environ, use_bundled=bundled)
    if plan.settings.dry_run:
        say(calibrating.preview(plan, os.environ))
        return
    with TerminalProgress(sys.stderr, unit="requests") as progress:
        calibration = calibrating.calibrate(plan, os.environ, progress)
    file = None
    try:
        file = Store(plan.settings.out).write_calibration(calibration)
    finally:
        show(calibration, file, sys.stdout)  # It was paid for, even if it cannot be stored.
    if calibration.interrupted:
        raise typer.Exit(EXIT_INTERRUPTED)
    if calibration.status == "inconclusive":
        raise typer.Exit(EXIT_CODES["inconclusive"])
