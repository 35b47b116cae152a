from skill_eval.agents.claude_code.agent import ClaudeCode

__all__ = ["ClaudeCode"]
