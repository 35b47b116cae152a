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
    """`program` says how the `command` agent is started."""

    unknown_keys = "error"
    shorthand = "argv"

    argv: Annotated[Many[Text], from_file(_read_argv)] = Field(
        description="Run this program with these arguments. Give a list or a command line."
    )
    prompt_via: Choice[Literal["stdin", "env", "arg-file"]] = Field(
        "stdin",
        description="Hand over the prompt on standard input (`stdin`), in a variable (`env`), or in a file that "
        "the argument `{prompt_file}` names (`arg-file`).",
    )
    prompt_env: Words = Field("SKILL_EVAL_PROMPT", description="Put the prompt in this environment variable.")
    events_path: Words | None = Field(None, description="Read the program's events from this file.")
    aliases: Variables = Field(
        {}, description="Give the program its variables under other names too. Write each as `ALIAS: NAME`."
    )
    exit_is_result: bool = Field(
        False,
        description="Leave an exit code other than 0 for a check to grade, instead of counting it as an error.",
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
    """These fields say which agent runs a case, and what it may do.

    A variant takes what it leaves out from the case, and a case takes it from the settings.
    """

    agent: Words | None = Field(None, description="Run this agent, such as `claude-code` or `codex`.")
    agent_options: DataMapping = Field(
        {}, description="Give the agent these options, which only that agent knows."
    )
    program: Program | None = Field(
        None,
        description="Run this program as the `command` agent.",
        examples=[{"argv": ["my-agent", "--task", "{prompt_file}"], "prompt_via": "arg-file"}],
    )
    model: Words | None = Field(None, description="Have the agent use this model.")
    system_prompt: Words | None = Field(None, description="Add this text to the agent's own system prompt.")
    max_turns: PositiveCount | None = Field(
        None,
        description="Fail the trial if the agent needs more than this many requests to its model.",
        examples=[20],
    )
    max_budget_usd: Dollars | None = Field(
        None, description="Fail the trial if the agent spends more than this many US dollars.", examples=[0.5]
    )

    agent_env: Variables = Field(
        {},
        description="Give the agent these environment variables. Setup commands and checks do not get them.",
        examples=[{"LOG_LEVEL": "debug"}],
    )
    plugins: Many[ExistingFolder] | None = Field(
        None, description="Load the Claude Code plugins in these folders."
    )
    config_dir: ExistingFolder | None = Field(
        None, description="Use a copy of this folder as the agent's user-level configuration."
    )
    mcp_config: McpConfig | None = Field(
        None,
        description="Give the agent these MCP servers. Write the configuration here, or name the file that holds it.",
        examples=[{"mcpServers": {"docs": {"command": "docs-server", "args": ["--stdio"]}}}],
    )

    allowed_tools: ToolRules | None = Field(
        None,
        description="Let the agent use these tools. The list replaces the `allowed-tools` setting, and `[]` "
        "allows none.",
        examples=[["Write", "Bash(kubectl get:*)"]],
    )
    disallowed_tools: ToolRules = Field(
        (),
        description="Deny the agent these tools, in addition to those that the settings deny.",
        examples=[["WebFetch"]],
    )
    only_tools: ToolRules | None = Field(
        None, description="Hide every built-in tool that is not in this list from the agent."
    )
    permission_mode: Choice[PermissionMode] | None = Field(
        None, description="Run Claude Code in this permission mode, such as `acceptEdits`."
    )
    wants_shell: WantsShell | None = Field(
        None,
        description="Allow `Bash` where a sandbox or a container confines it. Elsewhere, `auto` runs the case "
        "with no shell, and `true` refuses it unless the settings allow `Bash`.",
    )
