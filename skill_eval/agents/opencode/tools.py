"""OpenCode's tool calls under Claude Code's names."""

import shlex
from pathlib import Path

from skill_eval.agents import calls
from skill_eval.models.transcript import ToolCall
from skill_eval.system.json_lines import Event, mapping, text_of

_EDIT = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
}
_TOOLS = {
    "bash": calls.Tool("Bash"),
    "read": calls.Tool("Read", {"filePath": "file_path"}),
    "write": calls.Tool("Write", {"filePath": "file_path"}),
    "edit": calls.Tool("Edit", _EDIT),
    "grep": calls.Tool("Grep", {"include": "glob"}),
    "glob": calls.Tool("Glob"),
    "skill": calls.Tool("Skill", {"name": "skill"}),
    "task": calls.Tool("Agent"),
    "todowrite": calls.Tool("TodoWrite"),
    "webfetch": calls.Tool("WebFetch"),
    "websearch": calls.Tool("WebSearch"),
}
UNKNOWN = "invalid"
"""What OpenCode runs, with success, when the model calls a tool that does not exist."""


def normalise(name: str, arguments: Event, workspace: Path) -> list[ToolCall]:
    if name == "apply_patch":
        return calls.patch_calls(text_of(arguments.get("patchText")), workspace)
    if name == "bash" and "workdir" in arguments:
        arguments = dict(arguments)
        folder = calls.relative(text_of(arguments.pop("workdir")), workspace)
        if folder != ".":
            arguments["command"] = f"cd {shlex.quote(folder)} && {text_of(arguments.get('command'))}"
    return [_TOOLS.get(name, calls.Tool(name)).call(arguments, workspace)]


def outcome(part: Event) -> tuple[str, bool]:
    """A call's result, and whether it failed. To OpenCode a command that ran is complete, whatever its exit."""
    state = mapping(part.get("state"))
    if state.get("status") != "completed":
        return text_of(state.get("error")), True
    exited_badly = part.get("tool") == "bash" and mapping(state.get("metadata")).get("exit") != 0
    return text_of(state.get("output")), exited_badly or part.get("tool") == UNKNOWN
