"""Holds a document against a JSON Schema.

It also runs as a program, for schemas whose patterns jsonschema would match with no time limit. So that it
starts quickly, it imports nothing of skill-eval.
"""

import json
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import jsonschema
from referencing import Registry
from referencing.exceptions import Unresolvable

_SHOWN_FAULTS = 3


def choose_draft(schema: dict[str, Any]) -> Any:
    return jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)


def validate(schema: dict[str, Any], document: Any, search: Callable[[str, str], object]) -> dict[str, Any]:
    """The first few `faults`, each a place and a message, or else the reference that is `unresolved`."""

    def check_pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[Exception]:
        if isinstance(instance, str) and not search(pattern, instance):
            yield jsonschema.ValidationError(f"{instance!r} does not match {pattern!r}")

    draft = jsonschema.validators.extend(choose_draft(schema), {"pattern": check_pattern})  # type: ignore[no-untyped-call]
    # `$schema` would switch back to the plain draft. An empty registry fetches no `$ref`.
    validator = draft({key: value for key, value in schema.items() if key != "$schema"}, registry=Registry())
    try:
        errors = list(islice(validator.iter_errors(document), _SHOWN_FAULTS))
    except Unresolvable as error:
        return {"unresolved": error.ref}
    return {"faults": [(error.json_path, error.message) for error in errors]}


def _main() -> None:
    import regex

    schema, document = json.load(sys.stdin)
    result = validate(schema, document, regex.search)
    # The reader keeps only so much output. What it quotes lies far from this cut.
    for number, (place, message) in enumerate(result.get("faults", ())):
        if len(message) > 100_000:
            result["faults"][number] = (place, f"{message[:50_000]} ... {message[-50_000:]}")
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    _main()
