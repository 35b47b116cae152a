"""The command that finds what a skill's evals miss."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli.arguments import with_flags
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED, CancelledError

if TYPE_CHECKING:
    from skill_eval.settings import Settings


@with_flags(
    *("case", "tag", "skip_invalid", "dry_run"),
    *("agent", "agent_path", "agent_command", "model", "timeout", "activation", "siblings"),
    *("allowed_tools", "disallowed_tools", "permission_mode", "pass_env", "sandbox", "container", "prepare"),
    *("ignore", "judge_provider", "judge_model", "simulator_prompt", "profile", "trials"),
    *("jobs", "max_retries", "retry_delay", "max_cost", "no_cache", "cache_dir", "out", "verbose"),
    helps={
        "dry_run": "Run nothing. Show the number of trials and requests, and estimate the cost.",
        "judge_model": "Use this model to list the rules, to check trials against them, and to grade criteria.",
        "trials": "Use this many trials of each case. By default, the number comes from the suite and the last run.",
        "no_cache": "Do not reuse earlier trials or answers, and do not cache new ones.",
        "out": "Use the stored run in this folder, and write coverage.json and coverage.html there.",
        "verbose": "Print every gap, and a line for every trial.",
    },
)
def coverage(
    skill: Annotated[Path, typer.Argument(metavar="SKILL", help="Measure the skill in this folder.")],
    ablate: Annotated[
        bool,
        typer.Option(
            "--ablate",
            help="Also remove sections of SKILL.md, to find those that change the score. This runs many trials.",
        ),
    ] = False,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="TRIALS", min=0, help="Run at most this many trials. With --ablate, the default is 180."
        ),
    ] = None,
    *,
    flags: "Settings",
) -> None:
    """Find the rules and files of a skill that its evals miss.

    The command reuses earlier trials where it can, and does not edit the skill.

    Example: skill-eval coverage skills/tf-guide
    """
    from skill_eval.authoring.coverage.measuring import measure
    from skill_eval.authoring.coverage.plan import plan_coverage, preview
    from skill_eval.models.coverage import COVERAGE_JSON, COVERAGE_PAGE
    from skill_eval.reports.console import say
    from skill_eval.reports.coverage import show
    from skill_eval.reports.page.coverage import render
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.runner.store import Store

    with plan_coverage(skill, flags, os.environ, ablate=ablate, budget=budget) as plan:
        settings = plan.suite.settings
        if settings.dry_run:
            say(preview(plan, os.environ))
            return
        try:
            with TerminalProgress(sys.stderr, unit="steps", verbose=settings.verbose) as progress:
                found, lines = measure(plan, os.environ, progress)
        except CancelledError:
            kept = "" if settings.no_cache else " The next run reuses what was finished."
            say(f"Interrupted, so no coverage was written.{kept}", error=True)
            raise typer.Exit(EXIT_INTERRUPTED) from None
    store, page = Store(settings.out), None
    try:
        store.write_file(COVERAGE_JSON, found.model_dump_json(indent=1) + "\n")
        page = store.write_file(COVERAGE_PAGE, render(found, lines))
    finally:  # It was paid for, even if it cannot be stored.
        show(found, plan.file, page, sys.stdout, verbose=settings.verbose)
    if not found.complete:
        raise typer.Exit(EXIT_CODES["inconclusive"])
