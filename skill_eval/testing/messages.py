"""Anthropic's Messages API, as far as Claude Code, Copilot, OpenCode and the SDK use it."""

import json
import re
import uuid
from collections.abc import Mapping
from typing import Any

from skill_eval.testing.dialects import translate
from skill_eval.testing.script import Request, Say, Use

_STRUCTURED_TOOL = "StructuredOutput"
# Text that Claude Code adds in the user's name.
_INJECTED = ("<system-reminder>", "Base directory for this skill")
# Copilot puts the time before a prompt, and gives a skill in the user's name, as forced activation does.
_ADDED = re.compile(r"<(current_datetime|skill-context|system_reminder)\b.*?</\1>\s*", re.DOTALL)
_USAGE = {"input_tokens": 1000, "output_tokens": 100}


def _blocks(content: Any) -> list[dict[str, Any]]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())


def _text(content: Any) -> str:
    return "\n".join(block.get("text") or _text(block.get("content")) for block in _blocks(content))


def _structured_tool(body: Mapping[str, Any]) -> dict[str, Any] | None:
    return next((tool for tool in body.get("tools", ()) if tool.get("name") == _STRUCTURED_TOOL), None)


def read(body: dict[str, Any], headers: Mapping[str, str]) -> Request:
    said: list[str] = []
    results: list[str] = []
    step = 0
    for message in body["messages"]:
        if message["role"] == "assistant":
            step += 1
        if message["role"] != "user":
            continue
        blocks = _blocks(message["content"])
        answers = [_text(block.get("content")) for block in blocks if block["type"] == "tool_result"]
        words = [b["text"] for b in blocks if b["type"] == "text" and not b["text"].startswith(_INJECTED)]
        words = list(filter(None, (_ADDED.sub("", each) for each in words)))
        results += answers
        if words and not answers:
            said.append("\n".join(words))
            step = 0
    text = "\n".join(_text(message["content"]) for message in body["messages"])
    listing = "\n".join(_text(m["content"]) for m in body["messages"] if m["role"] == "system") or text
    in_system_prompt = re.findall(r"<skill>\s*<name>(.*?)</name>", _text(body.get("system")))
    # Claude Code asks for structured output through a tool, and the SDK through `output_config`.
    tool = _structured_tool(body)
    schema = tool["input_schema"] if tool else body.get("output_config", {}).get("format", {}).get("schema")
    return Request(
        body=body,
        headers=headers,
        text=text,
        said=tuple(said),
        step=step,
        tool_results=tuple(results),
        skills=tuple(in_system_prompt or re.findall(r"^- ([\w.:-]+?)(?:: |$)", listing, re.MULTILINE)),
        schema=schema,
    )


def write(request: Request, reply: Say | Use) -> dict[str, Any] | list[dict[str, Any]]:
    """One JSON body, or a list of events to stream."""
    if isinstance(reply, Say) and _structured_tool(request.body) and reply.text.startswith("{"):
        reply = Use(_STRUCTURED_TOOL, json.loads(reply.text))
    if isinstance(reply, Use):
        reply = translate(reply, request.body)
    block: dict[str, Any]
    empty: dict[str, Any]
    if isinstance(reply, Say):
        block = {"type": "text", "text": reply.text}
        empty = {"text": ""}
        stop_reason = reply.stop_reason
        delta = {"type": "text_delta", "text": reply.text}
    else:
        block = {
            "type": "tool_use",
            "id": f"toolu_{uuid.uuid4().hex}",
            "name": reply.name,
            "input": reply.input,
        }
        empty = {"input": {}}
        stop_reason = "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
    message = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request.body["model"],
        "content": [block],
        "stop_reason": stop_reason,
        "usage": _USAGE,
    }
    if not request.body.get("stream"):
        return message
    return [
        {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {**block, **empty}},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": _USAGE},
        {"type": "message_stop"},
    ]
