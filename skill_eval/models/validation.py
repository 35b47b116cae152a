import re
from pathlib import Path
from typing import Any, ClassVar, Literal

from skill_eval.models.check import BaseAssertion

SKILL_COPIES = "_eval_target_skills"
"""The folder of the workspace in which scripts look for the skills under test."""

WORKSPACE_MENTION = re.compile(r"(?<![\w./})*~-])/workspace(?![\w-]|\.\w)")
"""The path that a container gives the workspace, where a text spells it out."""

WORKFLOW_RESULTS = (
    "openspec_artifacts",
    "comet_state",
    "workflow_phases",
    "tests_written",
    "tests_exist",
    "native_",
)
"""How a result starts that is about following a workflow, and not about the task's own goal."""


class ValidationScripts(BaseAssertion):
    """Scripts that report lists of passed and failed results. Each result is a part of this one assertion."""

    needs_workspace: ClassVar[bool] = True

    type: Literal["validation_scripts"] = "validation_scripts"
    folder: Path
    """Copied to `validation/` in the workspace, once the agent has finished."""
    scripts: tuple[str, ...]
    data: Path | None = None
    """Copied to `data/`."""
    artifacts: tuple[str, ...] = ()
    """Paths or globs. While one is missing the assertion fails, and no script runs."""
    timeout: float = 120
    """For each script."""
    context: dict[str, Any] = {}
    """What the scripts are told, besides the events of the run."""
    context_file: str = "_test_context.json"
    results_file: str = "_test_results.json"
    discarded: tuple[str, ...] = ()
    """A result that starts with one of these does not count."""

    def describe(self) -> str:
        present = f", with {', '.join(self.artifacts)} present" if self.artifacts else ""
        return f"Validation passes: {', '.join(self.scripts)}{present}"
