"""Tells from an agent's commands that a skill's own script failed for lack of a package or a program."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from skill_eval.agents import tool_rules
from skill_eval.agents.skill_use import SKILL_FOLDER
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.system import shell

# A name that starts with a dot or a slash is a file of the skill's, and its absence is the skill's fault.
_MISSING_PACKAGE = (
    r"""^(?:ModuleNotFoundError|ImportError|\S*python[\d.]*): No module named '?(\w+)""",
    r"""^Error(?: \[\w+\])?: Cannot find (?:module|package) ['"]([\w@][^'"]*)""",
    r"cannot load such file -- (\w[\w/-]*) \(LoadError\)",
    r"^Can't locate (\w[\w/]*)\.pm in @INC",
)
_MISSING_PROGRAM = (
    r"^(?P<source>[^\n:]+): (?:eval: )?(?:(?:line )?\d+: )?(?:exec: )?(?P<name>[\w.+-]+): (?:command )?not found$",
    r"^(?P<source>\S*env): \W?(?P<name>[\w.+-]+)\W?: No such file or directory$",
    r"(?P<source>_execute_child)\n(?:.*\n){1,2}FileNotFoundError: .*: '(?P<name>[\w.+-]+)'$",
    r"^Error: (?P<source>spawn\w*) (?P<name>[\w.+-]+) ENOENT$",
)
_ADVICE_TO_INSTALL = r"\b(?:pip3?|npm) install (?:-\S+ )*([\w@][\w@/.-]*\w)|No module named '(\w+)"
"""What a script prints when it has caught the error itself."""
_FRAME = re.compile(
    r'^  File "([^"\n]+)", line \d+|imported from (\S+)|^Require stack:\n- (\S+)', re.MULTILINE
)
_READ_CHARACTERS = 8000

Scripts = dict[str, str]
"""The scripts of the skill that a call ran, by the program that ran each."""


@dataclass(frozen=True)
class Missing:
    name: str
    script: str
    is_program: bool = False


def find_missing(transcript: Transcript, skill: Skill) -> Missing | None:
    """None also where the agent went on to make the script work."""
    stopped: dict[str, Missing] = {}
    for call, scripts in _calls_with_scripts(transcript, _pattern_for_files_of(skill)):
        if missing := next(_missing_in_output(call, scripts, skill), None):
            stopped[missing.script] = missing
        elif not call.failed:
            for script in scripts.values():
                stopped.pop(script, None)
    return next(iter(stopped.values()), None)


def _calls_with_scripts(
    transcript: Transcript, skill_files: re.Pattern[str]
) -> Iterator[tuple[ToolCall, Scripts]]:
    folder = ""  # The shell keeps its folder from one call to the next.
    for call in transcript.tool_calls:
        if call.name != "Bash" or call.refused:
            continue
        scripts: Scripts = {}
        for program, *words in shell.parse(tool_rules.subject(call)).commands:
            if program == "cd" and words:
                folder = posixpath.join(folder, words[0])
            elif not tool_rules.is_read_only([program, *words]) and program not in ("cp", "chmod"):
                for word in (program, *words):
                    if re.search(r"[./]", word) and skill_files.search(posixpath.join(folder, word)):
                        scripts.setdefault(program, posixpath.basename(word))
        # The agent's own code may have imported one.
        for frame in _FRAME.finditer(call.result[-_READ_CHARACTERS:]):
            path = next(filter(None, frame.groups()))
            if skill_files.search(path):
                scripts.setdefault("", posixpath.basename(path))
        if scripts:
            yield call, scripts


def _pattern_for_files_of(skill: Skill) -> re.Pattern[str]:
    places = [rf"(?:{SKILL_FOLDER})/{re.escape(skill.name)}\b"]
    if skill.plugin:
        places.append("harness/plugins/")
    for file in skill.linked:
        tail = re.sub(r"^(\.\./)+", "", file.place)
        places.append(rf"(?:^|/){re.escape(tail)}(?:/|$)")
    return re.compile("|".join(places))


def _missing_in_output(call: ToolCall, scripts: Scripts, skill: Skill) -> Iterator[Missing]:
    script = next(iter(scripts.values()))
    output = call.result[-_READ_CHARACTERS:]
    package_patterns = list(_MISSING_PACKAGE)
    if call.failed:
        package_patterns.append(_ADVICE_TO_INSTALL)
    for pattern in package_patterns:
        for found in re.finditer(pattern, output, re.MULTILINE):
            name = next(filter(None, found.groups()))
            if not _is_own_module(name, skill):
                yield Missing(name, script)
    for pattern in _MISSING_PROGRAM:
        for found in re.finditer(pattern, output, re.MULTILINE):
            # The agent's own shell may complain of some other command on the same line.
            is_agents_shell = re.fullmatch(r"(?:\S*/)?(?:ba|z)?sh", found["source"])
            if not is_agents_shell or found["name"] in scripts:
                yield Missing(found["name"], scripts.get(found["name"], script), is_program=True)


def _is_own_module(name: str, skill: Skill) -> bool:
    """Then it is there, and was imported from the wrong folder."""
    if not skill.path or not name.isidentifier():
        return False
    places = (skill.path, skill.path / "scripts")
    return any((place / name).is_dir() or (place / f"{name}.py").is_file() for place in places)
