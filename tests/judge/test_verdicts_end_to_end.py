import json
import os
from pathlib import Path

import pytest

from skill_eval import Settings, runner
from skill_eval.runner import planned_trial
from skill_eval.testing.script import answer
from tests.judge.support import verdict
from tests.support import write
from tests.support.runs import ECHO, judge_requests, make_skill, only_trial, run, trials


def judge(**fields):
    return lambda request: answer(verdicts=[verdict(id, **fields) for id in request.criteria])


def regrade(**flags):
    return runner.regrade(Path(".skill-eval"), Settings(**flags), os.environ).results


def asked(model):
    """The criteria of each request since the last call."""
    criteria = [list(request.criteria.values()) for request in judge_requests(model)]
    model.requests.clear()
    return criteria


def test_a_verdict_that_was_not_shown_is_an_error_and_is_not_cached(here, serve):
    model = serve(judge(passed=False, not_shown=True))
    make_skill(here, {"a": {"criteria": ["Looks right"]}})
    for _ in range(2):
        results = run(**ECHO)
        assert (results.status, only_trial(results).status) == ("inconclusive", "error")
        assert asked(model) == [["Looks right"]]


def test_every_report_tells_of_a_pass_that_stays_unverified(here, serve):
    model = serve(judge(evidence="3 tests passed"))
    make_skill(here, {"a": {"criteria": ["Tests pass"]}})
    assert run(**ECHO).status == "passed"
    assert len(asked(model)) == 2
    for name in ("summary.md", "report.html", "junit.xml"):
        assert "1 pass is unverified" in Path(".skill-eval", name).read_text("utf-8")
    stored = json.loads(Path(".skill-eval/results.json").read_bytes())
    assert stored["suites"][0]["cases"][0]["trials"][0]["assertions"][0]["verified"] is False


def test_a_criterion_about_the_skill_is_not_compared_and_follows_the_skills_text(here, serve):
    model = serve(judge())
    about = {"description": "Uses the house style", "about_skill": True}
    make_skill(here, {"a": {"criteria": ["Greets", about]}})
    results = run(**ECHO, baseline=True, trials=1)
    assert [[grade.compared for grade in trial.assertions[:2]] for trial in trials(results)] == [
        [True, False]
    ] * 2
    assert sorted(asked(model)) == [["Greets"]] * 2 + [["Uses the house style"]] * 2

    write(here, {"guide/SKILL.md": Path("guide/SKILL.md").read_text("utf-8") + "Sign it."})
    run(**ECHO, baseline=True, trials=1)
    assert sorted(asked(model)) == [["Greets"]] + [["Uses the house style"]] * 2


@pytest.mark.parametrize("name", ["JUDGE_PROMPT", "RECORD_VERSION"])
def test_after_an_upgrade_regrade_keeps_the_verdicts_and_run_asks_anew(here, serve, monkeypatch, name):
    model = serve(judge())
    make_skill(here, {"a": {"criteria": ["Greets"]}})
    run(**ECHO)
    asked(model)
    monkeypatch.setattr(planned_trial, name, "another")
    assert only_trial(regrade()).status == "passed"
    assert asked(model) == []
    run(**ECHO)
    assert asked(model) == [["Greets"]]


@pytest.mark.parametrize(
    "change", [{"context": "A bow"}, {"scaled": True}, {"judge_model": "other"}, {"about_skill": True}]
)
def test_regrade_asks_about_what_changed_wherever_it_now_stands(here, serve, change):
    model = serve(judge(score=1))
    make_skill(here, {"a": {"criteria": ["Greets", "Is brief"]}})
    run(**ECHO)
    asked(model)
    make_skill(here, {"a": {"criteria": [{"text": "Is brief", "weight": 2}, {"text": "Greets", **change}]}})
    regrade()
    assert asked(model) == [["Greets"]]
    regrade()
    assert asked(model) == []


@pytest.mark.parametrize("change", ["no_cache", "judge_model", "pin"])
def test_regrade_asks_about_all_for_another_judge_or_with_no_cache(here, serve, monkeypatch, change):
    model = serve(judge())
    make_skill(here, {"a": {"criteria": ["Greets", "Is brief"]}})
    run(**ECHO)
    asked(model)
    if change == "pin":
        monkeypatch.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL", "team-sonnet")
    regrade(**{"no_cache": {"no_cache": True}, "judge_model": {"judge_model": "other"}, "pin": {}}[change])
    assert asked(model) == [["Greets", "Is brief"]]


def test_validate_warns_of_a_reference_that_the_skill_lacks_and_not_of_one_that_is_work(here, cli):
    criteria = ["Reads references/rule.md", "reference/api.md covers every endpoint"]
    make_skill(here, {"a": {"criteria": criteria}}, files={"references/rules.md": "Greet."})
    done = cli("validate", "guide")
    said = " ".join((done.stdout + done.stderr).split())
    assert 'Did you mean "references/rules.md"?' in said and "api.md" not in said
