"""A script's tool calls, which are Claude Code's, as Copilot and OpenCode spell them."""

from collections.abc import Mapping
from typing import Any

from skill_eval.testing.script import Say, Use

_Dialect = Mapping[str, tuple[str, Mapping[str, str]]]
"""For each tool, its name there and the arguments that have another name."""

_COPILOT: _Dialect = {
    "Bash": ("bash", {}),
    "Read": ("view", {"file_path": "path"}),
    "Write": ("create", {"file_path": "path", "content": "file_text"}),
    "Edit": ("edit", {"file_path": "path", "old_string": "old_str", "new_string": "new_str"}),
    "Grep": ("grep", {"path": "paths"}),
    "Glob": ("glob", {"path": "paths"}),
    "Skill": ("skill", {}),
    "Agent": ("task", {"subagent_type": "agent_type"}),
}
_OPENCODE: _Dialect = {
    "Bash": ("bash", {}),
    "Read": ("read", {"file_path": "filePath"}),
    "Write": ("write", {"file_path": "filePath"}),
    "Edit": ("edit", {"file_path": "filePath", "old_string": "oldString", "new_string": "newString"}),
    "Grep": ("grep", {}),
    "Glob": ("glob", {}),
    "Skill": ("skill", {"skill": "name"}),
    "Agent": ("task", {}),
    "WebFetch": ("webfetch", {}),
}


def translate(reply: Use, body: Mapping[str, Any]) -> Say | Use:
    """The tools on offer tell which agent is asking."""
    offered = {tool.get("name"): tool for tool in body.get("tools", ())}
    if "view" in offered:
        dialect = _COPILOT
    elif "read" in offered:
        dialect = _OPENCODE
    else:
        return reply
    if reply.name == "AskUserQuestion":
        # Headless, they can ask only by ending their turn.
        return Say("\n".join(each["question"] for each in reply.input["questions"]))
    if reply.name not in dialect:
        return reply
    name, renamed = dialect[reply.name]
    arguments = {renamed.get(key, key): value for key, value in reply.input.items()}
    for label in ("description", "name"):
        if label in offered.get(name, {}).get("input_schema", {}).get("required", ()):
            arguments.setdefault(label, "scripted")
    return Use(name, arguments)
