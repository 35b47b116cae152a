"""What a case needs of its agent. An agent that lacks it is refused before anything is spent."""

from collections.abc import Sequence

from skill_eval.agents.base import Ability
from skill_eval.domain.checks import Assertion
from skill_eval.domain.settings import Settings
from skill_eval.domain.spec import AttemptSpec


def abilities_needed(
    spec: AttemptSpec, assertions: Sequence[Assertion], settings: Settings, *, trigger_only: bool
) -> dict[Ability, str]:
    """Each ability, with what in the case asks for it."""
    claude_only = spec.plugins or spec.config_dir or spec.mcp_config or spec.mcp_mocks
    asked = [
        (Ability.SHOW_TRIGGER, "expect_skill, its only assertion", trigger_only and spec.skill),
        (Ability.SHOW_TOOL_CALLS, "its tool checks", any(each.needs_tool_calls for each in assertions)),
        (Ability.SHOW_COST, "--max-cost", settings.max_cost),
        (Ability.ENFORCE_GRANTS, "allowed_tools", any("(" in rule for rule in spec.allowed_tools)),
        (Ability.ENFORCE_GRANTS, "disallowed_tools", spec.disallowed_tools),
        (Ability.REMOVE_TOOLS, "its list of tools", spec.only_tools is not None),
        (Ability.SANDBOX, "--sandbox on", settings.sandbox == "on" and not spec.container),
        (Ability.ALLOW_HOSTS, "network", spec.sandboxed and spec.network),
        (Ability.CONVERSE, "user", spec.user),
        (Ability.LIMIT_TURNS, "max_turns", spec.max_turns),
        (Ability.LIMIT_COST, "max_budget_usd", spec.max_budget_usd),
        (Ability.SYSTEM_PROMPT, "its system prompt", spec.system_prompt),
        (Ability.CLAUDE_CONFIG, "its set-up", claude_only or spec.read_only_dirs or spec.history),
    ]
    return {ability: reason for ability, reason, needed in asked if needed}
