"""Reads a model's reply, from a server that may not have held it to the schema."""

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from skill_eval.errors import TransientError, TrialError
from skill_eval.system.json_lines import json_objects


def check_stop_reason(reason: str | None, model: str) -> None:
    """Any reason but a natural end spoils the reply, even if it parses. Each API has its own names."""
    if reason in (None, "end_turn", "stop_sequence", "stop", "eos"):
        return
    if reason in ("refusal", "content_filter"):
        raise TrialError(f"{model} refused to answer. Reword the case, or choose another --judge-model.")
    if reason == "model_context_window_exceeded":
        raise TrialError(f"The request was too long for {model}. Choose a --judge-model with more context.")
    if reason in ("max_tokens", "length"):
        raise TransientError(f"The reply of {model} was cut off ({reason}).")
    raise TransientError(f"The reply of {model} was discarded, because it ended with {reason}.")


def read_json(text: str, model: str) -> dict[str, Any]:
    """The last JSON object in `text`, which may have reasoning, remarks or a code fence around it."""
    decoder = json.JSONDecoder()
    found, rest = "", text
    start = text.find("{")
    while start >= 0:
        end = start + 1
        with contextlib.suppress(ValueError, RecursionError):
            _, end = decoder.raw_decode(text, start)
            found, rest = text[start:end], text[end:]
        start = text.find("{", end)
    # An object inside the model's reasoning is a draft.
    still_thinking = text.lstrip().startswith("<think>") and "</think>" not in text
    if not still_thinking and "</think>" not in rest:
        for reply in json_objects([found]):
            return reply
    raise TransientError(f"The reply of {model} was not a JSON object.")


def read_retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        return max(0.0, float(headers["retry-after"]))
    except (KeyError, ValueError):
        return None
