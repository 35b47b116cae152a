"""Turns an attempt's specification into Claude Code's command line."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skill_eval.agents.base import Controls
from skill_eval.domain.spec import AttemptSpec
from skill_eval.system.site import Site

_MEMORY_FILES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/CLAUDE.md", ".claude/rules/**")


def arguments_for(spec: AttemptSpec, site: Site, controls: Controls, secrets: Sequence[str]) -> list[str]:
    budgets = [usd for usd in (spec.max_budget_usd, controls.allowance_usd) if usd is not None]
    options = {
        # The home is the trial's own, so user settings are there only if the case put them there.
        "--setting-sources": "user,project" if spec.config_dir else "project",
        "--settings": _file(site, "settings.json", json.dumps(_settings(spec, site, secrets))),
        "--mcp-config": _file(site, "mcp.json", json.dumps({"mcpServers": _mcp_servers(spec, site)})),
        "--model": spec.model,
        "--permission-mode": spec.permission_mode,
        "--permission-prompt-tool": "stdio" if controls.answer else None,
        "--tools": None if spec.only_tools is None else ",".join(spec.only_tools),
        "--disallowedTools": ",".join(spec.disallowed_tools) or None,
        "--allowedTools": ",".join(_grants(spec)),
        "--append-system-prompt-file": spec.system_prompt
        and _file(site, "system-prompt.md", spec.system_prompt),
        "--max-turns": spec.max_turns,
        "--max-budget-usd": f"{max(min(budgets), 1e-6):.6f}" if budgets else None,
        "--resume": spec.history,
    }
    arguments = [f"{flag}={value}" for flag, value in options.items() if value is not None]
    arguments += [f"--plugin-dir={plugin}" for plugin in spec.plugins]
    arguments += [f"--add-dir={folder}" for folder in spec.read_only_dirs]
    return [*arguments, "--strict-mcp-config"]


def _file(site: Site, name: str, text: str) -> Path:
    path = site.harness / name
    path.write_text(text, encoding="utf-8")
    return path


def _grants(spec: AttemptSpec) -> list[str]:
    mocked = dict.fromkeys(f"mcp__{mock.server}" for mock in spec.mcp_mocks)
    return ["Skill", *spec.allowed_tools, *mocked]


def _everything_in(folder: Path) -> str:
    return f"//{folder.as_posix().lstrip('/')}/**"


def _settings(spec: AttemptSpec, site: Site, secrets: Sequence[str]) -> dict[str, Any]:
    # Any character that a glob would read as syntax is matched by `?`.
    above = [re.sub(r"[^\w/:. -]", "?", folder.as_posix()).rstrip("/") for folder in site.root.parents]
    settings: dict[str, Any] = {
        "claudeMdExcludes": [f"{folder}/{name}" for folder in above for name in _MEMORY_FILES],
        "permissions": {
            "allow": [f"Read({_everything_in(plugin)})" for plugin in spec.plugins],
            "deny": [f"Edit({_everything_in(folder)})" for folder in spec.read_only_dirs],
        },
    }
    if spec.container:
        settings["permissions"]["additionalDirectories"] = [spec.container.workspace]
    if spec.sandboxed:
        settings["sandbox"] = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "autoAllowBashIfSandboxed": False,
            "filesystem": {"allowWrite": [str(site.tmp)]},
            "network": {"allowedDomains": list(spec.network)},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in secrets]},
        }
    return settings


def _mcp_servers(spec: AttemptSpec, site: Site) -> dict[str, Any]:
    servers = dict((spec.mcp_config or {}).get("mcpServers", {}))
    for number, name in enumerate(dict.fromkeys(mock.server for mock in spec.mcp_mocks)):
        tools = [mock.model_dump() for mock in spec.mcp_mocks if mock.server == name]
        definition = _file(site, f"mcp-mock-{number}.json", json.dumps(tools))
        program = Path(__file__).with_name("mcp_mock.py")
        servers[name] = {"command": sys.executable, "args": ["-I", "-S", str(program), str(definition)]}
    return servers
