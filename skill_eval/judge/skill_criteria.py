"""Recognises criteria about the skill itself, which need evidence that is withheld for all others."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from skill_eval.errors import BrokenCaseError
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.system.file_names import find_file_names
from skill_eval.workspace import copy

# Authors often write "the skill" for the agent, as in "The skill asks first", so the word alone is not enough.
_LOADS = r"(?:invok|activat)(?:e|es|ed|ing)|(?:load|trigger)(?:s|ed|ing)?"
_READS = r"(?:read|open|load|consult|follow)(?:s|ed|ing)?|look(?:s|ed)? (?:at|up)|refer(?:s|red)? to"
_USES = rf"{_READS}|us(?:e|es|ed|ing)|appl(?:y|ies|ied)|call(?:s|ed)?|match(?:es)?|according to|per"
_HELPERS = r"(?:(?:should|must|does|did|is|was|gets|be|not|never|\w+n't|\w+ly) ){0,4}"
_IS_LOADED = rf"{_HELPERS}(?:activate[sd]?|trigger(?:s|ed)?|fire[sd]?|invoked|loaded)(?! (?:an?|the) )"
_PRESCRIBES = (
    r"(?:prescribe|specifie|define|require|describe|recommend|mandate|document|list|instruct|say|ask|give)s"
)
_GUIDANCE = (
    r"(?:instruction|guid(?:e|eline|ance)|rule|convention|template|format|structure|heading|checklist|step"
    r"|workflow|process|procedure|reference|style|pattern|example|script|asset|documentation)s?"
)
_PHRASES = (
    rf"(?:{_LOADS}) (?:(?:the|this|its|an?|any) )?(?:[\w:-]+ )?skills?",
    rf"(?:{_USES}) (?:the|this|its) skill(?! name)",
    rf"skill {_IS_LOADED}",
    rf"skill (?:is|was|should|must) {_HELPERS}(?:used|read|followed)",
    r"skill (?:tool|activation|invocation)",
    rf"(?:that|which|as|what) (?:the|this) skill {_PRESCRIBES}",
    rf"{_GUIDANCE} (?:that )?(?:the skill {_PRESCRIBES}|(?:in|from|of) (?:the|this) skill)",
    r"(?:\w+ed|given|shown|set out|laid out) (?:in|by) (?:the|this) skill",
    rf"skill's (?:[\w-]+ ){{0,3}}(?:{_GUIDANCE}|[\w/-]+\.[a-z]\w*)",
    r"skill (?:instructions|guidelines|guidance|conventions|rules|template|checklist|workflow)",
    r"skill-(?:defined|prescribed|specified|provided)",
    rf"(?:{_USES}|\w+ed (?:in|by)|{_GUIDANCE} (?:in|from)) (?:the |its )?(?:[\w'-]+ )?skill\.md",
)
# "Matches the skill level of the reader" is about a person's skill.
_OF_A_PERSON = r"(?:level|set|gap|tree|point|check|rating|score|tag|slot)s?|matrix|profile|assessment"
_ABOUT_SKILL = re.compile(
    rf"(?<![\w/-])(?:{'|'.join(_PHRASES)})(?![\w/-])(?!(?<=skill) (?:{_OF_A_PERSON})\b)"
)
_USES_A_FILE = re.compile(rf"\b(?:{_USES}|\w+ed in|from)\b")
_WRITES = re.compile(r"\b(?:(?:creat|generat|sav|mov|updat)(?:e|es|ed)|writ(?:e|es|ten)|add(?:s|ed)?)\b")
_POINTS_TO = re.compile(r"\b(?:(?:point|link|mention)(?:s|ed)?|(?:rout|cit|referenc)e[sd]?)\b(?!/)")
_REFERENCE_FOLDERS = ("references/", "reference/")
_USUAL_FOLDERS = (*_REFERENCE_FOLDERS, "assets/", "scripts/", "templates/")
_IN_ANY_PROJECT = ("readme.md", "changelog.md", "claude.md", "agents.md", "package.json", "requirements.txt")
MAIN_FILE = "SKILL.md"


class SkillUnderTest:
    """A suite's skill, as its criteria refer to it."""

    def __init__(self, skill: Skill | None, suite: Suite | None = None) -> None:
        self.skill = skill
        self._suite = suite

    @cached_property
    def files(self) -> dict[str, Path]:
        """Those that are installed, by their path from the skill's folder."""
        if not self.skill:
            return {}
        private = copy.private_paths(self._suite) if self._suite else ()
        roots = [(self.skill.path, "")] if self.skill.path else []
        roots += [(file.source, file.place) for file in self.skill.linked]
        files: dict[str, Path] = {}
        for root, place in roots:
            try:
                entries = list(copy.list_entries(root, private, fixture=False))
            except (OSError, BrokenCaseError):
                continue  # Installing the skill reports it.
            files |= {Path(place, name).as_posix(): path for name, path in entries if path.is_file()}
        return files

    def is_subject_of(self, criterion: Criterion) -> bool:
        """What the author says, or else a guess from the wording."""
        if criterion.about_skill is not None:
            return criterion.about_skill
        text = self._normalize(criterion.text)
        if _ABOUT_SKILL.search(text):
            return True
        names = [name for name in _find_paths(text) if name not in (*_IN_ANY_PROJECT, "skill.md")]
        if not names:
            return False
        references = [name for name in names if name.startswith(_REFERENCE_FOLDERS)]
        if references and not _WRITES.search(text):
            # One that the skill lacks is a mistake in its name only if the agent is to read it or point to it.
            before = text.partition(references[0])[0]
            if any(map(self._find, references)) or _USES_A_FILE.search(before) or _POINTS_TO.search(before):
                return True
        # To run one of the skill's scripts is work, which every record shows.
        paths = [path for name in names for path in self._find(name) if not path.startswith("scripts/")]
        return bool(paths and _USES_A_FILE.search(text))

    def named_files(self, text: str) -> list[str]:
        """The skill's files that `text` names."""
        return list(dict.fromkeys(path for name in _find_paths(text) for path in self._find(name)))

    def missing_files(self, text: str) -> list[str]:
        """The files that `text` gives as the skill's, and that it lacks."""
        missing = []
        for name in _find_paths(text):
            is_claimed = name.startswith(_USUAL_FOLDERS) or f"skill's {name.lower()}" in self._normalize(text)
            if is_claimed and name != MAIN_FILE and not self._find(name):
                missing.append(name)
        return missing

    def _find(self, name: str) -> list[str]:
        """A file may be named by the end of its path, or by the path at which it is installed."""
        name = f"/{name.lower()}"
        found = []
        for path in self.files:
            installed = f"/{self.skill.name if self.skill else ''}/{path}".lower()
            if installed.endswith(name) or name.endswith(installed):
                found.append(path)
        return found

    def _normalize(self, text: str) -> str:
        """In lower case, with no markup, and with "the skill" for the skill's name."""
        text = " ".join(re.sub(r'[`*"]', "", text).replace("\u2019", "'").lower().split())
        if not self.skill:
            return text
        for name in (self.skill.name.lower(), (self.skill.alias or self.skill.name).lower()):
            if name.partition("-")[0] not in text:
                continue
            spelled = "[ -]".join(map(re.escape, name.split("-")))
            text = re.sub(rf"(?<![\w./-])(?:the )?/?{spelled} skill(?![\w.-]\w)", "the skill", text)
            # A name such as "commit" or "docker-compose" is an ordinary word too, so its verb decides.
            bare = rf"(?<![\w./-])(?:the |any )?/?{re.escape(name)}(?![\w/-]|\.\w)"
            if "-" in name:
                text = re.sub(rf"{bare}(?= {_IS_LOADED})", "the skill", text)
                text = re.sub(rf"\b({_LOADS}) {bare}", r"\1 the skill", text)
        return text


def exclude_from_comparison(assertions: Iterable[Assertion], suite: Suite) -> tuple[Assertion, ...]:
    """Criteria about the skill cannot hold without it, so `compared` is false for them unless it is given."""
    skill = SkillUnderTest(suite.skill, suite)
    marked: list[Assertion] = []
    for each in assertions:
        is_open = "compared" not in each.model_fields_set
        if is_open and isinstance(each, Criterion) and skill.is_subject_of(each):
            marked.append(each.model_copy(update={"compared": False}))
        else:
            marked.append(each)
    return tuple(marked)


def _find_paths(text: str) -> list[str]:
    return list(dict.fromkeys(map(posixpath.normpath, find_file_names(text.replace("\\", "/")))))
