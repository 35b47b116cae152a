"""The command line: argument parsing only, one module a command."""

import importlib
import sys
from collections.abc import Callable, Sequence
from typing import NoReturn

import typer

from skill_eval import __version__
from skill_eval.errors import EXIT_INTERRUPTED, SkillEvalError

COMMANDS = (
    "run",
    "validate",
    "list",
    "prove",
    "report",
    "regrade",
    "merge",
    "init",
    "convert",
    "demo",
    "schema",
)

_HELP = """Test Agent Skills against the real agent CLI.

With no command word, `run` is meant. Start with `skill-eval demo`, which needs no key."""


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    words = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if words[0] == "--version":
        print(f"skill-eval {__version__}")
        sys.exit(0)
    if words[0] not in (*COMMANDS, "--help", "-h"):
        words.insert(0, "run")
    try:
        _application(words[0])(words, prog_name="skill-eval")
    except SkillEvalError as error:
        from skill_eval.reports.console import printable

        print(printable(str(error), sys.stderr), file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    sys.exit(0)


def _application(chosen: str) -> typer.Typer:
    application = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    application.callback(help=_HELP)(lambda: None)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        # Flags come from `Settings`, which the list of commands can do without loading.
        if name == chosen and hasattr(module, "SETTINGS"):
            from skill_eval.cli.flags import add_flags

            add_flags(module.command, module.SETTINGS)
        application.command(name)(module.command if name == chosen else _listed(module.command.__doc__))
    return application


def _listed(summary: str) -> Callable[[], None]:
    def entry() -> None:
        pass

    entry.__doc__ = summary
    return entry
