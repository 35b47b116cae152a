import re

from skill_eval.models.transcript import Message
from tests.judge.support import Hearing
from tests.support.context import call, given, make_context


def titles(run):
    return re.findall(r' is="(.*)">', Hearing(run).text)[:-1]


def test_the_system_prompt_comes_first_and_only_the_last_reply_is_marked():
    earlier = [Message(role="assistant", text="Which?"), Message(role="user", text="That")]
    run = make_context("Done", calls=earlier, inputs=given({}, system_prompt="Sign as Ada."))
    assert titles(run) == ["system prompt", "user", "agent", "user", "agent (last reply)"]
    assert "Sign as Ada." in Hearing(run).text


def test_every_call_says_whose_it_was_once_a_subagent_has_made_one():
    main, inner = call("Agent", by_subagent=False), call("Bash", by_subagent=True, failed=True)
    assert titles(make_context(calls=[main, inner]))[1:-1] == [
        "tool call: Agent (by the main agent)",
        "tool result: Agent (by the main agent)",
        "tool call: Bash (by a subagent)",
        "tool failed: Bash (by a subagent)",
    ]
    assert titles(make_context(calls=[main]))[1:] == [
        "tool call: Agent",
        "tool result: Agent",
        "agent (last reply)",
    ]


def test_a_record_that_cannot_tell_whose_a_call_was_says_so():
    assert (
        "does not tell a subagent's calls" in Hearing(make_context(calls=[call("Agent"), call("Bash")])).text
    )
    assert "subagent" not in Hearing(make_context(calls=[call("Bash")])).text
