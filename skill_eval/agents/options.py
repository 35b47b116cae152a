"""Validates `agent_options` against the model that an adapter declares."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from skill_eval.errors import InputError
from skill_eval.models.spelling import nearest


def parse_options(model: type[BaseModel] | None, options: Mapping[str, Any]) -> BaseModel | None:
    """Raises one `InputError`, with a line for each problem."""
    if model is None:
        if options:
            raise InputError(f"it takes none. Remove {', '.join(options)}, or choose another agent.")
        return None
    # By default pydantic drops unknown keys, and a misspelt option would do nothing in silence.
    extra = model.model_config.get("extra") or "forbid"
    try:
        return model.model_validate(dict(options), extra=extra)
    except ValidationError as error:
        known = [field.alias or name for name, field in model.model_fields.items()]
        raise InputError(*(_describe(problem, known) for problem in error.errors())) from None


def _describe(problem: Mapping[str, Any], known: list[str]) -> str:
    name = ".".join(map(str, problem["loc"]))
    if problem["type"] == "missing":
        return f'"{name}" is missing. Add it.'
    if problem["type"] != "extra_forbidden":
        subject = f'"{name}" is' if name else "they are"
        return f"{subject} invalid: {problem['msg'].removeprefix('Value error, ').rstrip('.')}."
    if suggestion := nearest(name, known):
        return f'unknown option "{name}". Did you mean "{suggestion}"?'
    return f'unknown option "{name}". Its options are {", ".join(known)}.'
