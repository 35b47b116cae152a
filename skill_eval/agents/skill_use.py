"""Tells from a tool call which installed skill it loads, and whether it touches nothing but skills."""

import posixpath
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import shell

_SHOWING_PROGRAMS = frozenset({"cat", "head", "tail", "sed", "nl", "less", "more", "bat", "awk"})
AGENT_SKILLS_FOLDER = r"\.[\w-]+/skills"
"""The form of every adapter's `skills_folder`. A stored trial is read by it, with or without the adapter."""
SKILL_FOLDER = rf"(?<![\w-]){AGENT_SKILLS_FOLDER}|harness/plugins"
"""A pattern for the folders that skills are installed in."""
_SKILL_FOLDER = re.compile(rf"(?:^|/)(?:{SKILL_FOLDER})(?:/|$)")
_SKILL_FILE = re.compile(
    rf"(?:^|/)(?P<home>{SKILL_FOLDER})/(?:.*/)?(?P<name>[^/]+)/skill\.md$", re.IGNORECASE
)


def skills_read(call: ToolCall, config: TrialConfig) -> list[str]:
    """The installed skills whose `SKILL.md` this call read."""
    skills = {skill.name: skill for skill in config.skills}
    names = []
    for path in _paths_shown(call):
        match = _SKILL_FILE.search(path.replace("\\", "/"))
        if not (match and match["name"] in skills):
            continue
        # A fixture may hold a skill of the same name in another agent's folder, and that is not under test.
        folder = config.skill_folders.get(match["name"])
        if folder is None or skills[match["name"]].plugin or f"/{match['home']}/" in folder.as_posix():
            names.append(match["name"])
    return names


def names_loaded(call: ToolCall) -> list[str]:
    """The names of the skills that a stored call loaded or read, without their plugins'."""
    if call.name == "Skill":
        name = tool_rules.subject(call).strip().lstrip("/").rpartition(":")[2]
        return [] if call.failed or call.refused else [name]
    matches = (_SKILL_FILE.search(path.replace("\\", "/")) for path in _paths_shown(call))
    return [match["name"] for match in matches if match]


def _paths_shown(call: ToolCall) -> list[str]:
    if call.refused:
        return []
    if call.name == "Read" and not call.failed:
        return [tool_rules.subject(call)]
    # A compound command can fail after it has printed the file, whose frontmatter then shows in the result.
    if call.name == "Bash" and (not call.failed or "description" in call.result):
        return [path for program, path in _operands(call) if program in _SHOWING_PROGRAMS]
    return []


def is_about_skill(call: ToolCall, linked: Collection[str] = ()) -> bool:
    """Whether it only loads or looks at skills. Running a skill's script is work, and does not count.

    `linked` are the other places, in full and from the workspace, that hold a skill's files.
    """

    def is_in_a_skill(path: str) -> bool:
        path = path.replace("\\", "/")
        in_linked = any(PurePosixPath(posixpath.normpath(path)).is_relative_to(each) for each in linked)
        return in_linked or _SKILL_FOLDER.search(path) is not None

    if call.name in ("Read", "Glob", "Grep"):
        places = (str(call.input.get(key, "")) for key in ("file_path", "path", "pattern"))
        return any(map(is_in_a_skill, places))
    if call.name == "Bash":
        line = shell.parse(tool_rules.subject(call))
        paths = [path for program, path in _operands(call) if program != "cd" and re.search(r"[./]", path)]
        only_looks = not line.written and all(map(tool_rules.is_read_only, line.commands))
        return only_looks and bool(paths) and all(map(is_in_a_skill, paths))
    return call.name == "Skill"


def _operands(call: ToolCall) -> list[tuple[str, str]]:
    """Each program with each word that may be a path, as seen from the workspace."""
    folder = ""
    operands = []
    for program, *words in shell.parse(tool_rules.subject(call)).commands:
        paths = [posixpath.join(folder, word) for word in words if not word.startswith("-")]
        if program in ("grep", "rg"):
            del paths[:1]  # What is searched for.
        operands += [(posixpath.basename(program), path) for path in paths]
        if program == "cd" and paths:
            folder = paths[0].rstrip("/") + "/"
    return operands
