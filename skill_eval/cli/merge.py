from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli.shared import conclude

SETTINGS = ("out",)


def command(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The shards' folders, or one above them.")
    ],
    **given: object,
) -> None:
    """Join the shards of a run into one result."""
    from skill_eval import runner
    from skill_eval.cli.flags import read_flags

    conclude(runner.merge(folders, read_flags(given).out))
