from pathlib import Path
from typing import ClassVar, Literal

from skill_eval.domain.assertion import BaseAssertion


class ValidationScripts(BaseAssertion):
    """Scripts that report lists of passed and failed results. Each result is a part of this one assertion."""

    needs_workspace: ClassVar[bool] = True

    type: Literal["validation_scripts"] = "validation_scripts"
    folder: Path
    scripts: tuple[str, ...]

    def describe(self) -> str:
        return f"Validation passes: {', '.join(self.scripts)}"
