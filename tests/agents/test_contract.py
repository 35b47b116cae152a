"""What every adapter promises. Each acts out the same scenes: the real CLIs on the scripted model."""

import json
import threading

import pytest

from skill_eval.agents import AGENTS, tool_rules
from skill_eval.agents.base import Capability
from skill_eval.errors import InputError, TrialError
from skill_eval.models.agent_config import Program
from skill_eval.models.transcript import Message, Transcript
from skill_eval.testing import Fail, Say
from tests.agents.stage import Stage, cursor_call, cursor_turn, python_program, replayed_cursor
from tests.support import ROOT, bash, load_skill, play

ANSWER = "Fertig ✅"
COMMAND = "echo one"
UNGRANTED = "touch made"


def able(ability):
    return pytest.mark.parametrize(
        "name", [name for name, agent in AGENTS.items() if ability in agent.capabilities]
    )


every_agent = pytest.mark.parametrize("name", AGENTS)


@pytest.fixture
def stage(name, serve, tmp_path, request):
    if name in ("copilot", "opencode"):
        request.getfixturevalue("npm_agents")
    over = threading.Event()

    def hang(request):
        over.wait(60)
        return Say("late")

    scripts = {
        "work": play(load_skill(), bash(COMMAND), ANSWER),
        "answer": play(ANSWER),
        "overreach": play(bash(UNGRANTED), ANSWER),
        "break": lambda request: Fail(401),
        "hang": play(bash("sleep 60")),
        "load": lambda request: hang(request) if request.step else load_skill(),
    }
    read = cursor_call(
        "readToolCall", {"path": ".cursor/skills/guide/SKILL.md"}, {"success": {"content": "x"}}
    )
    ran = cursor_call("shellToolCall", {"command": COMMAND}, {"success": {"stdout": "one\n"}})
    streams = {
        "work": cursor_turn(read, ran, ANSWER),
        "answer": cursor_turn(ANSWER),
        "overreach": cursor_turn(
            cursor_call("shellToolCall", {"command": UNGRANTED}, {"rejected": {}}), ANSWER
        ),
        "break": [{"exit": "status 401"}],
        "hang": [cursor_call("shellToolCall", {"command": "sleep 60"}, {})[0], "hang"],
    }
    events = [
        {"type": "tool_use", "name": "Bash", "input": {"command": COMMAND}},
        {"type": "tool_result", "content": "one"},
    ]
    lines = "\n".join(map(json.dumps, events))
    programs = {
        "work": f"open(os.environ['SKILL_EVAL_EVENTS_PATH'], 'w').write({lines!r}); print({ANSWER!r})",
        "break": "sys.exit('status 401')",
        "hang": "time.sleep(60)",
    }

    def build(scene, **config):
        if name == "cursor":
            config["path"] = replayed_cursor(tmp_path, streams[scene], streams[scene])
        elif name == "command":
            program = python_program(tmp_path, f"import os, sys, time\n{programs[scene]}")
            config["program"] = Program(argv=(str(program),))
        else:
            serve(scripts[scene])
        return Stage(AGENTS[name], **config)

    yield build
    over.set()


@every_agent
def test_a_turn_is_recorded_in_one_shape_however_long_the_prompt(name, stage):
    prompt = "-x 🙂 " + "word " * 40_000
    transcript = stage("work", prompt=prompt).run()

    assert transcript.events[0] == Message(role="user", text=prompt)
    assert (transcript.output, transcript.ending, transcript.shows_tool_calls) == (ANSWER, "completed", True)
    [call] = [call for call in transcript.tool_calls if not call.about_skill]
    assert tool_rules.matches("Bash(echo:*)", call)
    assert (call.result.strip(), call.failed, call.refused) == ("one", False, False)
    assert transcript.skills_loaded == (None if name == "command" else ("guide",))
    assert (transcript.usage.cost_usd is not None) == (Capability.SHOW_COST in AGENTS[name].capabilities)
    assert Transcript.model_validate_json(transcript.model_dump_json()) == transcript


@every_agent
def test_a_fault_is_raised_and_the_transcript_survives(stage):
    broken = stage("break")
    with pytest.raises(TrialError, match="401"):
        broken.run()
    assert broken.session.transcript.events[0].text == "Help me."


@every_agent
def test_running_out_of_time_is_an_ending(stage):
    transcript = stage("hang", timeout=2, allowed_tools=("Bash",)).run()
    assert (transcript.ending, transcript.finished) == ("timeout", False)


@able(Capability.ENFORCE_GRANTS)
def test_a_refusal_is_recorded_with_the_rule_that_would_allow_it(stage):
    refused = stage("overreach")
    [call] = refused.run().tool_calls
    assert (call.input["command"], call.refused, call.allow_with) == (UNGRANTED, True, "Bash(touch:*)")
    assert not (refused.trial_env.workspace / "made").exists()


@able(Capability.CONVERSE)
def test_a_second_turn_adds_to_the_first(name, stage):
    transcript = stage("answer").run("And then?")
    assert [event.text for event in transcript.events] == ["Help me.", ANSWER, "And then?", ANSWER]
    assert (transcript.usage.input_tokens, transcript.usage.output_tokens) == (2000, 200)
    assert transcript.skills_loaded == (() if Capability.SHOW_TRIGGER in AGENTS[name].capabilities else None)


@able(Capability.SHOW_TRIGGER)
def test_it_stops_once_the_trigger_is_known(stage):
    transcript = stage("load", stop_when_loaded=True).run()
    assert (transcript.ending, transcript.skills_loaded) == ("skill_loaded", ("guide",))


@pytest.mark.parametrize("name", [name for name in AGENTS if name != "command"])
def test_a_missing_program_or_key_is_bad_input(name, tmp_path):
    agent = AGENTS[name]({"HOME": str(tmp_path)}, tmp_path / "absent")
    with pytest.raises(InputError, match="--agent-path"):
        agent.identity()
    with pytest.raises(InputError, match="API_KEY"):
        agent.check_credentials()


@pytest.mark.parametrize("name", ["copilot", "opencode"])
def test_the_docs_name_the_version_that_is_tested(name):
    docs = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8")
    assert f"`npm install -g {AGENTS[name].package}`" in docs


def test_the_table_in_the_docs_is_what_the_agents_declare():
    lines = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8").splitlines()
    start = next(number for number, line in enumerate(lines) if line.startswith("| It can"))
    header, _, *rows = (
        [cell.strip(" `") for cell in line.strip("|").split("|")]
        for line in lines[start : lines.index("", start)]
    )
    stated = {
        name: {row[0] for row in rows if row[header.index(name)].startswith("yes")} for name in header[1:]
    }
    assert stated == {name: set(agent.capabilities) for name, agent in AGENTS.items()}
    assert [row[0] for row in rows] == list(Capability)
