"""Checks on what the agent said."""

from collections.abc import Iterator
from itertools import islice

from skill_eval.checks import matching
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.cut_output import CutOutputError, find_sure_matches, without_gap
from skill_eval.checks.specs import (
    AgentExitsOk,
    OutputContains,
    OutputLength,
    OutputMatches,
    OutputNotContains,
    OutputSet,
)
from skill_eval.english import join_names
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.system.text import excerpt, times

_MOST_NAMES = 10_000


def output_contains(check: OutputContains, evidence: CheckContext) -> CheckResult:
    output = without_gap(evidence.output) if evidence.output_cut else evidence.output
    finding = matching.contains("the output", output, check.texts, evidence.redactor, check.ignore_case)
    if evidence.output_cut and not finding.passed:
        raise CutOutputError
    return finding


def output_not_contains(check: OutputNotContains, evidence: CheckContext) -> CheckResult:
    output = without_gap(evidence.output) if evidence.output_cut else evidence.output
    if found := matching.locate(check.texts, output, evidence.redactor, check.ignore_case):
        reason = f"the output contains {matching.quoted(list(found))}"
        return CheckResult(False, reason, matching.lines(found.values()))
    if evidence.output_cut:
        raise CutOutputError
    return CheckResult(True, f"the output does not contain {matching.quoted(check.texts)}")


def output_matches(check: OutputMatches, evidence: CheckContext) -> CheckResult:
    match check.target:
        case "output":
            subject, lines = "the output", [evidence.output]
        case "trace":
            subject, lines = "the trace", list(_trace(evidence.attempt.transcript))
        case "created_paths":
            subject, lines = "the list of created files", evidence.created
        case "mock_calls":
            subject, lines = "the list of mock calls", list(_mock_calls(evidence))
    if evidence.output_cut and check.target in ("output", "trace"):
        return _match_cut_text(subject, "\n".join(lines), check, evidence)
    return matching.matches(subject, "\n".join(lines), check, evidence.redactor)


def _match_cut_text(subject: str, text: str, check: OutputMatches, evidence: CheckContext) -> CheckResult:
    """One match proves a presence, and one too many disproves a count. Nothing else can be told."""
    enough = (check.count or 0) + 1
    found = list(islice(find_sure_matches(check.pattern, text), enough))
    if len(found) < enough:
        raise CutOutputError
    reason, quote = f"{subject} matches /{check.pattern}/", excerpt(text, *found[0].span(), evidence.redactor)
    if check.count is None:
        return CheckResult(True, reason, quote)
    return CheckResult(
        False, f"{reason} at least {times(enough)}, expected {check.count or 'no match'}", quote
    )


def output_set(check: OutputSet, evidence: CheckContext) -> CheckResult:
    output, find = evidence.output, find_sure_matches if evidence.output_cut else matching.find_all
    named: dict[str, tuple[int, int]] = {}
    for match in find(check.pattern, output):
        # `id: (\w+)` picks a name out of its surroundings, while `(T|U)-\d+` only groups.
        name = next((text for text in (match[0], *match.groups()) if text in check.equals), match[0])
        if name and (name in check.equals or len(named) < _MOST_NAMES):
            named.setdefault(name, match.span())
    faults = []
    if extra := [name for name in named if name not in check.equals]:
        faults.append(f"named {join_names(extra)}, which {'is' if len(extra) == 1 else 'are'} not expected")
    if evidence.output_cut and not extra:
        raise CutOutputError
    if not evidence.output_cut and (missed := [name for name in check.equals if name not in named]):
        faults.append(f"missed {join_names(missed)}")
    reason = "; ".join(faults) or f"named {join_names(named) or 'none'}, as expected"
    quotes = [excerpt(output, *named[name], evidence.redactor) for name in (extra or list(named))[:10]]
    return CheckResult(not faults, reason, matching.lines(quotes))


def output_length(check: OutputLength, evidence: CheckContext) -> CheckResult:
    length = len(evidence.output)
    if evidence.output_cut:
        if check.max is not None and length > check.max:
            return CheckResult(False, f"the output has more than {check.max} characters")
        if check.max is not None or length < check.min:
            raise CutOutputError
        return CheckResult(True, f"the output has more than {length} characters")
    if length < check.min:
        return CheckResult(False, f"the output has {length} characters, fewer than {check.min}")
    if check.max is not None and length > check.max:
        return CheckResult(False, f"the output has {length} characters, more than {check.max}")
    return CheckResult(True, f"the output has {length} characters")


def agent_exits_ok(check: AgentExitsOk, evidence: CheckContext) -> CheckResult:
    code = evidence.attempt.transcript.exit_code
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


def _mock_calls(evidence: CheckContext) -> Iterator[str]:
    """Calls of stand-in commands as they were typed, and of stand-in MCP tools as JSON."""
    yield from (" ".join((call.command, *call.args)) for call in evidence.attempt.mock_calls)
    mocked = {f"mcp__{mock.server}__{mock.tool}" for mock in evidence.spec.mcp_mocks}
    for call in evidence.attempt.transcript.tool_calls:
        if call.name in mocked and not call.refused:
            yield matching.compact_json(
                {"tool": call.name, "input": call.input, "output": call.result, "verdict": "ok"}
            )
