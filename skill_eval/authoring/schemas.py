"""The published JSON Schemas."""

import json
from collections.abc import Callable
from typing import Any

from skill_eval.loading.schemas import case_schema, settings_schema
from skill_eval.models.results import Results


def results_schema() -> dict[str, Any]:
    schema = Results.model_json_schema(mode="serialization")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


SCHEMAS: dict[str, Callable[[], dict[str, Any]]] = {
    "case": case_schema,
    "settings": settings_schema,
    "results": results_schema,
}


def schema_text(name: str | None) -> str:
    """One schema as JSON, or with no name all of them, keyed by name."""
    content = SCHEMAS[name]() if name else {each: build() for each, build in SCHEMAS.items()}
    return json.dumps(content, indent=2) + "\n"
