"""Copilot's tool calls under Claude Code's names."""

import re
from pathlib import Path

from skill_eval.agents import calls
from skill_eval.models.transcript import ToolCall
from skill_eval.system.json_lines import Event, json_objects, mapping, text_of

_TOOLS = {
    "bash": calls.Tool("Bash"),
    "read_bash": calls.Tool("TaskOutput"),
    "stop_bash": calls.Tool("TaskStop"),
    "view": calls.Tool("Read", {"path": "file_path"}),
    "create": calls.Tool("Write", {"path": "file_path", "file_text": "content"}),
    "edit": calls.Tool("Edit", {"path": "file_path", "old_str": "old_string", "new_str": "new_string"}),
    "grep": calls.Tool("Grep", {"paths": "path"}),
    "rg": calls.Tool("Grep", {"paths": "path"}),
    "glob": calls.Tool("Glob", {"paths": "path"}),
    "skill": calls.Tool("Skill"),
    "task": calls.Tool("Agent", {"agent_type": "subagent_type"}),
    "web_fetch": calls.Tool("WebFetch"),
    "web_search": calls.Tool("WebSearch"),
}
FREE = (
    *("list_bash", "list_agents", "read_agent", "write_agent", "report_intent", "task_complete"),
    *("sql", "session_store_sql", "fetch_copilot_cli_documentation"),
)
"""They touch only the session's own state."""
_EXIT_NOTE = re.compile(r"\n?<shellId: \S+ completed with exit code \d+>\Z")


def normalise(name: str, arguments: object, workspace: Path) -> list[ToolCall]:
    """The arguments are an object, its JSON, or for a patch the bare text."""
    given = mapping(arguments) or next(json_objects([text_of(arguments)]), {})
    if name == "apply_patch":
        return calls.patch_calls(text_of(given.get("input") or given.get("patch") or arguments), workspace)
    tool = _TOOLS.get(name, calls.Tool(name))
    places = given.get("paths")
    if isinstance(places, list) and places:
        return [tool.call(given | {"paths": place}, workspace) for place in places]
    return [tool.call(given, workspace)]


def outcome(completion: Event) -> tuple[str, bool]:
    """A call's result, and whether it failed. To Copilot a command that ran is a success, whatever its exit."""
    if not completion.get("success"):
        return text_of(mapping(completion.get("error")).get("message")), True
    result = text_of(mapping(completion.get("result")).get("content"))
    if mapping(completion.get("shellExecution")).get("exitCode"):
        return result, True
    return _EXIT_NOTE.sub("", result), False
