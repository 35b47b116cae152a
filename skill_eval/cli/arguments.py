"""What the commands declare: their common arguments, and the settings that they take as flags."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypeVar

import typer

Command = TypeVar("Command", bound=Callable[..., None])

Paths = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="PATH...",
        help=(
            "Use these skills or eval files, or all those under these folders. The default is the current "
            "folder."
        ),
    ),
]


@dataclass(frozen=True)
class Flags:
    names: tuple[str, ...] | None = ()
    """Fields of `Settings`. None stands for all of them."""
    helps: Mapping[str, str] = field(default_factory=dict)
    """The help of the flags that mean something else to this command."""
    without: tuple[str, ...] = ()


FLAGS: dict[Callable[..., None], Flags] = {}


def with_flags(
    *names: str, helps: Mapping[str, str] | None = None, without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """Give a command a flag for each of these settings, or for all. Its `flags` parameter gets their values."""

    def declare(command: Command) -> Command:
        FLAGS[command] = Flags(names or None, helps or {}, without)
        return command

    return declare
