"""What `history` prints and draws."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from skill_eval.cli import main
from skill_eval.reports.page import history
from skill_eval.reports.writing import write_reports
from tests.analysis.builders import suite
from tests.reports.samples import analysed
from tests.support import write
from tests.support.history import BAD, GOOD, series, sha, store, suite_run, trends_of

pytestmark = pytest.mark.usefixtures("here")
OUT = Path(".skill-eval")


@pytest.fixture
def command(capsys):
    def run(*arguments, exit_code=0):
        with pytest.raises(SystemExit) as exit_:
            main(["history", *arguments])
        assert (exit_.value.code or 0) == exit_code
        return capsys.readouterr()

    return run


def eventful(**fields):
    runs = series(*[GOOD] * 4, "EEEEEEEE", GOOD, *[BAD] * 4, **fields)
    return [
        *runs,
        suite_run(10, "-", partial="filtered", **fields),
        suite_run(11, BAD, cases_digest="new", **fields),
    ]


def test_the_answer_comes_first(command):
    store(eventful())
    lines = command().out.splitlines()
    assert lines[0] == "guide dropped at 0007abc: 100% → 25%"
    assert any("████?█▃▃▃▃|▃" in line for line in lines)
    assert lines[-1] == f"Plot: {OUT / 'history.html'}"


def test_a_library_has_a_row_for_each_skill_with_the_worst_first(command):
    store([*eventful(suite="z"), *(run for n in range(49) for run in series(GOOD, GOOD, suite=f"s{n}"))])
    lines = command().out.splitlines()
    assert len(lines) < 62
    assert lines[lines.index("", 2) + 2].startswith("z ")
    assert "s1 " not in command("z").out
    assert 'no suite "zz"' in command("zz", exit_code=2).err


def test_json_has_each_suite_of_each_run_oldest_first(command):
    store(eventful()[::-1])
    entries = json.loads(command("--json").out)
    assert [entry["commit"] for entry in entries] == list(map(sha, range(12)))
    assert [entry["pass_rate"] for entry in entries[3:7]] == [100, None, 100, 25]
    assert [index for index, entry in enumerate(entries) if entry["drop"]] == [6]
    assert (entries[10]["partial"], entries[11]["changes"]) == ("filtered", ["cases"])


@pytest.mark.parametrize(
    ("cost", "note"), [(0, "all reused"), (0.5, "reused, but for grading or another variant")]
)
def test_a_run_with_no_new_trial_says_what_its_cost_is_for(command, cost, note):
    first = suite_run(0, GOOD)
    store([first, suite_run(1, GOOD, scores=first["scores"], cost_usd=cost)])
    assert note in " ".join(command().out.split())


def test_no_history_yet(command):
    assert command("--json").out == "[]\n"
    assert "There is no history" in command().out
    assert not OUT.exists()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "damaged"),
        ('{"format": 1, "suites": [{"suite": "guide"', "damaged"),
        ("[1]", "damaged"),
        (b"\xff\xfe", "damaged"),
        ({"pass_rate": "most"}, "pass_rate"),
        ({"pass_rate": float("nan")}, "pass_rate"),
        ({"cost_usd": float("inf")}, "cost_usd"),
        ({"scores": "abcd"}, "scores"),
        ({"scores": "xyz"}, "scores"),
        ('{"format": 2, "runs": {}}', "Upgrade skill-eval"),
        ('{"added": 1, "format": 2}', "Upgrade skill-eval"),
    ],
)
def test_a_bad_record_is_named_and_hides_no_other(command, content, words):
    store(series(GOOD, GOOD))
    if isinstance(content, dict):
        content = json.dumps({"format": 1, "suites": [suite_run(2, GOOD, **content)]})
    write(OUT, {"history/bad.json": content})
    printed = command("--json")
    assert len(json.loads(printed.out)) == 2
    assert "bad.json is left out" in printed.err
    assert words in printed.err


def test_someone_elses_page_is_not_replaced_and_our_own_is(command):
    store(series(GOOD))
    assert command().err == command().err == ""
    write(OUT, {"history.html": "mine"})
    assert "was not written by skill-eval" in command().err
    assert (OUT / "history.html").read_text("utf-8") == "mine"


@pytest.mark.slow
def test_it_imports_no_runner():
    store(series(GOOD))
    command = [sys.executable, "-X", "importtime", "-m", "skill_eval", "history"]
    imported = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stderr
    assert "skill_eval.analysis.drops" in imported
    assert "skill_eval.runner" not in imported


def test_the_plot_shows_the_drop_the_gap_the_mark_and_the_partial_run(report, tmp_path):
    page, name = report(suite({"a": "+"})), "<img src=x> & co"
    (tmp_path / "report.html").write_bytes(history.render(trends_of(eventful(suite=name))))
    page.reload()
    assert page.locator("h1").inner_text() == f"{name} dropped at 0007abc: 100% → 25%"
    counts = [
        page.locator(f".trend .{kind}").count() for kind in ("whole", "gap", "partial", "change", "band")
    ]
    assert counts == [10, 1, 1, 1, 1]
    assert page.locator(".line").get_attribute("d").count("M") == 3
    page.locator(".trend .gap").hover(force=True)
    assert page.locator(".reading").inner_text() == "0005abc · no score for 8 of 8 cases"


def test_a_runs_page_has_the_plot_once_there_is_a_trend(report, tmp_path):
    page = report(suite({"a": "+"}))
    assert page.locator(".trend").count() == 0
    write_reports(*analysed(suite({"a": "+"})), {}.get, tmp_path, trends_of(series(GOOD, BAD)))
    page.reload()
    assert page.locator(".trend .whole").count() == 2
