"""Tools by their old names, tools that the agent lacks, and advice on refusals."""

import os
from pathlib import Path

import pytest

from skill_eval.agents import tool_rules
from skill_eval.authoring.validation import validate
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.models.trial import Attempt
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.fairness import explain_refusals
from skill_eval.testing import Use
from tests.support import bash, load_skill, play
from tests.support.runs import make_skill, only_trial, run

OPTIONS = [{"label": label, "description": label} for label in "ab"]
QUESTION = {"question": "Which?", "header": "Pick", "multiSelect": False, "options": OPTIONS}
WRITES_AN_AGENT = Use("Write", {"file_path": ".claude/agents/aide.md", "content": "x"})


@pytest.mark.parametrize(
    ("rule", "tool", "matches"),
    [
        ("Task", "Agent", True),
        ("Agent", "Task", True),
        ("Task(Explore)", "Agent", True),
        ("Task(Plan)", "Agent", False),
        ("KillShell", "TaskStop", True),
        ("Task", "TaskStop", False),
    ],
)
def test_old_and_new_names_are_one_tool(rule, tool, matches):
    assert tool_rules.matches(rule, ToolCall(name=tool, input={"subagent_type": "Explore"})) == matches


@pytest.mark.parametrize(
    ("tool", "granted", "warning"),
    [
        ("bash", [], 'no tool "bash", so this check tests nothing. Did you mean "Bash"?'),
        ("MultiEdit", [], 'no tool "MultiEdit"'),
        ("Grep", [], "has Grep only when it is granted"),
        ("Grep", ["Grep"], None),
        ("Task", [], None),
        ("Web*", [], None),
    ],
)
def test_validate_warns_of_a_check_on_a_tool_that_does_not_exist(here, tool, granted, warning):
    make_skill(here, {"a": {"checks": [{"tool_not_used": tool}], "allowed_tools": granted}})
    found = [
        p.message for p in validate([Path("guide")], os.environ).problems if p.source.file.name == "a.yaml"
    ]
    assert len(found) == (warning is not None)
    assert all(warning in message for message in found)


def test_the_run_names_a_checked_tool_that_the_agent_did_not_have(here, serve):
    serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {"checks": [{"tool_not_used": ["Task", "Read", "mcp__db__drop"]}]}})
    (note,) = only_trial(run()).notes
    assert "mcp__db__drop, which the agent did not have" in note


@pytest.mark.parametrize(
    ("step", "case", "advice"),
    [
        (WRITES_AN_AGENT, {"allowed_tools": "Edit(./**)"}, "before any change to .claude/"),
        (WRITES_AN_AGENT, {}, "before any change to .claude/"),
        (WRITES_AN_AGENT, {"user": {"replies": ["yes"], "max_turns": 1}}, "before any change to .claude/"),
        (bash("mkdir -p .claude/agents"), {}, "before any change to .claude/"),
        (Use("AskUserQuestion", {"questions": [QUESTION]}), {}, 'Give the case a "user"'),
        (Use("WebSearch", {"query": "x"}), {"only_tools": "Skill"}, "Add it to only_tools"),
        (bash("cat /etc/hostname"), {}, "outside the workspace"),
        (Use("TodoWrite", {"todos": []}), {}, "offers no TodoWrite"),
    ],
)
def test_no_grant_is_advised_where_none_would_help(here, serve, step, case, advice):
    serve(play(load_skill(), step, "hello"))
    make_skill(here, {"a": case})
    (refusal,) = only_trial(run()).refusals
    assert refusal.allow_with is None
    assert advice in refusal.advice


@pytest.mark.parametrize(
    "step",
    [
        bash("python3 -c 1 > out.txt"),
        bash("touch made"),
        Use("Read", {"file_path": "/etc/hostname"}),
        Use("Write", {"file_path": "made", "content": ""}),
    ],
    ids=lambda step: str(step.input)[:30],
)
def test_the_grant_that_is_advised_works(here, serve, step):
    serve(play(load_skill(), step, "hello"))
    make_skill(here, {"a": {}})
    (refusal,) = only_trial(run()).refusals
    assert only_trial(run(allowed_tools=refusal.allow_with)).refusals == ()


@pytest.mark.parametrize(
    ("granted", "advised"), [("Edit(./**)", None), ("Edit", None), ("Read", "Edit(./**)")]
)
def test_what_is_granted_is_never_advised_whatever_the_agent(granted, advised):
    call = ToolCall(name="Write", refused=True, allow_with="Edit(./**)", result="No.")
    config = TrialConfig(prompt="", allowed_tools=(granted,))
    (explained,) = explain_refusals(
        Attempt(transcript=Transcript(events=(call,))), config
    ).transcript.tool_calls
    assert explained.allow_with == advised
    assert (explained.advice is None) == bool(advised)
