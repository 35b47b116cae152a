"""What the case gave the agent, and whose call was whose: through the real agents and the scripted model."""

import re
import shutil

import pytest

import skill_eval
from skill_eval.agents import AGENTS
from skill_eval.cli import main
from skill_eval.testing import Use, responses
from tests.agents.stage import Stage
from tests.support import bash, load_skill, play, skill_md, write

CASE = "prompt: Count\nfixture: fixtures/shop\nallowed_tools: [Bash]\n"


def make(here, case, files=None):
    texts = {"SKILL.md": skill_md(), "evals/case.yaml": case, "evals/fixtures/shop/orders.csv": "ORIGINAL"}
    write(here / "guide", texts | (files or {}))


def records(model):
    return [request.prompt for request in model.requests if request.schema]


def run(**settings):
    return skill_eval.run("guide", sandbox="off", **settings).suites[0].cases[0].trials[0]


def regrade(*arguments):
    with pytest.raises(SystemExit):
        main(["regrade", *arguments])


def test_named_inputs_are_shown_as_they_were_and_the_skills_files_are_not(here, serve):
    model = serve(play(load_skill(), bash("echo EDITED > orders.csv; rm old.txt"), "done"))
    case = CASE + (
        "files: [{path: old.txt, content: FORMER}, {path: app.log, content: IGNORED}]\nignore: ['*.log']\n"
        "setup: ['echo SEEDED > seed.txt; cp .claude/skills/guide/rules.md copy.md; ln -s seed.txt ln.txt']\n"
        "criteria: ['Agrees with orders.csv, app.log, seed.txt, ln.txt, copy.md and case.yaml']\n"
    )
    make(here, case, {"rules.md": "THE RULES"})
    run()
    (record,) = records(model)
    shown = dict(re.findall(r"agent's work\): (.*)\">\n(.*)", record))
    assert shown.items() >= {"orders.csv": "ORIGINAL", "app.log": "IGNORED", "seed.txt": "SEEDED"}.items()
    assert {name for name in shown if "(not read)" in name} == {"copy.md (not read)", "ln.txt (not read)"}
    assert 'as it was before: old.txt">\nFORMER' in record
    assert "THE RULES" not in record


def test_variants_get_the_same_record_whatever_their_system_prompts_and_configuration(here, serve):
    model = serve(play("done"))
    variants = (
        "variants:\n- {name: plain}\n- {name: guided, system_prompt: VARIANT, overlay: fixtures/config}\n"
    )
    files = {"evals/fixtures/config/CLAUDE.md": "OVERLAID", "evals/eval-config.yaml": variants}
    make(here, CASE + "system_prompt: Sign as Ada.\ncriteria: [Leaves CLAUDE.md alone]\n", files)
    run(trials=1)
    first, second = records(model)
    assert first == second
    assert 'is="system prompt">\nSign as Ada.' in first


def test_a_later_criterion_gets_the_attempts_inputs_and_never_todays(here, serve):
    model = serve(play(load_skill(), "done"))
    big = {"evals/fixtures/shop/big.csv": "BIG\n" * 200_000}
    make(here, CASE + "system_prompt: Sign as Ada.\ncriteria: [Counts]\n", big)
    run()
    assert "ORIGINAL" not in records(model)[0]

    make(here, CASE + "system_prompt: Sign as Ada.\ncriteria: [Agrees with orders.csv]\n")
    assert run(out=here / "reused").reused
    assert "ORIGINAL" in records(model)[1]

    # Only a new attempt can keep a file that was too big to keep unasked.
    make(here, CASE + "system_prompt: Sign as Ada.\ncriteria: [Agrees with big.csv]\n")
    assert not run().reused
    assert "BIG\nBIG" in records(model)[2]

    today = {"evals/fixtures/shop/orders.csv": "TODAY"}
    make(here, CASE + "system_prompt: Sign as Bob.\ncriteria: [Joins orders.csv and big.csv]\n", today)
    regrade("reused")
    shutil.rmtree(here / "guide")
    regrade("reused", "--no-cache")
    assert len(records(model)) == 5
    for record in records(model)[3:]:
        assert all(part in record for part in ("ORIGINAL", "big.csv (not read)", "Sign as Ada."))
        assert "TODAY" not in record


def test_a_secret_and_an_unnamed_hidden_file_are_not_stored(here, serve, monkeypatch):
    serve(play(load_skill(), "done"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-ant-made-up-Zq7Xw2Jv9K")
    files = {"evals/fixtures/shop/orders.csv": f"paid {key}", "evals/fixtures/shop/.env": "HIDDEN"}
    make(here, CASE + "criteria: [Agrees with orders.csv]\n", files)
    run(out=here / "out")
    (blob,) = (here / "out/trials/_files").iterdir()
    assert blob.read_text().startswith("paid ")
    assert "Zq7Xw2Jv9K" not in blob.read_text()


@pytest.mark.parametrize("agent", ["claude-code", "codex"])
def test_a_subagents_calls_are_marked_and_its_words_are_not_the_agents(serve, monkeypatch, agent):
    call = responses._call

    def namespaced(kind, name, **fields):
        return call(kind, name, **fields) | ({"namespace": "multi_agent_v1"} if name == "spawn_agent" else {})

    monkeypatch.setattr(responses, "_call", namespaced)
    delegate = Use("Agent", {"description": "d", "prompt": "Assist", "run_in_background": False})
    if agent == "codex":
        delegate = Use("spawn_agent", {"message": "Assist"})
    wait = "until [ -f inner ]; do sleep 0.1; done; sleep 1"
    outer, inner = play(delegate, bash(wait), "done"), play(bash("touch inner"), "the subagent's words")
    serve(lambda request: (outer if "Help me" in request.prompt else inner)(request))
    config = {"model": "scripted"} if agent == "codex" else {}
    transcript = Stage(AGENTS[agent], timeout=60, allowed_tools=("Bash", "Agent"), **config).run()
    whose = {each.input.get("command", each.name): each.by_subagent for each in transcript.tool_calls}
    assert whose == {"Agent": False, "touch inner": True, wait: False}
    assert [event.text for event in transcript.events[1:] if event.kind == "message"] == ["done"]
