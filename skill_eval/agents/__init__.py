"""Agent CLIs, each behind the protocol in `base.py`."""

from skill_eval.agents.base import Agent
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.codex import Codex
from skill_eval.agents.command import AnyCommand
from skill_eval.agents.cursor import Cursor

AGENTS: dict[str, type[Agent]] = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "cursor": Cursor,
    "command": AnyCommand,
}
