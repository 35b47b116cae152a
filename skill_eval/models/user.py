"""The other side of a conversation."""

import re
from typing import Annotated

from pydantic import Field, WithJsonSchema

from skill_eval.models.document import Node
from skill_eval.models.file_fields import SCALAR, Many, PositiveCount, Words, read_pattern
from skill_eval.models.file_model import FileModel, InFile
from skill_eval.models.located import from_file


def _read_phrase(node: Node) -> str:
    if "pattern" in node.mapping:
        return read_pattern(node.mapping["pattern"])
    return re.escape(node.words)


_PATTERN = {"type": "object", "properties": {"pattern": {"type": "string"}}, "required": ["pattern"]}
Phrase = Annotated[str, from_file(_read_phrase), WithJsonSchema({"anyOf": [SCALAR.json_schema, _PATTERN]})]
"""A pattern that ignores case. A file gives literal words, or `{pattern: ...}`."""
Prose = Annotated[str, from_file(lambda node: node.text.strip()), SCALAR]


class SimulatedUser(FileModel):
    """Answers the agent with fixed replies, and after those as a model that plays the persona."""

    shorthand = "persona"

    replies: Many[Words] = Field((), description="Fixed replies, sent in order.")
    persona: Prose | None = Field(None, description="Who the simulated user is, and what they know.")
    max_turns: PositiveCount = Field(12, description="The most turns that the conversation may take.")
    done_when: Many[Phrase] = Field(
        (), description="A reply of the agent with one of these ends the conversation."
    )
    not_done_when: Many[Phrase] = Field((), description="A reply with one of these does not end it.")
    instructions: Annotated[Prose | None, InFile.OR_FILE] = Field(
        None, description="Replaces the simulated user's instructions."
    )
    asks_when: Many[Phrase] = Field((), description="Only a reply with one of these is a question.")
    continue_prompt: Words | None = Field(None, description="Answers a reply that is not a question.")
    default_reply: Words | None = Field(None, description="Answers every question once the replies run out.")
    restart_marker: Words | None = Field(
        None, description="A reply with this text starts a fresh conversation."
    )

    @classmethod
    def long_form(cls, node: Node) -> Node:
        if isinstance(node.value, list):
            return node.with_fields(replies=node)
        node = super().long_form(node)
        if node.get("replies", "default_reply", "persona"):
            return node
        # With nobody else to answer, the model does.
        return node.with_fields(**node.mapping | {"persona": node.with_text("")})
