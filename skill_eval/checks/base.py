"""The class that every check derives from, a plugin's too."""

from abc import abstractmethod
from pathlib import Path
from typing import ClassVar

from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.models.assertion import Assertion


class Check(Assertion):
    """An assertion that code decides. Its pydantic fields are its options in an eval file.

    Grades are reused, so the verdict must follow from those fields and the context alone.
    """

    changes_workspace: ClassVar[bool] = False
    """It runs a program or writes there. Such checks take turns, after those that only look."""
    reads_grades: ClassVar[bool] = False
    """It sums up the other checks, so it comes last and finds their grades in `context.earlier`."""

    @abstractmethod
    def evaluate(self, context: CheckContext) -> bool | CheckResult:
        """Whether it holds. An exception makes the trial an error, and never a failure of the skill."""

    @property
    def folders_read(self) -> tuple[Path, ...]:
        """Folders outside the workspace that its verdict depends on. Editing a file in one ends reuse."""
        return ()
