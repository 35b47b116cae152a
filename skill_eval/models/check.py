from pathlib import Path
from typing import ClassVar, Literal

from pydantic import Field

from skill_eval.models.base import FrozenModel

CASE_DIR = "SKILL_EVAL_CASE_DIR"
"""The variable that gives a case's own commands the folder of its file. The agent never gets it."""


class Script(FrozenModel):
    """A shell command that the case's author wrote."""

    run: str
    sources: tuple[Path, ...] = ()
    """Files and folders outside the workspace that it runs. Editing one ends reuse; no workspace gets a copy."""


class BaseAssertion(FrozenModel):
    """One thing that should hold of a trial."""

    needs_workspace: ClassVar[bool] = False
    """Whether grading needs the live workspace, and so cannot work from a stored attempt."""
    needs_tool_calls: ClassVar[bool] = False

    id: str = ""
    """Unique within the case: `c1`, `c2`... for criteria and `k1`, `k2`... for checks, unless named."""
    name: str | None = None
    weight: float = Field(1, ge=0)
    """With 0 it is graded and shown, and counts in no score or total."""
    compared: bool = True
    """False leaves it out of a comparison with no skill, where it could not hold."""
    line: int | None = None

    def describe(self) -> str:
        raise NotImplementedError

    @property
    def label(self) -> str:
        return self.name or self.describe()


class Criterion(BaseAssertion):
    """A statement for the judge."""

    type: Literal["criterion"] = "criterion"
    text: str
    scaled: bool = False
    """Graded from 0 to 1, and not only as pass or fail."""
    context: str | None = None
    """Reference material for the judge: what a good answer looks like, or where to look."""
    judge_model: str | None = None

    def describe(self) -> str:
        return self.text
