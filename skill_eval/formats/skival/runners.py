"""A variant's `runner` and `runner_config`, as the conditions of a trial."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from skill_eval.agents.tool_rules import grants_any_command, split_rule
from skill_eval.formats.grants import FILE_TOOLS, grants_among
from skill_eval.formats.skival.commands import Place
from skill_eval.loading.reading import Fields, Node, absolute, existing, parse_yaml, read, read_tree
from skill_eval.models.config import Program
from skill_eval.models.fields import PermissionMode
from skill_eval.settings import Settings

_ALIASES = {f"SKIVAL_{name}": f"SKILL_EVAL_{name}" for name in ("PROMPT", "RUN_DIR", "EVENTS_PATH")}
_PROMPT_FILE = "{prompt_file}"


def read_runner(variant: Fields, place: Place, flags: Settings) -> dict[str, Any]:
    runner = variant.get(
        "runner", read.choice("claude-code", "codex", "exec", "ollama", "aider"), "claude-code"
    )
    config = variant.section("runner_config")
    if runner in ("ollama", "aider"):
        mend = 'Remove the variant, or start that program with "runner: exec".'
        variant.log.error(
            variant.at("runner") or variant.node, f'the runner "{runner}" is not supported. {mend}'
        )
        return {}
    if runner == "exec":
        conditions = _exec(variant, config, place)
    elif runner == "codex":
        conditions = {"agent": runner}
    else:
        conditions = _claude_code(config, place, flags)
    config.finish()
    return conditions


def _claude_code(config: Fields, place: Place, flags: Settings) -> dict[str, Any]:
    mcp = config.get("mcp_config", lambda node: _mcp_config(node, place))
    mode = config.get("permission_mode", read.choice(*get_args(PermissionMode)))
    listed = config.get("allowed_tools", read.tool_rules)
    # With no list skival offers no tools at all, yet such suites ask for files to be written.
    rules = (*FILE_TOOLS, *flags.allowed_tools) if listed is None else listed
    return {
        "agent": "claude-code",
        "mcp_config": mcp,
        "max_turns": config.get("max_turns", read.integer(1)),
        "max_budget_usd": config.get("max_budget_usd", read.dollars),
        "permission_mode": None if mode == "bypassPermissions" else mode,
        "disallowed_tools": config.get("disallowed_tools", read.tool_rules, ()),
        **_tools(rules, mcp["mcpServers"] if mcp else {}),
    }


def _tools(rules: tuple[str, ...], servers: Mapping[str, object]) -> dict[str, Any]:
    """The list is exclusive. One that names no MCP tool leaves the configured servers open, as skival does."""
    has_all = "default" in rules
    built_in = [split_rule(rule)[0] for rule in rules if not rule.startswith("mcp__")]
    opened = [f"mcp__{name}" for name in servers] if len(built_in) == len(rules) else []
    return {
        "only_tools": None if has_all else tuple(dict.fromkeys(built_in)),
        "allowed_tools": grants_among([*(rule for rule in rules if rule != "default"), *opened]),
        "wants_shell": has_all or grants_any_command(rules),
    }


def _mcp_config(node: Node, place: Place) -> dict[str, Any]:
    """What `--mcp-config` takes: JSON, or a file as seen from the agent's folder."""
    if node.mapping:
        tree = node
    elif (text := read.words(node)).startswith("{"):
        tree = parse_yaml(text, node.document.path, node.line)
    else:
        base = place.folder if os.path.isfile(place.folder / text) else place.suite_dir  # noqa: PTH113
        tree = read_tree(existing("file", base)(node))
    config = tree.data()
    if not isinstance(config, dict) or not isinstance(config.get("mcpServers"), dict):
        raise tree.error('this is not an MCP configuration. Put the servers under "mcpServers".')
    return config


def _exec(variant: Fields, config: Fields, place: Place) -> dict[str, Any]:
    if skill := variant.at("skill") or variant.at("skills"):
        variant.log.warn(
            skill, "the exec runner gives its program no skill text. Pass the file in its command."
        )
    argv = config.need("command", _argv, ())
    prompt_via = config.get("prompt_via", read.choice("stdin", "env", "arg-file"), "stdin")
    if prompt_via == "arg-file" and argv and _PROMPT_FILE not in argv:
        config.log.error(
            config.node, f'"arg-file" has nowhere to name the file. Add {_PROMPT_FILE} to "command".'
        )
    outside = {word: path for word in argv if (path := _above(place.folder, word))}
    program = Program(
        argv=tuple(str(outside.get(word, word)) for word in argv),
        prompt_via=prompt_via,
        prompt_env=config.get("prompt_env", read.words, "SKIVAL_PROMPT"),
        events_path=config.get("events_path", read.words),
        aliases=_ALIASES,
        sources=tuple(outside.values()),
        exit_is_result=True,
    )
    return {"agent": "command", "program": program, "system_prompt": None, "config_dir": None}


def _argv(node: Node) -> tuple[str, ...]:
    if isinstance(node.value, list) and node.value:
        return read.texts(node)
    raise read.wrong(node, 'the program and its arguments as a list, such as ["python3", "agent.py"]')


def _above(folder: Path, word: str) -> Path | None:
    """What `../agent.py` names, which a copy of the folder does not have above it."""
    return absolute(folder / word) if word.startswith("../") and os.path.exists(folder / word) else None  # noqa: PTH110
