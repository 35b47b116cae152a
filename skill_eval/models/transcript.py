"""What an agent said and did, in one shape for every agent."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

from pydantic import Field

from skill_eval.models.base import FrozenModel

Ending = Literal["completed", "timeout", "max_turns", "max_budget", "skill_loaded", "no_skill_loaded"]
"""The last two: stopped on purpose, because only the trigger was in question."""

Listed = Literal["whole", "cut", "name-only", "absent"]
"""How much of a skill's description the model was sent."""
ConversationEnd = Literal["task_complete", "replies_exhausted", "completion_phrase", "max_turns"]


class Usage(FrozenModel):
    """A figure that is unknown is None, never 0. `input_tokens` leaves out cached ones."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None

    @property
    def tokens(self) -> int | None:
        counts = (self.input_tokens, self.output_tokens, self.cache_read_tokens, self.cache_write_tokens)
        known = [count for count in counts if count is not None]
        return sum(known) if known else None

    @classmethod
    def total(cls, usages: Iterable["Usage | None"]) -> "Usage":
        """The sum of the calls that were made (None: not made). One unknown cost makes the total unknown."""
        made = [usage for usage in usages if usage is not None]
        sums: dict[str, Any] = {}
        for name in cls.model_fields:
            figures = [getattr(usage, name) for usage in made]
            known = [figure for figure in figures if figure is not None]
            # Part of a token count is still worth showing, unless it is 0. Part of a cost would mislead.
            if None in figures and (name == "cost_usd" or not any(known)):
                sums[name] = None
            else:
                sums[name] = sum(known)
        return cls(**sums)


class Message(FrozenModel):
    kind: Literal["message"] = "message"
    role: Literal["user", "assistant"]
    text: str


class ToolCall(FrozenModel):
    """Names and inputs are Claude Code's, whichever agent ran: `Bash` has `command`, `Read` has `file_path`."""

    kind: Literal["tool"] = "tool"
    name: str
    input: dict[str, Any] = {}
    result: str = ""
    failed: bool = False
    refused: bool = False
    allow_with: str | None = None
    """For a refused call, the rule that would allow it. None if no rule would."""
    advice: str | None = None
    """For a refused call that no rule would allow, why, and what to do. None if a deny rule refused it."""
    about_skill: bool = False
    """It loads a skill or only reads a skill's own files, which would tell the judge the variant."""
    by_subagent: bool | None = None
    """None where the agent does not say whose call it was."""


class Transcript(FrozenModel):
    events: tuple[Annotated[Message | ToolCall, Field(discriminator="kind")], ...] = ()
    """Starts with the prompt as the case gives it. Paths inside the workspace are relative."""
    ending: Ending = "completed"
    conversation_end: ConversationEnd | None = None
    skills_loaded: tuple[str, ...] | None = ()
    """In order of loading. None where the agent cannot show it."""
    failed_loads: dict[str, str] = {}
    """The skills that the agent chose and that did not load, each with the cause and the fix."""
    listed: dict[str, Listed] = {}
    """For each installed skill, where the agent can show it."""
    tools: tuple[str, ...] | None = None
    """The tools that the agent had, where it says."""
    shows_tool_calls: bool = True
    """False where the agent does not report them, so that their absence proves nothing."""
    output_cut: bool = False
    """Part of the output was too long to keep, so that what is left cannot prove an absence."""
    model: str | None = None
    turns: int | None = None
    exit_code: int = 0
    usage: Usage = Usage.model_construct()

    @property
    def tool_calls(self) -> tuple[ToolCall, ...]:
        return tuple(event for event in self.events if isinstance(event, ToolCall))

    @property
    def replies(self) -> tuple[str, ...]:
        """The agent's last words in each turn of the conversation."""
        replies: list[str] = []
        for event in self.events:
            if isinstance(event, Message):
                if event.role == "user" or not replies:
                    replies.append("")
                if event.role == "assistant":
                    replies[-1] = event.text
        return tuple(replies)

    @property
    def output(self) -> str:
        """What output checks read: the final text, or in a conversation that of every turn."""
        return "\n\n".join(filter(None, self.replies))

    @property
    def finished(self) -> bool:
        return self.ending in ("completed", "skill_loaded", "no_skill_loaded")
