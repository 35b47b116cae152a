"""A variant's `runner` and `runner_config`, as the conditions of a trial."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

from skill_eval.agents.tool_rules import grants_any_command, split_rule
from skill_eval.formats.grants import FILE_TOOLS, safe_grants
from skill_eval.formats.skival.paths import EvalPaths
from skill_eval.loading.documents import parse_yaml, read_tree
from skill_eval.models.agent_config import Program
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, absolute
from skill_eval.models.fields import PermissionMode
from skill_eval.models.file_fields import (
    Choice,
    Dollars,
    PositiveCount,
    ToolRules,
    Unparsed,
    Words,
    find_path,
)
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import from_file
from skill_eval.settings import Settings

_VARIABLE_ALIASES = {f"SKIVAL_{name}": f"SKILL_EVAL_{name}" for name in ("PROMPT", "RUN_DIR", "EVENTS_PATH")}
_PROMPT_FILE = "{prompt_file}"


def _read_argv(node: Node) -> tuple[str, ...]:
    if not (isinstance(node.value, list) and node.value):
        raise node.wrong('the program and its arguments as a list, such as ["python3", "agent.py"]')
    return node.texts


class RunnerChoice(FileModel):
    """The part of a variant that says which agent runs."""

    unknown_keys = "ignore"

    runner: Choice[Literal["claude-code", "codex", "exec", "ollama", "aider"]] = "claude-code"
    runner_config: Unparsed | None = None


class ClaudeCodeConfig(FileModel):
    allowed_tools: ToolRules | None = None
    disallowed_tools: ToolRules = ()
    permission_mode: Choice[PermissionMode] | None = None
    mcp_config: Unparsed | None = None
    max_turns: PositiveCount | None = None
    max_budget_usd: Dollars | None = None


class CodexConfig(FileModel):
    """It has no options, so each key gets a warning."""


class ExecConfig(FileModel):
    command: Annotated[tuple[str, ...], from_file(_read_argv), InFile.REQUIRED] = ()
    prompt_via: Choice[Literal["stdin", "env", "arg-file"]] = "stdin"
    prompt_env: Words = "SKIVAL_PROMPT"
    events_path: Words | None = None


def read_runner(variant: Node, paths: EvalPaths, flags: Settings, log: Diagnostics) -> dict[str, Any]:
    """Keywords for `Variant`."""
    choice = RunnerChoice.parse(variant, log) or RunnerChoice()
    config = choice.runner_config or Node({}, variant.document, variant.line)
    if choice.runner == "claude-code":
        return _read_claude_code(config, paths, flags, log)
    if choice.runner == "codex":
        CodexConfig.parse(config, log)
        return {"agent": "codex"}
    if choice.runner == "exec":
        if skill := variant.get("skill", "skills"):
            log.warn(skill, "the exec runner gives its program no skill text. Pass the file in its command.")
        program = _read_program(config, paths, log)
        return {"agent": "command", "program": program, "system_prompt": None, "config_dir": None}
    fix = 'Remove the variant, or start that program with "runner: exec".'
    log.error(variant.get("runner") or variant, f'the runner "{choice.runner}" is not supported. {fix}')
    return {}


def _read_claude_code(node: Node, paths: EvalPaths, flags: Settings, log: Diagnostics) -> dict[str, Any]:
    config = ClaudeCodeConfig.parse(node, log) or ClaudeCodeConfig()
    mcp_config = None
    if config.mcp_config:
        with log.catching():
            mcp_config = _read_mcp_config(config.mcp_config, paths)
    rules = config.allowed_tools
    if rules is None:
        # With no list skival offers no tools at all, yet such suites ask for files to be written.
        rules = (*FILE_TOOLS, *flags.allowed_tools)
    return {
        "agent": "claude-code",
        "mcp_config": mcp_config,
        "max_turns": config.max_turns,
        "max_budget_usd": config.max_budget_usd,
        # A suite may not switch permissions off for whoever runs it.
        "permission_mode": None if config.permission_mode == "bypassPermissions" else config.permission_mode,
        "disallowed_tools": config.disallowed_tools,
        **_tool_conditions(rules, mcp_config["mcpServers"] if mcp_config else ()),
    }


def _tool_conditions(rules: tuple[str, ...], servers: Iterable[str]) -> dict[str, Any]:
    """The list is exclusive, unless it holds `default`."""
    offers_all = "default" in rules
    built_in = [split_rule(rule)[0] for rule in rules if not rule.startswith("mcp__")]
    grants = [rule for rule in rules if rule != "default"]
    if not any(rule.startswith("mcp__") for rule in rules):
        # As in skival, a list that names no MCP tool leaves the configured servers open.
        grants += [f"mcp__{name}" for name in servers]
    return {
        "only_tools": None if offers_all else tuple(dict.fromkeys(built_in)),
        "allowed_tools": safe_grants(grants),
        "wants_shell": offers_all or grants_any_command(rules),
    }


def _read_mcp_config(node: Node, paths: EvalPaths) -> dict[str, Any]:
    """What `--mcp-config` takes: JSON, or a file as seen from the agent's folder."""
    if node.mapping:
        tree = node
    elif node.words.startswith("{"):
        tree = parse_yaml(node.words, node.document.path, node.line)
    else:
        is_in_folder = os.path.isfile(paths.folder / node.words)  # noqa: PTH113 (no error for an odd name)
        tree = read_tree(find_path(node, "file", paths.folder if is_in_folder else paths.suite_dir))
    config = tree.data()
    if not isinstance(config, dict) or not isinstance(config.get("mcpServers"), dict):
        raise tree.error('this is not an MCP configuration. Put the servers under "mcpServers".')
    return config


def _read_program(node: Node, paths: EvalPaths, log: Diagnostics) -> Program:
    config = ExecConfig.parse(node, log) or ExecConfig()
    if config.prompt_via == "arg-file" and config.command and _PROMPT_FILE not in config.command:
        log.error(node, f'"arg-file" has nowhere to name the file. Add {_PROMPT_FILE} to "command".')
    # The workspace is a copy of the folder alone, so `../agent.py` needs its absolute path.
    outside: dict[str, Path] = {}
    for word in config.command:
        if word.startswith("../") and paths.exists(word):
            outside[word] = absolute(paths.folder / word)
    return Program(
        argv=tuple(str(outside.get(word, word)) for word in config.command),
        prompt_via=config.prompt_via,
        prompt_env=config.prompt_env,
        events_path=config.events_path,
        aliases=_VARIABLE_ALIASES,
        sources=tuple(outside.values()),
        exit_is_result=True,
    )
