"""Gathers a case's assertions, from every field and shape that dialects use, into `criteria` and `checks`."""

import re
from dataclasses import replace

from skill_eval.formats.evals_json.sections import field_of_statements, needs_its_name
from skill_eval.formats.evals_json.spellings import ASSERTION, CASE_CHECKS, GRADED, case_field, check_name
from skill_eval.formats.evals_json.typed_checks import (
    ANY_OF,
    as_typed_checks,
    is_literal_type,
    translate_typed_check,
)
from skill_eval.loading.native.assertions import CriterionEntry, Grading, as_prose, is_sentence, read_list
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.check_types import CHECKS
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_model import report_unknown_key
from skill_eval.models.spelling import canonical

_STATEMENT_KEYS = frozenset({"text", "description", "pass_if", "fail_if", "type", "name", "id", "pattern"})
_OBJECT_KEYS = _STATEMENT_KEYS | {
    "value",
    "path",
    "weight",
    "scaled",
    "context",
    "judge_model",
    "passed",
    "evidence",
}
_ABOUT_ABSENCE = "This asks for an absence. If it only names something, it holds when the output lacks that."
_ABOUT_A_LITERAL = "If this is a text and no statement, it holds when the output contains that very text."
_ABOUT_A_PROHIBITION = "If the statement itself already forbids something, it holds when that is not done."
_PROHIBITION = re.compile(
    r"(?i)((the )?(agent|response|output|answer|reply|skill|model|it) )?"
    r"((do(es)?|did|must|should|will|shall|is)( not|n['\u2019]t)|never|no|avoids?|refrains)\b|不|未|没有|禁止|避免"
)
_DESCRIBES_FAILURES = re.compile(r"fail|anti_pattern")
"""In such a list, "Does not test it" is the failure, and no prohibition."""


def translate_assertions(case: Node, context: ParseContext, is_json: bool) -> Node:
    """The case with its assertions in the native spelling, and its other fields as they were."""
    log = context.log
    given: dict[str, list[Node]] = {name: [] for name in GRADED}
    fields = {}
    for key, node in case.mapping.items():
        name = field_of_statements(key, node) or case_field(key)
        if name not in given:
            fields[key] = _translate_grading(node, log) if name == "grading" else node
        elif not node.is_null:
            given[name].append(node)

    if criteria := _gather_criteria(given["criteria"], given["failure_conditions"], context):
        fields["criteria"] = case.with_entries(*criteria)
    if references := given["expected_output"]:
        fields["expected_output"] = references[0].with_text(
            "\n".join(dict.fromkeys(map(as_prose, references)))
        )
    if checks := _gather_checks(given, log, is_json):
        fields["checks"] = case.with_entries(*checks)
    return case.with_fields(**fields)


def _translate_grading(grading: Node, log: Diagnostics) -> Node:
    if not grading.mapping:
        return grading
    fields = dict(grading.mapping)
    for key, node in grading.mapping.items():
        if Grading.field_for(key) == "rubric":
            fields[key] = node.with_entries(*_translate_list(node, log))
    return grading.with_fields(**fields)


def _gather_criteria(lists: list[Node], negated_lists: list[Node], context: ParseContext) -> list[Node]:
    log = context.log
    criteria: list[Node] = []
    for node in lists:
        entries = _translate_list(node, log)
        if criteria:  # Some files give one list under two names.
            earlier = _labels_of(criteria, context)
            entries = [entry for entry in entries if not _repeats(entry, earlier, context)]
        criteria += (
            [_with_list_name(entry, node) for entry in entries] if needs_its_name(node.key) else entries
        )
    for node in negated_lists:
        for entry in _translate_list(node, log):
            with log.catching():
                criteria += _negate(entry, node)
    return criteria


def _with_list_name(entry: Node, field: Node) -> Node:
    if not is_sentence(entry):
        return entry
    return entry.with_fields(text=entry, context=entry.with_text(f'The eval lists this under "{field.key}".'))


def _negate(entry: Node, field: Node) -> list[Node]:
    negate = entry.with_text("true")
    statement = entry if is_sentence(entry) else entry.get("text")
    if statement and not _DESCRIBES_FAILURES.match(canonical(field.key)):
        if _PROHIBITION.match(statement.text.strip()):
            return [entry]
        if statement is entry and not entry.text.isascii():  # The pattern knows few languages.
            return [
                entry.with_fields(text=entry, negate=negate, context=entry.with_text(_ABOUT_A_PROHIBITION))
            ]
    if is_sentence(entry):
        return [entry.with_fields(text=entry, negate=negate)]
    judge = entry.mapping.get("judge")
    if judge and not judge.mapping:
        options = entry.without("judge").mapping
        return [entry.with_fields(**options | {"text": text, "negate": negate}) for text in judge.entries]
    if any(map(check_name, entry.mapping)):
        raise field.error(f'"{field.key}" takes sentences. Put its check under "checks", as what must hold.')
    return [entry.with_fields(**entry.mapping | {"negate": negate})]


def _repeats(entry: Node, earlier: set[str], context: ParseContext) -> bool:
    labels = _labels_of([entry], context)
    return bool(labels) and labels <= earlier


def _labels_of(entries: list[Node], context: ParseContext) -> set[str]:
    """Problems are left for the parsing of the whole case to report."""
    quiet = replace(context, log=Diagnostics())
    return {assertion.label for assertion in read_list(entries, quiet, takes_sentences=True)}


def _gather_checks(given: dict[str, list[Node]], log: Diagnostics, is_json: bool) -> list[Node]:
    checks: list[Node] = []
    for node in given["checks"]:
        for entry in _with_typed_checks(node.entries):
            with log.catching():
                checks.append(_translate_check(entry, log, is_json))
    for field, name in CASE_CHECKS.items():
        for node in given[field]:
            checks += [_as_check(name, operand) for operand in node.entries]
    return checks


def _translate_check(entry: Node, log: Diagnostics, is_json: bool) -> Node:
    if entry.is_scalar:
        is_prose = is_json and " " in entry.text.strip()
        if is_prose:
            return entry.with_fields(text=entry)
        return replace(entry, value=check_name(entry.text) or entry.text)
    if not _is_object(entry):
        return _with_native_check_names(entry)
    return entry.with_fields(text=entry) if _is_sentence(entry) else _translate_object(entry, log)


def _as_check(name: str, operand: Node) -> Node:
    """Among literals, `{regex: ...}` marks a pattern."""
    if list(operand.mapping) in (["regex"], ["pattern"]):
        name = name.replace("contains", "matches")
        (operand,) = operand.mapping.values()
    return operand.with_fields(**{name: operand})


def _translate_list(node: Node, log: Diagnostics) -> list[Node]:
    entries = node.entries
    if isinstance(node.value, dict) and not (_is_object(node) and _keys(node) <= _OBJECT_KEYS):
        entries = [entry for key, value in node.mapping.items() for entry in _split_block(key, value)]
    translated = []
    for entry in _with_typed_checks(entries):
        with log.catching():
            translated.append(_translate_entry(entry, log))
    return translated


def _with_typed_checks(entries: list[Node]) -> list[Node]:
    return [each for entry in entries for each in as_typed_checks(entry)]


def _split_block(key: str, value: Node) -> list[Node]:
    """The assertions in one field of a block such as `expected: {contains: [...], tone: calm}`."""
    if case_field(key) == "criteria":
        return value.entries
    if check_name(key) or canonical(key) in ANY_OF:
        return [value.with_fields(**{key: value})]
    if _is_object(value):
        return [replace(value, value={"id": value.with_text(key)} | value.mapping)]
    return [each.with_text(f"{key}: {as_prose(each)}") for each in value.entries]


def _translate_entry(entry: Node, log: Diagnostics) -> Node:
    if _is_sentence(entry) or not entry.mapping:
        return entry
    if not _is_object(entry) and any(map(check_name, entry.mapping)):
        return replace(_with_native_check_names(entry), typed=None)
    return _translate_object(entry, log)


def _is_sentence(entry: Node) -> bool:
    key = next(iter(entry.mapping), "")
    if key in ("criterion", "check"):
        return False
    return is_sentence(_with_native_check_names(entry) if key.islower() else entry)


def _with_native_check_names(entry: Node) -> Node:
    if not entry.mapping:
        return entry
    fields: dict[str, Node] = {}
    for key, node in entry.mapping.items():
        name = check_name(key, with_plugins=False) or key
        if name in fields:
            raise node.error(
                f'"{key}" and "{fields[name].key}" are the same check. Give each an entry of its own.'
            )
        fields[name] = node
    return replace(entry, value=fields)


def _keys(node: Node) -> set[str]:
    return {ASSERTION.get(name, name) for name in map(canonical, node.mapping)}


def _is_object(node: Node) -> bool:
    """Whether it is one assertion with named parts, and not a check or a sentence that holds a colon."""
    names = _keys(node)
    if names.isdisjoint(_STATEMENT_KEYS) or names == {"name"}:
        return False
    if "type" in names:
        return True
    if "text" in names:
        return not any(key in CHECKS for key in node.mapping if key not in _OBJECT_KEYS)
    return not any(
        check_name(key) for key in node.mapping if key not in ("id", "name", "description", "weight")
    )


def _translate_object(entry: Node, log: Diagnostics) -> Node:
    fields = _rename(entry, log)
    kind = fields.pop("type", None)
    if check := translate_typed_check(entry, kind, fields, log):
        unknown, translated = fields, check
    else:
        unknown = {name: node for name, node in fields.items() if not CriterionEntry.field_for(name)}
        criterion = {name: node for name, node in fields.items() if name not in unknown}
        if kind and kind.text == "must_not":
            criterion["negate"] = kind.with_text("true")
        elif kind and check_name(kind.text) == "output_not_contains" and "negate" not in criterion:
            criterion.setdefault("context", kind.with_text(_ABOUT_ABSENCE))
        elif kind and is_literal_type(kind.text):
            criterion.setdefault("context", kind.with_text(_ABOUT_A_LITERAL))
        # An empty text still marks it as a criterion, which then takes its name as its statement.
        translated = entry.with_fields(**{"text": entry.with_text("")} | criterion)
    for node in unknown.values():
        known = [
            key
            for key in (*CriterionEntry.file_keys(), *_OBJECT_KEYS, *ASSERTION)
            if key != canonical(node.key)
        ]
        report_unknown_key(node.key, node, sorted(known), log)
    return translated


def _rename(entry: Node, log: Diagnostics) -> dict[str, Node]:
    """Its parts by their usual names, without the results of an earlier grading."""
    fields: dict[str, Node] = {}
    for key, node in entry.mapping.items():
        name = ASSERTION.get(canonical(key), canonical(key))
        if node.is_null or name in ("passed", "evidence", "notes"):
            continue
        if name == "expected" and node.data() is True:
            continue
        if name not in fields:
            fields[name] = node
        elif name == "text":
            texts = dict.fromkeys(part.text.strip() for part in (fields[name], node))
            fields[name] = node.with_text(": ".join(filter(None, texts)))
        elif node.data() != fields[name].data():
            log.error(node, f'"{key}" and "{fields[name].key}" are the same field. Keep one.')
    return fields
