"""What several commands have in common."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

if TYPE_CHECKING:
    from skill_eval.runner import RunOutput

Paths = Annotated[
    list[Path] | None,
    typer.Argument(metavar="PATH...", help="Skills, eval files or folders above them. By default, here."),
]
RunFolder = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")]


def say(text: str, *, error: bool = False) -> None:
    from skill_eval.reports.console import printable

    stream = sys.stderr if error else sys.stdout
    print(printable(text, stream), file=stream, flush=True)


def conclude(outcome: "RunOutput") -> NoReturn:
    from skill_eval.reports import terminal

    for message in outcome.messages:
        say(message)
    terminal.show(outcome.results, outcome.out, sys.stdout)
    raise typer.Exit(outcome.exit_code)
