"""What a version stored opens in every later one. Each folder here is a scripted run, and is never regenerated."""

import json
import os
import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval import InputError, Results, Settings, runner
from skill_eval.models.run import RUN_FORMAT
from skill_eval.runner.store import Store
from tests.support import play
from tests.support.runs import judge_requests

EVERY_CHECK = "format-1-every-check/out"
"""It has every kind of assertion of format 1, and a scorecard."""
RUNS = ["format-1/out", EVERY_CHECK, "format-1-every-check/net-gain", "format-2/out", "format-2/net-gain"]


def copy_here(name):
    """Copies a run and its eval files to the current folder, and gives the run's folder."""
    project, out = name.split("/")
    shutil.copytree(Path(__file__).with_name(project), Path.cwd(), dirs_exist_ok=True)
    edit(Path(out, "run.json"), "/project/", f"{Path.cwd().as_posix()}/")
    return Path(out)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def stored_results(out):
    return Results.model_validate_json((out / "results.json").read_bytes())


def verdicts(results):
    (suite,) = results.suites
    trials = [trial for case in suite.cases for trial in case.trials]
    return {
        "status": suite.status,
        "pass_rate": suite.pass_rate,
        "net_verdict": suite.net_verdict,
        "comparisons": [(each.against, each.delta, each.verdict) for each in suite.comparisons],
        "scorecards": [variant.scorecard for variant in suite.variants],
        "trials": [(trial.status, trial.score, trial.assertions, trial.notes) for trial in trials],
    }


def regrade(out, **flags):
    return runner.regrade(out, Settings(**flags), os.environ).results


@pytest.fixture(params=RUNS)
def out(request, here):
    return copy_here(request.param)


def test_every_format_has_a_run_here():
    formats = {
        json.loads((Path(__file__).parent / name / "run.json").read_bytes())["format"] for name in RUNS
    }
    assert formats == set(range(1, RUN_FORMAT + 1))


def test_it_reads_and_reports_as_it_did_and_stays_as_it_was(out):
    before, record = stored_results(out), (out / "run.json").read_bytes()
    assert verdicts(skill_eval.read(out)) == verdicts(before)
    assert verdicts(runner.report(out).results) == verdicts(before)
    assert (out / "run.json").read_bytes() == record


def test_its_assertions_have_the_labels_of_their_grades(out):
    store = Store(out)
    cases = {case.id: case for case in store.read_run().suites[0].cases}
    for trial in store.read_trials():
        labels = [each.label for each in cases[trial.case].assertions_under(trial.variant)]
        assert labels == [grade.text for grade in trial.grades]


def test_regrading_it_asks_about_nothing_that_is_unchanged(out):
    """There are no credentials, so any question to the judge would be refused."""
    before = stored_results(out)
    results = regrade(out)
    assert results.notes == ()
    assert verdicts(results) == verdicts(before)
    assert json.loads((out / "run.json").read_bytes())["format"] == RUN_FORMAT


def test_regrading_keeps_every_verdict_while_the_eval_files_are_gone_and_once_they_are_back(out):
    before = stored_results(out)
    (evals,) = Store(out).read_run().paths
    evals.rename("moved")
    for _ in range(2):  # The second time from what the first has stored.
        results = regrade(out)
        assert all("keeps its stored assertions" in note for note in results.notes)
        assert verdicts(results) == verdicts(before)
    Path("moved").rename(evals)
    results = regrade(out)
    assert results.notes == ()
    assert verdicts(results) == verdicts(before)


def test_regrading_format_1_asks_only_about_the_criterion_that_changed(here, serve):
    out, model = copy_here("format-1/out"), serve(play("unused"))
    edit(Path("guide/evals/greet.yaml"), "Says hello", "Says farewell")
    assert regrade(out).notes == ()
    assert [list(request.criteria.values()) for request in judge_requests(model)] == [["Says farewell"]] * 2


def test_format_1_keeps_its_figures_its_files_and_its_eval_files(here):
    (suite,) = runner.report(copy_here("format-1/out")).results.suites
    assert (suite.status, suite.pass_rate, suite.passed) == ("passed", 83.3, 4)
    assert "noted" in Path("out/report.html").read_text("utf-8")
    catalog = skill_eval.load("guide")
    assert list(catalog.all_problems()) == []
    assert [each.weight for each in catalog.suites[0].cases[0].assertions] == [1, 1, 1, 2, 1]


@pytest.mark.parametrize("name", [EVERY_CHECK, "format-2/out"])
def test_its_shard_merges(here, name):
    out = copy_here(name)
    edit(out / "run.json", '"shard":null', '"shard":"1/1"')
    assert verdicts(runner.merge([out], Path("merged")).results) == verdicts(stored_results(out))
    assert verdicts(skill_eval.read("merged")) == verdicts(stored_results(out))


def test_it_opens_without_the_plugins_behind_its_checks_and_its_agent(here):
    out = copy_here("format-2/out")
    before = stored_results(out)
    edit(out / "run.json", '"type":"output_contains"', '"type":"shouts"')
    edit(out / "run.json", '"no_cache":true', '"no_cache":true,"agent":"gone"')
    edit(out / "run.json", '"shard":null', '"shard":"1/1"')
    for path in out.glob("trials/*/*/*.json"):
        edit(path, '"agent": "claude-code"', '"agent": "gone"')
    assert verdicts(runner.report(out).results) == verdicts(before)
    assert verdicts(runner.merge([out], Path("merged")).results) == verdicts(before)


def test_regrading_passes_over_a_trial_of_another_run(here):
    out = copy_here("format-1-every-check/net-gain")
    shutil.copytree("out/trials/guide", out / "trials/guide")
    before = stored_results(out)
    assert verdicts(regrade(out)) == verdicts(before)


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("format-2/out", '"format":2', '"format":3', "format 3, and this version reads up to 2. Upgrade"),
        ("format-2/out", '"format":2', '"format":0', "it is damaged"),
        ("format-2/out", '"format":2', '"format":"2"', "it is damaged"),
        ("format-2/out", '"format":2', '"format":1', "it is damaged"),
        ("format-2/out", '"subject":"with-skill"', '"subject":"other"', "it is damaged"),
        ("format-2/out", '"skill":0', '"skill":7', "it is damaged"),
        (EVERY_CHECK, '"type":"tcp"', '"type":"udp"', "it is damaged"),
        (EVERY_CHECK, '"defaults":{}', '"defaults":[]', "it is damaged"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(here, name, old, new, words):
    out = copy_here(name)
    edit(out / "run.json", old, new)
    with pytest.raises(InputError, match=words):
        skill_eval.read(out)
