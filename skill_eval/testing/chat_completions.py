"""OpenAI's chat completions, as far as `--judge-provider openai` uses them."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from skill_eval.testing.script import Request, Say, Use

_USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
_FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}


def _text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content if part["type"] == "text")


def read(body: dict[str, Any], headers: Mapping[str, str]) -> Request:
    conversation = [message for message in body["messages"] if message["role"] != "system"]
    said: list[str] = []
    step = 0
    for message in conversation:
        if message["role"] == "assistant":
            step += 1
        elif message["role"] == "user":
            said.append(_text(message))
            step = 0
    return Request(
        body=body,
        headers=headers,
        text="\n".join(map(_text, conversation)),
        said=tuple(said),
        step=step,
        tool_results=tuple(_text(message) for message in conversation if message["role"] == "tool"),
        schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
    )


def write(request: Request, reply: Say | Use) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": None}
    if isinstance(reply, Say):
        message["content"] = reply.text
        finish_reason = _FINISH_REASONS.get(reply.stop_reason, reply.stop_reason)
    else:
        function = {"name": reply.name, "arguments": json.dumps(reply.input)}
        message["tool_calls"] = [{"id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}]
        finish_reason = "tool_calls"
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",
        "object": "chat.completion",
        "model": request.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": _USAGE,
    }
