"""Whole runs under `--judge-provider`."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

import skill_eval
from skill_eval import dry_run, loading, runner
from skill_eval.authoring.scaffold import scaffold
from skill_eval.doctor import examine
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.settings import Settings
from skill_eval.testing import Fail, Say, ScriptedModel, answer, verdicts
from skill_eval.testing.server import OPENAI_KEY
from tests.support.runs import ECHO, judge_requests, make_skill, only_trial, run

OPENAI = {"judge_provider": "openai", "judge_model": "local"}
JUDGED = {"one": {"criteria": ["Says hello"]}}


def agree(request):
    if not request.schema:
        return Say("hello?")
    fields = request.schema["properties"]
    if "task_complete" in fields:
        return answer(task_complete=True)
    if "scores" in fields:
        return answer(scores=[{"label": label, "rating": 4} for label in "AB"])
    if "cases" in fields:
        cases = [
            {"name": "n", "prompt": "p", "expect_skill": each, "criteria": ["c"]} for each in (True, False)
        ]
        return answer(cases=cases)
    return verdicts(request, lambda criterion: "hello" if "hello" in criterion else "ready")


def asked(model):
    """Which API and which model each request went to."""
    return [
        ("openai" if "response_format" in each.body else "anthropic", each.body["model"])
        for each in judge_requests(model)
    ]


@pytest.fixture
def server(here, serve, monkeypatch):
    """With no Anthropic key anywhere."""
    model = serve(agree)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    return model


def test_codex_with_a_judge_and_a_simulated_user_needs_no_anthropic_key(here, server):
    make_skill(here, {"one": {"criteria": ["Says hello"], "user": {"persona": "Busy"}}})
    results = run(agent="codex", activation="forced", **OPENAI)
    assert results.status == "passed" and asked(server) == [("openai", "local")] * 2
    assert results.totals.cost_usd is None


@pytest.mark.parametrize(("own", "used"), [("gpt-5", "gpt-5"), ("haiku", "local")])
def test_comparative_judging_goes_to_the_provider(own, used, here, server):
    make_skill(here, {"one": {"compare": {"criteria": ["Is clear"], "model": own}}})
    run(**ECHO, **OPENAI, baseline=True, trials=1)
    assert asked(server) == [("openai", used)]


def test_drafts_need_no_anthropic_key(here, server):
    skill, flags = make_skill(here, {}), Settings(judge_provider="openai")
    with pytest.raises(InputError, match="Give --model"):
        list(scaffold(skill, os.environ, workflow=False, generate=True, model=None, flags=flags))
    lines = list(scaffold(skill, os.environ, workflow=False, generate=True, model="local", flags=flags))
    assert "local drafted 2 cases." in lines and asked(server) == [("openai", "local")]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"judge_provider": "openai"}, "Give --judge-model"),
        (OPENAI | {"max_cost": 1}, "Leave out --max-cost"),
    ],
)
def test_no_model_or_no_price_is_refused_before_anything_runs(given, message, here, server):
    make_skill(here, JUDGED)
    with pytest.raises(InputError, match=message):
        run(**given)
    assert not server.requests and not Path(".skill-eval").exists()


def test_a_run_that_asks_no_judge_needs_neither_model_nor_key(here):
    make_skill(here, {"one": {}})
    assert run(**ECHO, judge_provider="openai").status == "passed"


def test_a_dry_run_does_not_take_claudes_price_for_another_providers(here):
    skill = make_skill(here, JUDGED)
    flags = Settings(**ECHO, judge_provider="openai", judge_model="anthropic/claude-sonnet-5")
    preview = dry_run.preview(loading.load([skill], flags, os.environ), flags, os.environ)
    assert "Estimated cost: unknown" in preview and "and the judge (anthropic/claude-sonnet-5)" in preview


def test_a_rejected_key_stops_the_run_and_is_stored_nowhere(here, serve):
    model = serve(lambda request: Fail(401, f"Incorrect API key provided: {OPENAI_KEY}"))
    make_skill(here, {f"c{number}": JUDGED["one"] for number in range(6)})
    results = run(**ECHO, **OPENAI, jobs=1)
    assert results.status == "inconclusive" and len(model.requests) == 1
    assert not any(OPENAI_KEY.encode() in file.read_bytes() for file in here.rglob("*") if file.is_file())


def test_the_key_reaches_no_trial_and_a_case_cannot_redirect_it(here, server):
    with ScriptedModel(agree) as other:
        make_skill(here, {"one": {"criteria": ["Says hello"], "env": {"OPENAI_BASE_URL": f"{other.url}/v1"}}})
        Path("agent.py").write_text("import os; print('hello', 'OPENAI_API_KEY' in os.environ)")
        run(agent="command", agent_command=f"'{sys.executable}' agent.py", pass_env="OPENAI_A*", **OPENAI)
    assert "hello False" in server.requests[0].text and not other.requests


def test_a_grade_is_reused_only_for_the_same_provider_and_server(here, serve, monkeypatch):
    first = serve(agree)
    make_skill(here, JUDGED)
    for given in (OPENAI, OPENAI, {"judge_model": "local"}):
        run(**ECHO, **given)
    assert asked(first) == [("openai", "local"), ("anthropic", "local")]
    second = serve(agree)
    assert only_trial(run(**ECHO, **OPENAI)).reused and asked(second) == [("openai", "local")]


def test_the_default_providers_key_holds_the_model_alone():
    assert client.judge_identity("claude-haiku-4-5", os.environ, Settings()) == "claude-haiku-4-5"


def test_regrade_can_change_the_provider(here, serve):
    model = serve(agree)
    make_skill(here, JUDGED)
    run(**ECHO)
    with pytest.raises(InputError, match="Give --judge-model"):
        runner.regrade(Path(".skill-eval"), Settings(judge_provider="openai"), os.environ)
    runner.regrade(Path(".skill-eval"), Settings(**OPENAI), os.environ)
    assert asked(model)[1:] == [("openai", "local")]


def test_each_skill_is_judged_by_the_provider_in_its_own_settings(here, serve):
    model = serve(agree)
    make_skill(here, JUDGED, name="first", files={"evals/eval-config.yaml": json.dumps(OPENAI)})
    make_skill(here, JUDGED, name="second")
    assert run(".", **ECHO).status == "passed"
    assert sorted(asked(model)) == [("anthropic", "claude-sonnet-5-6"), ("openai", "local")]


@pytest.mark.parametrize(
    ("given", "own", "used"),
    [
        ({}, "gpt-5", "claude-sonnet-5-6"),
        ({}, "claude-haiku-4-5", "claude-haiku-4-5"),
        (OPENAI, "gpt-5", "gpt-5"),
        ({"judge_provider": "openai"}, "gpt-5", "gpt-5"),
        (OPENAI, "anthropic/claude-haiku-4.5", "anthropic/claude-haiku-4.5"),
        (OPENAI, "haiku", "local"),
    ],
)
def test_a_cases_own_judge_is_used_where_the_provider_serves_it(given, own, used, here, serve):
    model = serve(agree)
    make_skill(here, {"one": JUDGED["one"] | {"judge_model": own}})
    warnings = [each.message for each in skill_eval.load("guide", **given).all_problems()]
    run(**ECHO, **given)
    assert [name for _, name in asked(model)] == [used]
    assert [f'"{own}" is not used' in each for each in warnings] == [True] * (own != used)


@pytest.mark.parametrize(
    ("given", "code", "line"),
    [
        (OPENAI, 0, "ok    judge    local gave a verdict, with OPENAI_API_KEY, sent to http://127.0.0.1"),
        (
            OPENAI | {"dry_run": True},
            0,
            "skip  judge    Not tried, because of --dry-run: local, with OPENAI_",
        ),
        ({"judge_provider": "openai"}, 2, "FAIL  provider --judge-provider openai has no default model"),
    ],
)
def test_doctor_tries_the_provider(given, code, line, here, server):
    lines = []
    assert examine([make_skill(here, JUDGED)], Settings(**ECHO, **given), os.environ, lines.append) == code
    assert any(each.startswith(line) for each in lines), lines


def test_a_server_that_takes_no_images_still_grades_what_needs_none(here, serve):
    def refuse_images(request):
        if "image_url" in json.dumps(request.body):
            return Fail(500, "image input is not supported")
        return agree(request)

    model = serve(refuse_images)
    draw = "from PIL import Image; Image.new('RGB', (2, 2)).save('dot.png'); print('hello')"
    make_skill(here, JUDGED)
    trial = only_trial(run(**OPENAI, agent="command", agent_command=shlex.join([sys.executable, "-c", draw])))
    assert trial.status == "passed" and "takes no images" in " ".join(trial.notes)
    assert "dot.png (not read)" in judge_requests(model)[-1].text
