"""Codex's tool calls under Claude Code's names.

Codex reads through the shell and edits with patches, so one call of its own may be several here.
"""

import re
from pathlib import Path

from skill_eval.agents.calls import commands_with_paths, edits_in, patch_calls, read_call, shows_files
from skill_eval.models.transcript import ToolCall
from skill_eval.system.json_lines import Event, text_of

_NAMES = {"update_plan": "TodoWrite", "spawn_agent": "Agent", "request_user_input": "AskUserQuestion"}
_PATCH_COMMAND = re.compile(
    r"\s*(?:cd\s+(?P<folder>[\w./-]+)\s*&&\s*)?apply_?patch\s*<<-?\s*(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)\n"
    r"(?P<patch>\*\*\* Begin Patch\n(?:(?!(?P=end)\n).*\n)*?\*\*\* End Patch)\n(?P=end)\s*"
)


def normalise(name: str, arguments: Event, workspace: Path) -> list[ToolCall]:
    command = text_of(arguments.get("command"))
    if name == "apply_patch":
        return patch_calls(command, workspace)
    if name == "Bash":
        patch = _PATCH_COMMAND.fullmatch(command)
        edits = list(edits_in(patch["patch"], patch["folder"] or "", workspace)) if patch else []
        return edits or [ToolCall(name="Bash", input={"command": command})]
    if name == "view_image":
        return [read_call(text_of(arguments.get("path")), workspace)]
    return [ToolCall(name=_NAMES.get(name, name), input=arguments)]


def reads_in(command: str, workspace: Path) -> list[ToolCall]:
    """The `Read` calls that a command amounts to."""
    shown = []
    for words, paths in commands_with_paths(command):
        if shows_files(words):
            shown += paths
    return [read_call(path, workspace) for path in dict.fromkeys(shown)]
