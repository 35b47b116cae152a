"""The Cursor adapter on event streams written from Cursor's documentation. The real program is not run."""

import json
import sys

import pytest

from skill_eval.agents.cursor import Cursor
from skill_eval.agents.cursor.tools import permissions, tool_call
from skill_eval.errors import (
    FatalError,
    InputError,
    RateLimitError,
    TransientError,
    TrialError,
)
from skill_eval.models.trial_config import TrialConfig
from tests.agents.stage import Stage, cursor_call, cursor_turn, python_program, replayed_cursor
from tests.support import write
from tests.support.steps import skill


def call_number(folder, number):
    return json.loads((folder / f"call-{number}.json").read_text())


def test_it_is_called_as_documented_and_resumed_by_its_id(tmp_path, monkeypatch):
    monkeypatch.setenv("CURSOR_API_KEY", "made-up")
    program = replayed_cursor(tmp_path, cursor_turn("Which?"), cursor_turn("Done."))
    stage = Stage(Cursor, path=program, forced=True, model="m", allowed_tools=("Bash(git:*)",))
    transcript = stage.run("-that one")

    first, second = call_number(tmp_path, 0), call_number(tmp_path, 1)
    common = ["-p", "--output-format", "stream-json", "--trust", "--sandbox", "disabled"]
    common += ["--workspace", str(stage.trial_env.workspace), "--model", "m"]
    assert first["argv"] == [*common, "/guide Help me."]
    assert second["argv"] == [*common, "--resume", "chat-1", "--", "-that one"]
    assert (first["key"], first["stdin"]) == ("made-up", "")
    assert "Shell(git)" in first["config"]["permissions"]["allow"]
    assert (transcript.skills_loaded, transcript.model, transcript.turns) == (("guide",), "Composer", None)


def test_a_prompt_too_long_for_an_argument_goes_on_stdin(tmp_path):
    Stage(Cursor, path=replayed_cursor(tmp_path, cursor_turn("Done.")), prompt="x" * 200_000).run()
    assert len(call_number(tmp_path, 0)["stdin"]) == 200_000


def test_the_answer_is_the_last_message_and_unknown_events_are_passed_over(tmp_path):
    unfinished = cursor_call("shellToolCall", {"command": "sleep 9"}, {})[:1]
    turn = cursor_turn("Looking.", [{"type": "thinking", "text": "hm"}], unfinished, "Found it.")
    transcript = Stage(Cursor, path=replayed_cursor(tmp_path, turn)).run()
    assert transcript.output == "Found it."
    assert [call.input for call in transcript.tool_calls] == [{"command": "sleep 9"}]


def test_a_chat_that_is_not_resumed_is_an_error(tmp_path):
    program = replayed_cursor(tmp_path, cursor_turn("Which?"), cursor_turn("Who are you?", chat="chat-2"))
    with pytest.raises(TrialError, match="in place of resuming chat-1"):
        Stage(Cursor, path=program).run("That one.")


@pytest.mark.parametrize(
    ("turn", "kind"),
    [
        ([{"exit": "Error: Authentication required."}], FatalError),
        ([{"exit": "Rate limit reached for this API key"}], RateLimitError),
        ([{"exit": "Connection lost"}], TransientError),
        ([{"exit": "Workspace Trust Required"}], TrialError),
        (cursor_turn("Half an ans")[:-1], TrialError),
        ([{"type": "result", "subtype": "success", "is_error": True, "result": "broke"}], TrialError),
    ],
)
def test_a_turn_with_no_sound_result_is_a_fault(tmp_path, turn, kind):
    with pytest.raises(TrialError) as raised:
        Stage(Cursor, path=replayed_cursor(tmp_path, turn)).run()
    assert raised.type is kind


@pytest.mark.parametrize(
    ("described", "name", "arguments"),
    [
        (
            {"writeToolCall": {"args": {"path": "a", "fileText": "x", "toolCallId": "1"}}},
            "Write",
            {"file_path": "a", "content": "x"},
        ),
        ({"editToolCall": {"args": {"path": "a"}}}, "Edit", {"file_path": "a"}),
        ({"webFetchToolCall": {"args": {"url": "u"}}}, "WebFetch", {"url": "u"}),
        ({"updateTodosToolCall": {"args": {"todos": []}}}, "TodoWrite", {"todos": []}),
        ({"function": {"name": "lookup", "arguments": '{"q": 1}'}}, "lookup", {"q": 1}),
        (
            {"mcpToolCall": {"args": {"providerIdentifier": "db", "toolName": "drop", "args": {"t": 1}}}},
            "mcp__db__drop",
            {"t": 1},
        ),
        ({"grepToolCall": None}, "Grep", {}),
    ],
)
def test_tools_get_claude_codes_names(described, name, arguments):
    call = tool_call(described, TrialConfig(prompt=""))
    assert (call.name, call.input) == (name, arguments)


def completed_without_arguments(folder, kind, body, result):
    started = {"type": "tool_call", "subtype": "started", "call_id": "c", "tool_call": {kind: body}}
    completed = started | {"subtype": "completed", "tool_call": {kind: {"result": result}}}
    program = replayed_cursor(folder, cursor_turn([started, completed], "Done."))
    return Stage(Cursor, path=program).run()


@pytest.mark.parametrize("outcome", ["rejected", "error", "success"])
@pytest.mark.parametrize(
    ("kind", "body", "name", "arguments"),
    [
        ("shellToolCall", {"args": {"command": "rm -r build"}}, "Bash", {"command": "rm -r build"}),
        ("editToolCall", {"args": {"path": "a"}}, "Edit", {"file_path": "a"}),
        ("mcpToolCall", {"args": {"providerIdentifier": "db", "toolName": "drop"}}, "mcp__db__drop", {}),
        ("function", {"name": "lookup", "arguments": '{"q": 1}'}, "lookup", {"q": 1}),
    ],
)
def test_a_call_that_completes_with_no_arguments_keeps_them(tmp_path, kind, body, name, arguments, outcome):
    (call,) = completed_without_arguments(tmp_path, kind, body, {outcome: {}}).tool_calls
    assert (call.name, call.input) == (name, arguments)
    assert call.refused == (outcome == "rejected")


def test_the_advice_for_a_refused_command_names_that_command(tmp_path):
    body = {"args": {"command": "rm -r build"}}
    (call,) = completed_without_arguments(tmp_path, "shellToolCall", body, {"rejected": {}}).tool_calls
    assert call.allow_with == "Bash(rm:*)"


def test_a_read_of_the_skill_that_completes_with_no_arguments_loads_it(tmp_path):
    body = {"args": {"path": ".cursor/skills/guide/SKILL.md"}}
    transcript = completed_without_arguments(tmp_path, "readToolCall", body, {"success": {"content": "x"}})
    assert transcript.skills_loaded == ("guide",)


@pytest.mark.parametrize(
    ("kind", "result", "arguments"),
    [
        ("shellToolCall", {"rejected": {"command": "rm a", "reason": "no"}}, {"command": "rm a"}),
        ("editToolCall", {"writePermissionDenied": {"path": "a", "error": "no"}}, {"file_path": "a"}),
        ("readToolCall", {"readPermissionDenied": {"path": "a"}}, {"file_path": "a"}),
        ("webFetchToolCall", {"rejected": {"url": "u"}}, {"url": "u"}),
        ("shellToolCall", {"rejected": None}, {}),
    ],
)
def test_a_call_that_never_showed_its_arguments_takes_them_from_the_refusal(kind, result, arguments):
    call = tool_call({kind: {"result": result}}, TrialConfig(prompt=""))
    assert call.input == arguments
    assert call.refused


def test_being_killed_is_an_error_whatever_it_had_printed(tmp_path):
    lines = "\n".join(map(json.dumps, cursor_turn("The whole answer.")[:-1]))
    source = (
        f"import os\nprint({lines!r}, flush=True)\nos.write(2, b'Authenticated.')\nos.kill(os.getpid(), 9)"
    )
    with pytest.raises(TrialError, match="ended by signal 9"):
        Stage(Cursor, path=python_program(tmp_path, source)).run()


@pytest.mark.parametrize(("platform", "store"), [("darwin", "file"), ("linux", "default")])
def test_the_keychain_is_avoided_on_macos(tmp_path, monkeypatch, platform, store):
    source = "import os, sys\nsys.exit('store: ' + os.environ.get('AGENT_CLI_CREDENTIAL_STORE', 'default'))"
    stage = Stage(Cursor, path=python_program(tmp_path, source))
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(TrialError, match=f"store: {store}"):
        stage.run()


@pytest.mark.parametrize("field", ["allowed_tools", "disallowed_tools"])
def test_a_rule_for_a_program_with_no_arguments_is_refused(field):
    objection = Cursor({}, None).unsupported_reason(TrialConfig(prompt="", **{field: ("Bash(make)",)}))
    assert objection == f"{field}: Cursor cannot limit a rule to make with no arguments. Add Bash(make:*)."


@pytest.mark.parametrize("rules", [("Bash(make)", "Bash(make:*)"), ("Bash(make)", "Bash"), ("Bash(pwd)",)])
def test_a_wider_rule_covers_a_program_with_no_arguments(rules):
    allowed = permissions(TrialConfig(prompt="", allowed_tools=rules))["allow"]
    assert [token for token in allowed if token.endswith(":)")] == []


@pytest.mark.parametrize(
    ("flags", "noted"),
    [(["--baseline"], True), (["--baseline", "--model", "m"], False), ([], False)],
)
def test_a_comparison_on_auto_routing_says_so(here, cli, flags, noted):
    write(here, skill())
    program = replayed_cursor(here / "cursor")
    done = cli("run", "guide", "--agent", "cursor", "--agent-path", program, "--dry-run", *flags)
    assert done.returncode == 0, done.stderr
    assert ("(Auto)" in done.stdout) == noted


def test_a_denied_call_has_no_rule_that_would_allow_it():
    described = {"writeToolCall": {"args": {"path": "a"}, "result": {"writePermissionDenied": {}}}}
    call = tool_call(described, TrialConfig(prompt="", disallowed_tools=("Write",)))
    assert (call.refused, call.failed, call.allow_with) == (True, True, None)


def test_rules_become_permissions():
    allowed = ("Bash(kubectl get:*)", "Edit(./**)", "WebFetch(domain:example.com)", "mcp__db", "Grep")
    found = permissions(
        TrialConfig(prompt="", allowed_tools=allowed, disallowed_tools=("Bash(rm:*)", "Read(.env)"))
    )
    assert found["allow"][-5:] == [
        "Shell(kubectl:get)",
        "Shell(kubectl:get *)",
        "Write(**)",
        "WebFetch(example.com)",
        "Mcp(db:*)",
    ]
    assert found["deny"] == ["Shell(rm)", "Read(.env)"]


def test_edits_are_denied_without_a_grant_and_cannot_be_scoped():
    assert permissions(TrialConfig(prompt=""))["deny"] == ["Write(**)"]
    assert permissions(TrialConfig(prompt="", permission_mode="acceptEdits"))["deny"] == []
    objection = Cursor({}, None).unsupported_reason
    assert "cannot limit edits" in objection(TrialConfig(prompt="", allowed_tools=("Edit(src/**)",)))
    assert objection(TrialConfig(prompt="", allowed_tools=("Edit(./**)",))) is None


@pytest.mark.parametrize("name", ["agent", "cursor-agent"])
def test_it_is_found_under_either_name(tmp_path, name):
    agent = Cursor({"PATH": str(tmp_path)}, None)
    with pytest.raises(InputError, match="not on PATH"):
        agent.program()
    replayed_cursor(tmp_path).rename(tmp_path / name)
    assert agent.identity() == "cursor 2026.11.19"
