from pathlib import Path
from typing import Annotated

import typer


def command(
    path: Annotated[Path, typer.Argument(help="A skill, an eval file, or any folder above them.")],
    out: Annotated[Path, typer.Option(help="Each suite goes to NAME/evals in this folder.")] = Path(
        "converted"
    ),
) -> None:
    """Write the same cases as native YAML.

    It says what would not carry over, and never overwrites.
    """
    import os
    import sys

    from skill_eval.loading.convert import convert
    from skill_eval.reports.console import printable

    for line in convert(path, out, os.environ):
        print(printable(line, sys.stdout))
