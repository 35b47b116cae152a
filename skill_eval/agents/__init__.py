"""Agent CLIs, each behind the protocol in `base.py`."""

from skill_eval.agents.base import Agent
from skill_eval.agents.claude_code import ClaudeCode

AGENTS: dict[str, type[Agent]] = {"claude-code": ClaudeCode}
