"""A shell command that a case's author wrote, for setup, a check or a solution."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from skill_eval.models.base import FrozenModel
from skill_eval.models.file_fields import SCALAR
from skill_eval.models.located import from_case_files

CASE_DIR = "SKILL_EVAL_CASE_DIR"
"""The variable that gives a case's own commands the folder of its file. The agent never gets it."""


class Script(FrozenModel):
    run: str
    sources: tuple[Path, ...] = ()
    """Files and folders outside the workspace that it runs. Editing one ends reuse; no workspace gets a copy."""


def _from_code(value: Any) -> Any:
    return Script(run=value) if isinstance(value, str) else value


ShellCommand = Annotated[
    Script, BeforeValidator(_from_code), from_case_files(lambda node, files: files.read_script(node)), SCALAR
]
"""A `Script` that is given as its command line."""
