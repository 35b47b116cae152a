from pathlib import Path
from typing import Annotated

import typer


def command(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="PATH...", help="Skills, eval files or folders above them. By default, here."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Load every eval, and lint it and its SKILL.md. Spends nothing."""
    import os
    import sys

    from skill_eval.authoring.validation import validate
    from skill_eval.errors import InputError
    from skill_eval.reports.console import printable

    review = validate(paths or [Path()], os.environ)
    print(printable("\n".join([*map(str, review.problems), review.summary]), sys.stdout))
    if review.errors or (strict and review.problems):
        raise typer.Exit(InputError.exit_code)
