"""OpenAI's Codex CLI, run headless."""

from skill_eval.agents.codex.agent import Codex

__all__ = ["Codex"]
