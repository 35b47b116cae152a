"""Tells a case from data, for a file in a place where it may be either."""

import re
from pathlib import Path

from skill_eval.formats.evals_json import spellings
from skill_eval.formats.evals_json.sections import flatten
from skill_eval.formats.evals_json.spellings import check_name
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import EVAL_FILE, TABLE_SUFFIXES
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
    alternatives = "|".join(name.replace("_", "[-_ ]?") for name in names)
    return re.compile(rf"""(?im){before}({alternatives})["']?\s*:""".encode())


_OTHER_PROMPTS = tuple(name for name, field in spellings.CASE.items() if field == "prompt")
_ANY_FIELD = _key_pattern(
    (
        *_PROMPTS,
        *_OTHER_PROMPTS,
        *_GRADING,
        *spellings.CASE_LISTS,
        r"\w*trigger\w*",
        "positives?",
        "negatives?",
    )
)
_PROMPT_KEY = _key_pattern((*_PROMPTS, *_OTHER_PROMPTS))
_GRADING_KEY = _key_pattern(_GRADING)
_LOOSE_PROMPT_KEY = _key_pattern(
    (r"\w+_prompt", "user_input", "user_message", "request", "message", "instruction")
)
_PROMPT_LIST_KEY = _key_pattern(("queries", "prompts", "positives?"))
_SKILL_KEY = _key_pattern(("skill", "skill_name"))
_OPENING_KEY = _key_pattern((*_PROMPTS, "criteria", "expect_skill"), before=r"""^(- +)?(\{\s*)?["']?""")
_TABLE_NAME = re.compile(r"(?i)(.*[._-])?(prompts|queries|evals?|triggers?)|trigger.*")
_TRIGGER_COLUMN = re.compile(rb"(?i)\A.{0,2000}?(should|expect(ed)?)[_ -]?(trigger|activat)", re.DOTALL)


def mentions_case_field(path: Path) -> bool:
    """A quick look, which spares parsing most data."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        return is_table_of_prompts(path)
    return mentions(path, _ANY_FIELD)


def mentions_cases_loosely(path: Path) -> bool:
    """For a file with none of the usual names of a prompt, whose other keys must then speak for it."""
    return mentions(path, _LOOSE_PROMPT_KEY, _GRADING_KEY) or mentions(path, _PROMPT_LIST_KEY, _SKILL_KEY)


def is_table_of_prompts(path: Path) -> bool:
    """Most tables among evals are data, and some of those have a column `question` or `expected`."""
    return _TABLE_NAME.fullmatch(path.stem) is not None or has_trigger_column(path)


def has_trigger_column(path: Path) -> bool:
    return mentions(path, _TRIGGER_COLUMN)


def was_meant_as_cases(path: Path) -> bool:
    """Whether a file that cannot be parsed looks like cases, by its name or its keys."""
    has_eval_name = EVAL_FILE.fullmatch(path.name) is not None or path.suffix.lower() in TABLE_SUFFIXES
    return has_eval_name or mentions(path, _OPENING_KEY) or mentions(path, _PROMPT_KEY, _GRADING_KEY)


def is_clearly_a_case(node: Node) -> bool:
    node = flatten(node)
    names = _usual_fields(node)
    if "expect_skill" in names or {"criteria", "checks"} <= names or _has_native_checks(node):
        return True
    if names.intersection(_GRADING):
        return bool(names.intersection(_PROMPTS)) or _has_other_prompt(node)
    return bool(names.intersection(_PROMPTS)) and _has_other_grading(node)


def may_be_a_case(node: Node) -> bool:
    """Whether a reader could take it for one, so that skipping it needs a warning."""
    if _usual_fields(node).intersection((*_PROMPTS, "criteria")):
        return True
    return _has_other_prompt(node) and _has_other_grading(node)


def _usual_fields(node: Node) -> set[str]:
    """Its keys that are usual fields of a case, also with a typing error."""
    known = (*_PROMPTS, *_GRADING)
    fields = set()
    for name in map(canonical, node.mapping):
        if name in known:
            fields.add(name)
        elif spellings.case_field(name) in ("expect_skill", "expected_skill", "trigger"):
            fields.add("should_trigger")
        elif meant := nearest(name, known):
            fields.add(meant)
    return fields


def _has_other_prompt(node: Node) -> bool:
    return any(canonical(key) in _OTHER_PROMPTS for key in node.mapping)


def _has_other_grading(node: Node) -> bool:
    fields = set(map(spellings.case_field, node.mapping))
    return not fields.isdisjoint((*_OTHER_GRADING, *spellings.CASE_CHECKS, "variants"))


def _has_native_checks(node: Node) -> bool:
    """Whether it uses a native check. One-word names, such as `command`, do not count: other tools have them."""
    entries = node.mapping["checks"].entries if "checks" in node.mapping else ()
    return any("_" in key and check_name(key) for entry in entries for key in entry.mapping)
