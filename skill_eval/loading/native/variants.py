"""`variants:` in `eval-config.yaml` or in a case: a list or a mapping, kept in the order written."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field, WithJsonSchema

from skill_eval.loading.native.assertions import Assertions, read_assertions
from skill_eval.loading.native.context import ParseContext
from skill_eval.loading.skill import SKILL_FILES, read_skill, read_variant, skill_file
from skill_eval.models.agent_config import AgentConfig
from skill_eval.models.case import Variant
from skill_eval.models.document import Node
from skill_eval.models.file_fields import ExistingFolder, Many, Prompt, Unparsed, Words, find_path
from skill_eval.models.file_model import InFile
from skill_eval.models.located import from_file
from skill_eval.models.skill import Skill
from skill_eval.models.spelling import parse_flag
from skill_eval.models.workspace_config import WorkspaceContents

_NO_SKILL = re.compile(r"(?i)(no|without)[-_ ]?skills?")
_NONE = ("none", "false", "no", "off")


def _find_skill(node: Node) -> Path:
    path = find_path(node, "file or folder")
    folder = path.parent if path.name in SKILL_FILES else path
    if not skill_file(folder):
        raise node.error(f'"{node.words}" has no SKILL.md. Name a skill\'s folder, or write "none".')
    return folder


class VariantEntry(WorkspaceContents, AgentConfig):
    """A variant is one way to run the cases. It states only what it changes."""

    unknown_keys = "error"  # A field that is ignored would make two variants the same.
    spellings = {"skills": "companions", "config": "overlay", "append_system_prompt": "system_prompt"}
    ignored = ("notes", "description")

    name: Words | None = Field(
        None,
        description="Call the variant by this name. A variant named `no-skill` or `without-skill` installs no "
        "skill by default.",
    )
    skill: Annotated[
        Unparsed | None, InFile.NULLABLE, WithJsonSchema({"type": ["string", "boolean", "null"]})
    ] = Field(
        None,
        description="Install the skill in this folder, or no skill with `none`. The default is the suite's skill.",
    )
    path: Annotated[Unparsed, WithJsonSchema({"type": "string"})] | None = Field(
        None,
        description="Use the skill, or the folder of agent configuration, at this path, as `--variant` does.",
    )
    companions: Many[Annotated[Path, from_file(_find_skill)]] = Field(
        (), description="Install the skills in these folders too."
    )
    overlay: ExistingFolder | None = Field(
        None, description="Copy this folder of agent configuration over the workspace."
    )
    prompt: Prompt | None = Field(None, description="Send this prompt in place of the case's.")


class CaseVariantEntry(VariantEntry, Assertions):
    """A case's own version of a variant, which may have its own assertions."""


def read_variants(node: Node, skill: Skill | None, context: ParseContext) -> tuple[Variant, ...]:
    """Each installs `skill`, unless it names another or none."""
    if node.mapping and "name" not in node.mapping:
        entries = list(node.mapping.items())
    else:
        entries = [_split_name(entry) for entry in node.entries]
    variants: dict[str, Variant] = {}
    for name, body in entries:
        with context.log.catching():
            variant = _read_variant(name, body, skill, context)
            if variant.name in variants:
                raise body.error(f'two variants are named "{variant.name}". Rename one.')
            if skill and variant.skill:
                # The agent sees the name, so under another the two would differ in more than their content.
                variant = variant.model_copy(
                    update={"skill": variant.skill.model_copy(update={"name": skill.name})}
                )
            variants[variant.name] = variant
    return tuple(variants.values())


def _split_name(entry: Node) -> tuple[str, Node]:
    """A list's entry is a name, a mapping with `name`, or `name: body`."""
    if entry.is_scalar:
        return entry.text, entry.with_fields()
    if len(entry.mapping) == 1 and "name" not in entry.mapping:
        return next(iter(entry.mapping.items()))
    return "", entry


def _read_variant(name: str, body: Node, own: Skill | None, context: ParseContext) -> Variant:
    if body.is_scalar and not body.is_null:
        return _at_path(name, body)
    if context.case and body.get("criteria", "checks"):
        entry = (
            CaseVariantEntry.parse(context.translate_assertions(body), context.log, context) or VariantEntry()
        )
    else:
        entry = VariantEntry.parse(body, context.log, context) or VariantEntry()
    name = entry.name or name.strip()
    if not name:
        raise body.error('a variant needs a "name". Add it.')

    if entry.path:
        variant = _at_path(name, entry.path)
    elif entry.skill:
        variant = Variant(name=name, skill=_choose_skill(entry.skill, own))
    else:
        variant = Variant(name=name, skill=None if _NO_SKILL.fullmatch(name) else own)

    shared = {"overlay", "prompt", *AgentConfig.model_fields, *WorkspaceContents.model_fields}
    changes = {field: value for field, value in entry.stated().items() if field in shared}
    changes["companions"] = tuple(map(read_skill, entry.companions))
    if isinstance(entry, Assertions):
        changes["assertions"] = read_assertions(entry, context)
    return variant.model_copy(update=changes)


def _at_path(name: str, node: Node) -> Variant:
    """As `--variant NAME=PATH` reads it."""
    if node.words.lower() in _NONE:
        return Variant(name=name)
    return read_variant(name, find_path(node, "file or folder"))


def _choose_skill(node: Node, own: Skill | None) -> Skill | None:
    word = node.text.strip().lower()
    if node.is_null or word in _NONE:
        return None
    if parse_flag(word) or (own and word == own.name):
        return own
    return read_skill(_find_skill(node))
