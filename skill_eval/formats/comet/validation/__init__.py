"""The check that runs a task's own validation scripts in the workspace, and reads what they report."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.formats.comet.validation.scripts import run_scripts
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    DataMapping,
    Duration,
    ExistingFolder,
    Many,
    Some,
    Text,
    WorkspacePath,
    find_path,
    some_entries,
)
from skill_eval.models.file_model import InFile


class ValidationScripts(Check):
    """The check runs Comet validation scripts, each of which reports lists of passed and failed results.

    All those results are parts of this one assertion.

    Example: validation_scripts: check_layout.py
    """

    needs_workspace = True
    changes_workspace = True
    shorthand = "scripts"

    folder: Annotated[ExistingFolder, InFile.OPTIONAL] = Field(
        description="Copy this folder to `validation/` once the agent has finished. The default is the case's folder."
    )
    scripts: Some[Text] = Field(description="Run these scripts, which are in `folder`.")
    data: ExistingFolder | None = Field(None, description="Copy this folder to `data/`.")
    artifacts: Many[WorkspacePath] = Field(
        (),
        description="Require these paths in the workspace. If one is missing, the check fails and no script runs.",
    )
    timeout: Duration = Field(120, description="Give each script this much time.")
    context: DataMapping = Field(
        {}, description="Give the scripts these values, besides the events of the trial."
    )
    context_file: WorkspacePath = Field(
        "_test_context.json", description="Write what the scripts are given to this file."
    )
    results_file: WorkspacePath = Field(
        "_test_results.json", description="Read the results of the scripts from this file."
    )
    discarded: Many[Text] = Field(
        (), description="Do not count a result that starts with one of these texts."
    )

    @classmethod
    def long_form(cls, node: Node) -> Node:
        """With the folder stated, and each script as its path from there."""
        fields = {
            key: value
            for key, value in node.mapping.items()
            if cls.field_for(key) not in ("folder", "scripts")
        }
        fields["folder"] = node.get("folder") or node.with_text(".")
        folder = find_path(fields["folder"], "folder")
        if scripts := node.get("scripts"):
            paths = [find_path(entry, "file", folder) for entry in some_entries(scripts)]
            if not all(path.is_relative_to(folder) for path in paths):
                raise node.error('a script lies outside "folder". Name the folder that holds them all.')
            fields["scripts"] = scripts.with_entries(
                *(scripts.with_text(path.relative_to(folder).as_posix()) for path in paths)
            )
        return node.with_fields(**fields)

    @property
    def folders_read(self) -> tuple[Path, ...]:
        return (self.folder, self.data) if self.data else (self.folder,)

    def describe(self) -> str:
        present = f", with {', '.join(self.artifacts)} present" if self.artifacts else ""
        return f"Validation passes: {', '.join(self.scripts)}{present}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        return run_scripts(self, context)
