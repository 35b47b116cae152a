"""What a trial's workspace holds, and what is set up around the agent."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, WithJsonSchema, model_validator

from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    ABSOLUTE,
    SCALAR,
    AlsoWritten,
    Choice,
    DataMapping,
    ExistingFile,
    ExistingFolder,
    ExitCode,
    Labels,
    Many,
    Names,
    Printed,
    Text,
    Variables,
    Words,
    WorkspacePath,
    workspace_path,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import Located, from_case_files, from_file
from skill_eval.models.script import ShellCommand
from skill_eval.models.skill import PluginPart
from skill_eval.models.spelling import canonical


def _read_content(node: Node) -> str:
    """Text as typed, or data as JSON."""
    if isinstance(node.value, str):
        return node.value
    return node.typed or json.dumps(node.data(), indent=2, ensure_ascii=False) + "\n"


Content = Annotated[str, from_file(_read_content), WithJsonSchema({})]
InputPath = Annotated[Path, from_case_files(lambda node, files: files.find_input(node)), ABSOLUTE]
Fixture = Annotated[Path, from_case_files(lambda node, files: files.find_fixture(node)), ABSOLUTE]


class WorkspaceFile(FileModel):
    """A text, or a copy of a file or folder, that is put in the workspace."""

    shorthand = "path"
    spellings = {"dest": "path", "to": "path", "source": "from", "src": "from", "contents": "content"}
    ignored = ("name", "description")

    path: WorkspacePath = Field(description="Where it goes in the workspace.")
    content: Annotated[Content | None, InFile.NULLABLE] = Field(None, description="Its text.")
    origin: InputPath | None = Field(
        None, alias="from", description="What to copy. By default, the same path."
    )
    named: bool = Field(False, description="List it under the prompt, as an input file.")

    @model_validator(mode="before")
    @classmethod
    def _copy_a_path_alone(cls, given: Any) -> Any:
        """For code. A file gets the same from `long_form`."""
        is_alone = (
            isinstance(given, dict) and list(given) == ["path"] and not isinstance(given["path"], Located)
        )
        return {"path": Path(given["path"]).as_posix(), "from": given["path"]} if is_alone else given

    @classmethod
    def long_form(cls, node: Node) -> Node:
        node = super().long_form(node)
        path = cls.find(node, "path") or node.get("name")
        if path is None:
            raise node.error('a file needs a "path" in the workspace. Add it.')
        is_whole_workspace = workspace_path(path) == "."
        implied = {"path": path}
        if not cls.find(node, "content"):
            implied["from"] = cls.find(node, "origin") or path
        elif cls.find(node, "origin"):
            raise node.error('a file takes "content" or "from", not both. Remove one.')
        elif is_whole_workspace:
            raise path.wrong("the name of a file")
        return node.with_fields(**node.mapping | implied)


def list_files(node: Node) -> list[Node]:
    """The entries of `files`, which may also be a mapping of paths to contents."""
    if not node.mapping or "path" in map(canonical, node.mapping):
        return node.entries
    return [
        content.with_fields(path=content.with_text(path), content=content)
        for path, content in node.mapping.items()
    ]


def _list_contents_by_path(value: Any) -> Any:
    """The same, for code."""
    if isinstance(value, dict) and "path" not in value:
        return [{"path": path, "content": content} for path, content in value.items()]
    return value


WorkspaceFiles = Annotated[
    Many[WorkspaceFile],
    BeforeValidator(_list_contents_by_path),
    from_file(lambda node: node.with_entries(*list_files(node))),
    AlsoWritten({"type": "object", "additionalProperties": SCALAR.json_schema}),
]


class MockRule(FileModel):
    """What a mock command does when its arguments match."""

    shorthand = "stdout"
    spellings = {"exit_code": "exit", "output": "stdout"}

    args: Annotated[
        str,
        from_file(lambda node: " ".join(node.texts)),
        WithJsonSchema({"type": ["string", "number", "array"]}),
    ] = Field("*", description="A glob over the arguments, joined by spaces.")
    stdout: Annotated[Printed, InFile.OR_FILE] = Field("", description="What it prints.")
    stderr: Printed = Field("", description="What it prints as an error.")
    exit: ExitCode = Field(0, description="Its exit code.")


def _check_program_names(node: Node) -> Node:
    for name, rules in node.mapping.items():
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise rules.error(f'"{name}" is not the name of a program. Put its arguments under "args".')
    return node


class McpMock(FileModel):
    """A tool of a mock MCP server."""

    server: Words
    tool: Words
    result: Printed = Field(description="What it returns. {{input.a.b}} and {{file:name}} are filled in.")
    description: Text = ""
    error: bool = Field(False, description="Return the result as an error.")
    input_schema: DataMapping | None = None
    files: dict[str, Text] = Field({}, description="What {{file:name}} can insert.")
    with_plugin: bool = Field(
        False, description="It mocks a plugin's own server, so it needs a plugin to be loaded."
    )


class Container(FileModel):
    """The image that a trial runs in."""

    shorthand = "dockerfile"

    workspace: ClassVar[str] = "/workspace"
    """Where the workspace is mounted, besides at its own path."""

    dockerfile: ExistingFile
    context: ExistingFolder = Field(
        default_factory=lambda fields: fields.get("dockerfile", Path()).parent,
        description="The build context. By default, the Dockerfile's folder.",
    )


class WorkspaceContents(FileModel):
    """The part of the workspace that a variant may change."""

    fixture: Fixture | None = Field(None, description="A folder that is copied fresh for each trial.")
    files: WorkspaceFiles = Field((), description="Files that are written over the fixture.")
    env: Variables = Field(
        {}, description="Variables for setup, the agent and checks. $PATH in PATH is the trial's own."
    )


class WorkspaceConfig(WorkspaceContents):
    setup: Many[ShellCommand] = Field(
        (), description="Shell commands that run in the workspace before the agent."
    )
    teardown: Many[ShellCommand] = Field((), description="Shell commands that run after the checks.")
    mocks: Annotated[dict[str, Many[MockRule]], from_file(_check_program_names)] = Field(
        {}, description="Mock commands, by name. The first rule that matches answers."
    )
    mcp_mocks: Many[McpMock] = Field((), description="Mock MCP tools.")
    requires: Names = Field((), description="Programs that must be installed.")
    network: Names = Field((), description="Hosts that the sandbox lets through.")
    ignore: Labels = Field((), description="More paths that count as no change.")
    read_only_dirs: Many[ExistingFolder] = Field(
        (), description="Folders outside the workspace that the agent may read."
    )
    plugin_parts: Many[Choice[PluginPart]] = Field(
        (), description="What else to load from the skill's own plugin."
    )
    history: ExistingFile | None = Field(None, description="A Claude Code session file to resume.")
    container: Container | None = Field(None, description="A Dockerfile, to run the trial in its image.")
