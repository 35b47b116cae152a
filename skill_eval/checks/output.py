"""Checks on what the agent said."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from skill_eval.checks import matching
from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult, CutOutputError
from skill_eval.checks.cut_output import find_sure_matches, without_gap
from skill_eval.checks.matching import PatternCheck
from skill_eval.english import join_names, times
from skill_eval.models.file_fields import Choice, Count, Many, Pattern, SearchText, Some, Text, check_range
from skill_eval.models.file_model import InFile
from skill_eval.models.located import InvalidError
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.system.text import excerpt

_MOST_NAMES = 10_000
_TARGETS = {
    "output": "output",
    "trace": "trace",
    "created_paths": "list of created files",
    "mock_calls": "list of mock calls",
}


class OutputContains(Check):
    """The check passes if the output contains every one of the texts.

    Example: output_contains: [T-1, T-4]
    """

    texts: Some[SearchText] = Field(
        alias="text", description="Look for this text, or for each text of a list."
    )
    ignore_case: bool = Field(False, description="Treat upper and lower case as the same.")

    def describe(self) -> str:
        return f"The output contains {matching.quote_all(self.texts)}"

    @property
    def expected_texts(self) -> tuple[str, ...]:
        return self.texts

    def evaluate(self, context: CheckContext) -> CheckResult:
        output = without_gap(context.kept_output) if context.output_cut else context.kept_output
        result = matching.contains("the output", output, self.texts, context.redactor, self.ignore_case)
        if context.output_cut and not result.passed:
            raise CutOutputError
        return result


class OutputNotContains(Check):
    """The check passes if the output contains none of the texts.

    Example: output_not_contains: {text: all clear, ignore_case: true}
    """

    texts: Some[SearchText] = Field(
        alias="text", description="Look for this text, or for each text of a list."
    )
    ignore_case: bool = Field(False, description="Treat upper and lower case as the same.")

    def describe(self) -> str:
        return f"The output does not contain {matching.quote_all(self.texts)}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        output = without_gap(context.kept_output) if context.output_cut else context.kept_output
        if found := matching.locate(self.texts, output, context.redactor, self.ignore_case):
            reason = f"the output contains {matching.quoted(list(found))}"
            return CheckResult(False, reason, matching.lines(found.values()))
        if context.output_cut:
            raise CutOutputError
        return CheckResult(True, f"the output does not contain {matching.quoted(self.texts)}")


class OutputMatches(PatternCheck):
    r"""The check passes if the pattern is found in the output, or in another `target`.

    Example: output_matches: 'T-\d+'
    Example: output_matches: {pattern: '(?m)^kubectl logs', target: mock_calls}
    """

    target: Choice[Literal["output", "trace", "created_paths", "mock_calls"]] = Field(
        "output",
        description="Search the `output`, the `trace` (all that followed the prompt, as JSON lines), the "
        "`created_paths` or the `mock_calls`. Each path or call is on a line of its own.",
    )

    def describe(self) -> str:
        return self.describe_match(f"The {_TARGETS[self.target]}")

    def evaluate(self, context: CheckContext) -> CheckResult:
        subject, text = f"the {_TARGETS[self.target]}", "\n".join(self._read_lines(context))
        if context.output_cut and self.target in ("output", "trace"):
            return self._match_cut_text(subject, text, context)
        return matching.matches(subject, text, self, context.redactor)

    def _read_lines(self, context: CheckContext) -> Iterable[str]:
        match self.target:
            case "output":
                return [context.kept_output]
            case "trace":
                return _trace(context.transcript)
            case "created_paths":
                return context.created
            case "mock_calls":
                return _mock_calls(context)

    def _match_cut_text(self, subject: str, text: str, context: CheckContext) -> CheckResult:
        """One match proves a presence, and one too many disproves a count. Nothing else can be told."""
        enough = (self.count or 0) + 1
        found = list(islice(find_sure_matches(self.pattern, text), enough))
        if len(found) < enough:
            raise CutOutputError
        reason = f"{subject} matches /{self.pattern}/"
        quote = excerpt(text, *found[0].span(), context.redactor)
        if self.count is None:
            return CheckResult(True, reason, quote)
        return CheckResult(
            False, f"{reason} at least {times(enough)}, expected {self.count or 'no match'}", quote
        )


class OutputNotMatches(OutputMatches):
    """The check passes if the pattern is not found in the output, or in another `target`.

    Example: output_not_matches: 'TODO|FIXME'
    """

    count: Annotated[int | None, InFile.NEVER] = 0

    def expand(self) -> tuple[Check, ...]:
        return OutputMatches(**self.stated() | {"count": 0}).expand()


class OutputSet(Check):
    r"""The check passes if the pattern finds all the expected texts in the output, and no others.

    Example: output_set: {pattern: 'T-\d+', equals: [T-1, T-4]}
    """

    shorthand = "equals"

    pattern: Pattern = Field(
        description="Collect the matches of this regular expression. A captured group can stand for its match."
    )
    equals: Many[Text] = Field(description="Expect these texts, in any order.")

    def describe(self) -> str:
        return f"The output names {', '.join(self.equals) or 'nothing'} and no other /{self.pattern}/"

    @property
    def expected_texts(self) -> tuple[str, ...]:
        return self.equals

    def evaluate(self, context: CheckContext) -> CheckResult:
        named = self._find_names(context)
        extra = [name for name in named if name not in self.equals]
        missed = [name for name in self.equals if name not in named]
        if context.output_cut and not extra:
            raise CutOutputError
        faults = []
        if extra:
            faults.append(
                f"named {join_names(extra)}, which {'is' if len(extra) == 1 else 'are'} not expected"
            )
        if missed and not context.output_cut:
            faults.append(f"missed {join_names(missed)}")
        reason = "; ".join(faults) or f"named {join_names(named) or 'none'}, as expected"
        shown = (extra or list(named))[:10]
        quotes = [excerpt(context.kept_output, *named[name], context.redactor) for name in shown]
        return CheckResult(not faults, reason, matching.lines(quotes))

    def _find_names(self, context: CheckContext) -> dict[str, tuple[int, int]]:
        """Each with the span of its first match."""
        find = find_sure_matches if context.output_cut else matching.find_all
        named: dict[str, tuple[int, int]] = {}
        for match in find(self.pattern, context.kept_output):
            # `id: (\w+)` picks a name out of its surroundings, while `(T|U)-\d+` only groups.
            name = next((text for text in (match[0], *match.groups()) if text in self.equals), match[0])
            if name and (name in self.equals or len(named) < _MOST_NAMES):
                named.setdefault(name, match.span())
        return named


class OutputLength(Check):
    """The check passes if the number of characters in the output is within the limits.

    Example: output_length: {min: 10, max: 500}
    Example: output_min_length: 10
    """

    min: Count = Field(0, description="Require at least this many characters.")
    max: Count | None = Field(None, description="Allow at most this many characters.")

    @model_validator(mode="after")
    def _have_a_range(self) -> Self:
        if not self.model_fields_set & {"min", "max"}:
            raise InvalidError('a length needs "min" or "max". Add one.')
        check_range(self.min, self.max)
        return self

    def describe(self) -> str:
        span = f"at least {self.min}" if self.max is None else f"{self.min} to {self.max}"
        return f"The output has {span} characters"

    def evaluate(self, context: CheckContext) -> CheckResult:
        length = len(context.kept_output)
        if context.output_cut:
            if self.max is not None and length > self.max:
                return CheckResult(False, f"the output has more than {self.max} characters")
            if self.max is not None or length < self.min:
                raise CutOutputError
            return CheckResult(True, f"the output has more than {length} characters")
        if length < self.min:
            return CheckResult(False, f"the output has {length} characters, fewer than {self.min}")
        if self.max is not None and length > self.max:
            return CheckResult(False, f"the output has {length} characters, more than {self.max}")
        return CheckResult(True, f"the output has {length} characters")


class OutputMaxLength(OutputLength):
    """The check passes if the output has at most this many characters.

    Example: output_max_length: 500
    """

    shorthand = "max"

    def expand(self) -> tuple[Check, ...]:
        return (OutputLength(**self.stated()),)


class AgentExitsOk(Check):
    """The check passes if the agent's program exited with 0.

    Example: agent_exits_ok
    """

    expected: bool = Field(True, description="Leave this out, since only `true` is accepted.")

    @model_validator(mode="after")
    def _expect_success(self) -> Self:
        if not self.expected:
            raise InvalidError('"agent_exits_ok" cannot be false. Remove the check.')
        return self

    def describe(self) -> str:
        return "The agent exits with 0"

    def evaluate(self, context: CheckContext) -> CheckResult:
        code = context.transcript.exit_code
        return CheckResult(code == 0, f"the agent exited with {code}")


def _trace(transcript: Transcript) -> Iterator[str]:
    """The run after the prompt, as lines in the shape of Claude Code's stream."""

    def line(role: str, **block: object) -> str:
        return matching.compact_json({"type": role, "message": {"role": role, "content": [block]}})

    for place, event in enumerate(transcript.events):
        if isinstance(event, ToolCall):
            yield line("assistant", type="tool_use", name=event.name, input=event.input)
            yield line(
                "user", type="tool_result", content=event.result, is_error=event.failed or event.refused
            )
        elif place or event.role == "assistant":
            yield line(event.role, type="text", text=event.text)


def _mock_calls(context: CheckContext) -> Iterator[str]:
    """Calls of mock commands as they were typed, and of mock MCP tools as JSON."""
    yield from (" ".join((call.command, *call.args)) for call in context.attempt.mock_calls)
    mocked = {f"mcp__{mock.server}__{mock.tool}" for mock in context.config.mcp_mocks}
    for call in context.transcript.tool_calls:
        if call.name in mocked and not call.refused:
            yield matching.compact_json(
                {"tool": call.name, "input": call.input, "output": call.result, "verdict": "ok"}
            )
