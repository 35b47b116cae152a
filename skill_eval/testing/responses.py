"""OpenAI's Responses API, as far as Codex uses it. A script's tool calls become Codex's commands and patches."""

import json
import re
import shlex
import uuid
from collections.abc import Mapping
from typing import Any

from skill_eval.testing.script import Request, Say, Use

# Text that Codex adds in the user's name.
_INJECTED = ("<environment_context>", "<skill>", "# AGENTS.md instructions", "<user_instructions>")
_USAGE = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
_LONGEST_WAIT_MS = 30_000


def _text(item: Mapping[str, Any]) -> str:
    content = item.get("content") or item.get("output") or ""
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def _skill_files(text: str) -> dict[str, str]:
    """The path of each listed `SKILL.md`, by its folder."""
    roots = dict(re.findall(r"^- `(\w+)` = `(.+)`$", text, re.MULTILINE))
    listed = re.findall(r"\(file: (\w*)(\S*?/([^/\n]+)/SKILL\.md)\)$", text, re.MULTILINE)
    return {name: roots.get(root, root) + path for root, path, name in listed}


def read(body: dict[str, Any], headers: Mapping[str, str]) -> Request:
    said: list[str] = []
    results: list[str] = []
    step = 0
    for item in body["input"]:
        kind = item.get("type", "message")
        if item.get("role") == "assistant" or kind.endswith("_call"):
            step += 1
        if kind.endswith("_call_output"):
            results.append(_text(item).split("Output:\n", 1)[-1].strip("\n"))
        elif item.get("role") == "user" and not _text(item).startswith(_INJECTED):
            said.append(_text(item))
            step = 0
    text = "\n".join(map(_text, body["input"]))
    return Request(
        body=body,
        headers=headers,
        text=text,
        said=tuple(said),
        step=step,
        tool_results=tuple(results),
        skills=tuple(_skill_files(text)),
        schema=body.get("text", {}).get("format", {}).get("schema"),
    )


def write(request: Request, reply: Say | Use) -> list[dict[str, Any]]:
    """The events to stream."""
    response = {"id": f"resp_{uuid.uuid4().hex}", "usage": _USAGE}
    return [
        {"type": "response.output_item.done", "item": _item(request, reply)},
        {"type": "response.completed", "response": response},
    ]


def _item(request: Request, reply: Say | Use) -> dict[str, Any]:
    if isinstance(reply, Say):
        return {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": reply.text}],
        }
    match reply.name, reply.input:
        case "Bash", {"command": command}:
            return _command(request, command)
        case "Read", {"file_path": path}:
            return _command(request, f"cat {shlex.quote(path)}")
        case "Skill", {"skill": name}:
            path = _skill_files(request.text).get(name, f".agents/skills/{name}/SKILL.md")
            return _command(request, f"cat {shlex.quote(path)}")
        case "Write", {"file_path": path, "content": content}:
            return _patch(request, f"*** Add File: {path}\n{_prefix_lines('+', content)}")
        case "Edit", {"file_path": path, "old_string": old, "new_string": new}:
            return _patch(
                request, f"*** Update File: {path}\n@@\n{_prefix_lines('-', old)}{_prefix_lines('+', new)}"
            )
        case "AskUserQuestion", {"questions": questions}:
            # Headless, Codex can ask only by ending its turn.
            return _item(request, Say("\n".join(each["question"] for each in questions)))
    return _call("function_call", reply.name, arguments=json.dumps(reply.input))


def _prefix_lines(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.splitlines())


def _command(request: Request, command: str) -> dict[str, Any]:
    arguments = json.dumps({"cmd": command, "yield_time_ms": _LONGEST_WAIT_MS})
    if _calls_tools_from_code(request):
        return _code(f"text((await tools.exec_command({arguments})).output)")
    return _call("function_call", "exec_command", arguments=arguments)


def _patch(request: Request, change: str) -> dict[str, Any]:
    patch = f"*** Begin Patch\n{change}*** End Patch"
    if _calls_tools_from_code(request):
        return _code(f"text(await tools.apply_patch({json.dumps(patch)}))")
    return _command(request, f"apply_patch <<'EOF'\n{patch}\nEOF")


def _calls_tools_from_code(request: Request) -> bool:
    """Codex offers its default model one tool, which runs JavaScript. A model it does not know gets a list."""
    return not any(tool.get("name") == "exec_command" for tool in request.body.get("tools", ()))


def _code(source: str) -> dict[str, Any]:
    return _call("custom_tool_call", "exec", input=source)


def _call(kind: str, name: str, **fields: str) -> dict[str, Any]:
    return {"type": kind, "call_id": f"call_{uuid.uuid4().hex}", "name": name, **fields}
