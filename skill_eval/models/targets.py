"""A target is one entry of `models` or `agents`. Each suite is run once on each, as `SUITE@TARGET`."""

from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator

from skill_eval.models.base import FrozenModel
from skill_eval.models.fields import split_list

SMALL_LIFT = 10
"""In points. A skill is called unneeded only if the whole interval of its lift is below this."""

Finding = Literal[
    "helps",
    "hurts",
    "no-longer-needed",
    "fails-either-way",
    "no-lift-in-these-cases",
    "never-loaded",
    "rarely-loaded",
    "errors",
    "timeouts",
    "too-few-trials",
    "not-compared",
]


class Target(NamedTuple):
    name: str
    """The entry as it was given."""
    agent: str | None = None
    model: str | None = None

    @classmethod
    def from_agent_entry(cls, entry: str) -> "Target":
        agent, _, model = entry.partition("=")
        return cls(entry, agent, model or None)


class CannotRun(FrozenModel):
    """A case that is left out on one target. It has no trials there, and no score."""

    suite: str
    """Without the target."""
    target: str
    case: str
    reason: str


def name_on_target(suite: str, target: str) -> str:
    return f"{suite}@{target}"


def name_without_target(suite: str, target: str | None) -> str:
    return suite.removesuffix(name_on_target("", target)) if target else suite


def _parse_models(value: Any) -> tuple[str, ...]:
    models = tuple(dict.fromkeys(split_list(value)))
    for model in models:
        if len(model.split()) > 1:
            raise ValueError(f'"{model}" has a space in it. Separate the models with commas')
    return models


def _parse_agents(value: Any) -> tuple[str, ...]:
    entries = []
    for entry in split_list(value):
        agent, equals, model = (part.strip() for part in entry.partition("="))
        if len(agent.split()) != 1 or (equals and len(model.split()) != 1):
            raise ValueError(f'"{entry}" is not AGENT or AGENT=MODEL. Write it like claude-code=opus,codex')
        entries.append(f"{agent}{equals}{model}")
    return tuple(dict.fromkeys(entries))


Models = Annotated[tuple[str, ...], BeforeValidator(_parse_models, json_schema_input_type=list[str] | str)]
Agents = Annotated[tuple[str, ...], BeforeValidator(_parse_agents, json_schema_input_type=list[str] | str)]
