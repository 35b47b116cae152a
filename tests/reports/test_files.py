"""What `write_reports` and the exports put on disk."""

import json
from xml.etree import ElementTree

import pytest

from skill_eval.analysis import analyse
from skill_eval.errors import SkillEvalError
from skill_eval.models.results import Results
from skill_eval.reports import junit
from skill_eval.reports.exports import write_exports
from skill_eval.reports.writing import write_reports
from skill_eval.settings import REPORTERS
from tests.analysis.builders import WITHOUT, alike, refused, suite, trial, versus, whole_run
from tests.reports.samples import Blobs, analysed, answer, graded, hostile_suite, results_of
from tests.support import write


def test_all_four_files_are_written_and_the_results_read_back(tmp_path):
    results, trials = analysed(hostile_suite())
    write_reports(results, trials, Blobs().get, tmp_path / "out")
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"results.json", "summary.md", "junit.xml", "report.html"}
    assert Results.model_validate_json((tmp_path / "out/results.json").read_bytes()) == results
    assert "\\x00" in ElementTree.parse(tmp_path / "out/junit.xml").find(".//failure").text


def test_half_a_surrogate_pair_loses_no_report(tmp_path):
    write_reports(
        *analysed(suite({"a": [graded(answer("cut \ud83d"), evidence="cut \ud83d")]})), {}.get, tmp_path
    )
    results = Results.model_validate_json((tmp_path / "results.json").read_bytes())
    assert results.suites[0].cases[0].trials[0].assertions[0].evidence == "cut ?"


def test_junit_keeps_errors_and_failures_apart():
    root = ElementTree.fromstring(junit.render(results_of({"a": "+", "b": "+-", "c": "E", "d": "+ E"})))
    children = {test.get("name"): [child.tag for child in test] for test in root.iter("testcase")}
    assert children == {"a": [], "b": ["failure"], "c": ["error"], "d": ["system-err"]}
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["4", "1", "1"]
    assert root.find(".//failure").get("message") == "Not met: Says 2"


def test_junit_is_not_green_when_only_the_gate_failed():
    results = results_of(alike(3, versus("+ + + +", "+ + + +", WITHOUT)), min_lift=10)
    assert ElementTree.fromstring(junit.render(results)).find(".//testcase[@name='gate']/failure") is not None


@pytest.fixture
def export(here):
    """`export(kind, table)` writes under `evals/`, and gives each file's text by its path from there."""

    def run(kind, table, blobs=None, **options):
        stored, trials = whole_run(suite(table, **options), scripted=True, started_at="2026-03-04T05:06:07Z")
        results = analyse(stored, trials)
        paths = REPORTERS[kind].write(
            stored.suites[0], results.suites[0], results, trials, (blobs or {}).get, None
        )
        return {path.relative_to("evals").as_posix(): path.read_text("utf-8") for path in paths}

    return run


def test_the_report_export(export):
    table = {"a": versus([trial("-", attempt=refused())], "+", WITHOUT)}
    files = export("report", table, run={"suggestions": ("Say it shorter.",)})
    for part in (
        "scripted",
        "## Results",
        "## Cost and latency",
        "$0.010",
        "## Analysis",
        "## Recommendations",
    ):
        assert part in files["REPORT.md"]
    by_rule, by_model = files["SUGGESTIONS.md"].split("## Written by a model")
    assert "terraform fmt" in by_rule and "`a/with-skill/0`" in by_rule
    assert "Say it shorter." in by_model


def test_the_evals_results_layout(export):
    blobs = Blobs()
    made = trial("++--", attempt=answer("Done.", changes=(blobs.change("out.txt", b"made this"),)))
    files = export(
        "evals-results", {"1": versus([made], "+--+", WITHOUT), "2": versus("E", "+", WITHOUT)}, blobs
    )
    output = files["results/with-skill/eval-1.md"]
    assert output.startswith("# Eval 1 — With Skill\n\n- Skill: guide\n- Prompt: Go\n- Run: with-skill\n")
    assert all(part in output.split("\n---\n")[1] for part in ("Done.", "out.txt", "made this"))
    grading = json.loads(files["results/without-skill/eval-1-grading.json"])
    assert (grading["eval_id"], grading["run"]) == (1, "without-skill")
    assert [each["result"] for each in grading["assertion_results"]] == ["PASS", "FAIL", "FAIL", "PASS"]
    assert "FAIL" not in files["results/with-skill/eval-2-grading.json"]
    for part in (
        "2026-03-04 · 2 of 2 cases",
        "| 1 | 2/4 | 2/4 |\n| 2 | error | 1/1 |",
        "## Passed in both runs\n\n- Eval 1: Says 1\n",
        "## Passed only with skill\n\n- Eval 1: Says 2\n",
        "## Failed in both runs\n\n- Eval 1: Says 3\n",
        "## Regressions\n\n- Eval 1: Says 4\n",
        "## Skill value",
    ):
        assert part in files["results/summary.md"]


def test_it_clears_only_what_it_would_write(export, here):
    export("evals-results", {"old": versus("+", "+")})
    write(here, {"evals/results/notes.md": "mine", "evals/results/with-skill/eval-ideas.md": "mine"})
    export("evals-results", {"new": "+"})
    left = {path.name for path in (here / "evals/results").rglob("*")}
    assert left == {
        "summary.md",
        "notes.md",
        "with-skill",
        "eval-ideas.md",
        "eval-new.md",
        "eval-new-grading.json",
    }


def test_append_loses_nothing(export, here):
    first = export("evals-results", {"1": "+"})
    second = export("evals-results", {"1": "-"}, append=True)
    assert "PASS" in (here / "evals/results/with-skill/eval-1-grading.json").read_text()
    assert "FAIL" in second["results/with-skill/eval-1.run-2-grading.json"]
    assert second["results/summary.md"].startswith(first["results/summary.md"] + "\n---\n")


def test_every_trial_gets_a_safe_name_of_its_own(export):
    files = export("evals-results", {"../a": "+", "..:A": "+ +"}, subject="../v")
    assert [name for name in files if "eval" in name and name.endswith(".md")] == [
        "results/-v/eval--a.md",
        "results/-v/eval--A-2.md",
        "results/-v/eval--A-2.trial-2.md",
    ]


def test_it_follows_no_link(export, here):
    write(here, {"elsewhere/summary.md": "mine", "evals/evals.json": "[]"})
    (here / "evals/results").symlink_to(here / "elsewhere")
    with pytest.raises(SkillEvalError, match="link"):
        export("evals-results", {"1": "+"})
    assert (here / "elsewhere/summary.md").read_text() == "mine"


def test_suites_that_share_a_folder_each_keep_their_exports(here):
    suites = (suite({"a": "+"}, name=name, export="report,evals-results") for name in ("one", "x/two"))
    run, trials = whole_run(*suites)
    assert len(list(write_exports(run, analyse(run, trials), trials, {}.get))) == 4
    for folder, name in {"one": "one", "x-two": "x/two"}.items():
        for file in ("REPORT.md", "summary.md"):
            assert name in (here / "evals/results" / folder / file).read_text("utf-8")
