"""Puts the tool calls of other agents into Claude Code's terms: names, paths, commands and patches."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall
from skill_eval.system import shell
from skill_eval.system.json_lines import Event, text_of

_PATCH_HEADING = re.compile(r"^[ \t]*\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_SHOWING_PROGRAMS = frozenset({"cat", "head", "tail", "nl", "sed"})


@dataclass(frozen=True)
class Tool:
    """Claude Code's name for another agent's tool, and for those of its arguments that differ."""

    name: str
    arguments: Mapping[str, str] = field(default_factory=dict)

    def call(self, given: Event, workspace: Path) -> ToolCall:
        arguments = {self.arguments.get(key, key): value for key, value in given.items()}
        for key in arguments.keys() & {"file_path", "path"}:
            arguments[key] = relative(text_of(arguments[key]), workspace)
        return ToolCall(name=self.name, input=arguments)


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


def patch_calls(patch: str, workspace: Path) -> list[ToolCall]:
    """A call for each file of an `apply_patch`."""
    return list(edits_in(patch, "", workspace)) or [ToolCall(name="Edit", input={"patch": patch})]


def edits_in(patch: str, folder: str, workspace: Path) -> Iterator[ToolCall]:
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
