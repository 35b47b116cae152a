"""List prices, for the calls whose cost nobody reports: the judge's, and those of an agent that was stopped."""

import re
from collections.abc import Mapping
from typing import Any

from skill_eval.models.transcript import Usage

# US dollars for a million input tokens, as the packaged Claude Code prices them.
_INPUT_PRICES = {
    "claude-haiku-4-5": 1.0,
    "claude-haiku-5-5": 0.1,
    "claude-sonnet-4-5": 3.0,
    "claude-sonnet-4-6": 3.0,
    **dict.fromkeys(("claude-sonnet-5", "claude-sonnet-5-5", "claude-sonnet-5-6"), 2.0),
    **dict.fromkeys(
        ("claude-opus-4-5", "claude-opus-4-6", "claude-opus-4-7", "claude-opus-4-8", "claude-opus-5"), 5.0
    ),
    **dict.fromkeys(("claude-opus-5-5", "claude-opus-5-6"), 4.0),
    **dict.fromkeys(("claude-fable-5", "claude-fable-5-1", "claude-mythos-5", "claude-mythos-5-1"), 10.0),
    **dict.fromkeys(("claude-fable-5-2", "claude-mythos-5-2"), 8.0),
}
# The other prices, as multiples of the input price.
_OUTPUT = 5
_CACHE_WRITE = 1.25
_CACHE_READ = 0.1
_CHEAPER_CACHE_READS = {
    **dict.fromkeys(("claude-opus-5-5", "claude-opus-5-6", "claude-sonnet-5-5", "claude-sonnet-5-6"), 0.05),
    **dict.fromkeys(
        ("claude-fable-5-1", "claude-fable-5-2", "claude-mythos-5-1", "claude-mythos-5-2"), 0.025
    ),
}
_LONG_PROMPT_TOKENS = 100_000
_LONG_PROMPT_FACTORS = {"claude-haiku-5-5": 5}
# A cloud's name for a model has a region or a vendor before it, and a date or a version after it.
_LISTED_NAME = re.compile(r"claude-[a-z]+(?:-\d\d?(?!\d))+")

_ALIASES = {
    "haiku": "claude-haiku-5-5",
    "sonnet": "claude-sonnet-5-6",
    "opus": "claude-opus-5-6",
    "fable": "claude-fable-5-2",
}


def model_id(name: str) -> str:
    """The model behind one of Claude Code's aliases, which the API does not know."""
    return _ALIASES.get(name, name)


def listed_name(model: str) -> str:
    """One name for a model, whether it is given by an alias, with a date or as a cloud spells it."""
    found = _LISTED_NAME.search(model_id(model))
    return found[0] if found else model


def usage_at_list_price(model: str, counts: Mapping[str, Any]) -> Usage:
    """From the `usage` of one Messages API reply. The cost is None for a model that is not listed."""
    fresh = counts.get("input_tokens") or 0
    output = counts.get("output_tokens") or 0
    read = counts.get("cache_read_input_tokens") or 0
    written = counts.get("cache_creation_input_tokens") or 0
    name = listed_name(model)
    weighted = fresh + output * _OUTPUT + written * _CACHE_WRITE
    weighted += read * _CHEAPER_CACHE_READS.get(name, _CACHE_READ)
    if fresh + read + written > _LONG_PROMPT_TOKENS:
        weighted *= _LONG_PROMPT_FACTORS.get(name, 1)
    cost_usd = None
    if name in _INPUT_PRICES:
        cost_usd = _INPUT_PRICES[name] * weighted / 1e6
    elif not weighted:
        cost_usd = 0  # No tokens cost nothing, whatever the model.
    return Usage(
        input_tokens=fresh,
        output_tokens=output,
        cache_read_tokens=read,
        cache_write_tokens=written,
        cost_usd=cost_usd,
    )
