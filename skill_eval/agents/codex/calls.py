"""Codex's tool calls under Claude Code's names.

Codex reads through the shell and edits with patches, so one call of its own may be several here.
"""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall
from skill_eval.system import shell
from skill_eval.system.json_lines import Event, text_of

_NAMES = {"update_plan": "TodoWrite", "spawn_agent": "Agent", "request_user_input": "AskUserQuestion"}
_PATCH_COMMAND = re.compile(
    r"\s*(?:cd\s+(?P<folder>[\w./-]+)\s*&&\s*)?apply_?patch\s*<<-?\s*(?P<quote>['\"]?)(?P<end>\w+)(?P=quote)\n"
    r"(?P<patch>\*\*\* Begin Patch\n(?:(?!(?P=end)\n).*\n)*?\*\*\* End Patch)\n(?P=end)\s*"
)
_PATCH_HEADING = re.compile(r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_SHOWING_PROGRAMS = frozenset({"cat", "head", "tail", "nl", "sed"})


def normalise(name: str, arguments: Event, workspace: Path) -> list[ToolCall]:
    command = text_of(arguments.get("command"))
    if name == "apply_patch":
        return list(_edits(command, "", workspace)) or [ToolCall(name="Edit", input={"patch": command})]
    if name == "Bash":
        patch = _PATCH_COMMAND.fullmatch(command)
        edits = list(_edits(patch["patch"], patch["folder"] or "", workspace)) if patch else []
        return edits or [ToolCall(name="Bash", input={"command": command})]
    if name == "view_image":
        return [read_call(text_of(arguments.get("path")), workspace)]
    return [ToolCall(name=_NAMES.get(name, name), input=arguments)]


def read_call(path: str, workspace: Path) -> ToolCall:
    return ToolCall(name="Read", input={"file_path": relative(path, workspace)})


def relative(path: str, workspace: Path) -> str:
    """A path inside the workspace as seen from there. Any other is absolute, or starts with `~` or `$`."""
    if path.startswith(("~", "$")):
        return path
    for root in (workspace, workspace.resolve()):
        absolute = Path(posixpath.normpath(posixpath.join(workspace.as_posix(), path)))
        if absolute.is_relative_to(root):
            return absolute.relative_to(root).as_posix()
    return absolute.as_posix()


def commands_with_paths(command: str) -> Iterator[tuple[list[str], list[str]]]:
    """Each simple command's words, and those that may be paths, with any `cd` before them applied."""
    folder = ""
    for words in shell.parse(command).commands:
        operands = [word for word in words[1:] if not word.startswith("-")]
        if words[0] in ("sed", "head", "tail"):
            # Line numbers and ranges, such as `20` and `1,5p`, are not paths.
            operands = [word for word in operands if not re.fullmatch(r"[+\d,$]+p?", word)]
        paths = [word if word.startswith(("~", "$")) else posixpath.join(folder, word) for word in operands]
        yield words, paths
        if words[0] == "cd" and paths:
            folder = paths[0]


def shows_files(words: list[str]) -> bool:
    return words[0] in _SHOWING_PROGRAMS and tool_rules.is_read_only(words)


def reads_in(command: str, workspace: Path) -> list[ToolCall]:
    """The `Read` calls that a command amounts to."""
    shown = []
    for words, paths in commands_with_paths(command):
        if shows_files(words):
            shown += paths
    return [read_call(path, workspace) for path in dict.fromkeys(shown)]


def _edits(patch: str, folder: str, workspace: Path) -> Iterator[ToolCall]:
    _, *parts = _PATCH_HEADING.split(patch)
    for action, name, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        path = relative(posixpath.join(folder, name.strip()), workspace)
        old, new = _side(body, "-"), _side(body, "+")
        if action == "Add File":
            yield ToolCall(name="Write", input={"file_path": path, "content": new})
        elif action == "Delete File":
            yield ToolCall(name="Edit", input={"file_path": path, "delete": True})
        else:
            yield ToolCall(name="Edit", input={"file_path": path, "old_string": old, "new_string": new})


def _side(hunks: str, sign: str) -> str:
    """The text before a patch (`-`) or after it (`+`)."""
    return "".join(f"{line[1:]}\n" for line in hunks.split("\n") if line.startswith((sign, " ")))
