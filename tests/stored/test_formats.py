"""What a release stored opens in every later one. Each folder here is a scripted run, and is never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval import runner
from skill_eval.runner.store import Store


@pytest.fixture(params=[1])
def stored(request, here):
    shutil.copytree(Path(__file__).with_name(f"format-{request.param}"), here, dirs_exist_ok=True)
    return json.loads(Path("out/results.json").read_text("utf-8"))


def test_its_results_open(stored):
    assert skill_eval.Results.model_validate(stored).suites[0].passed == 4


def test_its_trials_give_the_same_verdicts(stored):
    (suite,) = runner.report(Path("out")).results.suites
    assert (suite.status, suite.pass_rate, suite.comparisons[0].verdict) == ("passed", 83.3, "unclear")
    verdicts = [[grade.passed for grade in trial.assertions] for trial in suite.cases[0].trials]
    assert verdicts == [[True, False, True, True, True]] * 2
    assert "noted" in Path("out/report.html").read_text("utf-8")


def test_its_eval_files_load(stored):
    catalog = skill_eval.load("guide")
    assert list(catalog.all_problems()) == []
    assert [each.weight for each in catalog.suites[0].cases[0].assertions] == [1, 1, 1, 2, 1]


@pytest.fixture(params=["out", "net-gain"])
def every_check(request, here):
    """A run of format 1 with every kind of assertion and a scorecard, and one that is gated by net gain."""
    shutil.copytree(Path(__file__).with_name("format-1-every-check"), here, dirs_exist_ok=True)
    record = Path(request.param, "run.json")
    record.write_text(record.read_text("utf-8").replace("/project/", f"{here.as_posix()}/"), "utf-8")
    return Path(request.param)


def verdicts(results):
    (suite,) = results.suites
    trials = [trial for case in suite.cases for trial in case.trials]
    grades = [(trial.status, trial.score, trial.assertions) for trial in trials]
    return (
        suite.status,
        suite.pass_rate,
        suite.net_verdict,
        [each.scorecard for each in suite.variants],
        grades,
    )


def test_every_kind_of_check_reports_as_it_did(every_check):
    before = skill_eval.Results.model_validate_json((every_check / "results.json").read_bytes())
    assert verdicts(runner.report(every_check).results) == verdicts(before)


def test_regrading_it_asks_about_nothing_that_is_unchanged(every_check):
    before = skill_eval.Results.model_validate_json((every_check / "results.json").read_bytes())
    results = runner.regrade(every_check, skill_eval.Settings(), {}).results
    assert results.notes == ()
    assert verdicts(results) == verdicts(before)


def test_regrading_it_keeps_every_verdict_when_the_eval_files_are_gone(every_check):
    before = skill_eval.Results.model_validate_json((every_check / "results.json").read_bytes())
    for folder in ("guide", "tasks"):
        shutil.rmtree(folder)
    for _ in range(2):  # The second time from what the first has stored.
        results = runner.regrade(every_check, skill_eval.Settings(), {}).results
        assert all("keeps its stored assertions" in note for note in results.notes)
        assert verdicts(results) == verdicts(before)


def test_its_assertions_get_the_labels_that_the_release_gave_them(every_check):
    store = Store(every_check)
    cases = {case.id: case for case in store.read_run().suites[0].cases}
    for trial in store.read_trials():
        labels = [each.label for each in cases[trial.case].assertions_under(trial.variant)]
        assert labels == [grade.text for grade in trial.grades]
