"""A run's events, as validation scripts and scorecards count them."""

import re
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.checks.context import CheckContext
from skill_eval.errors import TrialError

_IN_A_SKILL = re.compile(r"(?:^|/)\.\w+/skills/([^/]+)/")


def subjects(context: CheckContext, *tools: str) -> list[str]:
    """The paths or commands that these tools were given. What was refused did not happen."""
    calls = context.attempt.transcript.tool_calls
    return [tool_rules.subject(call) for call in calls if call.name in tools and not call.refused]


def skills_invoked(context: CheckContext) -> list[str] | None:
    """In order of loading. Reading any file of a skill counts. None where the agent cannot show it."""
    transcript, config = context.attempt.transcript, context.config
    if transcript.skills_loaded is None:
        return None
    forced = [config.skill.name] if config.forced and config.skill else []
    reads = (
        tool_rules.subject(call) for call in transcript.tool_calls if call.name == "Read" and not call.failed
    )
    browsed = (found[1] for path in reads if (found := _IN_A_SKILL.search(path.replace("\\", "/"))))
    return list(dict.fromkeys([*forced, *transcript.skills_loaded, *browsed]))


def skills_shown(context: CheckContext) -> list[str]:
    """For a binding rule, which must not fail a skill for what its agent cannot show."""
    invoked = skills_invoked(context)
    if invoked is None:
        raise TrialError(f"{context.config.agent} cannot show which skills it invoked. Choose another agent")
    return invoked


def events(context: CheckContext) -> dict[str, Any]:
    transcript = context.attempt.transcript
    return {
        "tool_calls": [
            {"tool": call.name, "input": call.input, "output": call.result} for call in transcript.tool_calls
        ],
        "files_read": subjects(context, "Read"),
        "files_created": subjects(context, "Write"),
        "files_modified": subjects(context, "Edit", "MultiEdit"),
        "commands_run": subjects(context, "Bash"),
        "skills_invoked": skills_invoked(context) or [],
        "num_turns": transcript.turns,
        "duration_seconds": context.attempt.duration_s,
        "input_tokens": transcript.usage.input_tokens,
        "output_tokens": transcript.usage.output_tokens,
        "total_tokens": transcript.usage.tokens,
        "total_cost_usd": transcript.usage.cost_usd,
    }
