"""Which agent runs a case, and what it may do."""

import os
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, WithJsonSchema, model_validator

from skill_eval.models.document import Node, absolute
from skill_eval.models.fields import PermissionMode
from skill_eval.models.file_fields import (
    Choice,
    DataMapping,
    Dollars,
    ExistingFolder,
    Many,
    PositiveCount,
    Text,
    ToolRules,
    Variables,
    Words,
    expect,
    free_mapping,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import CaseFiles, ValidationContext, from_case_files, from_file


def _read_argv(node: Node) -> tuple[str, ...]:
    try:
        words = tuple(shlex.split(node.text)) if node.is_scalar else node.texts
    except ValueError as error:
        raise node.error(f'"{node.key}": {error}.') from None
    if not words:
        raise node.wrong("a program and its arguments")
    return words


class Program(FileModel):
    """How the `command` agent is started."""

    unknown_keys = "error"
    shorthand = "argv"

    argv: Annotated[Many[Text], from_file(_read_argv)] = Field(description="The program and its arguments.")
    prompt_via: Choice[Literal["stdin", "env", "arg-file"]] = Field(
        "stdin", description="How it gets the prompt."
    )
    prompt_env: Words = Field("SKILL_EVAL_PROMPT", description="The variable that holds the prompt.")
    events_path: Words | None = Field(None, description="The file to which it writes its events.")
    aliases: Variables = Field({}, description="Other names for the variables that it gets, as alias: name.")
    exit_is_result: bool = Field(
        False, description="A non-zero exit is for a check to grade, and is no error."
    )
    sources: Annotated[tuple[Path, ...], InFile.NEVER] = ()
    """The program's own files. Editing one ends reuse."""

    @model_validator(mode="after")
    def _find_own_files(self, info: ValidationInfo[Any]) -> Self:
        """It runs in the workspace, so a word that names a file beside the case becomes a full path."""
        if not (isinstance(info.context, ValidationContext) and info.context.files):
            return self
        own = {}
        for word in self.argv:
            path = absolute(info.context.files.folder / word)
            if not os.path.isabs(word) and ("/" in word or "." in word) and os.path.isfile(path):  # noqa: PTH113, PTH117 (never raises)
                own[word] = path
        argv = tuple(str(own.get(word, word)) for word in self.argv)
        return self.model_copy(update={"argv": argv, "sources": self.sources + tuple(own.values())})


def _read_mcp_config(node: Node, files: CaseFiles) -> dict[str, Any]:
    return free_mapping(files.read_tree(node) if node.is_scalar else node)


McpConfig = Annotated[
    dict[str, Any], from_case_files(_read_mcp_config), WithJsonSchema({"type": ["object", "string"]})
]
WantsShell = Annotated[bool | Choice[Literal["auto"]], expect("true, false or auto")]


class AgentConfig(FileModel):
    """A field that is None is inherited: by a variant from the case, and by a case from the settings."""

    agent: Words | None = Field(None, description="The agent that runs it, such as claude-code or codex.")
    agent_options: DataMapping = Field({}, description="Options that only this agent knows.")
    program: Program | None = Field(None, description="What the command agent runs.")
    model: Words | None = Field(None, description="The agent's model.")
    system_prompt: Words | None = Field(None, description="Added to the agent's own system prompt.")
    max_turns: PositiveCount | None = Field(None, description="An agent that takes more turns has failed.")
    max_budget_usd: Dollars | None = Field(None, description="An agent that spends more has failed.")

    agent_env: Variables = Field(
        {}, description="Variables that the agent gets, but setup and checks do not."
    )
    plugins: Many[ExistingFolder] | None = Field(None, description="Claude Code plugin folders to load.")
    config_dir: ExistingFolder | None = Field(
        None, description="Copied in as the agent's user-level configuration."
    )
    mcp_config: McpConfig | None = Field(None, description="MCP servers, or the file that lists them.")

    allowed_tools: ToolRules | None = Field(
        None, description="Tools to grant, such as Bash(kubectl get:*). [] grants none."
    )
    disallowed_tools: ToolRules = Field((), description="Tools to deny. Deny lists add up.")
    only_tools: ToolRules | None = Field(
        None, description="Built-in tools outside this list do not exist for the agent."
    )
    permission_mode: Choice[PermissionMode] | None = Field(None, description="The agent's permission mode.")
    wants_shell: WantsShell | None = Field(
        None, description="Grant Bash where a sandbox or container confines it. With auto, run elsewhere too."
    )
