"""Finds the cases in a document: one case, a list, or lists under keys."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from skill_eval.formats.evals_json.spellings import (
    CASE,
    CASE_LISTS,
    LOOSE_TRIGGER_LISTS,
    TRIGGER_LISTS,
    UNSUPPORTED,
    case_field,
)
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node
from skill_eval.models.file_model import report_unknown_key
from skill_eval.models.spelling import canonical, nearest

_SHARED = frozenset(
    """activation allowed_tools disallowed_tools env expect_skill files fixture judge_model max_turns mocks
    permission_mode requires setup system_prompt tags teardown timeout trials""".split()  # noqa: SIM905
)
"""Fields that a file may give once, for all of its cases."""
_LABELS = ("skill", "suite", "name", "version", "schema", "schema_version", "notes")
_CASE_FIELDS = ("prompt", "prompt_file", "criteria", "checks", "grading", "expect_skill", "expected_output")


@dataclass(frozen=True)
class CaseNode:
    node: Node
    group: str = ""
    """The key of its list, if that is not the file's main one."""
    headings: tuple[str, ...] = ()
    """What stands above it and may be the name of a skill, nearest first."""


def _has_prompt(node: Node) -> bool:
    return any(
        case_field(key) in ("prompt", "prompt_file") and not value.mapping
        for key, value in node.mapping.items()
    )


def _is_case(node: Node) -> bool:
    """Whether it was meant as a case, even one with misspelled fields."""
    names = [case_field(key) for key in node.mapping]
    return any(name in _CASE_FIELDS for name in names) or any(nearest(name, _CASE_FIELDS) for name in names)


def find_entries(root: Node, log: Diagnostics) -> list[CaseNode]:
    """The cases in a document, each with the fields that the file gives for all of them."""
    if root.entries and all(each.is_scalar for each in root.entries):
        raise root.error('this is not a case. A case is a mapping of fields, starting with "prompt:".')
    if isinstance(root.value, list):
        return [CaseNode(each) for each in root.value] if any(map(_is_case, root.value)) else []
    lists: dict[str, list[CaseNode]] = {}
    for key, node in root.mapping.items():
        if found := list(_cases_under(key, node)):
            lists[key] = found
    if _has_prompt(root) and not any(canonical(key) in CASE_LISTS for key in lists):
        return [CaseNode(root)]
    if not lists:
        return [CaseNode(root)] if _is_case(root) else []
    shared = _shared_fields(root, set(lists), log)
    titles = tuple(str(node.value) for key, node in root.mapping.items() if case_field(key) == "skill")
    entries = []
    for found in lists.values():
        for each in found:
            entries.append(CaseNode(_with_defaults(each.node, **shared), each.group, each.headings + titles))
    return entries


def _cases_under(key: str, node: Node, above: str = "") -> Iterator[CaseNode]:
    """The cases under one key of a file, or under the keys of a section such as `trigger_tests`."""
    name = canonical(key)
    is_main = name in CASE_LISTS
    is_about_triggers = "trigger" in above or "trigger" in node.document.path.name
    triggers = TRIGGER_LISTS | (LOOSE_TRIGGER_LISTS if is_about_triggers else {})
    if name in triggers and isinstance(node.value, list):
        yield from (CaseNode(_trigger_case(each, triggers[name]), name) for each in node.value)
    elif isinstance(node.value, list):
        holds_cases = any(map(_is_case if is_main else _has_prompt, node.value))
        if holds_cases and case_field(key) not in _CASE_FIELDS:
            yield from (CaseNode(each, "" if is_main else name) for each in node.value)
    elif is_main and _has_prompt(node):
        yield CaseNode(node)
    elif name != "defaults":
        yield from (replace(each, headings=(*each.headings, key)) for each in _cases_in_section(name, node))


def _cases_in_section(name: str, node: Node) -> Iterator[CaseNode]:
    for key, value in node.mapping.items():
        if name in CASE_LISTS and _has_prompt(value):
            yield CaseNode(_with_defaults(value, id=Node(key, value.document, value.line, key="id")))
        elif isinstance(value.value, list) or name == "skills":
            yield from _cases_under(key, value, name)


def _trigger_case(node: Node, expected: bool) -> Node:
    """An entry of a list such as `should_trigger`, which may be a query alone."""
    answer = Node(str(expected).lower(), node.document, node.line, bare=True, key="should_trigger")
    if _has_prompt(node):
        return _with_defaults(node, should_trigger=answer)
    return Node({"query": node, "should_trigger": answer}, node.document, node.line)


def _with_defaults(case: Node, /, **defaults: Node) -> Node:
    """The case, with those of `defaults` that it does not give under any spelling."""
    if not case.mapping:
        return case
    own = set(map(case_field, case.mapping))
    missing = {key: value for key, value in defaults.items() if case_field(key) not in own}
    return replace(case, value=missing | case.mapping)


def _shared_fields(root: Node, lists: set[str], log: Diagnostics) -> dict[str, Node]:
    """The fields beside the file's lists. An unsupported one is passed on too, so that each case reports it."""
    inherited = {*_SHARED, *UNSUPPORTED}
    known = {*inherited, *_LABELS, *CASE_LISTS, "defaults"}
    shared = {}
    for key, node in root.without(*lists).mapping.items():
        is_empty_list = key in TRIGGER_LISTS and not node.entries
        if case_field(key) in inherited and not node.is_null:
            shared[key] = node
        elif not (case_field(key) in known or key.startswith("_") or is_empty_list):
            others = [spelling for spelling, name in CASE.items() if name in known]
            report_unknown_key(key, node, sorted(known) + others, log)
    if defaults := root.get("defaults"):
        if not isinstance(defaults.value, dict):
            log.note(defaults.wrong("a mapping of fields, as name: value"))
        shared |= defaults.mapping
    return shared
