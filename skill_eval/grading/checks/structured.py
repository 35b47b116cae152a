"""Checks on JSON, in a file or in the output."""

import json
import re
from collections.abc import Callable
from typing import Any, NoReturn

from skill_eval.domain.checks import JsonSchema, JsonValue
from skill_eval.errors import BrokenCaseError
from skill_eval.grading.checks.cut_output import CutOutputError
from skill_eval.grading.checks.files import in_files
from skill_eval.grading.checks.schemas import Schema
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding
from skill_eval.grading.text import one_line, shorten

_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_STEP = re.compile(r"""\[(-?\d+)\]|\.([^.\[\]]+)|\["([^"]*)"\]|\['([^']*)'\]""")
_SHOWN_CHARACTERS = 200


def json_schema(check: JsonSchema, evidence: Evidence) -> Finding:
    schema = Schema(check.json_schema, evidence)

    def fits(subject: str, document: Any) -> Finding:
        faults = schema.find_faults(document)
        return Finding(
            not faults, f"{subject}: {'; '.join(faults)}" if faults else f"{subject} fits the schema"
        )

    if check.path is not None:
        return in_files(check.path, evidence, _parsing(fits, evidence))
    if evidence.output_cut:
        raise CutOutputError
    fenced = _FENCED.fullmatch(evidence.output.strip())
    return _parsing(fits, evidence)("the output", fenced[1] if fenced else evidence.output)


def json_value(check: JsonValue, evidence: Evidence) -> Finding:
    steps = _steps(check.at)

    def show(value: Any) -> str:
        return one_line(json.dumps(value, ensure_ascii=False, default=str), evidence.redactor)

    def equals(path: str, value: Any) -> Finding:
        for step in steps:
            if not _has(value, step):
                return Finding(False, f"{path} has nothing at {check.at}: {step!r} is not in {show(value)}")
            value = value[step]
        if _same(value, check.equals):
            return Finding(True, f"{check.at} in {path} is {show(value)}")
        return Finding(False, f"{check.at} in {path} is {show(value)}, expected {show(check.equals)}")

    return in_files(check.path, evidence, _parsing(equals, evidence))


def _parsing(examine: Callable[[str, Any], Finding], evidence: Evidence) -> Callable[[str, str], Finding]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    def examine_text(subject: str, text: str) -> Finding:
        try:
            document = json.loads(text, parse_constant=refuse)
        except (ValueError, RecursionError) as error:
            return Finding(
                False, f"{subject} is not JSON: {error}", shorten(text, _SHOWN_CHARACTERS, evidence.redactor)
            )
        return examine(subject, document)

    return examine_text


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
