"""What a script sees of a request, and what it can reply. The same script serves every wire format."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Request:
    body: dict[str, Any]
    headers: Mapping[str, str]
    text: str
    """Every text in the conversation, tool results included."""
    said: tuple[str, ...]
    """What the user said, one entry a turn."""
    step: int
    """How many replies the model has given since the user last spoke."""
    tool_results: tuple[str, ...] = ()
    skills: tuple[str, ...] = ()
    """The names of the skills on offer."""
    schema: dict[str, Any] | None = None
    """Set when structured output is asked for, as by the judge or the simulated user."""

    @property
    def prompt(self) -> str:
        return self.said[0] if self.said else ""

    @property
    def criteria(self) -> dict[str, str]:
        """What a judge request asks about, by id."""
        found = re.findall(r'<criterion id="([^"]+)"[^>]*>(.*?)</criterion>', "\n".join(self.said), re.DOTALL)
        return dict(found) if self.schema else {}


@dataclass(frozen=True)
class Say:
    text: str
    stop_reason: str = "end_turn"


@dataclass(frozen=True)
class Use:
    """A tool call, with Claude Code's name and input."""

    name: str
    input: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Fail:
    status: int
    message: str = "scripted failure"
    retry_after: float | None = None


Reply = Say | Use | Fail
Script = Callable[[Request], Reply]


def answer(**fields: Any) -> Say:
    """Structured output."""
    return Say(json.dumps(fields))


def verdicts(request: Request, find_quote: Callable[[str], str | None]) -> Say:
    """A judge's reply. `find_quote` gives the quote that meets a criterion, or None to fail it."""
    wants_score = '"score"' in json.dumps(request.schema)
    replies = []
    for identifier, text in request.criteria.items():
        quote = find_quote(text)
        passed = quote is not None
        verdict: dict[str, Any] = {
            "id": identifier,
            "evidence": quote or "",
            "reason": "The record shows it." if passed else "Nothing in the record shows it.",
            "passed": passed,
        }
        if wants_score:
            verdict["score"] = float(passed)
        replies.append(verdict)
    return answer(verdicts=replies)
