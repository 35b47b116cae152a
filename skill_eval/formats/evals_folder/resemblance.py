"""Tells a case from data, for YAML in a place where it may be either."""

import re
from pathlib import Path

from skill_eval.formats.evals_json import spellings
from skill_eval.formats.evals_json.spellings import check_name
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import EVAL_FILE
from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical, nearest

_PROMPTS = ("prompt", "prompt_file")
_GRADING = (
    "criteria",
    "checks",
    "grading",
    "rubric",
    "assertions",
    "expectations",
    "expected_behavior",
    "expect_skill",
    "should_trigger",
)
"""Spellings that data seldom has. Others, such as `input` and `expected`, are common in test data."""
_OTHER_GRADING = (
    "criteria",
    "checks",
    "expect_skill",
    "expected_skill",
    "expected_output",
    "failure_conditions",
)


def _key_pattern(names: tuple[str, ...], before: str = r"\b") -> re.Pattern[bytes]:
    spellings = "|".join(name.replace("_", "[-_ ]?") for name in names)
    return re.compile(rf"""(?im){before}({spellings})["']?\s*:""".encode())


_OTHER_PROMPTS = tuple(name for name, field in spellings.CASE.items() if field == "prompt")
_ANY_FIELD = _key_pattern(
    (*_PROMPTS, *_OTHER_PROMPTS, *_GRADING, *spellings.TRIGGER_LISTS, *spellings.CASE_LISTS)
)
_PROMPT_KEY = _key_pattern((*_PROMPTS, *_OTHER_PROMPTS))
_GRADING_KEY = _key_pattern(_GRADING)
_OPENING_KEY = _key_pattern((*_PROMPTS, "criteria", "expect_skill"), before=r"""^(- +)?(\{\s*)?["']?""")


def has_a_field_of_a_case(path: Path) -> bool:
    """A quick look, which spares parsing most data."""
    return mentions(path, _ANY_FIELD)


def was_meant_as_cases(path: Path) -> bool:
    """For a file that cannot be parsed."""
    is_named_so = EVAL_FILE.fullmatch(path.name) is not None
    return is_named_so or mentions(path, _OPENING_KEY) or mentions(path, _PROMPT_KEY, _GRADING_KEY)


def is_surely_a_case(node: Node) -> bool:
    names = _plain_fields(node)
    if "expect_skill" in names or {"criteria", "checks"} <= names or _has_our_checks(node):
        return True
    if names.intersection(_GRADING):
        return bool(names.intersection(_PROMPTS)) or _has_other_prompt(node)
    return bool(names.intersection(_PROMPTS)) and _has_other_grading(node)


def may_be_a_case(node: Node) -> bool:
    """Whether a reader could take it for one, so that passing it over needs a word."""
    if _plain_fields(node).intersection((*_PROMPTS, "criteria")):
        return True
    return _has_other_prompt(node) and _has_other_grading(node)


def _plain_fields(node: Node) -> set[str]:
    """Its keys that are usual fields of a case, also with a typing error."""
    known = (*_PROMPTS, *_GRADING)
    names = map(canonical, node.mapping)
    return {name if name in known else nearest(name, known) or "" for name in names} - {""}


def _has_other_prompt(node: Node) -> bool:
    return any(canonical(key) in _OTHER_PROMPTS for key in node.mapping)


def _has_other_grading(node: Node) -> bool:
    fields = set(map(spellings.case_field, node.mapping))
    return not fields.isdisjoint((*_OTHER_GRADING, *spellings.CASE_CHECKS, "variants"))


def _has_our_checks(node: Node) -> bool:
    """Names of one word, such as `command`, are other tools' too."""
    entries = node.mapping["checks"].entries if "checks" in node.mapping else ()
    return any("_" in key and check_name(key) for entry in entries for key in entry.mapping)
