"""Every command by name, and which of them the arguments ask for."""

import contextlib
import os
from collections.abc import Callable
from typing import Any, cast

import typer
from typer.core import TyperGroup

from skill_eval.cli import calibration, coverage, evals, history, improve, runs, start
from skill_eval.cli.help import GroupedFlags
from skill_eval.errors import InputError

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
_HELP_FLAGS = ["-h", "--help"]
_STYLE: dict[str, Any] = {
    "rich_markup_mode": None,
    "context_settings": {"help_option_names": _HELP_FLAGS, "max_content_width": 110},
}


def dispatch(words: list[str], stack: contextlib.ExitStack) -> None:
    """Runs the command that the first word names. Any other word is a path or a flag of `run`."""
    name, *arguments = words
    if name in _HELP_FLAGS:
        _Overview(help=_HELP, **_STYLE)(words, prog_name="skill-eval")
        return
    if name not in COMMANDS:
        _refuse_mistyped_command(name)
        name, arguments = "run", words
    build_command(name, stack)(arguments, prog_name=f"skill-eval {name}")


def _refuse_mistyped_command(word: str) -> None:
    if word.startswith("-") or os.path.lexists(word):
        return
    from skill_eval.models.spelling import nearest

    if meant := nearest(word, [*COMMANDS, "--help", "--version"]):
        raise InputError(
            f"{word}: there is no such command, file or folder. Did you mean `skill-eval {meant}`?"
        )


def build_command(name: str, stack: contextlib.ExitStack) -> GroupedFlags:
    from skill_eval.cli.flags import add_flags  # It needs `Settings`, which is slow to import.

    command = COMMANDS[name]
    app = typer.Typer(add_completion=False, **_STYLE)
    register = app.command(name, cls=GroupedFlags, help=_keep_example_lines(command.__doc__ or ""))
    register(add_flags(command, stack))
    return cast(GroupedFlags, typer.main.get_command(app))


def _keep_example_lines(docstring: str) -> str:
    """Typer wraps every paragraph but one that starts with a line of `\\b`."""
    return docstring.replace("Example:", "\b\n    Example:", 1)


class _Overview(TyperGroup):
    """It only prints `skill-eval --help`, so no command has to be built for it."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for heading, commands in GROUPS.items():
            rows = []
            for name, command in commands.items():
                summary = (command.__doc__ or "").partition("\n")[0]
                rows.append((name.ljust(width), summary))
            with formatter.section(heading):
                formatter.write_dl(rows)
