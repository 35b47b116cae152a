"""The command line: it parses arguments, prints, and chooses the exit code.

Each part imports what it needs only when it runs, so that `--help` starts quickly.
"""

import atexit
import contextlib
import gc
import sys
from collections.abc import Sequence
from typing import NoReturn

from skill_eval.errors import EXIT_INTERRUPTED, SkillEvalError
from skill_eval.version import __version__


def program() -> NoReturn:
    """The process's entry point."""
    # Importing makes many objects and no garbage, and at exit the system takes it all back anyway.
    gc.set_threshold(250_000)
    atexit.register(gc.freeze)
    main(sys.argv[1:])


def main(arguments: Sequence[str]) -> NoReturn:
    words = list(arguments) or ["--help"]
    if words[0] == "--version":
        print(f"skill-eval {__version__}")
        sys.exit(0)
    # The debug log is opened on this stack, so that it is still open when a bug's traceback is saved.
    with contextlib.ExitStack() as stack:
        try:
            from skill_eval.cli.commands import dispatch

            dispatch(words, stack)
        except SkillEvalError as error:
            _exit_with(str(error), error.exit_code)
        except KeyboardInterrupt:
            sys.exit(EXIT_INTERRUPTED)
        except Exception as bug:  # Left alone it would exit with 1, which says that the skill failed.
            from skill_eval import logs

            _exit_with(logs.report_bug(bug), SkillEvalError.exit_code)
    sys.exit(0)


def _exit_with(message: str, exit_code: int) -> NoReturn:
    from skill_eval.reports.console import say

    say(message, error=True)
    sys.exit(exit_code)
