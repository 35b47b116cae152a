"""Takes the skill's own files out of the tool calls that the judge gets, since they would tell it the variant."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

from skill_eval.agents import tool_rules
from skill_eval.agents.skill_use import SKILL_FOLDER, is_about_skill
from skill_eval.judge.listings import blind_listing
from skill_eval.models.skill import Plugin, Skill
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import shell
from skill_eval.system.text import decode_unless_binary

_IN_A_SKILL = rf"""(?:{SKILL_FOLDER})/(?P<skill>[\w.-]+)/?(?P<file>[^\s'";&|]*)"""
_IN_A_SHELL = re.compile(r"""(?s)(?P<start>\s*\S*sh\s+-\w*c\s+(['"]))(?P<inside>.*)(?P<end>\2[\s;&|]*)""")
_FILE_COUNT = re.compile(r"\AFound \d+ files?\n|\n\nFound \d+ total occurrences? across \d+ files?\.\Z")
_NO_OUTPUT = re.compile(r"(?:\(\w+ completed with no output\)|No (?:files|matches) found)?")
_SEPARATORS = "&|; \n"
_PROMPT_START = 40


def blind_events(events: Iterable[Message | ToolCall], config: TrialConfig) -> Iterator[Message | ToolCall]:
    for event in events:
        if isinstance(event, Message):
            yield _without_forcing(event, config)
        elif call := blind_call(event, config):
            yield call


def _without_forcing(message: Message, config: TrialConfig) -> Message:
    """An agent that repeats its prompt also repeats the words that were put before it to force the skill."""
    if message.role == "user" or not (config.forced and config.skill):
        return message
    name = re.escape(config.skill.name)
    main_file = rf"\S*/{name}/SKILL\.md"
    prefix = rf"Read {main_file} and follow it\.\s+|\[\$skill\]\({main_file}\) |/(?:[\w-]+:)?{name} "
    start = re.escape(config.prompt.strip()[:_PROMPT_START])
    return message.model_copy(update={"text": re.sub(f"(?:{prefix})(?={start})", "", message.text)})


def blind_call(call: ToolCall, config: TrialConfig) -> ToolCall | None:
    """The call without what shows the skill, or None if nothing is left of it."""
    if call.about_skill and not _is_about_other_skills(call, config):
        return None
    own = {skill.name: skill for skill in config.skills}
    # A path into a plugin starts with the plugin's name.
    own |= {skill.plugin.name: skill for skill in reversed(config.skills) if skill.plugin}
    if call.name == "Bash" and own:
        call = _without_reads(call, own)
    elif call.name == "Bash" and config.withheld_skill:
        call = _without_reads(call, {config.withheld_skill: Skill(name=config.withheld_skill)})
    listed = blind_listing(call, config)
    if listed is None:
        return None
    result = listed.result
    if call.name == "Grep":
        result = _FILE_COUNT.sub("", result)  # It counts the skill's files too.
    result = "\n".join(line for line in result.split("\n") if not _starts_with_skill_path(own, line))
    # A result that held only the skill must read like one that was empty from the start.
    if call.name in ("Bash", "Glob", "Grep") and _NO_OUTPUT.fullmatch(result.strip()):
        result = "(no output)"
    return listed.model_copy(update={"result": result})


def _is_about_other_skills(call: ToolCall, config: TrialConfig) -> bool:
    """A skill that the fixture holds or the agent wrote is part of the work, under every variant."""
    if call.failed or call.refused or config.plugins or config.overlay or config.config_dir:
        return False
    if any(skill.plugin or skill.linked or skill.alias for skill in config.skills):
        return False  # Its files and its names are not all under one name.
    subject = tool_rules.subject(call)
    named = {subject} if call.name == "Skill" else {found["skill"] for found in _skill_paths(subject)}
    return bool(named) and named.isdisjoint(skill.name for skill in config.skills)


def _without_reads(call: ToolCall, own: dict[str, Skill]) -> ToolCall:
    """For a command that reads the skill on its way to other work, as `cat SKILL.md && make` does."""
    command, result, kept = tool_rules.subject(call), call.result, []
    for step in _split_steps(command):
        paths = [found for found in _skill_paths(step) if found["skill"] in own]
        if not (paths and is_about_skill(ToolCall(name="Bash", input={"command": step}))):
            kept.append(step)
            continue
        for found in paths:
            result = _without_passage(result, _read_skill_file(own[found["skill"]], found["file"]))
    rest = "".join(kept)
    if rest == command:
        return call
    return call.model_copy(update={"input": {"command": rest.rstrip(_SEPARATORS)}, "result": result})


def _split_steps(command: str) -> list[str]:
    """The steps of a command, and those inside a `bash -c '...'`. Joined, they give the command again."""
    steps: list[str] = []
    for step in shell.split_steps(command):
        wrapped = _IN_A_SHELL.fullmatch(step)
        steps += [wrapped["start"], *_split_steps(wrapped["inside"]), wrapped["end"]] if wrapped else [step]
    return steps


def _without_passage(result: str, text: str) -> str:
    """`result` without its longest run of lines from `text`. Only one, since the work may repeat a template."""
    lines = result.split("\n")
    start, _, size = SequenceMatcher(None, lines, text.splitlines()).find_longest_match()
    return "\n".join(lines[:start] + lines[start + size :])


def _read_skill_file(skill: Skill, file: str) -> str:
    if skill.plugin:
        file = _from_skill_folder(skill, skill.plugin, file)
    if file == "SKILL.md" and skill.text is not None:
        return skill.text
    if skill.path is None:
        return ""
    try:
        return decode_unless_binary((skill.path / file).read_bytes()) or ""
    except OSError:
        return ""


def _from_skill_folder(skill: Skill, plugin: Plugin, file: str) -> str:
    """Turns a path from the plugin's folder into one from the skill's."""
    own = posixpath.join(plugin.skills_place, skill.name) if plugin.skills_place else "."
    return posixpath.relpath(f"/{file}", f"/{own}")


def _starts_with_skill_path(own: dict[str, Skill], line: str) -> bool:
    """Whether the line starts with a path in one of these skills, as a line of a listing or a search does."""
    found = re.match(rf"(?:\./)?{_IN_A_SKILL}", line)
    return found is not None and found["skill"] in own


def _skill_paths(text: str) -> Iterator[re.Match[str]]:
    return re.finditer(_IN_A_SKILL, text)
