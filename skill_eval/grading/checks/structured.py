"""Checks on JSON, in a file or in the output."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NoReturn

from skill_eval.domain.checks import JsonSchema, JsonValue
from skill_eval.errors import BrokenCaseError
from skill_eval.grading.checks import searching
from skill_eval.grading.checks.files import in_files
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding
from skill_eval.grading.text import shorten

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_STEP = re.compile(r"""\[(-?\d+)\]|\.([^.\[\]]+)|\["([^"]*)"\]|\['([^']*)'\]""")
_SHOWN_FAULTS = 3
_SHOWN_CHARACTERS = 200


def json_schema(check: JsonSchema, evidence: Evidence) -> Finding:
    find_faults = schema_faults(check.json_schema)

    def fits(subject: str, document: Any) -> Finding:
        faults = find_faults(document)
        return Finding(
            not faults, f"{subject}: {'; '.join(faults)}" if faults else f"{subject} fits the schema"
        )

    if check.path is not None:
        return in_files(check.path, evidence, _parsing(fits))
    fenced = _FENCED.fullmatch(evidence.output.strip())
    return _parsing(fits)("the output", fenced[1] if fenced else evidence.output)


def json_value(check: JsonValue, evidence: Evidence) -> Finding:
    steps = _steps(check.at)

    def equals(path: str, value: Any) -> Finding:
        for step in steps:
            if not _has(value, step):
                return Finding(False, f"{path} has nothing at {check.at}: {step!r} is not in {_shown(value)}")
            value = value[step]
        if _same(value, check.equals):
            return Finding(True, f"{check.at} in {path} is {_shown(value)}")
        return Finding(False, f"{check.at} in {path} is {_shown(value)}, expected {_shown(check.equals)}")

    return in_files(check.path, evidence, _parsing(equals))


def schema_faults(schema: dict[str, Any]) -> Callable[[Any], list[str]]:
    """Gives the first few ways in which a document does not fit `schema`."""
    return partial(_faults, _validator(schema))


def _parsing(examine: Callable[[str, Any], Finding]) -> Callable[[str, str], Finding]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    def examine_text(subject: str, text: str) -> Finding:
        try:
            document = json.loads(text, parse_constant=refuse)
        except (ValueError, RecursionError) as error:
            return Finding(False, f"{subject} is not JSON: {error}", shorten(text, _SHOWN_CHARACTERS))
        return examine(subject, document)

    return examine_text


def _validator(schema: dict[str, Any]) -> Any:
    import jsonschema
    from referencing import Registry

    def timed_pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Exception]:
        if isinstance(instance, str) and not searching.find_all(pattern, instance, most=1):
            yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")

    draft = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    try:
        draft.check_schema(schema)
    except jsonschema.SchemaError as error:
        raise BrokenCaseError(f"the schema is not valid at {error.json_path}: {error.message}") from error
    timed = jsonschema.validators.extend(draft, {"pattern": timed_pattern})  # type: ignore[no-untyped-call]
    # `$schema` would switch back to the untimed draft. An empty registry fetches no `$ref`.
    return timed({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())


def _faults(validator: Any, document: Any) -> list[str]:
    from referencing.exceptions import Unresolvable

    try:
        errors = list(islice(validator.iter_errors(document), _SHOWN_FAULTS))
    except Unresolvable as error:
        raise BrokenCaseError(
            f'the schema refers to "{error.ref}", which it does not hold. Nothing is fetched: put it under $defs'
        ) from error
    return [f"at {error.json_path}, {_one_line(error.message)}" for error in errors]


def _steps(place: str) -> list[str | int]:
    route = place.strip().removeprefix("$")
    route = route if route[:1] in ("", ".", "[") else f".{route}"
    if _STEP.sub("", route):
        raise BrokenCaseError(f'"{place}" is not a place in a JSON document. Write it as $.items[0].name')
    return [int(index) if index else "".join(key) for index, *key in _STEP.findall(route)]


def _has(value: Any, step: str | int) -> bool:
    if isinstance(step, int):
        return isinstance(value, list) and -len(value) <= step < len(value)
    return isinstance(value, dict) and step in value


def _same(found: Any, expected: Any) -> bool:
    """Equal as JSON, in which true is not 1."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return found.keys() == expected.keys() and all(_same(found[key], expected[key]) for key in found)
    if isinstance(found, list) and isinstance(expected, list | tuple):
        return len(found) == len(expected) and all(map(_same, found, expected))
    return bool(found == expected) and isinstance(found, bool) == isinstance(expected, bool)


def _shown(value: Any) -> str:
    return _one_line(json.dumps(value, ensure_ascii=False, default=str))


def _one_line(text: str) -> str:
    return shorten(text, _SHOWN_CHARACTERS).replace("\n", " ")
