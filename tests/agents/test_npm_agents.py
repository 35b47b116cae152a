"""What only the real Copilot and OpenCode can show. Each start costs seconds, so each test shows several things."""

import json
import os
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest

import skill_eval
from skill_eval.agents import AGENTS
from skill_eval.errors import RateLimitError, SilentApiError, TransientError, TrialError
from skill_eval.models.skill import Skill
from skill_eval.testing import Fail, Say, Use
from skill_eval.testing.server import KEY
from tests.agents.stage import GUIDE, Stage
from tests.support import bash, load_skill, play, skill_md, write

pytestmark = pytest.mark.usefixtures("npm_agents")
both = pytest.mark.parametrize("name", ["copilot", "opencode"])


def in_order(*replies):
    """For replies that `play` cannot tell apart: a retry's, or a subagent's."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


@both
def test_only_what_is_granted_is_done_and_by_subagents_too(name, serve):
    served = serve(
        in_order(
            bash("touch early"),
            load_skill("handbook"),
            bash("touch late"),
            Use("Write", {"file_path": "src/new.txt", "content": "new"}),
            Use("Write", {"file_path": "top.txt", "content": "new"}),
            Use("Edit", {"file_path": "src/old.txt", "old_string": "old", "new_string": "edited"}),
            Use("Read", {"file_path": "secret.txt"}),
            Use("Grep", {"pattern": "edited", "path": "src"}),
            Use("Read", {"file_path": "../.gitconfig"}),
            bash("cat missing"),
            Use("Agent", {"subagent_type": "general" + "-purpose" * (name == "copilot"), "prompt": "Go."}),
            bash("rm src/old.txt"),
            Say("The subagent's words."),
            Say("Done."),
        )
    )
    stage = Stage(
        AGENTS[name],
        skill=GUIDE.model_copy(update={"alias": "handbook", "allowed_tools": ("Bash(touch:*)",)}),
        files={
            ".agents/skills/guide/SKILL.md": skill_md("handbook"),
            "src/old.txt": "old",
            "secret.txt": "x",
        },
        allowed_tools=("Edit(src/**)",),
        disallowed_tools=("Read(secret.txt)",),
    )
    transcript = stage.run()

    assert [(c.name, c.failed, c.refused, c.allow_with, c.by_subagent) for c in transcript.tool_calls] == [
        ("Bash", True, True, "Bash(touch:*)", False),
        ("Skill", False, False, None, False),
        ("Bash", False, False, None, False),
        ("Write", False, False, None, False),
        ("Write", True, True, "Edit(./**)", False),
        ("Edit", False, False, None, False),
        ("Read", True, True, None, False),
        ("Grep", False, False, None, False),
        ("Read", True, True, "Read", False),
        ("Bash", True, False, None, False),
        ("Agent", False, False, None, False),
        ("Bash", True, True, "Bash(rm:*)", True),
    ]
    assert transcript.tool_calls[3].input == {"file_path": "src/new.txt", "content": "new"}
    assert "Bash(touch early) has not been granted." in served.requests[1].tool_results[0]
    workspace = stage.trial_env.workspace
    made = {path.relative_to(workspace).as_posix() for path in workspace.rglob("*") if path.is_file()}
    assert made == {".agents/skills/guide/SKILL.md", "late", "secret.txt", "src/new.txt", "src/old.txt"}
    assert (workspace / "src/old.txt").read_text() == "edited"
    assert (transcript.skills_loaded, transcript.listed) == (("guide",), {"guide": "whole"})
    assert [event.text for event in transcript.events if event.kind == "message"] == ["Help me.", "Done."]
    assert (transcript.turns, transcript.usage.input_tokens) == (12, 14_000)
    assert transcript.usage.cost_usd == pytest.approx(14 * 0.006)


@both
def test_a_run_sees_mocks_and_nothing_of_the_users(name, serve, here, monkeypatch):
    home = Path(os.environ["HOME"])
    own = {
        f"{folder}/skills/mine/SKILL.md": skill_md("mine") for folder in (".agents", ".claude", ".copilot")
    }
    write(home, own | {"AGENTS.md": "The user's own rule.", "tmp/.keep": ""})
    subprocess.run(["git", "init", "--quiet", home], check=True)
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))  # So the user's home is above every workspace.
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setenv("GITHUB_TOKEN", "ghs_madeUpJobToken0123456789")
    case = """
        prompt: Help me.
        activation: forced
        system_prompt: Mind the gap.
        allowed_tools: ["Bash(printenv:*)", "Bash(tac:*)"]
        files:
          - {path: AGENTS.md, content: The project's rule.}
          - {path: .agents/skills/guide/SKILL.md, content: "---\\nname: guide\\ndescription: An old copy.\\n---\\nOld."}
        mocks: {rg: mocked rg, tac: mocked tac}
        checks: [{output_contains: Done}]
    """
    write(here, {"guide/SKILL.md": skill_md(body="Pay $1 with care."), "guide/evals/a.yaml": case})
    served = serve(play(bash("rg x; tac x; printenv"), "Done."))
    results = skill_eval.run("guide", agent=name, baseline=True, trials=1, retry_delay=0)

    assert results.status == "passed"
    last = {"Pay $1 with care." in each.text: each for each in served.requests if each.step}
    assert ("guide" in last[True].skills, "guide" in last[False].skills) == (True, False)
    for request in last.values():
        system = json.dumps(request.body["system"])
        assert "mine" not in request.skills and "user's own rule" not in system
        assert "Mind the gap." in system and "The project's rule." in system
        [output] = request.tool_results
        assert output.split()[:4] == ["mocked", "rg", "mocked", "tac"] and "SKILL_EVAL_TRIAL" in output
        assert KEY not in output and "XDG_CONFIG_HOME" not in output
        assert request.headers["x-api-key"] == KEY
        assert "madeUpJobToken" not in json.dumps([request.body, request.headers])

    skill_eval.run("guide", agent=name, baseline=True, trials=1)
    assert len(served.requests) == 4, "The second run reuses both trials."


@both
def test_a_trigger_costs_one_request(name, serve):
    served = serve(play(load_skill(), "Done."))
    transcript = Stage(AGENTS[name], triggers_only=True).run()
    assert (transcript.ending, transcript.skills_loaded) == ("skill_loaded", ("guide",))
    assert (len(served.requests), transcript.usage.input_tokens) == (1, 1000)


@both
def test_a_request_is_retried_a_few_times_and_then_it_is_a_fault(name, serve):
    served = serve(in_order(Fail(500), bash("echo one"), Fail(429, retry_after=0.1)))
    stage = Stage(AGENTS[name])
    with pytest.raises(RateLimitError, match="429"):
        stage.run()
    assert len(served.requests) in (5, 6)  # A retry may slip out while Copilot is being stopped.
    assert len(stage.waits) == 3
    assert stage.session.transcript.usage.output_tokens == 100


@both
def test_an_empty_reply_is_a_fault(name, serve):
    serve(play(""))
    with pytest.raises(TransientError, match="empty reply"):
        Stage(AGENTS[name]).run()


@both
def test_a_silent_api_is_a_fault(name, serve, request):
    over = threading.Event()
    request.addfinalizer(over.set)
    serve(lambda request: over.wait(60) and Say("late"))
    with pytest.raises(SilentApiError):
        Stage(AGENTS[name], timeout=1).run()


def test_a_skill_that_copilot_drops_is_a_fault(serve):
    serve(play("Done."))
    long = skill_md().replace("about", "word " * 260)
    with pytest.raises(TrialError, match=r"missing from Copilot's own list.*1,024"):
        Stage(AGENTS["copilot"], files={".agents/skills/guide/SKILL.md": long}).run()


def test_copilot_sends_bare_names_once_its_list_is_full(serve):
    served = serve(play("Done."))
    skills = [Skill(name=f"s{number:02}", description="word " * 180) for number in range(30)]
    files = {
        f".agents/skills/{skill.name}/SKILL.md": f"---\nname: {skill.name}\ndescription: {skill.description}\n---\nx"
        for skill in skills
    }
    stage = Stage(AGENTS["copilot"], skill=skills[0], companions=skills[1:], files=files)
    listing = stage.agent.observe_listing(stage.config, stage.trial_env, served.url)
    stage.trial_env.close()

    whole = {entry.skill for entry in listing.entries if entry.listed == "whole"}
    assert whole == {name for name in served.requests[0].skills if name.startswith("s")}
    assert {entry.listed for entry in listing.entries} == {"whole", "name-only"}
    assert listing.over == (30 - len(whole)) * 900
