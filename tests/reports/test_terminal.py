import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skill_eval.reports import figures, terminal
from skill_eval.reports.progress import TerminalProgress
from skill_eval.reports.text import clip, escape_workflow_commands
from tests.analysis.builders import WITHOUT, alike, refused, suite, trial, versus
from tests.reports.samples import (
    HOSTILE,
    analysed,
    answer,
    graded,
    helpful_skills,
    hostile_suite,
    regression,
    results_of,
)

COMMAND_OR_CONTROL = re.compile(r"(?m)^\s*::|##\[|[\x00\x07\x1b\r]")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(results, stream=None, **options):
    stream = stream or io.StringIO()
    terminal.show(results, Path("out"), stream, **options)
    stream.seek(0)
    return stream.read()


def test_a_row_then_each_failure_then_why():
    failing = graded(answer("bye"), evidence="bye", reason="It says goodbye.")
    text = shown(results_of({"a": "+", "b": [failing], "003-tags": [trial("-", attempt=refused())]}))
    assert re.search(
        r"(?ms)^guide +failed +33.3%$.*^guide/b: .*^  - Says hello\n    It says goodbye.\n    \| bye$", text
    )
    assert (
        '003-tags: Bash(terraform fmt) was refused. To allow it, add "Bash(terraform fmt:*)" to allowed_tools.'
        in text
    )
    assert text.splitlines()[-2:] == [
        "Result: failed for guide: the pass rate is 33.3%, under the threshold of 80%.",
        f"Report: {Path('out/report.html')}",
    ]


@pytest.mark.parametrize("extra", [{}, {"hard": versus("+-+ --+ +-+", "--- --- ---", WITHOUT)}])
def test_16_passing_skills_fit_in_40_lines_with_their_progress(monkeypatch, extra):
    monkeypatch.setenv("COLUMNS", "80")
    results, trials = analysed(*helpful_skills(16, **extra))
    log = io.StringIO()
    with TerminalProgress(log) as progress:
        progress.planned(len(trials))
        for each in trials:
            progress.finished("a", each, "passed")
    text = shown(results)
    assert len((log.getvalue() + text).splitlines()) <= 40
    assert len(shown(results, Terminal()).splitlines()) <= 40
    assert len(re.findall(r"(?m)^skill-\d+ +passed +[\d.]+% +[\d.]+% +better$", text)) == 16
    assert "than no skill" in text, "the pooled comparison"


def test_a_regression_names_what_broke_and_ends_with_the_skill():
    text = shown(regression())
    assert re.search(
        r"(?m)^Skill +Result +main +this change +vs main\nmap-style +failed +100% +33.3% +worse$", text
    )
    assert 'map-style/1 "Add restaurants to my route map, and...": failed' in text
    assert re.search(r"Newly failing: Places the restaurant .* \(4/4 → 0/4\)", text)
    assert "--case map-style/1" in text
    assert text.splitlines()[-2] == "Result: failed. This change makes map-style worse: 100% → 33.3%."
    assert not re.search(r"with-skill|\bbase\b", text)


def test_a_variant_has_one_rate():
    results = results_of({"a": versus("+++", "+--", WITHOUT), "b": versus("+", "+", WITHOUT)})
    assert results.suites[0].comparisons[0].against_score == pytest.approx(66.7, abs=0.1)
    for text in (shown(results), shown(results, verbose=True)):
        assert "50%" in text and "66.7%" not in text


def test_verbose_has_every_table_and_names_assertions_by_their_text():
    results = results_of(alike(2, versus("+ + +", "- - -", WITHOUT)))
    for part in ("Cases\n", "Reliability", "Variants", "guide/case0: Says 1"):
        assert part in shown(results, verbose=True) and part not in shown(results)


@pytest.mark.slow
def test_many_failures_are_cut_and_each_skill_keeps_one():
    long = graded(answer(""), evidence="line\n" * 500)
    results, _ = analysed(*(suite(alike(40, [long]), name=name) for name in "abc"), suite({"x": "+"}))
    text = shown(results)
    assert len(text.splitlines()) < 130
    assert all(f"\n{name}/case0: failed" in text for name in "abc") and "and 105 more" in text
    assert shown(results, verbose=True).count("  - Says hello") == 120


def test_a_name_with_a_space_pastes_into_a_shell():
    assert "--case 'guide/two words'" in shown(results_of({"two words": "-"}))


def test_variants_that_an_author_named_all_keep_their_rates():
    text = shown(results_of({"a": dict.fromkeys("vwxyz", "+") | {"z": "-"}}, subject="v"))
    assert re.search(r"(?m)^z +0%", text)


def test_a_refusal_that_only_another_variant_met_names_it():
    text = shown(results_of({"a": versus("+", [trial("-", attempt=refused())])}))
    assert "a under base: Bash(terraform fmt) was refused" in text


def test_an_error_is_in_neither_side_of_a_count():
    text = shown(results_of({"a": "+ - E"}), verbose=True)
    assert "1/2, 1 error" in text and "Says 1 (1 of 2 trials)" in text


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_output_stays_text_in_any_locale(encoding):
    text = shown(analysed(hostile_suite())[0], io.TextIOWrapper(io.BytesIO(), encoding, newline=""))
    assert not COMMAND_OR_CONTROL.search(text)
    assert "[bold red]loud[/] :smile:" in text


def test_a_terminal_gets_colour_within_its_width(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    text = shown(analysed(hostile_suite())[0], Terminal())
    plain = re.sub(r"\x1b\[[\d;]*m", "", text)
    assert plain != text and not COMMAND_OR_CONTROL.search(plain)
    assert max(map(len, plain.splitlines())) <= 60


def test_a_narrow_terminal_drops_a_column_before_it_breaks_a_name(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    text = shown(results_of({"a-case-with-a-rather-long-name": "+"}), Terminal(), verbose=True)
    assert "a-case-with-a-rather-long-name" in text and "Assertions" not in text


def test_a_table_that_is_still_too_wide_goes_on_below(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    table = {"a": versus("+", "+") | {WITHOUT: "-"}}
    text = shown(results_of(table, name="mapbox-web-integration-patterns", base_ref="main"), Terminal())
    assert re.search(r"integration-patterns .*passed.* +100% +100% +no change seen\n", text)
    assert re.search(r"integration-patterns +0% +unclear\n", text)


def test_progress_is_plain_lines_in_a_log():
    stream = io.StringIO()
    with TerminalProgress(stream) as progress:
        progress.planned(3)
        progress.started("guide/a")
        progress.finished("guide/a", trial(), "passed")
        progress.finished("guide/b", trial(reused=True), "failed")
        progress.finished("guide/c", trial("E"), "error")
        progress.note(HOSTILE)
    assert stream.getvalue().splitlines()[:3] == [
        "[1/3] passed guide/a (1.0 s)",
        "[2/3] failed guide/b (reused)",
        "[3/3] error  guide/c: The API is down.",
    ]
    assert not COMMAND_OR_CONTROL.search(stream.getvalue())


def test_a_long_log_has_every_failure_and_only_samples_of_the_rest():
    stream = io.StringIO()
    with TerminalProgress(stream) as progress:
        progress.planned(80)
        for number in range(1, 81):
            progress.finished("a", trial(), {3: "failed", 7: "error"}.get(number, "done"))
    assert re.findall(r"(\d+)/80", stream.getvalue()) == [
        "3",
        "7",
        "10",
        "20",
        "30",
        "40",
        "50",
        "60",
        "70",
        "80",
    ]


def test_lines_from_many_threads_come_in_the_order_of_their_numbers():
    class Slow(io.StringIO):
        def flush(self):
            time.sleep(0.001)

    stream = Slow()
    with TerminalProgress(stream, verbose=True) as progress, ThreadPoolExecutor(8) as pool:
        progress.planned(60)
        list(pool.map(lambda label: progress.finished(label, trial(), "passed"), ["a"] * 60))
    assert re.findall(r"(\d+)/60", stream.getvalue()) == [str(number) for number in range(1, 61)]


def test_progress_on_a_terminal_shows_what_is_running_and_gives_the_cursor_back():
    stream = Terminal()
    with TerminalProgress(stream) as progress:
        progress.planned(2)
        progress.started("guide/slow")
        progress.finished("guide/a", trial(), "passed")
    assert "1 of 2 trials done, 1 passed, 1 running" in stream.getvalue()
    assert "guide/slow" in stream.getvalue() and "\x1b[?25h" in stream.getvalue()


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (figures.percent(99.97), "99.9%"),
        (figures.percent(0.0), "0%"),
        (figures.percent(None), "unknown"),
        (figures.dollars(0.00004), "<$0.0001"),
        (figures.dollars(1234.5), "$1,234.50"),
        (figures.seconds(119.7), "2 min 0 s"),
        (figures.points(-0.01), "-0.01"),
        (figures.points(-1e-9), "0.0"),
        (figures.change(-0.02, figures.dollars), "-$0.020"),
        (
            escape_workflow_commands("std::vector \x1b[31mred\r::warning::x #\u200b#[a]"),
            "std::vector red\n: :warning::x #\\u200b#[a]",
        ),
        (clip("a" * 50 + "end", 19), "aaaaaaaa [...] aend"),
    ],
)
def test_figures_and_text(written, expected):
    assert written == expected
