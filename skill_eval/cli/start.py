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
        "judge_provider": "Draft with Claude (`anthropic`), or the server at `OPENAI_BASE_URL` (`openai`).",
        "dry_run": "Write nothing, and say what would be sent, copied and spent.",
        "out": "Draft cases for the gaps that `skill-eval coverage` saved in this folder.",
    },
)
def init(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="Write cases for this skill, or for each skill in this folder. The default is the current folder.",
        ),
    ] = Path(),
    workflow: Annotated[bool, typer.Option("--workflow", help="Also write a GitHub workflow.")] = False,
    generate: Annotated[
        bool | None,
        typer.Option(
            "--generate/--no-generate",
            help="Have a model draft the cases, in one paid call for each skill. "
            "With --from-log, the model drafts the criterion, which is the default if you have a key.",
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            "--from-log",
            metavar="FILE",
            help="Make a case from this conversation log of Claude Code or Codex.",
        ),
    ] = None,
    turn: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Test this turn of the log, as the one that went wrong. Turns count from 1."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="Draft the cases with this model, instead of the default judge model.",
        ),
    ] = None,
    *,
    flags: "Settings",
) -> None:
    """Write starter cases for a skill.

    With --generate, a model drafts cases from the skill. With --from-log, a conversation that went wrong
    becomes a case. The command never overwrites a file.

    Example: skill-eval init skills/tf-guide
    Example: skill-eval init skills --workflow
    """
    from skill_eval.authoring.scaffold import scaffold
    from skill_eval.reports.console import say

    lines = scaffold(
        path, os.environ, workflow=workflow, generate=generate, model=model, flags=flags, log=log, turn=turn
    )
    for line in lines:
        say(line)


@with_flags("case", "baseline", "base_ref", "trials", "out", "verbose")
def demo(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH",
            help="Run the skill that you wrote in the tutorial, instead of the bundled example.",
        ),
    ] = None,
    *,
    flags: "Settings",
) -> None:
    """Run an example against a scripted model.

    The demo needs no key and spends nothing. If PATH is the skill from the tutorial, the command works as
    `run` does.

    Example: skill-eval demo
    """
    from skill_eval.reports import demo as reports
    from skill_eval.reports import terminal
    from skill_eval.reports.console import say
    from skill_eval.reports.progress import TerminalProgress
    from skill_eval.runner.progress import Silent
    from skill_eval.testing import demo

    if path is None:
        say(reports.INTRODUCTION)
        flags = flags.over(demo.BUNDLED_SETTINGS)
    with TerminalProgress(sys.stderr, verbose=flags.verbose) as progress:
        # In a log, the lines of progress would push the bundled example past one screen.
        is_shown = path or flags.verbose or sys.stderr.isatty()
        output = demo.run(path or demo.BUNDLED_SKILL, flags, os.environ, progress if is_shown else Silent())
    if path:
        show_and_exit(output, flags)
    terminal.show(output.results, output.out, sys.stdout, verbose=flags.verbose)
    reports.show_next_steps(output.results, output.out, sys.stdout)
    raise typer.Exit(output.exit_code)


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

    This costs a few cents, unless you give --dry-run.

    Example: skill-eval doctor skills
    """
    from skill_eval.doctor import examine
    from skill_eval.reports.console import say

    raise typer.Exit(examine(paths or [Path()], flags, os.environ, say))
