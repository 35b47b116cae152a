"""Turns a `TrialConfig` into Claude Code's command line and the files that it names."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from skill_eval.agents.base import RunControl
from skill_eval.agents.claude_code import stop_hook
from skill_eval.models.trial_config import TURNS_TO_CHOOSE, TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

_MEMORY_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**")


def arguments_for(
    config: TrialConfig, trial_env: TrialEnvironment, control: RunControl, secrets: Sequence[str]
) -> list[str]:
    settings = json.dumps(_settings(config, trial_env, secrets))
    mcp_config = json.dumps({"mcpServers": _mcp_servers(config, trial_env)})
    options: dict[str, object] = {
        # The home is the trial's own, so user settings are there only if the case put them there.
        "--setting-sources": "user,project" if config.config_dir else "project",
        "--settings": _write_file(trial_env, "settings.json", settings),
        "--mcp-config": _write_file(trial_env, "mcp.json", mcp_config),
        "--model": config.model,
        "--permission-mode": config.permission_mode,
        "--allowedTools": ",".join(_grants(config)),
        "--max-turns": TURNS_TO_CHOOSE if config.triggers_only else config.max_turns,
        "--resume": config.history,
    }
    if control.answer:
        options["--permission-prompt-tool"] = "stdio"
    if config.only_tools is not None:
        options["--tools"] = ",".join(config.only_tools)
    if config.disallowed_tools:
        options["--disallowedTools"] = ",".join(config.disallowed_tools)
    if config.system_prompt:
        options["--append-system-prompt-file"] = _write_file(
            trial_env, "system-prompt.md", config.system_prompt
        )
    budgets = [usd for usd in (config.max_budget_usd, control.allowance_usd) if usd is not None]
    if budgets:
        options["--max-budget-usd"] = f"{max(min(budgets), 1e-6):.6f}"  # Never rounded down to 0.
    arguments = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    arguments += [f"--plugin-dir={plugin}" for plugin in config.plugins]
    arguments += [f"--add-dir={folder}" for folder in config.read_only_dirs]
    return [*arguments, "--strict-mcp-config"]


def _write_file(trial_env: TrialEnvironment, name: str, text: str) -> Path:
    path = trial_env.harness / name
    path.write_text(text, encoding="utf-8")
    return path


def _grants(config: TrialConfig) -> list[str]:
    mocked = dict.fromkeys(f"mcp__{mock.server}" for mock in config.mcp_mocks)
    return ["Skill", *config.allowed_tools, *mocked]


def _rule_for_folder(folder: Path) -> str:
    return f"{_rule_path(folder)}/**"


def _rule_path(path: PurePath) -> str:
    text = path.as_posix()
    if re.fullmatch(r"[A-Za-z]:", path.drive):  # Claude Code matches C:\a as /c/a.
        text = f"/{text[0].lower()}{text[2:]}"
    return f"//{text.lstrip('/')}"


def _settings(config: TrialConfig, trial_env: TrialEnvironment, secrets: Sequence[str]) -> dict[str, Any]:
    # Claude Code reads CLAUDE.md in every parent folder, and those above the trial are the host's.
    excluded_memory = []
    for folder in trial_env.root.parents:
        # Any character that a glob would read as syntax is matched by `?`.
        pattern = re.sub(r"[^\w/:. -]", "?", folder.as_posix()).rstrip("/")
        excluded_memory += [f"{pattern}/{name}" for name in _MEMORY_FILES]
    readable = [_rule_for_folder(plugin) for plugin in config.plugins]
    for path in config.linked_paths:
        # A linked CLAUDE.md is there to be read by the skill, and not to be obeyed before the skill loads.
        if not path.is_relative_to(trial_env.harness):
            excluded_memory.append(f"{path.as_posix()}/**" if path.is_dir() else path.as_posix())
        if not any(map(path.is_relative_to, (trial_env.workspace, *config.plugins))):
            readable.append(_rule_for_folder(path) if path.is_dir() else _rule_path(path))
    settings: dict[str, Any] = {
        "claudeMdExcludes": excluded_memory,
        "permissions": {
            "allow": [f"Read({place})" for place in readable],
            "deny": [f"Edit({_rule_for_folder(folder)})" for folder in config.read_only_dirs],
        },
    }
    if config.triggers_only:
        settings |= stop_hook.SETTINGS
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
        definition = _write_file(trial_env, f"mcp-mock-{number}.json", json.dumps(tools))
        program = Path(__file__).with_name("mcp_mock.py")
        servers[name] = {"command": sys.executable, "args": ["-I", "-S", str(program), str(definition)]}
    return servers
