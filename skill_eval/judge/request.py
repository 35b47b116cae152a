"""One structured request to a model: for the judge, the simulated user, suggestions and drafts."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from skill_eval.errors import TrialError
from skill_eval.models.transcript import Usage

T = TypeVar("T")

Block = Mapping[str, Any]
"""A content block of the Messages API: text, an image or a document."""


class AttachmentRefusedError(TrialError):
    """The server does not take the request's blocks of the type `kind`. It may take the rest."""

    def __init__(self, message: str, kind: str = "image") -> None:
        super().__init__(message)
        self.kind = kind


class Reply(BaseModel):
    """The form of a model's reply, or of a part of one.

    Every field is asked for, in order. One with a default may be missing from the reply all the same.
    """

    # Strict, so that "no" is never taken for a boolean.
    model_config = ConfigDict(strict=True, frozen=True, defer_build=True)


@cache  # pydantic would generate it again for every request.
def _full_schema(reply_type: type[Reply]) -> dict[str, Any]:
    return reply_type.model_json_schema()


@dataclass(frozen=True)
class StructuredRequest(Generic[T]):
    model: str
    system: str
    content: Sequence[Block]
    reply_type: type[Reply]
    read: Callable[[Any], T]
    """Turns a `reply_type` into the answer. Raises `ValueError` for one that should be asked for again."""
    omitted_fields: Collection[str] = ()
    """Optional fields that this request does not ask for."""
    max_tokens: int = 8192
    ids: Sequence[str] = ()
    """For a reply that is one list: it has an entry for each of these, which is that entry's first field."""

    @property
    def instructions(self) -> str:
        """The system prompt with the reply's shape, since many servers and gateways ignore a schema."""
        shape = (
            f"Reply with one JSON object that fits this schema, and nothing else: {json.dumps(self.schema)}"
        )
        return f"{self.system.rstrip()}\n\n{shape}"

    @property
    def attachment_kinds(self) -> set[str]:
        return {block["type"] for block in self.content} - {"text"}

    @property
    def schema(self) -> dict[str, Any]:
        """The reply's JSON Schema, in the subset that structured outputs accept.

        `anthropic.transform_schema` would import the SDK, which takes a second and which a request through
        Claude Code does not need.
        """
        schema = _full_schema(self.reply_type)
        return self._restrict(schema, schema.get("$defs", {}), require_all=True)

    @property
    def accepted_schema(self) -> dict[str, Any]:
        """For a program that rejects a reply which does not fit. A field with a default may be missing."""
        schema = _full_schema(self.reply_type)
        return self._restrict(schema, schema.get("$defs", {}), require_all=False)

    def parse(self, data: Any) -> T:
        """The answer in a reply's JSON data. Raises `ValueError` for one that should be asked for again."""
        try:
            reply = self.reply_type.model_validate(data)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "its top"
            raise ValueError(f"the reply is malformed at {place}: {first['msg']}") from error
        return self.read(reply)

    def _restrict(
        self, schema: dict[str, Any], definitions: dict[str, Any], *, require_all: bool
    ) -> dict[str, Any]:
        if "anyOf" in schema:  # `X | None`, of which only X is asked for.
            schema = schema["anyOf"][0]
        if "$ref" in schema:
            schema = definitions[schema["$ref"].rpartition("/")[2]]
        if schema["type"] == "array":
            return {
                "type": "array",
                "items": self._restrict(schema["items"], definitions, require_all=require_all),
            }
        if schema["type"] != "object":
            return {key: schema[key] for key in ("type", "enum") if key in schema}
        fields = {}
        for name, field in schema["properties"].items():
            if name not in self.omitted_fields:
                fields[name] = self._restrict(field, definitions, require_all=require_all)
        required = [name for name in fields if require_all or name in schema.get("required", ())]
        return {"type": "object", "properties": fields, "required": required, "additionalProperties": False}


class ModelClient(Protocol):
    def ask(self, request: StructuredRequest[T], spend: Callable[[Usage], None]) -> T:
        """Retries transient faults, then raises `TrialError`. `spend` is called for every reply, used or not."""


class Transport(Protocol):
    def send(self, request: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        """One try: the reply as JSON data, or a `TrialError`."""
