import os
from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli.shared import say


def command(
    path: Annotated[Path, typer.Argument(help="A skill, or a folder of skills.")] = Path(),
    workflow: Annotated[bool, typer.Option("--workflow", help="Also write a GitHub workflow.")] = False,
    generate: Annotated[
        bool, typer.Option("--generate", help="Have Claude draft the cases: one paid call a skill.")
    ] = False,
    model: Annotated[
        str | None, typer.Option(help="The model that drafts. By default, the judge's default.")
    ] = None,
) -> None:
    """Write starter cases for a skill. Never overwrites."""
    from skill_eval.authoring.scaffold import scaffold

    for line in scaffold(path, os.environ, workflow=workflow, generate=generate, model=model):
        say(line)
