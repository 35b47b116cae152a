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
    """Scripts that report lists of passed and failed results. Each result is a part of this one assertion."""

    needs_workspace = True
    changes_workspace = True
    shorthand = "scripts"

    folder: Annotated[ExistingFolder, InFile.OPTIONAL] = Field(
        description="Copied to validation/ once the agent has finished. By default, the case's folder."
    )
    scripts: Some[Text]
    data: ExistingFolder | None = Field(None, description="Copied to data/.")
    artifacts: Many[WorkspacePath] = Field(
        (), description="While one is missing, it fails and no script runs."
    )
    timeout: Duration = Field(120, description="For each script.")
    context: DataMapping = Field({}, description="What the scripts are told, besides the events of the run.")
    context_file: WorkspacePath = "_test_context.json"
    results_file: WorkspacePath = "_test_results.json"
    discarded: Many[Text] = Field((), description="A result that starts with one of these does not count.")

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
