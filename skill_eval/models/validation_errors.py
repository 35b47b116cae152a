"""Turns pydantic's errors into problems, each with its line, its cause and a fix."""

import re

from pydantic import (
    ValidationError,
)
from pydantic_core import ErrorDetails

from skill_eval.models.base import Problem
from skill_eval.models.document import Node
from skill_eval.models.located import InvalidError, Located

EXPECTED_BY_TYPE = {
    "string": "text, in quotes if it holds a colon or starts with a bracket",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "list": "a list",
    "tuple": "a list",
    "dict": "a mapping of names to values",
    "model": "a mapping of fields, as name: value",
}
"""What to write, by the first word of pydantic's error type."""


def to_problems(error: ValidationError, parent: Node) -> tuple[Problem, ...]:
    """`parent` is the node that was being validated."""
    problems: list[Problem] = []
    seen = set()
    for details in error.errors():
        value = details["input"]
        node = value.node if isinstance(value, Located) else _node_at(parent, details["loc"])
        # A union gives an error for each of its members.
        is_repeat = id(node) in seen and not isinstance(_cause_of(details), InvalidError)
        if not is_repeat:
            problems += _describe(details, node)
        seen.add(id(node))
    return tuple(problems)


def _node_at(node: Node, path: tuple[int | str, ...]) -> Node:
    """Where a value stood that a validator has since replaced."""
    for step in path:
        node = node.get(str(step)) or node
    return node


def _cause_of(details: ErrorDetails) -> object:
    """The exception that a validator raised, if the error is not pydantic's own."""
    return details.get("ctx", {}).get("error")


def _describe(details: ErrorDetails, node: Node) -> tuple[Problem, ...]:
    cause = _cause_of(details)
    if isinstance(cause, InvalidError):
        return node.error(str(cause)).problems if cause.problems is None else cause.problems
    if details["type"] == "default_factory_not_called":  # It follows from another error.
        return ()
    if details["type"] == "extra_forbidden":  # Of a plain model inside a `FileModel`.
        return node.error(f'unknown field "{details["loc"][-1]}". Remove it, or fix its name.').problems
    if details["type"] == "missing":
        # `_match_keys` reports these for a `FileModel`, but not for a plain model inside one.
        is_reported = len(details["loc"]) == 1
        return () if is_reported else node.error(f'"{details["loc"][-1]}" is missing. Add it.').problems
    if cause is not None:
        return node.error(f'"{node.key}": {str(cause).removesuffix(".")}.').problems
    kind, _, detail = details["type"].partition("_")
    if kind in EXPECTED_BY_TYPE and detail in ("type", "parsing", "from_float"):
        return node.wrong(EXPECTED_BY_TYPE[kind]).problems
    if details["type"] == "literal_error":
        options = re.findall(r"'(.*?)'", details["ctx"]["expected"])
        return node.wrong(f"one of: {', '.join(options) or details['ctx']['expected']}").problems
    if details["msg"].startswith("Input should be "):
        return node.wrong(details["msg"].replace("Input should be", "a value that is")).problems
    return node.error(f'"{node.key}" is invalid: {details["msg"]}.').problems
