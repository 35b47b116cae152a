"""Which of a skill's files its trials opened or ran. It asks no model."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from skill_eval.agents import tool_rules
from skill_eval.authoring.coverage.openings import HARNESS, WORKSPACE, Access, AccessReader
from skill_eval.authoring.coverage.sections import Outline
from skill_eval.authoring.coverage.trials import SuiteTrial
from skill_eval.judge.skill_criteria import SkillUnderTest
from skill_eval.loading.links import PROJECT_DOCS
from skill_eval.loading.skill import SKILL_FILES
from skill_eval.models.coverage import FileCoverage
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.models.transcript import Transcript
from skill_eval.system import references
from skill_eval.workspace.install import plugin_place

_FOR_TOOLS = re.compile(
    r"(.*/)?(\..*|(__pycache__|node_modules)/.*|NOTICE.*|[\w-]*requirements[\w-]*\.txt|pyproject\.toml"
    r"|package(-lock)?\.json|.*\.lock)|agents/openai\.yaml"
)
_IMPORT = r"(?:import|from|require|source|use|include)\b[^\n]{0,200}?"
_SHORTEST_TELLING_LINE = 20


@dataclass(frozen=True)
class SkillFile:
    place: str
    """From the skill's folder."""
    source: Path

    @property
    def name(self) -> str:
        return posixpath.basename(self.place)

    @cached_property
    def text(self) -> str:
        return references.read_source(self.source)

    @cached_property
    def is_script(self) -> bool:
        return references.is_script(self.source)

    def is_named_in(self, text: str) -> bool:
        return self.name in text and bool(re.search(rf"(?<![\w.-]){re.escape(self.name)}(?![\w-])", text))

    def is_pointed_to(self, text: str) -> bool:
        """By its name, or as part of its folder."""
        folder = re.escape(PurePosixPath(self.place).parent.name)
        return self.is_named_in(text) or bool(re.search(rf"/{folder}(?!/?[\w-]|/\.)", text))

    def is_shown_in(self, result: str) -> bool:
        longest = max(map(str.strip, self.text.splitlines()), key=len, default="")
        return len(longest) >= _SHORTEST_TELLING_LINE and longest in result

    def may_be_used_by(self, code: str) -> bool:
        """Whether the code names it, imports it, or builds a path through one of its folders."""
        path = PurePosixPath(self.place)
        folders = [re.escape(folder) for folder in path.parts[:-1] if folder != ".."]
        patterns = [rf"""["'/]{folder}/?["'*{{$]""" for folder in folders]
        if self.is_script:
            module = path.parent.name if path.stem in ("__init__", "index") else path.stem
            patterns.append(rf"""(?:\b{_IMPORT}|["'])(?<![\w-]){re.escape(module)}(?![\w-])""")
        return self.is_named_in(code) or any(re.search(pattern, code) for pattern in patterns)


def list_files(skill: Skill, suite: Suite, outline: Outline) -> list[SkillFile]:
    """Those that are installed for the agent to use. `skill` is as planned, with its plugin and linked files."""
    files = []
    for place, source in SkillUnderTest(skill, suite).files.items():
        file = SkillFile(posixpath.normpath(place), source)
        is_incidental = PROJECT_DOCS.fullmatch(file.name) or _FOR_TOOLS.fullmatch(
            file.place.replace("../", "")
        )
        if place not in SKILL_FILES and (not is_incidental or file.is_named_in(outline.text)):
            files.append(file)
    # What lies outside the skill's folder serves others too, so only the files that it points to are its own.
    instructions = "\n".join([outline.text, *(file.text for file in files if file.name.endswith(".md"))])
    files = [file for file in files if not file.place.startswith("../") or file.is_pointed_to(instructions)]
    if skill.plugin:
        up = "../" * len(_place_in_plugin(skill).parts)
        shared = Skill(name=skill.name, linked=skill.plugin.files)
        for place, source in SkillUnderTest(shared).files.items():
            file = SkillFile(up + place, source)
            if place in instructions or (place.startswith("bin/") and file.is_named_in(instructions)):
                files.append(file)
    return sorted({file.place: file for file in files}.values(), key=lambda file: file.place)


def _place_in_plugin(skill: Skill) -> PurePosixPath:
    place = skill.plugin.skills_place if skill.plugin else ""
    return PurePosixPath(place, skill.name) if place else PurePosixPath()


def measure_files(
    files: Sequence[SkillFile], trials: Sequence[SuiteTrial], outline: Outline, gap: str | None
) -> list[FileCoverage]:
    """`gap` says why the trials cannot show that a file is never opened, if they cannot."""
    readings = [_TrialReading(trial) for trial in trials if trial.trial.attempt]
    opened_in = {file: sum(reading.opened(file) for reading in readings) for file in files}
    users = _find_indirect_uses(files, [file for file in files if opened_in[file]])
    measured = []
    for file in files:
        doubts = [gap, users.get(file), _explain_use_at_loading(file, outline)]
        if not opened_in[file]:
            doubts += [reading.doubt(file) for reading in readings]
        why = next(filter(None, doubts), None)
        failed_in = sum(reading.failed_on(file) for reading in readings)
        found = FileCoverage(path=file.place, status="never", opened_in=0, failed_in=failed_in)
        if opened_in[file]:
            found = found.model_copy(update={"status": "opened", "opened_in": opened_in[file]})
        elif why:
            found = found.model_copy(update={"status": "unknown", "opened_in": None, "why_unknown": why})
        measured.append(found)
    return measured


def _find_indirect_uses(files: Sequence[SkillFile], opened: Iterable[SkillFile]) -> dict[SkillFile, str]:
    """No tool call shows what a script imports or reads."""
    uses: dict[SkillFile, str] = {}
    pending = [file for file in opened if file.is_script]
    while pending:
        script = pending.pop()
        for file in files:
            if file != script and file not in uses and file.may_be_used_by(script.text):
                uses[file] = f"{script.place} may use it."
                if file.is_script:
                    pending.append(file)
    return uses


def _explain_use_at_loading(file: SkillFile, outline: Outline) -> str | None:
    """Claude Code runs a skill's hooks and !`commands`, and attaches its @files, with no tool call."""
    head = "".join(outline.lines[: outline.body_start])
    places = re.findall(r"^hooks:.*\n(?:[ \t].*\n)*", head, re.MULTILINE)
    places += re.findall(r"!`[^`\n]*`|```!\n[^`]*|(?<!\S)@\S+", outline.text)
    if any(map(file.is_named_in, places)):
        return "SKILL.md may use it as it loads, which no tool call shows."
    return None


class _TrialReading:
    def __init__(self, trial: SuiteTrial) -> None:
        self._transcript = trial.transcript
        config = trial.planned.config
        skill = config.skill or Skill(name=trial.planned.suite.name)
        self._usual_place = f"{trial.skills_folder}/{skill.name}"
        self._homes = [f"{WORKSPACE}/{self._usual_place}"]
        variables = {}
        if skill.plugin:
            root = PurePosixPath(HARNESS, plugin_place(skill.plugin, config.skills).as_posix())
            variables["CLAUDE_PLUGIN_ROOT"] = str(root)
            self._homes.append(str(root / _place_in_plugin(skill)))
        reader = AccessReader({"CLAUDE_SKILL_DIR": self._homes[-1], **variables})
        self._accesses = [reader.read(call) for call in self._transcript.tool_calls]

    def opened(self, file: SkillFile) -> bool:
        return any(self._opens(access, file) for access in self._accesses if not access.call.refused)

    def failed_on(self, file: SkillFile) -> bool:
        tried = any(self._is_among(file, access.opened | access.searched) for access in self._accesses)
        return tried and not self.opened(file)

    def doubt(self, file: SkillFile) -> str | None:
        """Why this trial may have opened it all the same."""
        if hidden := _explain_hidden_calls(self._transcript):
            return hidden
        for access in self._accesses:
            if not access.call.refused and self._may_open(access, file):
                return f"This call may have used it: {tool_rules.describe(access.call)}"
        return None

    def _opens(self, access: Access, file: SkillFile) -> bool:
        call = access.call
        if self._is_among(file, access.opened | access.searched):
            # A line of several commands can fail after it has shown the file, or succeed although it did not.
            is_missing = re.search(rf"{re.escape(file.name)}\W+(\[Errno 2\] )?No such file", call.result)
            return file.is_shown_in(call.result) if call.failed or is_missing else True
        return not call.failed and self._is_among(file, access.matched)

    def _may_open(self, access: Access, file: SkillFile) -> bool:
        command = tool_rules.subject(access.call)
        if access.is_opaque:
            if file.may_be_used_by(command) or self._is_among(file, access.mentioned):
                return True
            return self._is_under(file, access.mentioned | access.opened)
        if access.call.failed:
            return False
        # Codex can run a command in another folder, and its record does not say which.
        if access.call.name == "Bash" and f"{WORKSPACE}/{file.place}" in access.opened:
            return file.is_script or file.is_shown_in(access.call.result)
        return self._is_under(file, access.opened)

    def _locate(self, file: SkillFile) -> Iterator[str]:
        for home in self._homes:
            yield posixpath.normpath(f"{home}/{file.place}")

    def _is_among(self, file: SkillFile, paths: Iterable[str]) -> bool:
        locations = list(self._locate(file))
        for path in paths:
            if path in locations:
                return True
            # In a container, or behind a link, the workspace has another name.
            if not path.startswith(WORKSPACE) and path.endswith(f"{self._usual_place}/{file.place}"):
                return True
            if re.search(r"[*?\[]", path) and any(PurePosixPath(each).match(path) for each in locations):
                return True
        return False

    def _is_under(self, file: SkillFile, folders: Iterable[str]) -> bool:
        """Only the skill's own folders count: any command may be given the workspace."""
        own = [folder for folder in folders if not f"{WORKSPACE}/".startswith(folder.rstrip("/") + "/")]
        return any(location.startswith(f"{folder}/") for folder in own for location in self._locate(file))


def _explain_hidden_calls(transcript: Transcript) -> str | None:
    if not transcript.shows_tool_calls:
        return "The agent does not show its tool calls."
    if transcript.output_cut:
        return "Part of a trial's output was too long to keep."
    calls = transcript.tool_calls
    delegates = any(tool_rules.current_name(call.name) == "Agent" and not call.refused for call in calls)
    if delegates and all(call.by_subagent is None for call in calls):
        return "The agent does not show the tool calls of its subagents."
    return None
