"""Checks on JSON, in a file or in the output."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Any, NoReturn

from pydantic import Field, WithJsonSchema

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.files import examine_files
from skill_eval.checks.schema import Schema
from skill_eval.errors import BrokenCaseError
from skill_eval.models.document import Node
from skill_eval.models.file_fields import Data, Words, WorkspacePath, read_json_schema
from skill_eval.models.file_model import InFile
from skill_eval.models.located import CaseFiles, from_case_files
from skill_eval.system.text import one_line, shorten

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_STEP = re.compile(r"""\[(-?\d+)\]|\.([^.\[\]]+)|\["([^"]*)"\]|\['([^']*)'\]""")
_SHOWN_CHARACTERS = 200


def _read_schema(node: Node, files: CaseFiles) -> dict[str, Any]:
    return read_json_schema(files.read_tree(node) if node.is_scalar else node)


class JsonSchema(Check):
    """The check passes if a file, or the output, is JSON that is valid against the schema.

    Example: json_schema: {path: out.json, schema: {type: object, required: [id]}}
    """

    needs_workspace = True

    path: WorkspacePath | None = Field(
        None,
        description="Read the file at this path or glob. By default the output is read, which may be wrapped in "
        "one code fence.",
    )
    json_schema: Annotated[
        dict[str, Any], from_case_files(_read_schema), WithJsonSchema({"type": ["object", "string"]})
    ] = Field(
        alias="schema",
        description="Use this JSON Schema, or the one in the file with this name. A `$ref` is never fetched.",
    )

    @classmethod
    def is_shorthand(cls, node: Node) -> bool:
        # A schema is a mapping too.
        return node.value != {} and not node.mapping.keys() & {"path", "file", "schema"}

    def describe(self) -> str:
        return f"{self.path or 'The output'} is JSON that fits the schema"

    def evaluate(self, context: CheckContext) -> CheckResult:
        schema = Schema(self.json_schema, context)

        def fits(subject: str, document: Any) -> CheckResult:
            violations = schema.find_violations(document)
            if violations:
                return CheckResult(False, f"{subject}: {'; '.join(violations)}")
            return CheckResult(True, f"{subject} fits the schema")

        if self.path is not None:
            return examine_files(self.path, context, _on_parsed_json(fits, context))
        fenced = _FENCED.fullmatch(context.output.strip())
        return _on_parsed_json(fits, context)("the output", fenced[1] if fenced else context.output)


class JsonValue(Check):
    """The check passes if a JSON file has the expected value at the given place.

    Example: json_value: {path: out.json, at: '$.items[0].id', equals: 7}
    """

    needs_workspace = True
    shorthand = "equals"

    path: WorkspacePath = Field(description="Read the file at this path or glob.")
    at: Words = Field(description="Take the value at this place, such as `$.items[0].name`.")
    equals: Annotated[Data, InFile.NULLABLE] = Field(description="Expect this value.")

    def describe(self) -> str:
        return f"{self.at} in {self.path} is {self.equals!r}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        steps = _parse_steps(self.at)

        def show(value: Any) -> str:
            return one_line(json.dumps(value, ensure_ascii=False, default=str), context.redactor)

        def equals(path: str, value: Any) -> CheckResult:
            for step in steps:
                if not _has_step(value, step):
                    return CheckResult(
                        False, f"{path} has nothing at {self.at}: {step!r} is not in {show(value)}"
                    )
                value = value[step]
            if _json_equal(value, self.equals):
                return CheckResult(True, f"{self.at} in {path} is {show(value)}")
            return CheckResult(False, f"{self.at} in {path} is {show(value)}, expected {show(self.equals)}")

        return examine_files(self.path, context, _on_parsed_json(equals, context))


def _on_parsed_json(
    examine: Callable[[str, Any], CheckResult], context: CheckContext
) -> Callable[[str, str], CheckResult]:
    """Turns a function that examines a JSON document into one that examines text."""

    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    def examine_text(subject: str, text: str) -> CheckResult:
        try:
            document = json.loads(text, parse_constant=refuse)
        except (ValueError, RecursionError) as error:
            return CheckResult(
                False, f"{subject} is not JSON: {error}", shorten(text, _SHOWN_CHARACTERS, context.redactor)
            )
        return examine(subject, document)

    return examine_text


def _parse_steps(place: str) -> list[str | int]:
    """The keys and indexes in a place such as `$.items[0].name`."""
    route = place.strip().removeprefix("$")
    if route and not route.startswith((".", "[")):
        route = f".{route}"
    if _STEP.sub("", route):
        raise BrokenCaseError(f'"{place}" is not a place in a JSON document. Write it as $.items[0].name')
    return [int(index) if index else "".join(key) for index, *key in _STEP.findall(route)]


def _has_step(value: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and -len(value) <= step < len(value)
    return isinstance(value, dict) and step in value


def _json_equal(found: Any, expected: Any) -> bool:
    """Equal as JSON, in which true is not 1."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(
            _json_equal(found[key], expected[key]) for key in found
        )
    if isinstance(found, list) and isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(_json_equal, found, expected))
    return bool(found == expected) and isinstance(found, bool) == isinstance(expected, bool)
