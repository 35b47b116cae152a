"""One adapter for each agent. To add one, write a subclass of `base.Agent` and list it in `AGENTS`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from skill_eval.errors import InputError
from skill_eval.plugins import Registry

if TYPE_CHECKING:
    from skill_eval.agents.base import Agent

AGENTS: "Registry[type[Agent]]" = Registry(
    "skill_eval.agents",
    {
        "claude-code": "skill_eval.agents.claude_code.agent:ClaudeCode",
        "codex": "skill_eval.agents.codex.agent:Codex",
        "copilot": "skill_eval.agents.copilot.agent:Copilot",
        "opencode": "skill_eval.agents.opencode.agent:OpenCode",
        "cursor": "skill_eval.agents.cursor.agent:Cursor",
        "command": "skill_eval.agents.command:CommandAgent",
    },
)


def create_agent(name: str, environ: Mapping[str, str], path: Path | None) -> "Agent":
    """Raises `InputError` for an unknown name, and for a plugin that is broken."""
    if name not in AGENTS:
        raise InputError(describe_unknown_agent(name))
    if name in AGENTS.built_in:
        return AGENTS[name](environ, path)
    from skill_eval.agents.plugin import PluginAgent

    return PluginAgent(name, environ, path)


def describe_unknown_agent(name: str) -> str:
    from skill_eval.models.spelling import nearest

    if suggestion := nearest(name, AGENTS):
        return f'There is no agent "{name}". Did you mean "{suggestion}"?'
    return f'There is no agent "{name}". Choose one of {", ".join(AGENTS)}, or install its plugin.'
