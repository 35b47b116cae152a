"""A run's events, as validation scripts and scorecards count them."""

import re
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.checks.context import CheckContext
from skill_eval.errors import TrialError

_IN_A_SKILL = re.compile(r"(?:^|/)\.\w+/skills/([^/]+)/")


def list_tool_arguments(context: CheckContext, *tools: str) -> list[str]:
    """The paths or commands that these tools were given. Refused calls are left out: they never ran."""
    calls = context.attempt.transcript.tool_calls
    return [tool_rules.subject(call) for call in calls if call.name in tools and not call.refused]


def list_invoked_skills(context: CheckContext) -> list[str] | None:
    """In order of loading. Reading any file of a skill counts. None if the agent cannot show them."""
    transcript, config = context.attempt.transcript, context.config
    if transcript.skills_loaded is None:
        return None
    names = []
    if config.forced and config.skill:
        names.append(config.skill.name)
    names += transcript.skills_loaded
    for call in transcript.tool_calls:
        if call.name != "Read" or call.failed:
            continue
        path = tool_rules.subject(call).replace("\\", "/")
        if found := _IN_A_SKILL.search(path):
            names.append(found[1])
    return list(dict.fromkeys(names))


def require_invoked_skills(context: CheckContext) -> list[str]:
    """For a rule that can fail a trial. If the agent cannot show them, that is an error and no failure."""
    invoked = list_invoked_skills(context)
    if invoked is None:
        raise TrialError(f"{context.config.agent} cannot show which skills it invoked. Choose another agent")
    return invoked


def build_events(context: CheckContext) -> dict[str, Any]:
    """The `events` of the context file, under the names that Comet's scripts read."""
    transcript = context.attempt.transcript
    return {
        "tool_calls": [
            {"tool": call.name, "input": call.input, "output": call.result} for call in transcript.tool_calls
        ],
        "files_read": list_tool_arguments(context, "Read"),
        "files_created": list_tool_arguments(context, "Write"),
        "files_modified": list_tool_arguments(context, "Edit", "MultiEdit"),
        "commands_run": list_tool_arguments(context, "Bash"),
        "skills_invoked": list_invoked_skills(context) or [],
        "num_turns": transcript.turns,
        "duration_seconds": context.attempt.duration_s,
        "input_tokens": transcript.usage.input_tokens,
        "output_tokens": transcript.usage.output_tokens,
        "total_tokens": transcript.usage.tokens,
        "total_cost_usd": transcript.usage.cost_usd,
    }
