"""Ends Claude Code's turn when the model chooses a skill.

Stopping the process on that event would race with its next request, which is paid for. The hook also keeps the
skill from running its inline commands or starting a subagent.
"""

import json

from skill_eval.models.transcript import ToolCall

CHOSEN = "skill-eval ends the trial here, since a skill was chosen."

_OUTPUT = {
    "continue": False,
    "hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": CHOSEN,
    },
}
_HOOK = {"type": "command", "command": f"echo '{json.dumps(_OUTPUT)}'"}
SETTINGS = {"hooks": {"PreToolUse": [{"matcher": "Skill", "hooks": [_HOOK]}]}}


def was_stopped(call: ToolCall) -> bool:
    return call.name == "Skill" and call.result.endswith(CHOSEN)
