"""The command line: it parses arguments, prints, and chooses the exit code.

The commands import what they need only when they run, so that `--help` starts quickly.
"""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from skill_eval.cli import calibration, coverage, evals, history, improve, runs, start
from skill_eval.cli.help import GroupedFlags
from skill_eval.errors import EXIT_INTERRUPTED, InputError, SkillEvalError
from skill_eval.version import __version__

GROUPS: dict[str, dict[str, Callable[..., None]]] = {
    "Start": {"init": start.init, "demo": start.demo, "doctor": start.doctor},
    "Check, for free": {"validate": evals.validate, "list": evals.list_cases, "prove": evals.prove},
    "Measure": {"run": runs.run, "triggers": runs.triggers},
    "Understand": {
        "show": runs.show,
        "report": runs.report,
        "history": history.history,
        "coverage": coverage.coverage,
    },
    "Improve": {"improve": improve.improve},
    "The judge": {"regrade": runs.regrade, "label": runs.label, "calibrate": calibration.calibrate},
    "Files": {"merge": runs.merge, "convert": evals.convert, "schema": evals.schema},
}
"""The commands by name, under the headings that `--help` gives them."""
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}

_HELP = """Test Agent Skills against the real agent CLI.

Start with `skill-eval demo`, which needs no key. `skill-eval COMMAND --help` explains a command, and
`skill-eval PATH` is short for `skill-eval run PATH`."""


def program() -> NoReturn:
    """The process's entry point."""
    # Importing makes many objects and no garbage, and at exit the system takes it all back anyway.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)
    main(sys.argv[1:])


def main(arguments: Sequence[str]) -> NoReturn:
    words = list(arguments) or ["--help"]
    if words[0] == "--version":  # Typer would import pydantic to parse it.
        print(f"skill-eval {__version__}")
        sys.exit(0)
    if words[0] not in (*COMMANDS, "--help", "-h"):
        _refuse_mistyped_command(words[0])
        words.insert(0, "run")
    # The debug log is opened on this stack, so that it is still open when a bug's traceback is saved.
    with contextlib.ExitStack() as stack:
        try:
            build_app(words[0], stack)(words, prog_name="skill-eval")
        except SkillEvalError as error:
            _exit_with(str(error), error.exit_code)
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)
        except Exception as bug:  # Left alone it would exit with 1, which says that the skill failed.
            from skill_eval import logs

            _exit_with(logs.report_bug(bug), SkillEvalError.exit_code)
    sys.exit(0)


def _refuse_mistyped_command(word: str) -> None:
    """Any other first word is a path or a flag of `run`."""
    if word.startswith("-") or os.path.lexists(word):
        return
    from skill_eval.models.spelling import nearest

    if meant := nearest(word, [*COMMANDS, "--help", "--version"]):
        message = f"{word}: there is no such command, file or folder. Did you mean `skill-eval {meant}`?"
        _exit_with(message, InputError.exit_code)


def _exit_with(message: str, exit_code: int) -> NoReturn:
    from skill_eval.reports.console import say

    say(message, error=True)
    sys.exit(exit_code)


def build_app(chosen: str, stack: contextlib.ExitStack) -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedCommands,
        help=_HELP,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name, command in COMMANDS.items():
        register = app.command(name, cls=GroupedFlags, help=_keep_example_lines(command.__doc__ or ""))
        if name == chosen:
            from skill_eval.cli.flags import add_flags

            register(add_flags(command, stack))
        else:
            # It is only listed. Its flags would need `Settings`, which is slow to import.
            register(lambda: None)
    return app


def _keep_example_lines(docstring: str) -> str:
    """Typer wraps every paragraph but one that starts with a line of `\\b`."""
    return docstring.replace("Example:", "\b\n    Example:", 1)


class _GroupedCommands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in GROUPS.items():
            rows = []
            for name, command in commands.items():
                summary = (command.__doc__ or "").partition("\n")[0]
                rows.append((name.ljust(width), summary))
            with formatter.section(heading):
                formatter.write_dl(rows)
