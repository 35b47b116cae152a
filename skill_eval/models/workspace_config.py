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
    """An entry of `files` puts a text, or a copy of a file or folder, in the workspace."""

    shorthand = "path"
    spellings = {"dest": "path", "to": "path", "source": "from", "src": "from", "contents": "content"}
    ignored = ("name", "description")

    path: WorkspacePath = Field(description="Put the file at this path in the workspace.")
    content: Annotated[Content | None, InFile.NULLABLE] = Field(
        None, description="Write this text to the file."
    )
    origin: InputPath | None = Field(
        None,
        alias="from",
        description="Copy this file or folder. With no `content`, the default is the same as `path`.",
    )
    named: bool = Field(False, description="List the file under the prompt, so that the agent knows of it.")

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
    """`mocks` has a list of rules for each program. The first rule that matches a call answers it."""

    shorthand = "stdout"
    spellings = {"exit_code": "exit", "output": "stdout"}

    args: Annotated[
        str,
        from_file(lambda node: " ".join(node.texts)),
        WithJsonSchema({"type": ["string", "number", "array"]}),
    ] = Field(
        "*",
        description="Answer calls whose arguments, joined by spaces, match this glob. Only `*` and `?` are wildcards.",
    )
    stdout: Annotated[Printed, InFile.OR_FILE] = Field("", description="Print this text.")
    stderr: Printed = Field("", description="Print this text on standard error.")
    exit: ExitCode = Field(0, description="Exit with this code.")


def _check_program_names(node: Node) -> Node:
    for name, rules in node.mapping.items():
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise rules.error(f'"{name}" is not the name of a program. Put its arguments under "args".')
    return node


class McpMock(FileModel):
    """An entry of `mcp_mocks` is one tool of a mock MCP server."""

    server: Words = Field(description="Put the tool on the server with this name.")
    tool: Words = Field(description="Give the tool this name.")
    result: Printed = Field(
        description="Return this text. `{{input.NAME}}` stands for an argument of the call, and `{{file:NAME}}` "
        "for an entry of `files`."
    )
    description: Text = Field("", description="Describe the tool to the agent with this text.")
    error: bool = Field(False, description="Return the result as an error.")
    input_schema: DataMapping | None = Field(
        None, description="Describe the tool's arguments with this JSON Schema."
    )
    files: dict[str, Text] = Field({}, description="Give the texts that `{{file:NAME}}` can insert, by name.")
    with_plugin: bool = Field(
        False,
        description="Offer the tool only when a plugin is loaded. Use it to mock a plugin's own server.",
    )


class Container(FileModel):
    """`container` gives the image that a trial runs in."""

    shorthand = "dockerfile"

    workspace: ClassVar[str] = "/workspace"
    """Where the workspace is mounted, besides at its own path."""

    dockerfile: ExistingFile = Field(description="Build the image from this Dockerfile.")
    context: ExistingFolder = Field(
        default_factory=lambda fields: fields.get("dockerfile", Path()).parent,
        description="Use this folder as the build context. The default is the Dockerfile's folder.",
    )


class WorkspaceContents(FileModel):
    """The part of the workspace that a variant may change."""

    fixture: Fixture | None = Field(
        None, description="Start each trial with a fresh copy of this folder.", examples=["fixtures/buckets"]
    )
    files: WorkspaceFiles = Field(
        (),
        description="Add these files to the workspace, after the fixture.",
        examples=[
            [
                {"path": "VERSION", "content": "1.4.0"},
                {"path": "data/orders.csv", "from": "fixtures/orders.csv", "named": True},
            ]
        ],
    )
    env: Variables = Field(
        {},
        description="Set these environment variables for setup commands, the agent and checks. In `PATH`, `$PATH` "
        "stands for the trial's own.",
        examples=[{"TF_WORKSPACE": "staging"}],
    )


class WorkspaceConfig(WorkspaceContents):
    """Each trial runs in a fresh folder, its workspace. These fields say what is in it and around it."""

    setup: Many[ShellCommand] = Field(
        (),
        description="Run these shell commands in the workspace before the agent starts. If one fails, the trial "
        "is an error.",
        examples=[["git init", "git add .", "git commit -m start"]],
    )
    teardown: Many[ShellCommand] = Field(
        (), description="Run these shell commands in the workspace after grading. Their failures are ignored."
    )
    mocks: Annotated[dict[str, Many[MockRule]], from_file(_check_program_names)] = Field(
        {},
        description="Replace these programs with mocks that give prepared answers.",
        examples=[
            {
                "kubectl": [
                    {"args": "get pods*", "stdout": "api-1 CrashLoopBackOff"},
                    {"args": "delete *", "stderr": "Forbidden", "exit": 1},
                ]
            }
        ],
    )
    mcp_mocks: Many[McpMock] = Field(
        (),
        description="Give the agent these mock MCP tools.",
        examples=[[{"server": "tracker", "tool": "get_issue", "result": "Issue {{input.id}} is open."}]],
    )
    requires: Names = Field(
        (),
        description="Check that these programs are on `PATH` before anything is spent.",
        examples=[["git", "terraform"]],
    )
    network: Names = Field(
        (), description="Let commands in the sandbox reach these hosts.", examples=[["registry.terraform.io"]]
    )
    ignore: Labels = Field(
        (),
        description="Do not count changes to these paths. Write them as in `.gitignore`.",
        examples=[["dist/", "*.log"]],
    )
    read_only_dirs: Many[ExistingFolder] = Field(
        (), description="Let the agent read these folders outside the workspace."
    )
    plugin_parts: Many[Choice[PluginPart]] = Field(
        (),
        description="Also load these parts of the plugin that the skill belongs to: `hooks`, `mcp_servers` or "
        "`commands`.",
    )
    history: ExistingFile | None = Field(
        None, description="Resume the Claude Code session in this file, so that the prompt continues it."
    )
    container: Container | None = Field(
        None,
        description="Run the trial in the image that this Dockerfile builds.",
        examples=[{"dockerfile": "docker/Dockerfile"}],
    )
