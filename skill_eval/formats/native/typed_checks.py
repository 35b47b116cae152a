"""Assertions written as `{type: contains, value: ...}`, put into the native spelling of that check."""

import re
from dataclasses import replace

from skill_eval.domain.checks import Assertion
from skill_eval.errors import InputError
from skill_eval.formats.native.checks import check_name, read_checks
from skill_eval.formats.native.place import Place
from skill_eval.formats.reading import Fields, Node, read

# The dialect that has `content` and `must_not` greps for either operand, line by line and ignoring case.
_GREPPED = {"content": "output_matches", "must_not": "output_not_matches"}
_CASELESS = {"icontains": "output_contains", "not_icontains": "output_not_contains"}
_WITH_PATTERN = {
    "output_contains": "output_matches",
    "output_not_contains": "output_not_matches",
    "file_contains": "file_matches",
    "file_not_contains": "file_not_matches",
}
_OPERANDS = ("pattern", "value", "tool", "command", "run")


def as_check(fields: Fields, sentence: str, place: Place) -> list[Assertion]:
    """The check that `fields` states, or none if it is for the judge: a type alone, with no operand, is."""
    kind = read.canonical(fields.get("type", read.text, ""))
    operands = {name: node for name in _OPERANDS if (node := fields.at(name)) and node.value != ""}
    name = (
        _GREPPED.get(kind)
        or _CASELESS.get(kind)
        or check_name(kind or ("regex" if "pattern" in operands else ""))
    )
    path = fields.at("path")
    if name is None or not (operands or (path and name in ("file_exists", "file_not_exists"))):
        _note_unused(kind, [*operands.values(), *filter(None, [path])], sentence, place)
        return []
    operand = next(iter(operands.values()), path)
    assert operand is not None
    entry = {node.key: node for node in fields.unread()}
    fields.skip(*entry)
    if "pattern" in operands and name in _WITH_PATTERN and _compiles(operand):
        name = _WITH_PATTERN[name]
    if name.endswith("_exists"):
        operand = path or operand
    elif path:
        name, entry["path"] = name.replace("output_", "file_"), path
    if kind in _GREPPED or kind in _CASELESS:
        entry["ignore_case"] = replace(operand, value="true")
    if kind in _GREPPED and isinstance(operand.value, str) and re.search(r"(?<!\[)\^|\$", operand.value):
        operand = replace(operand, value=f"(?m){operand.value}")
    if sentence:
        entry = {key: node for key, node in entry.items() if key not in ("name", "label")}
        entry["name"] = Node(sentence, operand.document, operand.line)
    return read_checks(replace(fields.node, value={name: operand} | entry), place)


def _compiles(node: Node) -> bool:
    try:
        read.pattern(node)
    except InputError:
        return False
    return True


def _note_unused(kind: str, operands: list[Node], sentence: str, place: Place) -> None:
    if not operands:
        return
    first = operands[0]
    if not sentence:
        raise first.error(
            f'there is no check of type "{kind}". Use a known type, or add a "description" to judge.'
        )
    place.log.warn(
        first, f'"{first.key}" makes no check of type "{kind}", so the judge grades the sentence alone.'
    )
