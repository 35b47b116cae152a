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
    """`user` answers the agent with fixed replies. When those run out, a model plays the persona."""

    shorthand = "persona"

    replies: Many[Words] = Field((), description="Send these answers in order. They need no model.")
    persona: Prose | None = Field(
        None, description="Tell the simulated user who they are and what they know."
    )
    max_turns: PositiveCount = Field(
        12, description="End the conversation after this many turns of the agent. The first turn counts."
    )
    done_when: Many[Phrase] = Field(
        (), description="End the conversation when the agent's reply has one of these phrases."
    )
    not_done_when: Many[Phrase] = Field(
        (), description="Go on in spite of `done_when` if the reply also has one of these phrases."
    )
    instructions: Annotated[Prose | None, InFile.OR_FILE] = Field(
        None, description="Replace the simulated user's instructions with this text."
    )
    asks_when: Many[Phrase] = Field(
        (),
        description="Answer only a reply that has one of these phrases. Any other reply gets `continue_prompt`.",
    )
    continue_prompt: Words | None = Field(
        None,
        description="Send this text after a reply that is not a question. The default is `Please continue.`",
    )
    default_reply: Words | None = Field(
        None,
        description="Send this answer whenever `replies` has run out, instead of asking the simulated user.",
    )
    restart_marker: Words | None = Field(
        None,
        description="Start a fresh conversation in the same workspace when the agent's reply has this text. Its "
        "first message is `continue_prompt`.",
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
