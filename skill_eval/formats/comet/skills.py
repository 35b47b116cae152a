"""One entry of a treatment's `skills`: a path, inline text, or a skill of the suite with edits to its text."""

import re

from skill_eval.formats.comet.layout import Layout
from skill_eval.formats.comet.rubric import words
from skill_eval.loading.reading import Fields, Node, read, read_text
from skill_eval.loading.reading.paths import posix_words
from skill_eval.loading.skill import read_skill, skill_file
from skill_eval.models.config import Skill
from skill_eval.models.document import shown

_FRONTMATTER = re.compile(r"\A\s*(---\n.*?\n---)", re.DOTALL)
_SECTION = re.compile(r"<([\w-]+)>.*?</\1>", re.DOTALL)
_RELATED = re.compile(r"<related_skills>.*?</related_skills>\s*", re.DOTALL)
_DESCRIPTION = re.compile(r"""^description:[ \t]*(?:[|>][-+]?\s+)?.*?(?=["']?$)""", re.MULTILINE)
_LANGUAGES = {"py": "Python", "ts": "TypeScript"}


def folder_name(node: Node) -> str:
    if re.fullmatch(r"[\w@][\w.@ +-]{0,99}", name := read.words(node)):
        return name
    raise read.wrong(node, "a folder's name, with no slash")


def read_entry(entry: Fields, layout: Layout) -> Skill:
    name = entry.get("name", folder_name)
    entry.get("source", read.choice("path"))
    if path := entry.at("path"):
        skill = _at_path(path, layout)
    elif content := entry.at("content"):
        name = name or entry.get("skill", folder_name, "").replace("_", "-")
        if not name:
            raise content.error('a skill with "content" needs a "name". Add it.')
        skill = Skill(name=name, text=read.text(content))
    elif own := entry.at("skill"):
        skill = _of_the_suite(own, entry, layout)
    else:
        raise entry.node.error('this entry names no skill. Give it "skill", "path" or "content".')
    return skill.model_copy(update={"name": name or skill.name})


def _at_path(node: Node, layout: Layout) -> Skill:
    path = layout.locate(posix_words(node))
    if path is None:
        bases = f"the current folder or {shown(layout.root.parent).as_posix()}"
        raise node.error(f'there is no skill at "{read.words(node)}". Write its path from {bases}.')
    return read_skill(path.parent if path.is_file() else path)


def _of_the_suite(node: Node, entry: Fields, layout: Layout) -> Skill:
    base = "main" if entry.get("base", read.words) == "main" else "benchmarks"
    folder = layout.skills / ("noise" if entry.get("noise", read.flag) else base) / posix_words(node)
    variant = entry.get("variant", folder_name, "all")
    dialect = folder / f"skill_{variant}.md"
    file = dialect if dialect.is_file() else skill_file(folder)
    if file is None:
        raise node.error(
            f"there is no SKILL.md in {shown(folder).as_posix()}. Add the skill, or mend its name."
        )
    original = read_text(file)
    text = _edited(original, entry)
    if entry.get("suffix", read.flag) and variant in _LANGUAGES:
        text = _DESCRIPTION.sub(rf"\g<0> ({_LANGUAGES[variant]})", text, count=1)
    skill = read_skill(folder) if skill_file(folder) else Skill(name=folder.name, path=folder)
    is_as_stored = file.name == "SKILL.md" and text == original
    return skill.model_copy(
        update={"name": folder.name.replace("_", "-"), "text": None if is_as_stored else text}
    )


def _edited(text: str, entry: Fields) -> str:
    included = entry.get("included_sections", words) or ()
    overrides = entry.get("section_overrides", read.named(read.text)) or {}
    if included or overrides:
        sections = _sections(text) | overrides
        if unknown := [name for name in included if name not in sections]:
            known = ", ".join(sections) or "it has none"
            raise entry.node.error(f'the skill has no section "{unknown[0]}". Name one of its own: {known}.')
        text = "\n\n".join(sections[name] for name in included or sections)
    if not entry.get("include_related", read.flag):
        text = _RELATED.sub("", text)
    return "\n\n".join([text, *(entry.get("extra_sections", read.texts) or ())])


def _sections(text: str) -> dict[str, str]:
    """The frontmatter, and each outermost `<name>...</name>` block."""
    head = _FRONTMATTER.match(text)
    blocks = {found[1]: found[0] for found in _SECTION.finditer(text, head.end() if head else 0)}
    return {"frontmatter": head[1], **blocks} if head else blocks
