"""Copilot's and OpenCode's adapters on event lines, which a few lines of Python replay in the program's place."""

import json
import os

import pytest

import skill_eval
from skill_eval.agents import AGENTS
from skill_eval.agents.base import Capability
from skill_eval.agents.copilot import tools as copilot_tools
from skill_eval.agents.copilot.session import read_descriptions
from skill_eval.agents.opencode import tools as opencode_tools
from skill_eval.agents.recorder import Recorder
from skill_eval.errors import (
    BrokenCaseError,
    FatalError,
    InputError,
    RateLimitError,
    TransientError,
    TrialError,
)
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from tests.agents.stage import Stage, python_program
from tests.support import skill_md, write

both = pytest.mark.parametrize("name", ["copilot", "opencode"])

# An event goes to the output or to the program's file. "prompt" is Copilot's hook, and a number an exit.
_REPLAY = """\
import json, os, pathlib, sys
if "--version" in sys.argv:
    sys.exit(print("GitHub Copilot CLI 9.9.9."))
here = pathlib.Path(__file__).parent
(here / "env.json").write_text(json.dumps(dict(os.environ)))
if "COPILOT_HOME" in os.environ:
    home = pathlib.Path(os.environ["COPILOT_HOME"])
    session = next(word.split("=")[1] for word in sys.argv if word.startswith("--session-id"))
    file = home / "session-state" / session / "events.jsonl"
    file.parent.mkdir(parents=True)
else:
    file = pathlib.Path(os.environ["XDG_DATA_HOME"]).parent / "events.jsonl"
for event in json.loads((here / "events.json").read_text().replace("WORKSPACE", os.getcwd())):
    if event == "prompt":
        (next(home.glob("calls-*")) / "a.UserPromptSubmit").write_text('{"prompt": "x"}')
    elif isinstance(event, int):
        os.kill(os.getpid(), -event) if event < 0 else sys.exit(event)
    elif event.pop("in_file", False):
        with file.open("a") as opened:
            print(json.dumps(event), file=opened)
    else:
        print(json.dumps(event), flush=True)
"""


def listed(name, folder=".agents/skills/guide"):
    location = f"<location>WORKSPACE/{folder}/SKILL.md</location>"
    entry = f"<skill><name>{name}</name><description>Use it.</description>{location}</skill>"
    return f"<available_skills>\n{entry}\n</available_skills>"


class CopilotEvents:
    @staticmethod
    def event(kind, in_file=False, **data):
        return {"type": kind, "data": data, "in_file": in_file}

    def start(self, system):
        return ["prompt", self.event("system.message", True, content=system)]

    def step(self, text=None):
        usage = {"model": "claude-opus-5-6", "inputTokens": 1500, "outputTokens": 100, "cacheReadTokens": 500}
        call = [
            self.event("tool.execution_start", toolCallId="1", toolName="glob", arguments={"pattern": "*"}),
            self.event("tool.execution_complete", toolCallId="1", success=True),
        ]
        return [
            self.event("model.call_start"),
            self.event("session.usage_record", True, usage=usage),
            self.event("assistant.message", content=text, toolRequests=[] if text else [{}]),
            *([] if text else call),
            self.event("assistant.turn_end"),
        ]

    def failure(self, status, detail="no"):
        return [self.event("model.call_failure", statusCode=status, errorMessage=detail)]


class OpenCodeEvents:
    @staticmethod
    def event(kind, **fields):
        return {"type": kind, "in_file": True, **fields}

    def start(self, system):
        return [self.event("ready"), self.event("prompt", sessionID="s"), self.event("system", text=system)]

    def step(self, text=None, reason=None):
        tokens = {"input": 1000, "output": 60, "reasoning": 40, "cache": {"read": 500, "write": 0}}
        state = {"status": "completed", "input": {"pattern": "*"}}
        call = self.event("tool", sessionID="s", callID="1", tool="glob", state=state)
        reason = reason or ("stop" if text else "tool-calls")
        return [
            self.event("request", id="r", verdict="v"),
            self.event("text", sessionID="s", text=text) if text else call,
            self.event("step-finish", sessionID="s", reason=reason, tokens=tokens),
        ]

    def failure(self, status, detail="no", wait=0):
        return [self.event("failure", id="r", status=status, detail=detail, wait=wait)]


EVENTS = {"copilot": CopilotEvents(), "opencode": OpenCodeEvents()}


@pytest.fixture
def program(tmp_path, monkeypatch):
    write(tmp_path, {"rg": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path), os.environ["PATH"]]))
    return python_program(tmp_path, _REPLAY)


@pytest.fixture
def replay(program):
    def build(name, events, start=None, **config):
        start = EVENTS[name].start(listed("guide")) if start is None else start
        write(program.parent, {"events.json": json.dumps([*start, *events])})
        return Stage(AGENTS[name], path=program, **config)

    return build


@both
def test_cached_tokens_are_counted_apart_and_priced(name, replay):
    usage = replay(name, EVENTS[name].step("Done.")).run().usage
    assert (usage.input_tokens, usage.cache_read_tokens, usage.output_tokens) == (1000, 500, 100)
    assert usage.cost_usd == pytest.approx(0.0061)


@both
@pytest.mark.parametrize(
    ("config", "ending", "turns"),
    [
        ({"max_turns": 2}, "max_turns", 2),
        ({"max_turns": 7}, "completed", 7),
        ({"max_budget_usd": 0.015}, "max_budget", 3),
        ({"max_budget_usd": 0.04}, "max_budget", 7),
        ({"triggers_only": True}, "no_skill_loaded", 5),
    ],
)
def test_limits_are_applied_between_replies(name, replay, config, ending, turns):
    events = EVENTS[name].step() * 6 + EVENTS[name].step("Done.")
    transcript = replay(name, events, **config).run()
    assert transcript.ending == ending
    # All of Copilot's replayed tokens are in its file before the first reply is read.
    if name == "opencode" or ending != "max_budget":
        assert transcript.turns == turns


@both
@pytest.mark.parametrize(
    ("status", "detail", "times", "fault"),
    [
        (403, "no", 1, FatalError),
        (400, "Your credit balance is too low", 1, FatalError),
        (529, "no", 3, RateLimitError),
        (500, "no", 3, TransientError),
        (None, "refused", 3, TransientError),
    ],
)
def test_failed_requests_are_faults_of_their_kind(name, replay, status, detail, times, fault):
    with pytest.raises(fault, match=detail):
        replay(name, EVENTS[name].failure(status, detail) * times).run()


@both
def test_a_retry_that_works_is_no_fault(name, replay):
    events = EVENTS[name]
    stage = replay(name, events.failure(429) * 2 + events.step() + events.failure(500) + events.step("Done."))
    assert stage.run().output == "Done."
    assert len(stage.waits) == 2


@both
@pytest.mark.parametrize(("end", "message"), [(0, "with 0 and no answer"), (3, "with 3"), (-9, "signal 9")])
def test_a_program_that_ends_in_mid_turn_is_a_fault(name, replay, end, message):
    with pytest.raises(TrialError, match=message):
        replay(name, [*EVENTS[name].step(), end]).run()


@both
def test_a_skill_that_is_not_listed_is_a_fault(name, replay):
    start = EVENTS[name].start(listed("other"))
    with pytest.raises(TrialError, match='"guide" was installed, but is missing'):
        replay(name, EVENTS[name].step("Done."), start).run()


@both
def test_a_baseline_that_sees_the_skill_is_a_fault(name, replay):
    with pytest.raises(BrokenCaseError, match="must be without it"):
        replay(name, EVENTS[name].step("Done."), skill=None, withheld_skill="guide").run()


def test_a_copy_that_takes_the_skills_place_is_a_fault(replay):
    copy = {"name": "guide", "path": "WORKSPACE/.github/skills/guide/SKILL.md"}
    with pytest.raises(BrokenCaseError, match="in place of the installed skill"):
        replay("copilot", [CopilotEvents.event("session.skills_loaded", skills=[copy])]).run()
    with pytest.raises(BrokenCaseError, match="in place of the installed skill"):
        replay("opencode", [], EVENTS["opencode"].start(listed("guide", ".agents/skills/old"))).run()


def test_a_program_that_would_not_ask_about_grants_stops_the_run(replay):
    with pytest.raises(FatalError, match="hook"):
        replay("copilot", EVENTS["copilot"].step("Done."), start=[]).run()
    with pytest.raises(FatalError, match="plugin"):
        replay("opencode", [{"type": "step_start"}], start=[]).run()


def test_a_refusal_of_copilots_own_is_a_fault(replay):
    events = [
        CopilotEvents.event("tool.execution_start", toolName="bash", arguments={"command": "ls"}),
        CopilotEvents.event("tool.execution_complete", error={"code": "denied", "message": "By policy."}),
    ]
    with pytest.raises(TrialError, match=r"refused Bash\(ls\).*By policy"):
        replay("copilot", events).run()


def test_what_opencode_passes_over_is_a_fault(replay):
    events = EVENTS["opencode"]
    state = {"status": "error", "input": {"name": "guide"}, "error": "ripgrep failed"}
    with pytest.raises(TrialError, match="could not load guide: ripgrep failed"):
        replay("opencode", [events.event("tool", sessionID="s", tool="skill", state=state)]).run()
    with pytest.raises(TransientError, match="broke off"):
        replay("opencode", events.step("Half an ans", reason="unknown")).run()
    with pytest.raises(RateLimitError) as raised:
        replay("opencode", events.failure(429, wait=90)).run()
    assert raised.value.wait_s == 90


def test_copilot_takes_a_github_token_only_when_asked(replay, program, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "made-up-job-token")
    monkeypatch.setenv("GH_TOKEN", "made-up-job-token")
    with pytest.raises(InputError, match="COPILOT_GITHUB_TOKEN"):
        AGENTS["copilot"](os.environ, program).check_credentials()

    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "made-up-plan-token")
    stage = replay("copilot", EVENTS["copilot"].step("Done."))
    assert stage.run().usage.cost_usd is None
    assert Capability.SHOW_COST not in stage.agent.capabilities
    env = json.loads((program.parent / "env.json").read_text())
    assert {name: value for name, value in env.items() if "made-up" in value} == {
        "COPILOT_GITHUB_TOKEN": "made-up-plan-token"
    }


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("copilot", "allowed_tools: [WebFetch]", "no web tools"),
        ("opencode", "allowed_tools: [WebSearch]", "no web search"),
        ("opencode", "model: openai/gpt-5", "another provider"),
        ("opencode", "model: house-model\nmax_budget_usd: 1", "price of house-model is not known"),
        ("copilot", "only_tools: [Read]", "cannot limit itself"),
    ],
)
def test_what_cannot_be_done_is_refused_at_planning(here, program, name, fields, message):
    case = f"prompt: Hi\nchecks: [{{output_contains: x}}]\n{fields}\n"
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": case})
    with pytest.raises(InputError, match=message):
        skill_eval.run("guide", agent=name, agent_path=program)


def test_the_version_is_in_the_identity_and_the_program_is_checked(program, tmp_path):
    assert "9.9.9" in AGENTS["opencode"](os.environ, program).identity()
    with pytest.raises(InputError, match="ripgrep"):
        AGENTS["opencode"]({"PATH": ""}, program).identity()
    other = python_program(tmp_path / "aws", "print('copilot version: v1.34.0')")
    with pytest.raises(InputError, match="not GitHub Copilot CLI"):
        AGENTS["copilot"](os.environ, other).identity()


def test_calls_have_claude_codes_names(tmp_path):
    def shown(calls):
        return [(call.name, call.input) for call in calls]

    patch = "*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch"
    written = [("Write", {"file_path": "a.txt", "content": "one\n"})]
    assert shown(copilot_tools.normalise("apply_patch", patch, tmp_path)) == written
    assert shown(opencode_tools.normalise("apply_patch", {"patchText": patch}, tmp_path)) == written
    assert shown(copilot_tools.normalise("view", json.dumps({"path": str(tmp_path / "a")}), tmp_path)) == [
        ("Read", {"file_path": "a"})
    ]
    searches = copilot_tools.normalise("rg", {"paths": ["src", "/etc"]}, tmp_path)
    assert shown(searches) == [("Grep", {"path": "src"}), ("Grep", {"path": "/etc"})]
    assert shown(opencode_tools.normalise("bash", {"command": "ls", "workdir": "a b"}, tmp_path)) == [
        ("Bash", {"command": "cd 'a b' && ls"})
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "rules", "is_allowed"),
    [
        ("sql", {}, {}, True),
        ("new_tool", {}, {}, False),
        ("new_tool", {}, {"allowed_tools": ["new_tool"]}, True),
        ("WebFetch", {"url": "https://a.test/x"}, {"allowed_tools": ["WebFetch(domain:a.test)"]}, True),
        ("WebFetch", {"url": "https://b.test/x"}, {"allowed_tools": ["WebFetch(domain:a.test)"]}, False),
        ("Grep", {"path": ".."}, {}, False),
        ("Grep", {"path": ".env"}, {"disallowed_tools": ["Read(.env)"]}, False),
        ("Read", {"file_path": "../results/long.txt"}, {}, True),
        ("Bash", {"command": "cat a"}, {"disallowed_tools": ["Bash"]}, False),
    ],
)
def test_a_tool_needs_a_grant_unless_it_is_known_to_be_harmless(tmp_path, tool, arguments, rules, is_allowed):
    write(tmp_path, {"results/long.txt": "", "work/a": ""})
    config = TrialConfig(prompt="", **rules)
    recorder = Recorder(config, tmp_path / "work", [tmp_path / "results"], copilot_tools.FREE)
    assert (recorder.decide([ToolCall(name=tool, input=arguments)]) is None) == is_allowed


def test_copilots_list_is_read_as_its_model_reads_it():
    listing = (
        "<available_skills>\n<skill>\n  <name>a</name>\n  <description>x &lt;y&gt;\nz</description>\n</skill>\n"
        "Additional skills available (invoke by name): b, c\n</available_skills>"
    )
    assert read_descriptions(listing) == {"a": "x <y>\nz", "b": "", "c": ""}
