"""Assertions written as `{type: contains, value: ...}`, put into the native spelling of that check.

Each function takes the parts that it uses out of `fields`, so that what is left can be reported.
"""

import re
from dataclasses import replace

from skill_eval.errors import InputError
from skill_eval.formats.evals_json.spellings import check_name
from skill_eval.loading.native.assertions import read_statement
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_fields import escape_pattern, read_pattern, some_entries
from skill_eval.models.spelling import canonical, parse_flag

# The dialect that has `content` and `must_not` greps for either operand, line by line and ignoring case.
_GREPPED = {"content": "output_matches", "must_not": "output_not_matches"}
ANY_OF = dict.fromkeys(
    ("contains_any", "includes_any", "output_contains_any", "response_contains_any", "file_contains_any"),
    "output_matches",
)
_CASELESS = {"icontains": "output_contains", "not_icontains": "output_not_contains"}
_WITH_PATTERN = {
    "output_contains": "output_matches",
    "output_not_contains": "output_not_matches",
    "file_contains": "file_matches",
    "file_not_contains": "file_not_matches",
}
_OPTIONS = ("id", "name", "weight", "ignore_case", "count", "min", "max", "exit", "input_match", "timeout")
_OPERANDS = ("pattern", "value", "tool", "command", "run")
_LITERAL_TYPE = re.compile(r"(not_)?contains_(string|text|literal)")
_STATEMENT_WORD = re.compile(
    r"(?i)\s(is|are|has|have|should|must|does|contains?|includes?|mentions?|appears?|present|exists?)\b"
    r"|^(has|contains|includes|mentions|uses|does|no)\s"
)
_CHECK_OPTIONS = ("ignore_case", "case_sensitive", "path", "flags")


def as_typed_checks(entry: Node) -> list[Node]:
    """`{text, check: {contains_any: [...]}}` and `{contains_any: [...]}` with a `type`. Any other entry as it is."""
    if not entry.mapping:
        return [entry]
    block = entry.mapping.get("check")
    if block and block.mapping:
        beside = entry.without("check").mapping
        if block.get("type"):
            return [entry.with_fields(**beside | block.mapping)]
        beside |= {key: node for key, node in block.mapping.items() if canonical(key) in _CHECK_OPTIONS}
        operands = block.without(*beside).mapping
    else:
        operands = {key: node for key, node in entry.mapping.items() if canonical(key) in ANY_OF}
        beside = entry.without(*operands).mapping if operands else {}
    typed = [beside | {"type": node.with_text(key), "value": node} for key, node in operands.items()]
    return [entry.with_fields(**fields) for fields in typed] or [entry]


def is_literal_type(kind: str) -> bool:
    """Whether a type says that `text` is what to look for. Some files give it to a statement all the same."""
    return _LITERAL_TYPE.fullmatch(canonical(kind)) is not None


def translate_typed_check(
    entry: Node, type_: Node | None, fields: dict[str, Node], log: Diagnostics
) -> Node | None:
    """The check that the entry states, or None if it is for the judge: a type alone, with no operand, is."""
    operands = {name: fields.pop(name) for name in _OPERANDS if name in fields}
    operands = {name: node for name, node in operands.items() if node.value != ""}
    default_kind = "regex" if "pattern" in operands else ""
    kind = canonical(type_.text) if type_ else default_kind
    name = (_GREPPED | _CASELESS | ANY_OF).get(kind) or (check_name(kind) if kind else None)
    path = fields.pop("path", None)
    if name in _WITH_PATTERN and not operands:
        operands = _take_other_operand(fields, has_file=name.startswith("file_") and path is not None)
    text = fields.get("text")
    if not operands and is_literal_type(kind) and text and not _STATEMENT_WORD.search(text.text):
        operands = {"value": fields.pop("text")}
    is_about_a_path = name in ("file_exists", "file_not_exists")
    operand = path if path and is_about_a_path else next(iter(operands.values()), None)
    statement = read_statement(entry.with_fields(**fields), log)
    if name is None or operand is None:
        _report_unused(kind, operand or path, statement, log)
        return None

    options = _take_options(entry, fields, kind, statement)
    if "pattern" in operands and name in _WITH_PATTERN and _compiles(operand):
        name = _WITH_PATTERN[name]
    if path and not is_about_a_path:
        name = name.replace("output_", "file_")
        options["path"] = path
        if not check_name(name):
            raise path.error(
                f'a check of type "{kind}" cannot look at a file. Remove "{path.key}", or use a file check.'
            )
    if _take_negation(fields):
        name = _opposite_of(name, entry)
    flags = fields.pop("flags").text if name.endswith("_matches") and "flags" in fields else ""
    return entry.with_fields(**{name: _translate_operand(operand, kind, flags)} | options)


def _take_other_operand(fields: dict[str, Node], has_file: bool) -> dict[str, Node]:
    """`text` is usually the assertion's statement, but beside a file it is what the file holds."""
    if "expected" in fields and not isinstance(fields["expected"].data(), bool):
        return {"value": fields.pop("expected")}
    if has_file and "text" in fields and fields["text"].key == "text":
        return {"value": fields.pop("text")}
    return {}


def _take_options(entry: Node, fields: dict[str, Node], kind: str, statement: str) -> dict[str, Node]:
    target = fields.pop("target", None)
    if target and target.value not in ("output", "response"):
        raise target.error('"target" is not supported, and changes what is checked. Name a file with "path".')
    options = {name: fields.pop(name) for name in _OPTIONS if name in fields}
    if not _take_flag(fields, "case_sensitive", default=kind not in _GREPPED | _CASELESS):
        options["ignore_case"] = entry.with_text("true")
    for name in ("text", "description", "pass_if", "fail_if"):
        fields.pop(name, None)
    if statement:
        options["name"] = entry.with_text(statement)
    return options


def _take_flag(fields: dict[str, Node], name: str, default: bool) -> bool:
    node = fields.pop(name, None)
    if node is None:
        return default
    flag = parse_flag(node.text) if node.is_scalar else None
    if flag is None:
        raise node.wrong("true or false")
    return flag


def _take_negation(fields: dict[str, Node]) -> bool:
    is_negated = _take_flag(fields, "negate", default=False)
    for name in ("expected", "exists"):
        if name in fields and isinstance(fields[name].data(), bool):
            is_negated |= not fields.pop(name).data()
    return is_negated


def _opposite_of(name: str, entry: Node) -> str:
    subject, _, verb = name.partition("_")
    if opposite := check_name(name.replace("_not_", "_") if "_not_" in name else f"{subject}_not_{verb}"):
        return opposite
    raise entry.error(f'"{name}" has no opposite. Write it as a sentence for the judge.')


def _translate_operand(operand: Node, kind: str, flags: str) -> Node:
    if kind in ANY_OF:
        for each in some_entries(operand):
            if not each.text:
                raise each.wrong("the text to look for")
        return operand.with_text("|".join(map(escape_pattern, operand.texts)))
    if not operand.is_scalar:
        return operand
    flags = "".join(each for each in "ims" if each in flags)
    if kind in _GREPPED and re.search(r"(?<!\[)\^|\$", operand.text):
        flags += "m"
    return replace(operand, value=f"(?{flags}){operand.text}") if flags else operand


def _compiles(node: Node) -> bool:
    try:
        read_pattern(node)
    except InputError:
        return False
    return True


def _report_unused(kind: str, operand: Node | None, statement: str, log: Diagnostics) -> None:
    if operand is None:
        return
    if not statement:
        raise operand.error(
            f'there is no check of type "{kind}". Use a known type, or add a "description" to judge.'
        )
    log.warn(
        operand, f'"{operand.key}" makes no check of type "{kind}", so the judge grades the sentence alone.'
    )
