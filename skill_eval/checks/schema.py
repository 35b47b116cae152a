"""Applies a JSON Schema, within the time limit on patterns and without fetching anything."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from skill_eval.checks import matching
from skill_eval.checks.context import CheckContext
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system.process import Process
from skill_eval.system.text import one_line
from skill_eval.system.trial_environment import complete

_START_UP_S = 2


class Schema:
    def __init__(self, schema: dict[str, Any], context: CheckContext) -> None:
        """Raises `BrokenCaseError` if `schema` is invalid."""
        # Imported here, since jsonschema is slow to import and few runs need it.
        from jsonschema import SchemaError

        from skill_eval.checks import schema_program

        self._program = schema_program
        self._schema = schema
        self._context = context
        try:
            schema_program.choose_draft(schema).check_schema(schema)
        except SchemaError as error:
            raise BrokenCaseError(f"the schema is not valid at {error.json_path}: {error.message}") from error

    def find_violations(self, document: Any) -> list[str]:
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
        return [f"at {place}, {one_line(why, self._context.redactor)}" for place, why in result["faults"]]

    def _validate_in_a_process(self, document: Any) -> dict[str, Any]:
        trial_env, program = self._context.trial_env, Path(self._program.__file__)
        env = {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}
        env |= {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        process = Process(
            [sys.executable, "-P", str(program)],
            cwd=program.parent,
            env=env,
            cancelled=trial_env.cancelled if trial_env else threading.Event(),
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
            cause = one_line(done.stderr.strip().rpartition("\n")[2], self._context.redactor)
            raise TrialError(f"the schema could not be applied: {cause or done.signal}")
        return dict(json.loads(done.stdout))
