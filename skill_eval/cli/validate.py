import os
from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli.shared import Paths, say
from skill_eval.errors import InputError


def command(
    paths: Paths = None,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
) -> None:
    """Load every eval, and lint it and its SKILL.md. Spends nothing."""
    from skill_eval.authoring.validation import validate

    review = validate(paths or [Path()], os.environ)
    say("\n".join([*map(str, review.problems), review.summary]))
    if review.errors or (strict and review.problems):
        raise typer.Exit(InputError.exit_code)
