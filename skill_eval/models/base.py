"""The base of every model, and a problem with its place in a file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

FORMAT = 1
"""The version of trials, cache entries and `results.json`. Raising it needs a tested migration."""
TRIALS = "trials"
BLOBS = "_files"
"""The folder under `trials/` for the files that trials produced."""
OWN_BLOB_FOLDERS = (f"{TRIALS}/{BLOBS}",)


class FrozenModel(BaseModel):
    """An immutable value that survives a round trip through JSON."""

    # Building validators on first use keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def with_text(self, rewrite: Callable[[str], str]) -> Self:
        """A copy with `rewrite` applied to every text in it, at any depth."""
        return self.model_copy(
            update={name: _rewritten(getattr(self, name), rewrite) for name in self.model_fields_set}
        )


def _rewritten(value: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    if isinstance(value, FrozenModel):
        return value.with_text(rewrite)
    if isinstance(value, dict):
        return {_rewritten(key, rewrite): _rewritten(entry, rewrite) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_rewritten(entry, rewrite) for entry in value)
    return value


class Source(FrozenModel):
    """A place in a file, as the user would name it."""

    file: Path
    line: int | None = None

    def __str__(self) -> str:
        return self.file.as_posix() + (f":{self.line}" if self.line else "")


class Problem(FrozenModel):
    """Something wrong with the input. The message gives the cause and the fix."""

    source: Source
    message: str
    severity: Literal["error", "warning"] = "error"
    ungraded: SkipJsonSchema[str | None] = Field(default=None, exclude=True)
    """The field that it is about, if that field's statements go ungraded. Every report of a run says so."""

    def __str__(self) -> str:
        label = "warning: " if self.severity == "warning" else ""
        return f"{self.source}: {label}{self.message}"
