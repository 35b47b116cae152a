"""Decides on an agent's tool calls by a case's rules, as Claude Code decides on its own."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from skill_eval.agents import calls, tool_rules
from skill_eval.agents.skill_use import is_about_skill
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import shell
from skill_eval.system.files import is_inside

_EDITORS = ("Write", "Edit")
_SEARCHES = ("Grep", "Glob")
_FREE_TOOLS = ("Skill", "Agent", "TodoWrite", "TaskOutput", "TaskStop")
_EXPANDS = re.compile(r"^~|\$[\w{(]|`|\0")
"""The shell could expand such a path to any place."""
_FILE_COMMANDS = frozenset({"mkdir", "touch", "rm", "rmdir", "mv", "cp"})
_OPENS_NO_FILE = frozenset({"basename", "dirname", "echo", "printf", "pwd", "tr", "true", "which"})
_READ_ONLY_GIT = frozenset({"blame", "diff", "log", "ls-files", "rev-parse", "show", "status"})


class Grants:
    def __init__(
        self,
        config: TrialConfig,
        workspace: Path,
        loaded: Collection[str] = (),
        *,
        readable: Sequence[Path] = (),
        free_tools: Collection[str] | None = None,
        reads_with_shell: bool = False,
    ) -> None:
        """The skills that are `loaded` add the grants in their frontmatter.

        `readable` are places outside the workspace that need no grant. `free_tools` are the agent's own
        tools that need none, by default all. `reads_with_shell` is for an agent with no other way to read.
        """
        allowed = config.allowed_tools
        for skill in config.skills:
            if skill.name in loaded:
                allowed += skill.allowed_tools
        self._allowed = () if config.permission_mode == "plan" else allowed
        self._denied = config.disallowed_tools
        self._mode = config.permission_mode
        self._workspace = workspace
        self._readable = readable
        self._free_tools = free_tools
        self._reads_with_shell = reads_with_shell

    def decide(self, call: ToolCall) -> ToolCall:
        """The call as it is, or marked as refused with the reason as its result."""
        described = tool_rules.describe(call)
        for rule in self._denied:
            if self._denies(rule, call):
                return _refused(call, f"{described} is denied by the rule {rule}.", None)
        if self._mode == "bypassPermissions" or self._allows(call):
            return call
        return _refused(call, f"{described} has not been granted.", tool_rules.rule_for(call, self._allowed))

    def _denies(self, rule: str, call: ToolCall) -> bool:
        if call.name in _SEARCHES:
            return _covers(rule, call) or _covers(rule, calls.read_call(_searched(call), self._workspace))
        if call.name != "Bash":
            return _covers(rule, call)
        command = tool_rules.subject(call)
        if tool_rules.split_rule(rule) == ("Bash", None):
            return not (self._reads_with_shell and self._only_shows(command))
        uses = (call, *self._files_touched(command))
        return any(_covers(rule, use) for use in uses if not is_about_skill(use))

    def _only_shows(self, command: str) -> bool:
        line = shell.parse(command)
        return line.readable and not line.written and all(map(calls.shows_files, line.commands))

    def _files_touched(self, command: str) -> list[ToolCall]:
        """The `Read` and `Write` calls that a command amounts to, for the deny rules."""
        touched = []
        for words, paths in calls.commands_with_paths(command):
            if calls.shows_files(words) or words[0] in ("grep", "rg"):
                touched += [calls.read_call(path, self._workspace) for path in paths]
        touched += [self._write_call(path) for path in shell.parse(command).written]
        return touched

    def _allows(self, call: ToolCall) -> bool:
        subject = tool_rules.subject(call)
        if call.name == "Bash":
            return tool_rules.grants_any_command(self._allowed) or self._allows_command(subject)
        if call.name in _EDITORS:
            accepted = self._mode == "acceptEdits" and self._is_inside(subject)
            return accepted or self._is_granted(_EDITORS, subject)
        if call.name in _SEARCHES:
            return self._may_read(_searched(call))
        if call.name == "Read":
            return self._may_read(subject)
        if self._free_tools is None or call.name in (*_FREE_TOOLS, *self._free_tools):
            return True
        return any(tool_rules.matches(rule, call) for rule in self._allowed)

    def _allows_command(self, command: str) -> bool:
        line = shell.parse(command)
        return (
            line.readable
            and all(self._allows(self._write_call(path)) for path in line.written)
            and all(self._allows_words(words, paths) for words, paths in calls.commands_with_paths(command))
        )

    def _allows_words(self, words: list[str], paths: Sequence[str]) -> bool:
        if tool_rules.grants(self._allowed, words) or words[0] in _OPENS_NO_FILE:
            return True
        if tool_rules.is_read_only(words) or _is_read_only_git(words):
            return all(map(self._may_read, paths))
        return self._mode == "acceptEdits" and words[0] in _FILE_COMMANDS and all(map(self._is_inside, paths))

    def _may_read(self, path: str) -> bool:
        # A word such as grep's `/api/` only looks like a path.
        names_nothing = not re.search(r"^~|[$*?[{]", path) and not os.path.lexists(self._workspace / path)
        harmless = self._is_inside(path) or names_nothing or path == os.devnull
        offered = not _EXPANDS.search(path) and any(
            is_inside(self._workspace / path, each) for each in self._readable
        )
        return harmless or offered or self._is_granted(("Read",), path)

    def _is_granted(self, tools: Sequence[str], path: str) -> bool:
        """A scope covers a place outside the workspace only if it is absolute."""
        inside = self._is_inside(path)
        path = calls.relative(path, self._workspace)
        for rule in self._allowed:
            name, scope = tool_rules.split_rule(rule)
            reaches = scope is None or inside or scope.startswith("/")
            if name in tools and reaches and _covers(rule, ToolCall(name=name, input={"file_path": path})):
                return True
        return False

    def _is_inside(self, path: str) -> bool:
        return bool(path) and not _EXPANDS.search(path) and is_inside(self._workspace / path, self._workspace)

    def _write_call(self, path: str) -> ToolCall:
        return ToolCall(name="Write", input={"file_path": calls.relative(path, self._workspace)})


def _searched(call: ToolCall) -> str:
    return str(call.input.get("path") or ".")


def _covers(rule: str, call: ToolCall) -> bool:
    """A rule for `Edit` covers every way of changing a file."""
    as_edit = call.model_copy(update={"name": "Edit"}) if call.name == "Write" else call
    return tool_rules.matches(rule, call) or tool_rules.matches(rule, as_edit)


def _is_read_only_git(words: list[str]) -> bool:
    writes = any(word.startswith(("--output", "--ext-diff")) for word in words)
    return words[0] == "git" and len(words) > 1 and words[1] in _READ_ONLY_GIT and not writes


def _refused(call: ToolCall, reason: str, allow_with: str | None) -> ToolCall:
    return call.model_copy(
        update={"refused": True, "failed": True, "result": reason, "allow_with": allow_with}
    )
