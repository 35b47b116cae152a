"""The commands for getting started."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.cli.arguments import Paths, with_flags
from skill_eval.cli.runs import show_and_exit

if TYPE_CHECKING:
    from skill_eval.settings import Settings


@with_flags(
    "judge_provider",
    "dry_run",
    "max_cost",
    "out",
    helps={
        "judge_provider": "Draft the cases with this provider.",
        "dry_run": "Say what would be sent, copied and spent, and write nothing.",
        "out": "Aim the drafts at the gaps that `coverage` saved in this folder.",
    },
)
def init(
    path: Annotated[Path, typer.Argument(help="Write cases for this skill, or folder of skills.")] = Path(),
    workflow: Annotated[bool, typer.Option("--workflow", help="Also write a GitHub workflow.")] = False,
    generate: Annotated[
        bool | None,
        typer.Option(
            "--generate/--no-generate",
            help="Have a model draft the cases, in one paid call for each skill. "
            "With --from-log it drafts the criterion, by default if there is a key.",
            show_default=False,
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            "--from-log", metavar="FILE", help="Make a case of this Claude Code or Codex conversation log."
        ),
    ] = None,
    turn: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Take this turn of the log as the one that went wrong, counted from 1."
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="Draft the cases with this model, instead of the default judge model.")
    ] = None,
    *,
    flags: "Settings",
) -> None:
    """Write starter cases for a skill, draft real ones, or make one of a conversation.

    It never overwrites a file.
    """
    from skill_eval.authoring.scaffold import scaffold
    from skill_eval.reports.console import say

    lines = scaffold(
        path, os.environ, workflow=workflow, generate=generate, model=model, flags=flags, log=log, turn=turn
    )
    for line in lines:
        say(line)


@with_flags("out", "verbose")
def demo(*, flags: "Settings") -> None:
    """Run a bundled example against a scripted model.

    It needs no key.
    """
    from skill_eval.reports.console import say
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.testing import demo

    say(demo.INTRODUCTION)
    with TerminalProgress(sys.stderr, verbose=flags.verbose) as progress:
        output = demo.run(flags.out, os.environ, progress)
    show_and_exit(output, flags)


@with_flags(
    "dry_run",
    "max_cost",
    "agent",
    "agent_path",
    "agent_command",
    "model",
    "judge_provider",
    "judge_model",
    "allowed_tools",
    "pass_env",
    "sandbox",
    "container",
    "prepare",
    helps={"dry_run": "Do only the checks that cost nothing."},
)
def doctor(paths: Paths = None, *, flags: "Settings") -> None:
    """Check the login, the models and what the skills need.

    It costs a few cents.
    """
    from skill_eval.doctor import examine
    from skill_eval.reports.console import say

    raise typer.Exit(examine(paths or [Path()], flags, os.environ, say))
