"""Brings a case's fields to one level, and finds its statements under names that no table lists."""

import re
from dataclasses import replace

from skill_eval.formats.evals_json.spellings import GRADED, case_field, is_known_field
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical
from skill_eval.models.statements import is_list_of_statements

_CRITERIA_NAME = re.compile(r"(^|_)(assertions?|expectations?|criteria|rubric|checks|checklist)$")
_EXPECTED_NAME = re.compile(r"expect(ed|s)?_")
_NEGATED_NAME = re.compile(
    r"(^|_)(anti|negative|forbidden|prohibited|prohibitions|unexpected|not|no|never|absent)(_|$)"
)
_NOT_REQUIRED = re.compile(r"(^|_)(without|baseline|no_skill|optional|bonus|manual|human|if|when)(_|$)")
"""What is expected of another run, or only now and then, must not fail this one."""
_NOT_ABOUT_ANSWERS = re.compile(r"trigger|activat|(^|_)(skills|tools|prompts|queries|examples|inputs?)$")
_PLAIN_NAME = re.compile(r"expect(ed|s)?_(behaviou?r|outcome|output|result|reply|response|answer)s?")


def flatten(case: Node) -> Node:
    """The case with the fields of a section, such as `execution: {assertions: ...}`, among its own."""
    sections = {key for key, node in case.mapping.items() if _is_section(key, node)}
    if not sections:
        return case
    fields: dict[str, Node] = {}
    for key, node in case.mapping.items():
        if key not in sections:
            fields[key] = node
            continue
        for inner, value in node.mapping.items():
            # `case_field` reads only what follows the dot.
            is_taken = inner in case.mapping or inner in fields
            fields[f"{key}.{inner}" if is_taken else inner] = value
    return replace(case, value=fields)


def _is_section(key: str, node: Node) -> bool:
    if not node.mapping:
        return False
    inner = set(map(case_field, node.mapping))
    if case_field(key) == "setup":
        return inner == {"files"}
    if is_known_field(key) or key.startswith("_") or field_of_statements(key, node):
        return False
    name = canonical(key)
    is_other = _NOT_REQUIRED.search(name) or _NEGATED_NAME.search(name)
    return not is_other and not inner.isdisjoint((*GRADED, "expect_skill"))


def field_of_statements(key: str, node: Node) -> str | None:
    """`criteria` or `failure_conditions`, for an unknown field whose name and entries show it to be one."""
    if is_known_field(key) or key.startswith("_") or not is_list_of_statements(node):
        return None
    name = case_field(key)
    if _NOT_REQUIRED.search(name) or _NOT_ABOUT_ANSWERS.search(name):
        return None
    if _NEGATED_NAME.search(name) or re.match(r"fail(ure)?_(assertions|criteria|checks|if)", name):
        return "failure_conditions"
    return "criteria" if _CRITERIA_NAME.search(name) or _EXPECTED_NAME.match(name) else None


def needs_its_name(key: str) -> bool:
    """Whether a list's entries may mean nothing without it, as those of `expected_sections` do."""
    name = case_field(key)
    return not (is_known_field(key) or _CRITERIA_NAME.search(name) or _PLAIN_NAME.fullmatch(name))
