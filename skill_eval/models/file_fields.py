"""Field types for eval files. Each says what to write when a value does not fit."""

import json
import os
import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainValidator,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema

from skill_eval.models import fields
from skill_eval.models.document import Node, absolute, shown
from skill_eval.models.located import InvalidError, Located, as_validation_error, from_base, from_file, locate
from skill_eval.models.spelling import canonical

T = TypeVar("T")

SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})
"""`no` and `1.10` count as the text that was typed."""
ABSOLUTE = AfterValidator(absolute)
"""A path that code gives starts from the current folder."""
_SCALARS = WithJsonSchema({"type": ["string", "number", "boolean", "array"]})
_AMOUNT = WithJsonSchema({"type": ["number", "string"]})
_LARGEST_WHOLE_NUMBER = 2**53
_RANGES = re.compile(r"[\W_]*(?:[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9])+[\W_]*")


def expect(wanted: str) -> WrapValidator:
    """Words any error of the type before it as `"key" is "value". Write <wanted>.`"""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            if not isinstance(value, Located):
                raise
            raise InvalidError.of(value.node.wrong(wanted)) from None

    return WrapValidator(validate)


@dataclass(frozen=True)
class Between:
    """Limits a whole number, as in `Annotated[int, Between(1, 10)]`."""

    least: int
    most: int | None = None

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        wanted = f"a whole number from {self.least}"
        if self.most is not None:
            wanted += f" to {self.most}"
        in_range = core_schema.int_schema(ge=self.least, le=self.most or _LARGEST_WHOLE_NUMBER)
        number = core_schema.no_info_before_validator_function(_as_float, in_range)
        return core_schema.no_info_wrap_validator_function(expect(wanted).func, number)  # type: ignore[arg-type]


def _as_float(value: Any) -> Any:
    """A file may write 60000 as 6e4, which pydantic does not read as an integer."""
    return float(value) if isinstance(value, Located) and isinstance(value, str) else value


def from_text(parse: Callable[[Any], Any]) -> BeforeValidator:
    """For a function that takes a text or a list of texts, and raises `ValueError`. Code may give a text too."""

    def validate(value: Any) -> Any:
        if not isinstance(value, Located):
            return parse(value) if isinstance(value, str) else value
        with as_validation_error():
            node = value.node
            return parse(list(node.texts) if isinstance(node.value, list) else node.text)

    return BeforeValidator(validate)


@dataclass(frozen=True)
class _OneOrMany:
    may_be_empty: bool = True

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._as_list, handler(source))

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        array = handler(schema)
        return {"anyOf": [array, array["items"]]}

    def _as_list(self, value: Any) -> Any:
        if not isinstance(value, Located):
            if isinstance(value, list | tuple) and not value and not self.may_be_empty:
                raise ValueError("the list is empty, so the check cannot fail. Fill it")
            return [value] if isinstance(value, str | dict | Path) else value
        with as_validation_error():
            entries = value.node.entries if self.may_be_empty else some_entries(value.node)
        return [locate(entry) for entry in entries]


@dataclass(frozen=True, eq=False)
class AlsoWritten:
    """Tells editors of another shape that a validator takes."""

    schema: JsonSchemaValue

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> JsonSchemaValue:
        return {"anyOf": [handler(schema), self.schema]}


def some_entries(node: Node) -> list[Node]:
    if not node.entries:
        raise node.error(f'"{node.key}" is an empty list, so it cannot fail. Fill it, or remove it.')
    return node.entries


class _AnySpelling:
    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        options = get_args(source)

        def validate(value: Any) -> Any:
            if not isinstance(value, Located):
                return value
            with as_validation_error():
                return choose(value.node, options)

        return core_schema.no_info_before_validator_function(validate, handler(source))


def choose(node: Node, options: Collection[str]) -> str:
    """The option that `node` names, whatever its case, dashes or underscores."""
    given = canonical(node.text).replace("_", "") if node.is_scalar else ""
    for option in options:
        if canonical(option).replace("_", "") == given:
            return option
    raise node.wrong(f"one of: {', '.join(options)}")


def search_text(node: Node) -> str:
    if not node.text:
        raise node.wrong('the text to look for, in quotes if it starts with "#"')
    return node.text


def prompt_text(node: Node) -> str:
    if not node.text.strip():
        raise node.error(
            f'"{node.key}" is empty, and an agent cannot start with no prompt. Write what the user types.'
        )
    return node.text.strip()


def _printed(node: Node) -> str:
    return node.value if isinstance(node.value, str) else json.dumps(node.data(), ensure_ascii=False)


def free_mapping(node: Node) -> dict[str, Any]:
    if not isinstance(node.value, dict):
        raise node.wrong("a mapping of names to values")
    return dict(node.data())


def _variables(node: Node) -> dict[str, str]:
    variables = {name: node.mapping[name].text for name in free_mapping(node)}
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise node.mapping[name].error(f'"{name}" cannot be an environment variable. Write NAME: value.')
    return variables


def read_tool_rules(node: Node) -> tuple[str, ...]:
    """YAML cuts `[Bash(a, b)]` at the comma, so a list is joined before it is split."""
    try:
        return fields.split_tool_rules(", ".join(node.texts))
    except ValueError as error:
        raise node.error(f'"{node.key}": {error}.') from None


def read_json_schema(node: Node) -> dict[str, Any]:
    import jsonschema

    schema = free_mapping(node)
    try:
        jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator).check_schema(schema)
    except jsonschema.SchemaError as error:
        where = error.json_path.removeprefix("$").removeprefix(".") or "its top"
        raise node.error(
            f"this is not a JSON Schema: at {where}, {error.message[:200]}. Fix that part."
        ) from None
    except (TypeError, AttributeError):
        raise node.error('"$schema" must be the address of a JSON Schema draft. Fix or remove it.') from None
    return schema


def check_range(least: int, most: int | None) -> None:
    if most is not None and least > most:
        raise InvalidError(f'"min" is {least} and "max" is {most}, so the check cannot pass. Swap them.')


def _url(node: Node) -> str:
    if not re.match(r"(?i)https?://[^/\s:]", node.words):
        raise node.wrong("an address such as http://localhost:8080/health")
    return node.words


def escape_pattern(text: str) -> str:
    """A pattern that finds `text`, and is still easy to read in a report."""
    return re.escape(text).replace("\\ ", " ")


def check_pattern(node: Node, expression: str) -> str:
    """`expression`, which came from `node`, once it is known to compile."""
    import regex

    try:
        regex.compile(expression)
    except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
        fix = "Fix it, or put a backslash before a sign that is meant literally."
        raise node.error(f"/{expression[:80]}/ is not a regular expression: {error}. {fix}") from None
    return expression


def read_pattern(node: Node) -> str:
    expression = character_class(node) or node.text
    if not expression:
        raise node.wrong("a regular expression")
    return check_pattern(node, expression)


def character_class(node: Node) -> str | None:
    """`[0-9]` with no quotes is a list to YAML, and a pattern to its author."""
    if not isinstance(node.value, list):
        return None
    parts = [str(entry.value) for entry in node.value if entry.bare and entry.line == node.line]
    if len(parts) == len(node.value) and any(map(_RANGES.fullmatch, parts)):
        return f"[{','.join(parts)}]"
    return None


def posix_path(node: Node) -> str:
    path = node.words.replace("\\", "/")
    if "\0" in path or any(len(part.encode()) > 255 for part in path.split("/")) or len(path) > 1024:
        raise node.error(f'"{node.key}" is too long for a path, or holds a NUL. Write a file name.')
    return path


def workspace_path(node: Node) -> str:
    path = posixpath.normpath(posix_path(node))
    if re.match(r"/|~/|[A-Za-z]:/|\.\.(/|$)", path):
        raise node.error(f'"{node.words}" is outside the workspace. Write a relative path with no "..".')
    return path


def find_path(
    node: Node, kind: Literal["file", "folder", "file or folder"], base: Path | None = None
) -> Path:
    """A path from `base`, by default the folder of the file that names it."""
    folder = base or node.document.path.parent
    path = absolute(folder / posix_path(node))
    # os.path answers False where pathlib raises for an odd name.
    if ("file" in kind and os.path.isfile(path)) or ("folder" in kind and os.path.isdir(path)):  # noqa: PTH112, PTH113
        return path
    fix = f"Create it, or write its path from {shown(folder).as_posix()}."
    raise node.error(f'"{node.key}": there is no {kind} at {shown(path).as_posix()}. {fix}')


Many = Annotated[tuple[T, ...], _OneOrMany()]
"""A list, or one value in its place."""
Some = Annotated[tuple[T, ...], _OneOrMany(may_be_empty=False)]
"""The same, for a test that would look for nothing if the list were empty."""
Choice = Annotated[T, _AnySpelling()]
"""One of a `Literal`'s words, in any letter case."""

Text = Annotated[str, from_file(lambda node: node.text), SCALAR]
Words = Annotated[str, from_file(lambda node: node.words), SCALAR]
"""Not blank, and without the white space around it."""
SearchText = Annotated[str, from_file(search_text), SCALAR]
"""Not empty, and with the white space around it kept."""
Prompt = Annotated[str, from_file(prompt_text), SCALAR]
Printed = Annotated[str, from_file(_printed), WithJsonSchema({})]
"""Text, or data to print as JSON."""
Pattern = Annotated[str, from_file(read_pattern), SCALAR]
"""A regular expression in the syntax of the `regex` package."""
Url = Annotated[str, from_file(_url)]
Labels = Annotated[Many[str], from_text(fields.split_list), _SCALARS]
"""A list, or a text with commas."""
Names = Annotated[Many[str], from_text(fields.split_names), _SCALARS]
"""A list, or a text with commas or spaces."""
ToolRules = Annotated[Many[str], from_text(fields.split_tool_rules), from_file(read_tool_rules), _SCALARS]
"""Permission rules, as a list or one text."""
Variables = Annotated[dict[str, Text], from_file(_variables)]

Count = Annotated[int, Between(0)]
PositiveCount = Annotated[int, Between(1)]
ExitCode = Annotated[int, Between(0, 255)]
Number = Annotated[float, Field(ge=0, lt=1e15), expect("a number from 0, such as 2 or 0.5")]

Duration = Annotated[float, from_text(fields.parse_duration), _AMOUNT]
Share = Annotated[float, from_text(fields.parse_share), _AMOUNT]
Dollars = Annotated[float, from_text(fields.parse_dollars), _AMOUNT]

WorkspacePath = Annotated[str, from_file(workspace_path), SCALAR]
"""A relative POSIX path or glob that stays inside the workspace."""
ExistingFile = Annotated[Path, from_base(lambda node, base: find_path(node, "file", base)), ABSOLUTE]
ExistingFolder = Annotated[Path, from_base(lambda node, base: find_path(node, "folder", base)), ABSOLUTE]

Data = Annotated[Any, from_file(Node.data)]
DataMapping = Annotated[dict[str, Any], from_file(free_mapping)]
Unparsed = Annotated[Node, PlainValidator(lambda value: value.node), WithJsonSchema({})]
"""For a value whose meaning depends on its shape, or on other fields."""
