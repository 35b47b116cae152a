"""The command line: argument parsing only, one module a command."""

import atexit
import gc
import importlib
import sys
import traceback
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

import typer

from skill_eval.errors import EXIT_INTERRUPTED, SkillEvalError
from skill_eval.version import __version__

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
    "doctor",
    "schema",
)

_HELP = """Test Agent Skills against the real agent CLI.

With no command word, `run` is meant. Start with `skill-eval demo`, which needs no key."""


def program() -> NoReturn:
    """The process's entry point."""
    # Importing makes many objects and no garbage, and at exit the system takes it all back anyway.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main(sys.argv[1:])


def main(arguments: Sequence[str]) -> NoReturn:
    words = [*arguments] or ["--help"]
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
    except Exception:  # Left alone it would exit with 1, which says that the skill failed.
        traceback.print_exc()
        print("skill-eval broke, which says nothing about the skill. Please report this.", file=sys.stderr)
        sys.exit(SkillEvalError.exit_code)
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
        # The list of commands needs no flags, and so need not load `Settings`.
        application.command(name, help=module.command.__doc__)(
            _complete(module) if name == chosen else lambda: None
        )
    return application


def _complete(module: ModuleType) -> Any:
    if not hasattr(module, "SETTINGS"):
        return module.command
    from skill_eval.cli.flags import with_flags

    return with_flags(module.command, module.SETTINGS, getattr(module, "HELP", {}))
