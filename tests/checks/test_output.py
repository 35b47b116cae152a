import pytest

from skill_eval.checks import matching
from skill_eval.checks.output import (
    AgentExitsOk,
    OutputContains,
    OutputLength,
    OutputMatches,
    OutputNotContains,
    OutputSet,
)
from skill_eval.models.trial import MockCall
from skill_eval.models.workspace_config import McpMock
from tests.support.context import added, call, modified

IDS = OutputSet(pattern=r"T-\d+", equals=("T-1", "T-4"))


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        (OutputContains(texts=("T-1", "a.b")), "T-1 a.b", "T-1 axb", 'the output lacks "a.b"'),
        (
            OutputContains(texts=("Hi",)),
            "Hi",
            "hi",
            'the output lacks "Hi" ("Hi" is there in other letter case)',
        ),
        (OutputContains(texts=("Hi",), ignore_case=True), "hI", "ho", 'the output lacks "Hi"'),
        (OutputNotContains(texts=("x", "clear")), "Clear", "all clear", 'the output contains "clear"'),
        (OutputNotContains(texts=("clear",), ignore_case=True), "", "Clear", 'the output contains "clear"'),
        (OutputMatches(pattern=r"T-\d"), "see T-3", "T-x", r"nothing in the output matches /T-\d/"),
        (OutputMatches(pattern="a", count=2), "aa", "aaa", "the output matches /a/ 3 times, expected 2"),
        (OutputMatches(pattern="a", count=0), "b", "a", "the output matches /a/ once, expected no match"),
        (IDS, "T-4, T-1, T-4", "T-1 T-9", "named T-9, which is not expected; missed T-4"),
        (IDS, "T-1 T-4", "T-1 T-4 T-10 T-2", "named T-10 and T-2, which are not expected"),
        (OutputSet(pattern=r"T-\d+", equals=()), "none", "T-1", "named T-1, which is not expected"),
        (OutputSet(pattern=r"id: (\w+)", equals=("a",)), "id: a", "a", "missed a"),
        (OutputSet(pattern=r"(T|U)-\d", equals=("U-1",)), "U-1", "U", "missed U-1"),
        (OutputLength(min=2), "ab", "a", "the output has 1 characters, fewer than 2"),
        (OutputLength(max=2), "ab", "abc", "the output has 3 characters, more than 2"),
    ],
)
def test_an_output_check_passes_and_fails_with_a_reason(grade, check, good, bad, reason):
    assert grade(check, good).passed is True
    failure = grade(check, bad)
    assert (failure.passed, failure.reason) == (False, reason)


def test_the_evidence_is_the_line_that_decided(grade):
    assert grade(IDS, "T-1 is bad\nand so is T-9, I think\nT-4").evidence == "and so is T-9, I think"


def test_agent_exits_ok(grade):
    assert grade(AgentExitsOk()).passed is True
    failure = grade(AgentExitsOk(), exit_code=3)
    assert (failure.passed, failure.reason) == (False, "the agent exited with 3")


@pytest.mark.parametrize(
    ("target", "there", "not_there"),
    [
        ("trace", '"name":"Bash","input":{"command":"ls"}', "Do the task"),
        ("created_paths", r"(?m)^new\.txt$", "old"),
        ("mock_calls", "kubectl get pods", "Bash"),
        ("mock_calls", '"tool":"mcp__jira__get","input":{"id":"7"}', "mcp__real"),
    ],
)
def test_a_pattern_can_look_elsewhere_than_in_the_output(grade, target, there, not_there):
    run = {
        "calls": [call("Bash", command="ls"), call("mcp__jira__get", id="7"), call("mcp__real__get")],
        "changes": [added("new.txt"), modified("old.txt", "a", "b")],
        "mock_calls": [MockCall(command="kubectl", args=("get", "pods"), matched=True)],
        "config": {"mcp_mocks": [McpMock(server="jira", tool="get", result="")]},
    }
    assert grade(OutputMatches(target=target, pattern=there), **run).passed is True
    assert grade(OutputMatches(target=target, pattern=not_there), **run).passed is False


def test_a_pattern_that_never_finishes_is_an_error(grade, monkeypatch):
    monkeypatch.setattr(matching, "PATTERN_TIME_S", 0.05)
    result = grade(OutputMatches(pattern="(a|aa)+$"), "a" * 80 + "!")
    assert (result.passed, result.error_cause) == (None, "task")
    assert "did not finish in 0.05 s" in result.error
