"""The command that improves a skill."""

import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli.arguments import with_flags
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED

if TYPE_CHECKING:
    from skill_eval.models.improvement import Improvement
    from skill_eval.settings import Settings


@with_flags(
    *("case", "tag", "skip_invalid", "dry_run"),
    *("agent", "agent_path", "agent_command", "model", "timeout", "activation", "siblings"),
    *("allowed_tools", "disallowed_tools", "permission_mode", "pass_env", "sandbox", "container", "prepare"),
    *("judge_provider", "judge_model"),
    *("jobs", "max_retries", "retry_delay", "max_cost", "no_cache", "cache_dir", "out", "verbose"),
    helps={
        "dry_run": "Run nothing. Show how the trials would be divided, and estimate the cost.",
        "activation": (
            "With --body, let the agent decide whether to load the skill (`natural`), or load the skill "
            "for it (`forced`)."
        ),
        "siblings": (
            "With --body, also install the skills that are beside this one. They are always installed to "
            "test a description."
        ),
        "judge_model": "Use this model to write the candidates, and to grade criteria.",
        "out": "Write improve.json and improve.patch to this folder.",
        "verbose": "Print every candidate, and a line for every trial.",
    },
)
def improve(
    skill: Annotated[Path, typer.Argument(metavar="SKILL", help="Improve the skill in this folder.")],
    body: Annotated[
        bool,
        typer.Option(
            "--body", help="Make a few small edits to the instructions, instead of rewriting the description."
        ),
    ] = False,
    budget: Annotated[
        int,
        typer.Option(
            metavar="TRIALS",
            min=1,
            help="Run at most this many trials. Half of them are kept for confirming the gain.",
        ),
    ] = 200,
    apply: Annotated[bool, typer.Option("--apply", help="Change SKILL.md if a gain is confirmed.")] = False,
    *,
    flags: "Settings",
) -> None:
    """Rewrite a skill's description, and test whether that helps.

    A model writes candidates, and the best is tested on cases that the model did not see. The exit code is 0
    if a gain was confirmed, and 1 if none was shown.

    Example: skill-eval improve skills/tf-guide --apply
    """
    from skill_eval.authoring.improve import command
    from skill_eval.authoring.improve.target import load_target
    from skill_eval.reports import improvement as report
    from skill_eval.reports.console import say
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.runner.ownership import IMPROVE_PATCH, IMPROVEMENT

    target = load_target(skill, "body" if body else "description", flags, os.environ)
    settings = target.suite.settings
    setup = command.set_up(target, budget, os.environ)
    if settings.dry_run:
        say(report.render_plan(command.preview(setup, os.environ)))
        return
    with TerminalProgress(sys.stderr, verbose=flags.verbose) as progress:
        finding = command.improve(setup, os.environ, progress)
    if apply:
        finding = command.apply_finding(finding, target)
    try:
        command.store_finding(finding, setup)
    finally:  # It was paid for, even if it cannot be stored.
        git_apply = _spell_git_apply(target.file, settings.out / IMPROVE_PATCH)
        report.show(
            finding.improvement, settings.out / IMPROVEMENT, git_apply, sys.stdout, verbose=flags.verbose
        )
    raise typer.Exit(_choose_exit_code(finding.improvement, apply))


def _spell_git_apply(file: Path, patch: Path) -> str:
    from skill_eval.authoring.patch import patch_folder

    folder = patch_folder(file)
    if folder == Path.cwd().resolve():
        return shlex.join(["git", "apply", str(patch)])
    return shlex.join(["git", "-C", str(folder), "apply", str(patch.absolute())])


def _choose_exit_code(improvement: "Improvement", apply: bool) -> int:
    if improvement.outcome == "interrupted":
        return EXIT_INTERRUPTED
    if improvement.outcome == "gain":
        return EXIT_CODES["inconclusive" if apply and not improvement.applied else "passed"]
    return EXIT_CODES["inconclusive" if improvement.outcome == "inconclusive" else "failed"]
