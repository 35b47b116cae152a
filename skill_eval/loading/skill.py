"""Reads a skill's folder, as leniently as the agents that load it."""

import re
from collections.abc import Collection
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.reading import Diagnostics, Fields, Node, absolute, read, read_frontmatter, read_text
from skill_eval.models.config import Skill
from skill_eval.models.document import Document, input_error
from skill_eval.models.suite import Variant

SKILL_FILES = ("SKILL.md", "skill.md")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(?:[|>][-+]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def holds_skill(files: Collection[str]) -> bool:
    return any(name in files for name in SKILL_FILES)


def skill_file(folder: Path) -> Path | None:
    return next((folder / name for name in SKILL_FILES if (folder / name).is_file()), None)


def read_skill(folder: Path) -> Skill:
    folder = absolute(folder)
    fields = _frontmatter(folder)
    declared = fields.get("name", read.words)
    return Skill(
        name=folder.name,
        path=folder,
        description=fields.get("description", read.text, "").strip(),
        allowed_tools=fields.get("allowed_tools", read.tool_rules, ()),
        model_invocable=not fields.get("disable_model_invocation", read.flag, False),
        user_invocable=fields.get("user_invocable", read.flag, True),
        alias=declared if declared != folder.name else None,
        model=fields.get("model", read.words),
        conditional=bool(fields.get("paths", Node.data)),
    )


def declared_name(folder: Path) -> str | None:
    """The name in the frontmatter, which may differ from the folder's."""
    return _frontmatter(folder).get("name", read.words)


def read_variant(name: str, path: Path) -> Variant:
    """A variant that installs the skill at `path`, or else lays that folder of agent config over the workspace."""
    folder = absolute(path.parent if path.name in SKILL_FILES else path)
    if not folder.is_dir():
        raise input_error(
            folder, None, f'variant "{name}" has no folder here. Name a skill or a config folder.'
        )
    if skill_file(folder):
        return Variant(name=name, skill=read_skill(folder))
    return Variant(name=name, overlay=folder)


def _frontmatter(folder: Path) -> Fields:
    """Its faults are for the linter: a skill that an agent would load is not refused here."""
    path = skill_file(folder)
    if path is None:
        raise input_error(folder, None, "this folder has no SKILL.md. Name a skill's folder.")
    try:
        return Fields(read_frontmatter(path)[0], Diagnostics())
    except InputError:
        return Fields(_line_by_line(Document(path, read_text(path))), Diagnostics())


def _line_by_line(document: Document) -> Node:
    head = _FRONTMATTER.match(document.text)
    pairs = _FIELD.findall(head[1]) if head else []
    fields = {key: Node(" ".join(value.split()).strip("\"'"), document, 1) for key, value in pairs}
    return Node(fields, document, 1)
