"""Assertions written as `{type: contains, value: ...}`, put into the native spelling of that check."""

import re
from dataclasses import replace

from skill_eval.errors import InputError
from skill_eval.loading.native.checks import check_name, read_checks
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.reading import Fields, Node, read
from skill_eval.models.assertion import Assertion
from skill_eval.models.file_fields import escape_pattern
from skill_eval.models.spelling import canonical

# The dialect that has `content` and `must_not` greps for either operand, line by line and ignoring case.
_GREPPED = {"content": "output_matches", "must_not": "output_not_matches"}
_ANY_OF = {"contains_any": "output_matches"}
_CASELESS = {"icontains": "output_contains", "not_icontains": "output_not_contains"}
_WITH_PATTERN = {
    "output_contains": "output_matches",
    "output_not_contains": "output_not_matches",
    "file_contains": "file_matches",
    "file_not_contains": "file_not_matches",
}
_OPTIONS = ("id", "name", "weight", "ignore_case", "count", "min", "max", "exit", "input_match", "timeout")
_OPERANDS = ("pattern", "value", "tool", "command", "run")


def as_check(fields: Fields, sentence: str, place: ParseContext) -> list[Assertion]:
    """The check that `fields` states, or none if it is for the judge: a type alone, with no operand, is."""
    operands = {name: node for name in _OPERANDS if (node := fields.at(name)) and node.value != ""}
    kind = canonical(fields.get("type", read.text, "regex" if "pattern" in operands else ""))
    name = (_GREPPED | _CASELESS | _ANY_OF).get(kind) or check_name(kind)
    path = fields.at("path")
    if name in _WITH_PATTERN and not operands:
        operands, sentence = _other_operand(fields, name, sentence)
    is_about_a_path = name in ("file_exists", "file_not_exists")
    operand = path if path and is_about_a_path else next(iter(operands.values()), None)
    if name is None or operand is None:
        _note_unused(kind, operand or path, sentence, place)
        return []
    entry = _options(fields, kind, sentence)
    if "pattern" in operands and name in _WITH_PATTERN and _compiles(operand):
        name = _WITH_PATTERN[name]
    if path and not is_about_a_path:
        name, entry["path"] = name.replace("output_", "file_"), path
    name = _polarised(name, fields)
    flags = fields.get("flags", read.text, "") if name.endswith("_matches") else ""
    return read_checks(replace(fields.node, value={name: _native(operand, kind, flags)} | entry), place)


def _other_operand(fields: Fields, name: str, sentence: str) -> tuple[dict[str, Node], str]:
    """`text` is usually the assertion's sentence, but beside a file it is what the file holds."""
    if (node := fields.at("expected")) and not isinstance(node.data(), bool):
        return {"value": node}, sentence
    if name.startswith("file_") and "path" in fields and (node := fields.node.mapping.get("text")):
        return {"value": node}, fields.get("description", read.text, "")
    return {}, sentence


def _polarised(name: str, fields: Fields) -> str:
    """The opposite check, where the assertion asks for it."""
    stated = {key: node.data() for key, node in fields.node.mapping.items() if key in ("expected", "exists")}
    fields.skip(*(key for key, value in stated.items() if isinstance(value, bool)))
    if not (any(value is False for value in stated.values()) or fields.get("negate", read.flag)):
        return name
    subject, _, verb = name.partition("_")
    if opposite := check_name(name.replace("_not_", "_") if "_not_" in name else f"{subject}_not_{verb}"):
        return opposite
    raise fields.node.error(f'"{name}" has no opposite. Write it as a sentence for the judge.')


def _options(fields: Fields, kind: str, sentence: str) -> dict[str, Node]:
    if (target := fields.at("target")) and target.value not in ("output", "response"):
        raise target.error('"target" is not supported, and changes what is checked. Name a file with "path".')
    options = {name: node for name in _OPTIONS if (node := fields.at(name))}
    is_caseless = kind in _GREPPED | _CASELESS
    if not fields.get("case_sensitive", read.flag, not is_caseless):
        options["ignore_case"] = replace(fields.node, value="true")
    return options | {"name": replace(fields.node, value=sentence)} if sentence else options


def _native(operand: Node, kind: str, flags: str) -> Node:
    flags = "".join(each for each in "ims" if each in flags)
    if kind in _ANY_OF:
        return replace(operand, value="|".join(map(escape_pattern, read.literals(operand))), bare=False)
    if kind in _GREPPED and isinstance(operand.value, str) and re.search(r"(?<!\[)\^|\$", operand.value):
        flags += "m"
    return replace(operand, value=f"(?{flags}){operand.value}") if flags and operand.is_scalar else operand


def _compiles(node: Node) -> bool:
    try:
        read.pattern(node)
    except InputError:
        return False
    return True


def _note_unused(kind: str, operand: Node | None, sentence: str, place: ParseContext) -> None:
    if operand is None:
        return
    if not sentence:
        raise operand.error(
            f'there is no check of type "{kind}". Use a known type, or add a "description" to judge.'
        )
    place.log.warn(
        operand, f'"{operand.key}" makes no check of type "{kind}", so the judge grades the sentence alone.'
    )
