"""Turns a case of any format into a question of which skill the agent chooses for its prompt."""

import re
from collections.abc import Sequence

from skill_eval.agents import tool_rules
from skill_eval.checks import matching
from skill_eval.checks.network import Probe
from skill_eval.checks.tools import ToolCheck, ToolNotUsed, ToolUsed
from skill_eval.models.case import Case
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import ToolCall

_SLASH_COMMAND = re.compile(r"\s*/[\w:.-]+(\s|$)")


def starts_with_command(prompt: str) -> bool:
    """Such a prompt leaves the model no choice."""
    return _SLASH_COMMAND.match(prompt) is not None


def needs_skill_files(case: Case) -> bool:
    """Whether something runs before the agent chooses, and so may use the skill's files or its packages."""
    return bool(case.workspace.setup or set(case.workspace.plugin_parts) - {"commands"})


def as_trigger_case(case: Case, skill: Skill) -> Case:
    """Keeps all that the agent sees before it chooses, and drops what grades or continues its work."""
    has_setup = bool(case.workspace.setup)
    update = {
        "assertions": (),
        "expect_skill": expects_load(case, skill),
        "user": None,
        "compare": None,
        "pass_threshold": 1,
        "max_turns": None,
        "max_budget_usd": None,
        "requires": case.workspace.requires if has_setup else (),
        # Its setup may start a service on the port that is probed.
        "serial": case.policy.serial
        or (has_setup and any(isinstance(each, Probe) for each in case.assertions)),
    }
    return case.model_copy(update=update)


def expects_load(case: Case, skill: Skill) -> bool:
    """A case that says nothing of its trigger is the skill's own work, unless a check forbids the load."""
    if case.expect_skill is not None:
        return case.expect_skill
    return not any(_forbids(check) and _covers(check, skill) for check in _skill_checks(case))


def find_owner(case: Case, skills: Sequence[Skill]) -> Skill | None:
    """Which of a plugin's skills a case of the whole plugin is about. None unless exactly one fits."""
    if len(skills) == 1:
        return skills[0]
    checks = _skill_checks(case)
    telling = [check for check in checks if not _forbids(check)] or checks
    named = [skill for skill in skills if any(_covers(check, skill) for check in telling)]
    return named[0] if len(named) == 1 else None


def _skill_checks(case: Case) -> list[ToolCheck]:
    checks: list[ToolCheck] = [each for each in case.assertions if isinstance(each, ToolUsed | ToolNotUsed)]
    return [check for check in checks if "Skill" in check.tool_names]


def _forbids(check: ToolCheck) -> bool:
    return isinstance(check, ToolNotUsed) or (isinstance(check, ToolUsed) and check.max == 0)


def _covers(check: ToolCheck, skill: Skill) -> bool:
    """Whether the check would count a load of this skill."""
    names = [skill.name, f"{skill.plugin.name}:{skill.name}"] if skill.plugin else [skill.name]
    for pattern in check.patterns:
        for name in names:
            if not tool_rules.matches(pattern.rule, ToolCall(name="Skill", input={"skill": name})):
                continue
            if matching.find_first(pattern.input_match or "", matching.compact_json({"skill": name})):
                return True
    return False
