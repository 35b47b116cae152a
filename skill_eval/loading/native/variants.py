"""`variants:` in `eval-config.yaml`: a list or a mapping, kept in the order written."""

import re
from typing import Any

from skill_eval.loading.native.assertions import read_assertions
from skill_eval.loading.native.conditions import read_conditions
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Diagnostics, Fields, Node, existing, read
from skill_eval.loading.skill import SKILL_FILES, read_skill, read_variant, skill_file
from skill_eval.models.config import Skill
from skill_eval.models.suite import Variant

_NO_SKILL = re.compile(r"(?i)(no|without)[-_ ]?skills?")
_NONE = ("none", "false", "no", "off")
_ALIASES = {"skills": "companions", "config": "overlay", "append_system_prompt": "system_prompt"}


def read_variants(
    node: Node, skill: Skill | None, log: Diagnostics, case: ParseContext | None = None
) -> tuple[Variant, ...]:
    """Each installs `skill`, unless it names another or none. In a `case`, each may have its own assertions."""
    if node.mapping and "name" not in node.mapping:
        entries = list(node.mapping.items())
    else:
        entries = [_named(entry) for entry in node.entries]
    variants: dict[str, Variant] = {}
    for name, body in entries:
        with log.catching():
            variant = _variant(name, body, skill, log, case)
            if variant.name in variants:
                raise body.error(f'two variants are named "{variant.name}". Rename one.')
            variants[variant.name] = _in_place_of(skill, variant)
    return tuple(variants.values())


def _in_place_of(own: Skill | None, variant: Variant) -> Variant:
    """Its skill is installed under the name of the suite's, so that the two differ in content only."""
    if not (own and variant.skill):
        return variant
    return variant.model_copy(update={"skill": variant.skill.model_copy(update={"name": own.name})})


def _named(entry: Node) -> tuple[str, Node]:
    """A list's entry is a name, a mapping with `name`, or `name: body`."""
    if entry.is_scalar:
        return read.text(entry), Node({}, entry.document, entry.line)
    if len(entry.mapping) == 1 and "name" not in entry.mapping:
        return next(iter(entry.mapping.items()))
    return "", entry


def _variant(
    name: str, body: Node, own: Skill | None, log: Diagnostics, case: ParseContext | None
) -> Variant:
    if body.is_scalar and not body.is_null:
        return _at_path(name, body)
    fields = Fields(body, log, _ALIASES)
    name = fields.get("name", read.words, name.strip())
    if not name:
        raise body.error('a variant needs a "name". Add it.')
    skill = None if _NO_SKILL.fullmatch(name) else own
    for node in fields.spellings("skill", keep_null=True):
        skill = _skill(node, own)
    place = ParseContext(body.document.path, own.path if own else None, case.inputs if case else set(), log)
    given = read_conditions(fields, place) | fields.given(_OWN)
    if case and ("criteria" in fields or "checks" in fields):
        given["assertions"] = read_assertions(fields, fields.section("grading"), case)
    variant = fields.get("path", lambda node: _at_path(name, node), Variant(name=name, skill=skill))
    fields.skip("notes", "description")
    fields.finish("error")  # A field that is ignored would make two variants the same.
    return variant.model_copy(update=given)


def _at_path(name: str, node: Node) -> Variant:
    """As `--variant NAME=PATH` reads it."""
    if read.words(node).lower() in _NONE:
        return Variant(name=name)
    return read_variant(name, existing("file or folder")(node))


def _skill(node: Node, own: Skill | None) -> Skill | None:
    word = read.text(node).strip().lower()
    if node.is_null or word in _NONE:
        return None
    return own if read.FLAGS.get(word) or (own and word == own.name) else _skill_at(node)


def _skill_at(node: Node) -> Skill:
    path = existing("file or folder")(node)
    folder = path.parent if path.name in SKILL_FILES else path
    if not skill_file(folder):
        raise node.error(f'"{read.words(node)}" has no SKILL.md. Name a skill\'s folder, or write "none".')
    return read_skill(folder)


_OWN: dict[str, read.Reader[Any]] = {
    "companions": read.each(_skill_at),
    "overlay": existing("folder"),
    "prompt": read.prompt,
}
