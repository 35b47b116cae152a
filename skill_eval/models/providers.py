"""Who answers the questions that are not the agent's, and which models each of them serves."""

import re
from typing import Literal

Provider = Literal["anthropic", "openai"]

# A router's name for Claude starts with its vendor, as in `anthropic/claude-sonnet-5`, and does not match.
_CLAUDE = re.compile(r"claude-|(haiku|sonnet|opus|fable)$", re.IGNORECASE)
_OTHER_VENDORS = re.compile(r"openai|google|gpt|o\d|gemini|llama|mistral|deepseek|grok|qwen", re.IGNORECASE)


def is_foreign(model: str, provider: Provider) -> bool:
    """Whether the name shows that the model belongs to the other provider."""
    others = _OTHER_VENDORS if provider == "anthropic" else _CLAUDE
    return others.match(model) is not None


def usable_model(model: str | None, provider: Provider) -> str | None:
    """The judge that a case names for itself, or None where `--judge-model` takes its place."""
    return None if model is None or is_foreign(model, provider) else model
