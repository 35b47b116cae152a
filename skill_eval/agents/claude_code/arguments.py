"""Turns an attempt's specification into Claude Code's command line."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from skill_eval.agents.base import RunControl
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

_MEMORY_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**")


def arguments_for(
    config: TrialConfig, trial_env: TrialEnvironment, control: RunControl, secrets: Sequence[str]
) -> list[str]:
    budgets = [usd for usd in (config.max_budget_usd, control.allowance_usd) if usd is not None]
    options = {
        # The home is the trial's own, so user settings are there only if the case put them there.
        "--setting-sources": "user,project" if config.config_dir else "project",
        "--settings": _file(trial_env, "settings.json", json.dumps(_settings(config, trial_env, secrets))),
        "--mcp-config": _file(
            trial_env, "mcp.json", json.dumps({"mcpServers": _mcp_servers(config, trial_env)})
        ),
        "--model": config.model,
        "--permission-mode": config.permission_mode,
        "--permission-prompt-tool": "stdio" if control.answer else None,
        "--tools": None if config.only_tools is None else ",".join(config.only_tools),
        "--disallowedTools": ",".join(config.disallowed_tools) or None,
        "--allowedTools": ",".join(_grants(config)),
        "--append-system-prompt-file": config.system_prompt
        and _file(trial_env, "system-prompt.md", config.system_prompt),
        "--max-turns": config.max_turns,
        "--max-budget-usd": f"{max(min(budgets), 1e-6):.6f}" if budgets else None,
        "--resume": config.history,
    }
    arguments = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    arguments += [f"--plugin-dir={plugin}" for plugin in config.plugins]
    arguments += [f"--add-dir={folder}" for folder in config.read_only_dirs]
    return [*arguments, "--strict-mcp-config"]


def _file(trial_env: TrialEnvironment, name: str, text: str) -> Path:
    path = trial_env.harness / name
    path.write_text(text, encoding="utf-8")
    return path


def _grants(config: TrialConfig) -> list[str]:
    mocked = dict.fromkeys(f"mcp__{mock.server}" for mock in config.mcp_mocks)
    return ["Skill", *config.allowed_tools, *mocked]


def _everything_in(folder: Path) -> str:
    return f"{_in_a_rule(folder)}/**"


def _in_a_rule(path: PurePath) -> str:
    text = path.as_posix()
    if re.fullmatch(r"[A-Za-z]:", path.drive):  # Claude Code matches C:\a as /c/a.
        text = f"/{text[0].lower()}{text[2:]}"
    return f"//{text.lstrip('/')}"


def _settings(config: TrialConfig, trial_env: TrialEnvironment, secrets: Sequence[str]) -> dict[str, Any]:
    # Any character that a glob would read as syntax is matched by `?`.
    above = [re.sub(r"[^\w/:. -]", "?", folder.as_posix()).rstrip("/") for folder in trial_env.root.parents]
    not_memory = [f"{folder}/{name}" for folder in above for name in _MEMORY_FILES]
    readable = [_everything_in(plugin) for plugin in config.plugins]
    for path in config.linked_paths:
        # A linked CLAUDE.md is there to be read by the skill, and not to be obeyed before the skill loads.
        if not path.is_relative_to(trial_env.harness):
            not_memory.append(f"{path.as_posix()}/**" if path.is_dir() else path.as_posix())
        if not any(map(path.is_relative_to, (trial_env.workspace, *config.plugins))):
            readable.append(_everything_in(path) if path.is_dir() else _in_a_rule(path))
    settings: dict[str, Any] = {
        "claudeMdExcludes": not_memory,
        "permissions": {
            "allow": [f"Read({place})" for place in readable],
            "deny": [f"Edit({_everything_in(folder)})" for folder in config.read_only_dirs],
        },
    }
    if config.withheld_skill:
        settings["skillOverrides"] = {config.withheld_skill: "off"}
    if config.container:
        settings["permissions"]["additionalDirectories"] = [config.container.workspace]
    if config.sandboxed:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "autoAllowBashIfSandboxed": False,
            "filesystem": {"allowWrite": [str(trial_env.tmp)]},
            "network": {"allowedDomains": list(config.network)},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
        }
    return settings


def _mcp_servers(config: TrialConfig, trial_env: TrialEnvironment) -> dict[str, Any]:
    servers = dict((config.mcp_config or {}).get("mcpServers", {}))
    # --strict-mcp-config keeps a plugin's own servers out, so they are named here as Claude Code would name them.
    for skill in config.skills:
        if skill.plugin:
            root = json.dumps(config.plugin_folders[skill.plugin.name].as_posix())[1:-1]
            for name, server in skill.plugin.mcp_servers.items():
                text = json.dumps(server).replace("${CLAUDE_PLUGIN_ROOT}", root)
                servers[f"plugin:{skill.plugin.name}:{name}"] = json.loads(text)
    for number, name in enumerate(dict.fromkeys(mock.server for mock in config.mcp_mocks)):
        tools = [mock.model_dump() for mock in config.mcp_mocks if mock.server == name]
        definition = _file(trial_env, f"mcp-mock-{number}.json", json.dumps(tools))
        program = Path(__file__).with_name("mcp_mock.py")
        servers[name] = {"command": sys.executable, "args": ["-I", "-S", str(program), str(definition)]}
    return servers
