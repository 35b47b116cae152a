"""A request in the form of OpenAI's chat completions."""

from enum import IntEnum
from typing import Any

from skill_eval.judge.request import Block, StructuredRequest

_LONGEST_TEXT = 600
"""Of a quote or a reason. Left alone, a small model repeats itself until it is cut off."""
_SCORES = [tenths / 10 for tenths in range(11)]


class Strictness(IntEnum):
    """How much of the reply's shape the server is asked to enforce."""

    NONE = 0
    SCHEMA = 1
    BOUNDED = 2
    """Also the ids, the number of entries and the length of their texts."""
    ORDERED = 3
    """Also which id each entry has. Local servers can enforce this, and OpenAI's cannot."""


def build_messages(request: StructuredRequest[Any]) -> list[dict[str, Any]]:
    content: str | list[dict[str, Any]]
    if request.attachment_kinds:
        content = [_convert_block(block) for block in request.content]
    else:
        # Some servers take a list of parts only for a model that can see.
        content = "\n".join(block["text"] for block in request.content)
    return [{"role": "system", "content": request.instructions}, {"role": "user", "content": content}]


def _convert_block(block: Block) -> dict[str, Any]:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    url = f"data:{block['source']['media_type']};base64,{block['source']['data']}"
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": "attachment.pdf", "file_data": url}}


def build_response_format(request: StructuredRequest[Any], strictness: Strictness) -> dict[str, Any]:
    schema = request.schema
    if request.ids and strictness >= Strictness.BOUNDED:
        (entries,) = schema["properties"].values()
        entry = entries.pop("items")
        entries["minItems"] = entries["maxItems"] = len(request.ids)
        if strictness == Strictness.ORDERED:
            entries["prefixItems"] = [_bound_entry(entry, [each], strictness) for each in request.ids]
        else:
            entries["items"] = _bound_entry(entry, list(request.ids), strictness)
    return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}


def _bound_entry(entry: dict[str, Any], ids: list[str], strictness: Strictness) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, field in entry["properties"].items():
        if not fields:
            fields[name] = field | {"enum": ids}
        elif field["type"] == "string":
            fields[name] = field | {"maxLength": _LONGEST_TEXT}
        elif name == "score" and strictness == Strictness.ORDERED:
            # A grammar cannot hold a fraction to a range.
            fields[name] = field | {"enum": _SCORES}
        else:
            fields[name] = field
    return entry | {"properties": fields}
