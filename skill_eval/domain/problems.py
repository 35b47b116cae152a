from pathlib import Path
from typing import Literal

from skill_eval.domain.record import Record


class Source(Record):
    """A place in a file, as the user would name it."""

    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return self.file.as_posix() + (f":{self.line}" if self.line else "")


class Problem(Record):
    """Something wrong with the input. The message gives the cause and the mend."""

    source: Source
    message: str
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        label = "warning: " if self.severity == "warning" else ""
        return f"{self.source}: {label}{self.message}"
