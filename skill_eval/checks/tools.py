"""Checks on the agent's tool calls. A refused call counts: the agent meant to make it."""

import shlex
from itertools import pairwise

from skill_eval.agents import tool_rules
from skill_eval.checks import matching
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.json import Schema
from skill_eval.checks.specs import ToolNotUsed, ToolOrder, ToolPattern, ToolUsed
from skill_eval.english import join_names
from skill_eval.errors import TrialError
from skill_eval.models.transcript import ToolCall
from skill_eval.system import shell
from skill_eval.system.text import times

Uses = dict[int, ToolCall]
"""Calls, by their place in the run."""


def tool_used(check: ToolUsed, evidence: CheckContext) -> CheckResult:
    uses = _uses(check.tool, evidence)
    if not uses and check.min:
        return CheckResult(False, _never_used(check.tool, evidence))
    reason = f"{check.tool} was used {times(len(uses))}"
    if len(uses) < check.min:
        return CheckResult(False, f"{reason}, expected at least {check.min}", _shown(uses, evidence))
    if check.max is not None and len(uses) > check.max:
        return CheckResult(False, f"{reason}, expected at most {check.max}", _shown(uses, evidence))
    return CheckResult(True, reason, _shown(uses, evidence))


def tool_not_used(check: ToolNotUsed, evidence: CheckContext) -> CheckResult:
    found = {str(tool): uses for tool in check.tools if (uses := _uses(tool, evidence))}
    if not found:
        return CheckResult(True, f"no call matches {join_names(map(str, check.tools))}")
    every = {place: call for uses in found.values() for place, call in uses.items()}
    reason = "; ".join(f"{tool} was used {times(len(uses))}" for tool, uses in found.items())
    refusal = " (a refused attempt counts)" if any(call.refused for call in every.values()) else ""
    return CheckResult(False, reason + refusal, _shown(every, evidence))


def tool_order(check: ToolOrder, evidence: CheckContext) -> CheckResult:
    firsts: list[tuple[ToolPattern, int]] = []
    shown: Uses = {}
    for tool in check.tools:
        if not (uses := _uses(tool, evidence)):
            return CheckResult(False, _never_used(tool, evidence))
        # A tool that is named again, as in test, edit, test, means a later use.
        after = firsts[-1][1] if tool in (earlier for earlier, _ in firsts) else -1
        if (place := min((each for each in uses if each > after), default=None)) is None:
            return CheckResult(
                False, f"{tool} was not used again after {firsts[-1][0]}", _shown(shown, evidence)
            )
        firsts.append((tool, place))
        shown[place] = uses[place]
    for (earlier, first), (later, second) in pairwise(firsts):
        if second < first or (
            second == first and not _in_order_within(shown[first], earlier, later, evidence)
        ):
            return CheckResult(False, f"{later} was first used before {earlier}", _shown(shown, evidence))
    return CheckResult(
        True, f"first used in the order {join_names(map(str, check.tools))}", _shown(shown, evidence)
    )


def _in_order_within(
    call: ToolCall, earlier: ToolPattern, later: ToolPattern, evidence: CheckContext
) -> bool:
    """Whether one call does both in turn, as `git add . && git commit` does."""
    for words in shell.parse(tool_rules.subject(call)).commands if call.name == "Bash" else ():
        step = ToolCall(name="Bash", input={"command": shlex.join(words)})
        if _is_use(later, step, evidence):
            return False
        if _is_use(earlier, step, evidence):
            return True
    return False


def _uses(tool: ToolPattern, evidence: CheckContext) -> Uses:
    transcript = evidence.attempt.transcript
    if not transcript.shows_tool_calls:
        raise TrialError("this agent did not show its tool calls, so they cannot be checked")
    return {place: call for place, call in enumerate(transcript.tool_calls) if _is_use(tool, call, evidence)}


def _is_use(tool: ToolPattern, call: ToolCall, evidence: CheckContext) -> bool:
    if not tool_rules.matches(tool.rule, call):
        return False
    if tool.input_breaks is not None and not Schema(tool.input_breaks, evidence).find_faults(call.input):
        return False
    return not tool.input_match or bool(
        matching.find_first(tool.input_match, matching.compact_json(call.input))
    )


def _never_used(tool: ToolPattern, evidence: CheckContext) -> str:
    calls = dict.fromkeys(_describe(call, evidence) for call in evidence.attempt.transcript.tool_calls)
    return f"{tool} was never used; the agent called {join_names(calls) or 'no tool'}"


def _shown(uses: Uses, evidence: CheckContext) -> str:
    calls = [uses[place] for place in sorted(uses)][:10]
    return matching.lines(_describe(call, evidence) + " (refused)" * call.refused for call in calls)


def _describe(call: ToolCall, evidence: CheckContext) -> str:
    return tool_rules.describe(evidence.redactor.record(call))
