"""Takes the installed skills out of listings such as `ls -A`, so that they read alike under every variant."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from skill_eval.agents import AGENTS, tool_rules
from skill_eval.errors import InputError
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import shell

_USUAL_SKILLS_FOLDERS = (".claude/skills", ".agents/skills", ".cursor/skills")
_LISTING_PROGRAMS = frozenset({"ls", "find", "tree", "du", "fd", "fdfind"})
_SHOWS_DOT_FILES = re.compile(r"-[^-]*[aAf].*|--all|--almost-all")
_LONG_ENTRY = re.compile(r"[ \d]*(?P<mode>[-dl][-rwxsStT]{9}\S?) .* \S*\d (?P<name>.+?)(?: -> .*)?")
_TOTAL = re.compile(r"total [\d.,]+[KMGT]?")
_NOT_FOUND = re.compile(r"[\w/]+: .*?(?P<path>[\w./-]+)\W*: No such file or directory\.?")
_TREE_ENTRY = re.compile(r"(?P<indent>(?:[│|\s]\s{3})*)[├└|`][─-]{2}\s(?P<facts>\[.*?\]\s+)?(?P<name>.+)")
_TREE_COUNT = re.compile(r"\d+ director(?:y|ies)(?:, \d+ files?)?")
_TREE_INDENT = 4
_FIGURES = re.compile(r"^\s*(?:\d[\d.,]*[KMGT]?\s+)*")
"""What `du` and `wc` put before a path."""
_LONGEST_ENTRY = 500
_IGNORED_BY_GIT = re.compile(r"(?:!!? |\t)(?P<path>\S.*)")
_NOTHING_IGNORED = re.compile(r"^Ignored files:\n(?:  \(.*\)\n)?(?!\t|  \()\n?", re.MULTILINE)


class InstalledPaths:
    """The skills' own files, and the folders that exist only to hold them."""

    def __init__(self, config: TrialConfig) -> None:
        folders = set(_USUAL_SKILLS_FOLDERS)
        if config.agent in AGENTS and config.agent not in AGENTS.built_in:
            with suppress(InputError):  # A stored attempt is graded without its agent.
                folders.add(AGENTS[config.agent].skills_folder)
        self._whole: set[str] = set()
        self._parents: set[str] = set()
        for folder in folders:
            self._parents |= {folder, posixpath.dirname(folder) or folder}
            for skill in config.skills:
                self._whole.add(f"{folder}/{skill.name}")
                for file in skill.linked:
                    self._add_linked(posixpath.normpath(f"{folder}/{skill.name}/{file.place}"))

    def _add_linked(self, path: str) -> None:
        # One that is outside the agent's folder is one of the project's files.
        if path.partition("/")[0] in self._parents:
            self._whole.add(path)
            while path := posixpath.dirname(path):
                self._parents.add(path)

    def __contains__(self, path: str) -> bool:
        path = "/" + posixpath.normpath(path.strip("'\"").replace("\\", "/"))
        is_parent = any(path.endswith(f"/{parent}") for parent in self._parents)
        return is_parent or any(f"/{whole}/" in f"{path}/" for whole in self._whole)


def blind_listing(call: ToolCall, config: TrialConfig) -> ToolCall | None:
    """The call without the installed skills in its result, or None if it listed nothing else."""
    commands = _list_commands(tool_rules.subject(call)) if call.name == "Bash" else []
    listings = [words for words in commands if posixpath.basename(words[0]) in _LISTING_PROGRAMS]
    if any(map(_lists_ignored_files, commands)):
        call = call.model_copy(update={"result": _without_ignored(call.result, InstalledPaths(config))})
    if not listings and call.name != "Glob":
        return call
    installed = InstalledPaths(config)
    folders = [word for words in listings for word in words[1:2] + words[-1:] if word in installed]
    with_dot_files = set()
    for program, *words in listings:
        if any(map(_SHOWS_DOT_FILES.fullmatch, words)):
            with_dot_files.add(posixpath.basename(program))

    lines = call.result.split("\n")
    if "tree" in with_dot_files:
        lines = list(_redraw_tree(lines, installed))
    lines = _without_entries(lines, installed, folders)
    if folders and len(commands) == len(listings) and all(map(_lists_no_file, lines)):
        return None
    if "ls" in with_dot_files:
        lines = list(_without_counts(lines))
    return call.model_copy(update={"result": "\n".join(lines)})


def _list_commands(text: str) -> list[list[str]]:
    """With those inside a `bash -c '...'`."""
    commands = []
    for words in shell.parse(text).commands:
        if words[0].endswith("sh") and words[1:-1] and re.fullmatch(r"-\w*c", words[-2]):
            commands += _list_commands(words[-1])
        else:
            commands.append(words)
    return commands


def _lists_ignored_files(words: Sequence[str]) -> bool:
    is_status = posixpath.basename(words[0]) == "git" and "status" in words
    return is_status and any(word.startswith("--ignored") for word in words)


def _without_ignored(status: str, installed: InstalledPaths) -> str:
    """The skills are hidden from git by ignoring them, which `git status --ignored` shows."""
    kept = []
    for line in status.split("\n"):
        entry = _IGNORED_BY_GIT.fullmatch(line)
        if not (entry and entry["path"] in installed):
            kept.append(line)
    return _NOTHING_IGNORED.sub("", "\n".join(kept))


def _without_entries(lines: Sequence[str], installed: InstalledPaths, folders: Sequence[str]) -> list[str]:
    """`ls` gives names alone, which are in one of `folders`, or in the folder of the heading above them."""
    kept: list[str] = []
    for block in "\n".join(lines).split("\n\n"):
        entries = block.split("\n")
        heading = []
        places = ["", *folders]
        if entries[0].endswith(":") and entries[0][:-1] in installed:
            heading = [entries.pop(0)]
            places = [heading[0][:-1]]
        left = []
        for line in entries:
            name = _entry_name(line)
            is_entry = name not in ("", ".", "..")
            if not (is_entry and any(posixpath.join(place, name) in installed for place in places)):
                left.append(line)
        if heading and all(map(_lists_no_file, left)):
            continue
        kept += ["", *heading, *left] if kept else [*heading, *left]
    return kept


def _entry_name(line: str) -> str:
    if len(line) > _LONGEST_ENTRY:
        return ""
    if long_entry := _LONG_ENTRY.fullmatch(line):
        return long_entry["name"].rstrip("/")
    if missing := _NOT_FOUND.fullmatch(line):
        return missing["path"]
    name = _FIGURES.sub("", line)
    if "/" in name and "/" not in name.split()[0]:
        return ""  # A sentence that only mentions a path.
    return name.rstrip("/")


def _lists_no_file(line: str) -> bool:
    is_status = _TOTAL.fullmatch(line) or line.startswith("Exit code")
    return bool(is_status) or not line.strip() or _entry_name(line) in (".", "..")


def _without_counts(lines: Sequence[str]) -> Iterator[str]:
    """The skills' folder counts in the total of `ls -la`, in its parent's links and in the columns' widths."""
    for line in lines:
        entry = _LONG_ENTRY.fullmatch(line[:_LONGEST_ENTRY])
        if entry and entry["name"].rstrip("/") in (".", ".."):
            yield f"{entry['mode']} {entry['name']}"
        elif entry:
            yield " ".join(line.split())
        elif not _TOTAL.fullmatch(line):
            yield line


def _redraw_tree(lines: Sequence[str], installed: InstalledPaths) -> Iterator[str]:
    """Draws every entry alike and with no count, since the branches would show that one was taken out."""
    path: list[str] = []
    undrawn: list[str] = []
    for line in lines:
        entry = _TREE_ENTRY.fullmatch(line)
        if not entry:
            if not _TREE_COUNT.fullmatch(line):
                yield line
            continue
        depth = len(entry["indent"]) // _TREE_INDENT
        path[depth:] = [entry["name"].partition(" -> ")[0].rstrip("/")]
        undrawn[depth:] = [f"{'│   ' * depth}├── {entry['facts'] or ''}{entry['name']}"]
        if "/".join(path) not in installed:
            # The agent's folder is drawn after all if it holds something else.
            yield from filter(None, undrawn)
            undrawn = [""] * len(undrawn)
