"""What a release stored opens in every later one. Each folder here is a scripted run, and is never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval import pipeline
from skill_eval.domain.record import FORMAT


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request, here):
    shutil.copytree(Path(__file__).with_name(f"format-{request.param}"), here, dirs_exist_ok=True)
    return json.loads(Path("out/results.json").read_text("utf-8"))


def test_its_results_open(stored):
    assert skill_eval.Results.model_validate(stored).suites[0].passed == 4


def test_its_trials_give_the_same_verdicts(stored):
    (suite,) = pipeline.report(Path("out")).results.suites
    assert (suite.status, suite.pass_rate, suite.comparisons[0].verdict) == ("passed", 83.3, "unclear")
    verdicts = [[grade.passed for grade in trial.assertions] for trial in suite.cases[0].trials]
    assert verdicts == [[True, False, True, True, True]] * 2
    assert "noted" in Path("out/report.html").read_text("utf-8")


def test_its_eval_files_load(stored):
    catalog = skill_eval.load("guide")
    assert list(catalog.all_problems()) == []
    assert [each.weight for each in catalog.suites[0].cases[0].assertions] == [1, 1, 1, 2, 1]
