"""A case's criteria and checks, from every field and shape that they are written in."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from skill_eval.loading.native import aliases
from skill_eval.loading.native.checks import check_name, read_checks
from skill_eval.loading.native.place import ParseContext
from skill_eval.loading.native.typed_checks import as_check
from skill_eval.loading.reading import Fields, Node, read
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.check_types import CHECKS
from skill_eval.models.spelling import canonical

_SENTENCE_KEYS = frozenset({"text", "description", "pass_if", "fail_if", "type", "name", "id", "pattern"})
_PARTS = _SENTENCE_KEYS | {
    "value",
    "path",
    "weight",
    "scaled",
    "context",
    "judge_model",
    "passed",
    "evidence",
}
_SURE_SENTENCE_KEYS = frozenset({"text", "description", "pass_if", "criterion", "check", "judge"})
_LABEL = re.compile(r"[A-Z]{1,2}\d+( \(\w+\))?")
_ABOUT_ABSENCE = "This asks for an absence. If it only names something, it holds when the output lacks that."
_OTHER_VENDORS = re.compile(r"(?i)(openai|google|gpt|o\d|gemini|llama|mistral|deepseek|grok|qwen)")


def read_assertions(fields: Fields, grading: Fields, place: ParseContext) -> tuple[Assertion, ...]:
    listed: list[Assertion] = []
    for node in (*fields.spellings("criteria"), *grading.spellings("rubric")):
        earlier = {each.label for each in listed}  # Some files give one list under two names.
        listed += [each for each in _listed(node, place) if each.label not in earlier]
    for node in fields.spellings("failure_conditions"):
        listed += [_negated(each, node, place) for each in _listed(node, place)]
    reference = "\n".join(dict.fromkeys(map(_prose, fields.spellings("expected_output")))) or None
    if reference and not listed:
        listed, reference = (
            [Criterion(text=reference, line=fields.spellings("expected_output")[0].line)],
            None,
        )
    model = fields.get("judge_model", lambda node: _judge_model(node, place))
    listed = [_with_defaults(each, reference, model) for each in listed] if reference or model else listed
    return (*listed, *_checks(fields, place))


def _prose(node: Node) -> str:
    if isinstance(node.value, str):
        return node.value.strip()
    if all(entry.is_scalar for entry in node.entries):
        return "\n".join(read.texts(node))
    return json.dumps(node.data(), ensure_ascii=False)


def _judge_model(node: Node, place: ParseContext) -> str | None:
    if _OTHER_VENDORS.match(model := read.words(node)):
        place.log.warn(
            node, f'the judge is a Claude model, so "{model}" is not used. Choose one with --judge-model.'
        )
        return None
    return model


def _with_defaults(assertion: Assertion, reference: str | None, model: str | None) -> Assertion:
    if not isinstance(assertion, Criterion):
        return assertion
    context = "\n".join(filter(None, (assertion.context, reference))) or None
    return assertion.model_copy(update={"context": context, "judge_model": assertion.judge_model or model})


def _negated(assertion: Assertion, node: Node, place: ParseContext) -> Assertion:
    if not isinstance(assertion, Criterion):
        place.log.error(
            node, f'"{node.key}" takes sentences. Put its check under "checks", as what must hold.'
        )
        return assertion
    return assertion.model_copy(update={"text": f"This does not happen: {assertion.text}"})


def _checks(fields: Fields, place: ParseContext) -> list[Assertion]:
    checks: list[Assertion] = []
    for entry in (entry for node in fields.spellings("checks") for entry in node.entries):
        with place.log.catching():
            is_prose = entry.is_scalar and " " in read.text(entry).strip() and place.is_json
            checks += _entry(entry, place) if is_prose or _is_object(entry) else read_checks(entry, place)
    for name, check in aliases.CASE_CHECKS.items():
        for operand in fields.entries(name):
            with place.log.catching():
                checks += read_checks(_case_check(check, operand), place)
    return checks


def _case_check(check: str, operand: Node) -> Node:
    """Among literals, `{regex: ...}` marks a pattern."""
    if list(operand.mapping) in (["regex"], ["pattern"]):
        check, (operand,) = check.replace("contains", "regex"), operand.mapping.values()
    return Node({check: operand}, operand.document, operand.line)


def _listed(node: Node, place: ParseContext) -> Iterator[Assertion]:
    entries = node.entries
    if isinstance(node.value, dict) and not (_is_object(node) and _keys(node) <= _PARTS):
        # A block such as `expected: {contains: [...], tone: calm}`.
        entries = [entry for key, value in node.mapping.items() for entry in _block_entries(key, value)]
    for entry in entries:
        with place.log.catching():
            yield from _entry(entry, place)


def _block_entries(key: str, value: Node) -> list[Node]:
    name = aliases.case_field(key)
    if name == "criteria":
        return value.entries
    if check_name(key):
        return [Node({key: value}, value.document, value.line)]
    if _is_object(value):
        return [replace(value, value={"id": Node(key, value.document, value.line)} | value.mapping)]
    return [Node(f"{key}: {_prose(each)}", each.document, each.line) for each in value.entries]


def _keys(node: Node) -> set[str]:
    return {aliases.ASSERTION.get(name, name) for name in map(canonical, node.mapping)}


def _is_object(node: Node) -> bool:
    """Whether it is one assertion with named parts, and not a check or a sentence that holds a colon."""
    names = _keys(node)
    is_native = any(key in CHECKS for key in node.mapping)
    has_check = "type" not in names and (
        is_native or ("text" not in names and any(map(check_name, node.mapping)))
    )
    return bool(names & _SENTENCE_KEYS) and not has_check and names != {"name"}


def _is_sentence(node: Node) -> bool:
    """`- Mentions: for_each` is a mapping to YAML, and a sentence to its author."""
    if node.is_scalar:
        return True
    if node.typed is None:
        return False
    (key,) = node.mapping
    may_be_check = node.key != "criteria" and key.islower() and check_name(key)
    return not (key in _SURE_SENTENCE_KEYS or may_be_check)


def _entry(node: Node, place: ParseContext) -> list[Assertion]:
    if _is_sentence(node):
        return [Criterion(text=_sentence(node, place), line=node.line)]
    if not node.mapping:
        raise read.wrong(node, "a sentence, in quotes if it starts with a bracket")
    if not _is_object(node) and any(map(check_name, node.mapping)):
        return read_checks(node, place)
    fields = Fields(node, place.log, aliases.ASSERTION)
    fields.skip("passed", "evidence", "notes")
    sentence = _sentence_of(fields, place)
    found = as_check(fields, sentence, place) or [_criterion(fields, sentence, place)]
    fields.finish()
    return found


def _sentence(node: Node, place: ParseContext) -> str:
    place.log.warn_if_cut(node)
    text = read.words(node)
    if _LABEL.fullmatch(text):
        place.log.warn(
            node, f'"{text}" is a label, which a judge cannot grade. Write the statement it stands for.'
        )
    return text


def _sentence_of(fields: Fields, place: ParseContext) -> str:
    parts = [
        node for name in ("text", "description") for node in fields.spellings(name) if read.text(node).strip()
    ]
    sentence = ": ".join(dict.fromkeys(_sentence(node, place) for node in parts))
    for name, lead in (("pass_if", "Passes if"), ("fail_if", "Fails if")):
        if rule := fields.get(name, lambda node: read.text(node).strip() and _sentence(node, place)):
            stop = "" if sentence.endswith((".", "?", "!")) else "."
            sentence = f"{sentence}{stop} {lead}: {rule}" if sentence else f"{lead}: {rule}"
    return sentence


def _criterion(fields: Fields, sentence: str, place: ParseContext) -> Criterion:
    readers: dict[str, read.Reader[Any]] = {
        "scaled": read.flag,
        "context": _prose,
        "judge_model": lambda node: _judge_model(node, place),
    }
    given: dict[str, Any] = fields.given(
        {"id": read.words, "name": read.words, "weight": read.number, "compared": read.flag, **readers}
    ) | {"line": fields.node.line}
    text = sentence or given.get("name")
    if not text:
        raise fields.node.error(
            'the assertion has no statement to grade. Add a "description", or quote the line.'
        )
    kind = fields.get("type", read.text, "")
    if kind == "must_not" or fields.get("negate", read.flag):
        text = f"This does not happen: {text}"
    elif check_name(kind) == "output_not_contains":
        given.setdefault("context", _ABOUT_ABSENCE)
    if sentence not in given.get("name", sentence):  # Reports show the name, which would hide the statement.
        given.setdefault("id", given.pop("name"))
    return Criterion(text=text, **given)
