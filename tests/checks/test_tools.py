import pytest

from skill_eval.checks.tools import ToolNotUsed, ToolOrder, ToolPattern, ToolUsed
from tests.support.context import call

READ, EDIT = call("Read", file_path="a.md"), call("Edit", file_path="a.md")
GET = call("Bash", command="cd x && kubectl get pods")
DELETE = call("Bash", command="kubectl delete pod api", refused=True)


def rules(*texts):
    return tuple(ToolPattern(rule=text) for text in texts)


def used(rule, **limits):
    return ToolUsed(tool=ToolPattern(rule=rule), **limits)


@pytest.mark.parametrize(
    ("check", "good", "bad", "reason"),
    [
        (
            used("Bash(kubectl get:*)"),
            [GET],
            [READ],
            "Bash(kubectl get:*) was never used; the agent called Read(a.md)",
        ),
        (used("Read", min=2), [READ, READ], [READ], "Read was used once, expected at least 2"),
        (used("Read", min=0, max=1), [], [READ, READ], "Read was used 2 times, expected at most 1"),
        (
            ToolNotUsed(tools=rules("Write", "Bash(kubectl delete:*)")),
            [GET],
            [GET, DELETE],
            "Bash(kubectl delete:*) was used once (a refused attempt counts)",
        ),
        (
            ToolOrder(tools=rules("Read", "Edit")),
            [READ, EDIT, READ],
            [EDIT, READ, EDIT],
            "Edit was first used before Read",
        ),
        (
            ToolOrder(tools=rules("Read", "Edit")),
            [READ, EDIT],
            [],
            "Read was never used; the agent called no tool",
        ),
        (
            ToolOrder(tools=rules("Read", "Edit", "Read")),
            [READ, EDIT, READ],
            [READ, READ, EDIT],
            "Read was not used again after Edit",
        ),
        (
            ToolOrder(tools=rules("Bash(git add:*)", "Bash(git commit:*)")),
            [call("Bash", command="git add . && git commit -m 'a b'")],
            [call("Bash", command="git commit; git add .")],
            "Bash(git commit:*) was first used before Bash(git add:*)",
        ),
        (
            ToolUsed(tool=ToolPattern(rule="Read", input_match=r'"file_path":"a\.')),
            [READ],
            [call("Read", file_path="b.md")],
            r'Read with /"file_path":"a\./ was never used; the agent called Read(b.md)',
        ),
        (
            ToolNotUsed(tools=[ToolPattern(rule="mcp__s__get", input_breaks={"required": ["id"]})]),
            [call("mcp__s__get", id=1)],
            [call("mcp__s__get")],
            "mcp__s__get with unexpected input was used once",
        ),
    ],
)
def test_a_tool_check_passes_and_fails_with_a_reason(grade, check, good, bad, reason):
    assert grade(check, calls=good).passed is True
    failure = grade(check, calls=bad)
    assert (failure.passed, failure.reason) == (False, reason)


def test_a_refused_call_is_a_use_and_is_shown_as_refused(grade):
    result = grade(used("Bash(kubectl delete:*)"), calls=[DELETE])
    assert (result.passed, result.evidence) == (True, "Bash(kubectl delete pod api) (refused)")


def test_calls_that_cannot_be_seen_are_not_taken_for_no_calls(grade):
    result = grade(ToolNotUsed(tools=rules("Bash")), shows_tool_calls=False)
    assert (result.passed, result.error_cause) == (None, "harness")
