"""Checks on the agent's tool calls. A refused call counts: the agent meant to make it."""

import shlex
from abc import abstractmethod
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from skill_eval.agents import tool_rules
from skill_eval.checks import matching
from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.schema import Schema
from skill_eval.english import join_names, times
from skill_eval.errors import TrialError
from skill_eval.models.document import Node
from skill_eval.models.file_fields import (
    Count,
    Pattern,
    Some,
    Text,
    check_range,
    read_json_schema,
    read_tool_rules,
    some_entries,
)
from skill_eval.models.file_model import FileModel
from skill_eval.models.located import InvalidError, from_file
from skill_eval.models.transcript import ToolCall
from skill_eval.system import shell

Uses = dict[int, ToolCall]
"""Calls, by their index in the run."""

InputSchema = Annotated[dict[str, Any], from_file(read_json_schema)]


class ToolPattern(FileModel):
    r"""In place of a rule, a tool check takes a mapping that also looks at the input of each call.

    Example: tool_order: [{tool: Read, input_match: 'schema\.sql'}, Edit]
    """

    unknown_keys = "error"
    shorthand = "tool"

    rule: Text = Field(
        alias="tool",
        description="Count the calls that match this rule, such as `Read` or `Bash(kubectl get:*)`.",
    )
    input_match: Pattern | None = Field(
        None,
        description="Count only calls whose input, as compact JSON, matches this regular expression. It replaces "
        "the check's own.",
    )
    input_breaks: InputSchema | None = Field(
        None,
        description="Count only calls whose input is invalid against this JSON Schema. It replaces the check's own.",
    )

    def __str__(self) -> str:
        text = self.rule
        if self.input_match:
            text += f" with /{self.input_match}/"
        if self.input_breaks is not None:
            text += " with unexpected input"
        return text


def _split_rules(node: Node) -> list[Node]:
    """One node for each rule, since one text may hold several."""
    rules: list[Node] = []
    for entry in some_entries(node):
        if entry.mapping.keys() & {"tool", "input_match"}:
            inner = entry.get("tool")
            if inner is None:
                raise entry.error('"tool" is missing. Add it.')
            rules += [entry.with_fields(**entry.mapping | {inner.key: rule}) for rule in _split_rules(inner)]
        elif texts := read_tool_rules(entry):
            rules += map(entry.with_text, texts)
        else:
            raise entry.wrong("a tool, such as Read or Bash(git log:*)")
    return rules


ToolPatterns = Annotated[Some[ToolPattern], from_file(lambda node: node.with_entries(*_split_rules(node)))]


class ToolCheck(Check):
    needs_tool_calls = True

    input_match: Pattern | None = Field(
        None, description="Count only calls whose input, as compact JSON, matches this regular expression."
    )
    input_breaks: InputSchema | None = Field(
        None, description="Count only calls whose input is invalid against this JSON Schema."
    )

    @property
    @abstractmethod
    def patterns(self) -> tuple[ToolPattern, ...]: ...

    @property
    def tool_names(self) -> tuple[str, ...]:
        return tuple(tool_rules.split_rule(pattern.rule)[0] for pattern in self.patterns)

    def expand(self) -> tuple[Check, ...]:
        return (self._without_input_filters(tools=tuple(map(self._apply_input_filters, self.patterns))),)

    def _apply_input_filters(self, pattern: ToolPattern) -> ToolPattern:
        """Gives the pattern the check's `input_match` and `input_breaks`, unless it has its own."""
        shared = {"input_match": self.input_match, "input_breaks": self.input_breaks}
        return pattern.model_copy(
            update={name: shared[name] for name in shared if getattr(pattern, name) is None}
        )

    def _without_input_filters(self, **fields: Any) -> Self:
        return self.model_copy(update={"input_match": None, "input_breaks": None, **fields})


class ToolUsed(ToolCheck):
    r"""The check passes if a tool call matches the rule, or if between `min` and `max` calls do.

    Example: tool_used: Bash(kubectl get:*)
    Example: tool_used: {tool: Edit, input_match: 'main\.tf', max: 3}
    """

    one_per = "tool"

    tool: ToolPattern = Field(
        description="Count the calls that match this rule. A list makes one check for each entry."
    )
    min: Count = Field(1, description="Require at least this many calls.")
    max: Count | None = Field(None, description="Allow at most this many calls.")

    @model_validator(mode="after")
    def _have_a_range(self) -> Self:
        if "min" in self.model_fields_set:
            check_range(self.min, self.max)
        return self

    @classmethod
    def split(cls, node: Node) -> list[Node]:
        return _split_rules(node)

    @property
    def patterns(self) -> tuple[ToolPattern, ...]:
        return (self.tool,)

    def expand(self) -> tuple[Check, ...]:
        least = 0 if self.max == 0 else self.min
        return (self._without_input_filters(tool=self._apply_input_filters(self.tool), min=least),)

    def describe(self) -> str:
        if self.max is not None:
            return f"{self.tool} is used {self.min} to {self.max} times"
        if self.min != 1:
            return f"{self.tool} is used at least {self.min} times"
        return f"{self.tool} is used"

    def evaluate(self, context: CheckContext) -> CheckResult:
        uses = _find_uses(self.tool, context)
        if not uses and self.min:
            return CheckResult(False, _never_used_reason(self.tool, context))
        reason = f"{self.tool} was used {times(len(uses))}"
        if len(uses) < self.min:
            return CheckResult(False, f"{reason}, expected at least {self.min}", _quote_calls(uses, context))
        if self.max is not None and len(uses) > self.max:
            return CheckResult(False, f"{reason}, expected at most {self.max}", _quote_calls(uses, context))
        return CheckResult(True, reason, _quote_calls(uses, context))


class ToolNotUsed(ToolCheck):
    """The check passes if no tool call matches any of the rules.

    Example: tool_not_used: Bash(kubectl delete:*)
    """

    tools: ToolPatterns = Field(
        alias="tool", description="Look for calls that match this rule, or any rule of a list."
    )

    @property
    def patterns(self) -> tuple[ToolPattern, ...]:
        return self.tools

    def describe(self) -> str:
        return f"{' or '.join(map(str, self.tools))} is not used"

    def evaluate(self, context: CheckContext) -> CheckResult:
        found: dict[str, Uses] = {}
        for tool in self.tools:
            if uses := _find_uses(tool, context):
                found[str(tool)] = uses
        if not found:
            return CheckResult(True, f"no call matches {join_names(map(str, self.tools))}")
        calls = {index: call for uses in found.values() for index, call in uses.items()}
        reason = "; ".join(f"{tool} was used {times(len(uses))}" for tool, uses in found.items())
        refusal = " (a refused attempt counts)" if any(call.refused for call in calls.values()) else ""
        return CheckResult(False, reason + refusal, _quote_calls(calls, context))


class ToolOrder(ToolCheck):
    """The check passes if the agent used every tool, and first used each before the next in the list.

    A tool that is listed twice must be used again at that point.

    Example: tool_order: [Read, Edit]
    """

    tools: ToolPatterns = Field(
        alias="tool", description="Expect calls that match these rules, in this order. Give at least two."
    )

    @model_validator(mode="after")
    def _have_an_order(self) -> Self:
        if len(self.tools) < 2:
            raise InvalidError("an order needs two tools or more. Write [Read, Edit], or use tool_used.")
        return self

    @property
    def patterns(self) -> tuple[ToolPattern, ...]:
        return self.tools

    def describe(self) -> str:
        return f"Tools are used in the order {', '.join(map(str, self.tools))}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        firsts: list[tuple[ToolPattern, int]] = []
        shown: Uses = {}
        for tool in self.tools:
            uses = _find_uses(tool, context)
            if not uses:
                return CheckResult(False, _never_used_reason(tool, context))
            # A tool that is named again, as in test, edit, test, means a later use.
            after = firsts[-1][1] if tool in (earlier for earlier, _ in firsts) else -1
            index = min((each for each in uses if each > after), default=None)
            if index is None:
                return CheckResult(
                    False, f"{tool} was not used again after {firsts[-1][0]}", _quote_calls(shown, context)
                )
            firsts.append((tool, index))
            shown[index] = uses[index]
        for (earlier, first), (later, second) in pairwise(firsts):
            if second == first and _in_order_within(shown[first], earlier, later, context):
                continue
            if second <= first:
                return CheckResult(
                    False, f"{later} was first used before {earlier}", _quote_calls(shown, context)
                )
        return CheckResult(
            True, f"first used in the order {join_names(map(str, self.tools))}", _quote_calls(shown, context)
        )


def _in_order_within(call: ToolCall, earlier: ToolPattern, later: ToolPattern, context: CheckContext) -> bool:
    """Whether one call does both in turn, as `git add . && git commit` does."""
    if call.name != "Bash":
        return False
    for words in shell.parse(tool_rules.subject(call)).commands:
        step = ToolCall(name="Bash", input={"command": shlex.join(words)})
        if _is_use(later, step, context):
            return False
        if _is_use(earlier, step, context):
            return True
    return False


def _find_uses(tool: ToolPattern, context: CheckContext) -> Uses:
    transcript = context.transcript
    if not transcript.shows_tool_calls:
        raise TrialError("this agent did not show its tool calls, so they cannot be checked")
    return {index: call for index, call in enumerate(transcript.tool_calls) if _is_use(tool, call, context)}


def _is_use(tool: ToolPattern, call: ToolCall, context: CheckContext) -> bool:
    if not tool_rules.matches(tool.rule, call):
        return False
    if tool.input_breaks is not None and not Schema(tool.input_breaks, context).find_violations(call.input):
        return False
    if not tool.input_match:
        return True
    return bool(matching.find_first(tool.input_match, matching.compact_json(call.input)))


def _never_used_reason(tool: ToolPattern, context: CheckContext) -> str:
    calls = dict.fromkeys(_describe(call, context) for call in context.transcript.tool_calls)
    return f"{tool} was never used; the agent called {join_names(calls) or 'no tool'}"


def _quote_calls(uses: Uses, context: CheckContext) -> str:
    lines = []
    for index in sorted(uses)[:10]:
        line = _describe(uses[index], context)
        lines.append(f"{line} (refused)" if uses[index].refused else line)
    return matching.lines(lines)


def _describe(call: ToolCall, context: CheckContext) -> str:
    return tool_rules.describe(context.redactor.record(call))
