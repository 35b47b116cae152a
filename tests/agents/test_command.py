import json
import os

import pytest

from skill_eval.agents.command import CommandAgent
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.models.agent_config import Program
from skill_eval.models.transcript import Usage
from skill_eval.models.trial_config import TrialConfig
from tests.agents.stage import Stage


def stage(script, *arguments, config=None, **program):
    return Stage(
        CommandAgent, program=Program(argv=("sh", "-c", script, *arguments), **program), **config or {}
    )


def telling(*lines, then="true"):
    text = "\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines)
    return stage(f'printf %s "$0" > "$SKILL_EVAL_EVENTS_PATH"; {then}', text).run()


@pytest.mark.parametrize(
    ("script", "program"),
    [
        (["cat"], {}),
        (['echo "$SKILL_EVAL_PROMPT"'], {}),
        (['cat "$SKILL_EVAL_PROMPT_FILE"'], {}),
        (['cat; echo "$ASK"'], {"prompt_via": "env", "prompt_env": "ASK"}),
        (['cat - "$0"', "{prompt_file}"], {"prompt_via": "arg-file"}),
        (['echo "$OTHER"'], {"aliases": {"OTHER": "SKILL_EVAL_PROMPT"}}),
    ],
)
def test_the_prompt_arrives(script, program):
    assert stage(*script, **program).run().output == "Help me."


def test_a_prompt_too_long_for_a_variable_is_left_out_of_it_or_refused():
    long = {"prompt": "é" * 100_000}
    assert stage('wc -c; echo "${SKILL_EVAL_PROMPT-unset}"', config=long).run().output.split() == [
        "200000",
        "unset",
    ]
    with pytest.raises(BrokenCaseError, match="does not fit"):
        stage("true", config=long, prompt_via="env").run()


def test_it_gets_the_installed_skill_only_when_there_is_one():
    assert "name: guide" in stage('cat "$SKILL_EVAL_SKILL_DIR/SKILL.md"').run().output
    assert stage('echo "${SKILL_EVAL_SKILL_DIR-unset}"', config={"skill": None}).run().output == "unset"


def test_events_give_tool_calls_usage_and_an_answer_of_last_resort():
    transcript = telling(
        {"type": "message", "text": "Looking \ud83d"},
        {"type": "tool_use", "name": "Read", "input": {"file_path": "a"}},
        "not JSON",
        {"type": "tool_result", "content": [{"type": "text", "text": "gone"}], "is_error": True},
        {
            "type": "final",
            "text": "Done.",
            "cost_usd": 0.5,
            "usage": {"input_tokens": 7, "output_tokens": "x"},
        },
    )
    [call] = transcript.tool_calls
    assert (call.name, call.result, call.failed) == ("Read", "gone", True)
    assert (transcript.output, transcript.usage) == ("Done.", Usage(input_tokens=7, cost_usd=0.5))
    assert "Looking ?" in transcript.model_dump_json()


def test_a_subagents_call_is_marked_and_its_message_is_left_out():
    transcript = telling(
        {"type": "tool_use", "name": "Read", "subagent": True},
        {"type": "message", "text": "Found it", "subagent": True},
        {"type": "tool_use", "name": "Grep"},
    )
    assert [call.by_subagent for call in transcript.tool_calls] == [True, None]
    assert "Found it" not in transcript.model_dump_json()


def test_stdout_wins_over_the_final_event():
    assert telling({"type": "final", "text": "told"}, then="echo printed").output == "printed"


def test_tool_calls_are_unknown_unless_the_program_gave_an_account():
    assert not stage("echo hi").run().shows_tool_calls
    assert not telling("not JSON").shows_tool_calls
    assert telling().shows_tool_calls


@pytest.mark.parametrize("path", ["events.jsonl", "${RUN}/log.jsonl"])
def test_the_events_file_can_be_elsewhere(path):
    script = f'echo \'{{"type": "tool_use", "name": "Grep"}}\' > "{path}"'
    transcript = stage(script, events_path=path, aliases={"RUN": "SKILL_EVAL_RUN_DIR"}).run()
    assert [call.name for call in transcript.tool_calls] == ["Grep"]


def test_an_exit_code_is_a_fault_unless_it_is_there_to_be_judged():
    with pytest.raises(TrialError, match="sh exited with 3: no key"):
        stage("echo no key >&2; exit 3").run()
    assert stage("exit 3", exit_is_result=True).run().exit_code == 3
    with pytest.raises(TrialError, match="exited with 127"):
        stage("./absent", exit_is_result=True).run()


def test_a_program_that_cannot_start_is_never_a_result():
    with pytest.raises(BrokenCaseError, match="absent could not start"):
        Stage(CommandAgent, program=Program(argv=("./absent",))).run()
    with pytest.raises(BrokenCaseError, match="--agent-command"):
        Stage(CommandAgent).run()


@pytest.mark.parametrize(
    ("name", "config", "is_refused"),
    [
        ("sh", {}, False),
        ("no-such-program", {}, True),
        ("./absent", {}, True),
        (__file__, {}, True),
        ("./agent.sh", {"fixture": "project"}, False),
        ("installed-later", {"prepare": "make install"}, False),
    ],
)
def test_a_program_that_is_sure_not_to_start_is_refused_beforehand(name, config, is_refused):
    attempt = TrialConfig(prompt="", program=Program(argv=(name,)), **config)
    assert bool(CommandAgent(os.environ, None).unsupported_reason(attempt)) == is_refused
