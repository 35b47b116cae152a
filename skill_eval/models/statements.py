"""Tells statements, which a judge could grade, from names and data."""

import re

from skill_eval.models.document import Node
from skill_eval.models.spelling import canonical

_PROSE = re.compile(r"\S\s+\S|[\u0e00-\u0eff\u3040-\u9fff]{4}")
"""Several words, or a run of a script that is written without spaces."""
_EXPECTATION = re.compile(
    r"^(expect(ed|s)?|must|should|forbidden)_|(^|_)(assertions?|expectations?|criteria|rubrics?|checks?|checklist)(_|$)"
)


def is_prose(node: Node) -> bool:
    """Whether it is a sentence, or has one among its parts."""
    if isinstance(node.value, str):
        return _PROSE.search(node.value) is not None
    return any(map(is_prose, node.value if isinstance(node.value, list) else node.value.values()))


def is_list_of_statements(node: Node) -> bool:
    """Most entries must be prose, so that one file name with a space does not count."""
    return isinstance(node.value, list) and 2 * sum(map(is_prose, node.value)) > len(node.value)


def asks_for_grading(key: str, node: Node) -> bool:
    """Whether a field's author would expect it to be graded, going by its name or by what it holds."""
    if _EXPECTATION.search(canonical(key)):
        return bool(node.value) and not node.is_null
    if isinstance(node.value, list):
        return any(map(is_prose, node.value))
    return any(asks_for_grading(inner, value) for inner, value in node.mapping.items())
