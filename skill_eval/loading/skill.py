"""Reads a skill's folder, as leniently as the agents that load it."""

import re
from collections.abc import Collection
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.documents import read_frontmatter
from skill_eval.loading.documents.text import read_text
from skill_eval.models.case import Variant
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Document, Node, absolute, input_error
from skill_eval.models.file_fields import Data, Text, ToolRules, Words
from skill_eval.models.file_model import FileModel
from skill_eval.models.skill import Skill

SKILL_FILES = ("SKILL.md", "skill.md")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---", re.DOTALL | re.MULTILINE)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(?:[|>][-+]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


class _Frontmatter(FileModel):
    unknown_keys = "ignore"

    name: Words | None = None
    description: Text = ""
    allowed_tools: ToolRules = ()
    disable_model_invocation: bool = False
    user_invocable: bool = True
    model: Words | None = None
    paths: Data = None


def holds_skill(files: Collection[str]) -> bool:
    return any(name in files for name in SKILL_FILES)


def skill_file(folder: Path) -> Path | None:
    return next((folder / name for name in SKILL_FILES if (folder / name).is_file()), None)


def read_skill(folder: Path) -> Skill:
    folder = absolute(folder)
    head = _read_frontmatter(folder)
    return Skill(
        name=folder.name,
        path=folder,
        description=head.description.strip(),
        allowed_tools=head.allowed_tools,
        model_invocable=not head.disable_model_invocation,
        user_invocable=head.user_invocable,
        alias=head.name if head.name != folder.name else None,
        model=head.model,
        conditional=bool(head.paths),
    )


def declared_name(folder: Path) -> str | None:
    """The name in the frontmatter, which may differ from the folder's."""
    return _read_frontmatter(folder).name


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


def _read_frontmatter(folder: Path) -> _Frontmatter:
    """Its faults are for the linter: a skill that an agent would load is not refused here."""
    path = skill_file(folder)
    if path is None:
        raise input_error(folder, None, "this folder has no SKILL.md. Name a skill's folder.")
    try:
        head, _ = read_frontmatter(path)
    except InputError:
        head = _read_line_by_line(Document(path, read_text(path)))
    return _Frontmatter.parse(head, Diagnostics()) or _Frontmatter()


def _read_line_by_line(document: Document) -> Node:
    """Agents load a skill whose frontmatter is not valid YAML, such as a description with a colon in it."""
    head = _FRONTMATTER.match(document.text)
    pairs = _FIELD.findall(head[1]) if head else []
    fields = {key: Node(" ".join(value.split()).strip("\"'"), document, 1) for key, value in pairs}
    return Node(fields, document, 1)
