"""Checks on JSON, in a file or in the output."""

import json
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from skill_eval.checks import matching
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.cut_output import CutOutputError
from skill_eval.checks.files import in_files
from skill_eval.checks.specs import JsonSchema, JsonValue
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system.process import Process
from skill_eval.system.text import one_line, shorten
from skill_eval.system.trial_environment import complete

_START_UP_S = 2


class Schema:
    def __init__(self, schema: dict[str, Any], evidence: CheckContext) -> None:
        """Raises `BrokenCaseError` if `schema` is invalid."""
        # Imported here, since jsonschema is slow to import and few runs need it.
        from jsonschema import SchemaError

        from skill_eval.checks import schema_program

        self._program = schema_program
        self._schema = schema
        self._evidence = evidence
        try:
            schema_program.choose_draft(schema).check_schema(schema)
        except SchemaError as error:
            raise BrokenCaseError(f"the schema is not valid at {error.json_path}: {error.message}") from error

    def find_faults(self, document: Any) -> list[str]:
        """The first few ways in which `document` does not fit."""
        # Under these keywords jsonschema matches patterns with `re`, which nothing can interrupt.
        text = json.dumps(
            {key: value for key, value in self._schema.items() if key != "$schema"}, default=str
        )
        if '"patternProperties"' in text or '"$schema"' in text:
            result = self._validate_in_a_process(document)
        else:
            result = self._program.validate(self._schema, document, matching.find_first)
        if "unresolved" in result:
            raise BrokenCaseError(
                f'the schema refers to "{result["unresolved"]}", which it does not hold. '
                "Nothing is fetched: put it under $defs"
            )
        return [f"at {place}, {one_line(why, self._evidence.redactor)}" for place, why in result["faults"]]

    def _validate_in_a_process(self, document: Any) -> dict[str, Any]:
        site, program = self._evidence.site, Path(self._program.__file__)
        env = {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}
        env |= {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        process = Process(
            [sys.executable, "-P", str(program)],
            cwd=program.parent,
            env=env,
            cancelled=site.cancelled if site else threading.Event(),
        )
        try:
            stdin = json.dumps([self._schema, document], default=str)
            done = complete(process, _START_UP_S + matching.PATTERN_TIME_S, stdin)
        finally:
            process.stop()
        if done.exit_code is None:
            raise BrokenCaseError(
                f"the schema's patterns did not finish in {matching.PATTERN_TIME_S:g} s. "
                "Take out any repeat inside a repeat"
            )
        if done.exit_code:
            cause = one_line(done.stderr.strip().rpartition("\n")[2], self._evidence.redactor)
            raise TrialError(f"the schema could not be applied: {cause or done.signal}")
        return dict(json.loads(done.stdout))


_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
_STEP = re.compile(r"""\[(-?\d+)\]|\.([^.\[\]]+)|\["([^"]*)"\]|\['([^']*)'\]""")
_SHOWN_CHARACTERS = 200


def json_schema(check: JsonSchema, evidence: CheckContext) -> CheckResult:
    schema = Schema(check.json_schema, evidence)

    def fits(subject: str, document: Any) -> CheckResult:
        faults = schema.find_faults(document)
        return CheckResult(
            not faults, f"{subject}: {'; '.join(faults)}" if faults else f"{subject} fits the schema"
        )

    if check.path is not None:
        return in_files(check.path, evidence, _parsing(fits, evidence))
    if evidence.output_cut:
        raise CutOutputError
    fenced = _FENCED.fullmatch(evidence.output.strip())
    return _parsing(fits, evidence)("the output", fenced[1] if fenced else evidence.output)


def json_value(check: JsonValue, evidence: CheckContext) -> CheckResult:
    steps = _steps(check.at)

    def show(value: Any) -> str:
        return one_line(json.dumps(value, ensure_ascii=False, default=str), evidence.redactor)

    def equals(path: str, value: Any) -> CheckResult:
        for step in steps:
            if not _has(value, step):
                return CheckResult(
                    False, f"{path} has nothing at {check.at}: {step!r} is not in {show(value)}"
                )
            value = value[step]
        if _same(value, check.equals):
            return CheckResult(True, f"{check.at} in {path} is {show(value)}")
        return CheckResult(False, f"{check.at} in {path} is {show(value)}, expected {show(check.equals)}")

    return in_files(check.path, evidence, _parsing(equals, evidence))


def _parsing(
    examine: Callable[[str, Any], CheckResult], evidence: CheckContext
) -> Callable[[str, str], CheckResult]:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    def examine_text(subject: str, text: str) -> CheckResult:
        try:
            document = json.loads(text, parse_constant=refuse)
        except (ValueError, RecursionError) as error:
            return CheckResult(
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
