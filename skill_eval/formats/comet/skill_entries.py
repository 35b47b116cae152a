"""One entry of a treatment's `skills`: a path, inline text, or a skill of the suite with edits to its text."""

import re
from abc import abstractmethod
from pathlib import Path
from typing import Literal

from skill_eval.formats.comet.fields import FolderName, read_folder_name
from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.scorecard_options import ScorecardOptions
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.skill import read_skill, skill_file
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, shown
from skill_eval.models.file_fields import Choice, Many, Text, Unparsed, Words, posix_path
from skill_eval.models.skill import Skill

_FRONTMATTER = re.compile(r"\A\s*(---\n.*?\n---)", re.DOTALL)
_SECTION = re.compile(r"<([\w-]+)>.*?</\1>", re.DOTALL)
_RELATED = re.compile(r"<related_skills>.*?</related_skills>\s*", re.DOTALL)
_DESCRIPTION = re.compile(r"""^description:[ \t]*(?:[|>][-+]?\s+)?.*?(?=["']?$)""", re.MULTILINE)
_LANGUAGES = {"py": "Python", "ts": "TypeScript"}


class SkillEntry(ScorecardOptions):
    name: FolderName | None = None
    source: Choice[Literal["path"]] | None = None

    @abstractmethod
    def load(self, node: Node, layout: Layout) -> Skill:
        """Raises `InputError`. `node` is the entry itself."""


class PathSkill(SkillEntry):
    path: Unparsed

    def load(self, node: Node, layout: Layout) -> Skill:
        path = layout.locate(posix_path(self.path))
        if path is None:
            bases = f"the current folder or {shown(layout.root.parent).as_posix()}"
            raise self.path.error(f'there is no skill at "{self.path.words}". Write its path from {bases}.')
        skill = read_skill(path.parent if path.is_file() else path)
        return skill.model_copy(update={"name": self.name or skill.name})


class InlineSkill(SkillEntry):
    content: Unparsed
    skill: Unparsed | None = None
    """Names it, if `name` does not."""

    def load(self, node: Node, layout: Layout) -> Skill:
        name = self.name
        if not name and self.skill:
            name = read_folder_name(self.skill).replace("_", "-")
        if not name:
            raise self.content.error('a skill with "content" needs a "name". Add it.')
        return Skill(name=name, text=self.content.text)


class SuiteSkill(SkillEntry):
    """A skill in the suite's `skills/` folder."""

    ignored = ("path", "content")  # An entry with a typo of one of these is parsed as this kind.

    skill: Unparsed | None = None
    base: Words = "benchmarks"
    noise: bool = False
    variant: FolderName = "all"
    """Chooses `skill_<variant>.md` in place of `SKILL.md`, if there is one."""
    suffix: bool = False
    """Adds the variant's language to the description."""
    included_sections: Many[Words] = ()
    section_overrides: dict[str, Text] = {}
    extra_sections: Many[Text] = ()
    include_related: bool = False

    def load(self, node: Node, layout: Layout) -> Skill:
        if self.skill is None:
            raise node.error('this entry names no skill. Give it "skill", "path" or "content".')
        folder = self._choose_parent(layout) / posix_path(self.skill)
        variant_file = folder / f"skill_{self.variant}.md"
        file = variant_file if variant_file.is_file() else skill_file(folder)
        if file is None:
            fix = "Add the skill, or fix its name."
            raise self.skill.error(f"there is no SKILL.md in {shown(folder).as_posix()}. {fix}")
        original = read_text(file)
        text = self._edit(original, node)
        is_as_stored = file.name == "SKILL.md" and text == original
        skill = read_skill(folder) if skill_file(folder) else Skill(name=folder.name, path=folder)
        name = self.name or folder.name.replace("_", "-")
        return skill.model_copy(update={"name": name, "text": None if is_as_stored else text})

    def _choose_parent(self, layout: Layout) -> Path:
        if self.noise:
            return layout.skills / "noise"
        return layout.skills / ("main" if self.base == "main" else "benchmarks")

    def _edit(self, text: str, node: Node) -> str:
        if self.included_sections or self.section_overrides:
            sections = _split_sections(text) | self.section_overrides
            for name in self.included_sections:
                if name not in sections:
                    known = ", ".join(sections) or "it has none"
                    raise node.error(f'the skill has no section "{name}". Name one of its own: {known}.')
            text = "\n\n".join(sections[name] for name in self.included_sections or sections)
        if not self.include_related:
            text = _RELATED.sub("", text)
        text = "\n\n".join([text, *self.extra_sections])
        if self.suffix and self.variant in _LANGUAGES:
            text = _DESCRIPTION.sub(rf"\g<0> ({_LANGUAGES[self.variant]})", text, count=1)
        return text


def parse_skill_entry(node: Node, log: Diagnostics) -> SkillEntry | None:
    """Each kind has its own model, so that an option of another kind is reported as having no effect."""
    if node.get("path"):
        return PathSkill.parse(node, log)
    if node.get("content"):
        return InlineSkill.parse(node, log)
    return SuiteSkill.parse(node, log)


def _split_sections(text: str) -> dict[str, str]:
    """The frontmatter, and each outermost `<name>...</name>` block."""
    sections = {}
    start = 0
    if frontmatter := _FRONTMATTER.match(text):
        sections["frontmatter"] = frontmatter[1]
        start = frontmatter.end()
    for block in _SECTION.finditer(text, start):
        sections[block[1]] = block[0]
    return sections
