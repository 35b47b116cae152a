import io
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skill_eval.reports import figures, terminal
from skill_eval.reports.progress import TerminalProgress
from skill_eval.reports.text import clip, escape_workflow_commands
from tests.analysis.builders import refused, trial, versus
from tests.reports.samples import HOSTILE, analysed, answer, graded, hostile_suite, results_of

COMMAND_OR_CONTROL = re.compile(r"(?m)^\s*::|##\[|[\x00\x07\x1b\r]")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(results, stream=None):
    stream = stream or io.StringIO()
    terminal.show(results, Path("out"), stream)
    stream.seek(0)
    return stream.read()


def test_a_table_then_each_failure_then_the_path():
    failing = graded(answer("bye"), evidence="bye", reason="It says goodbye.")
    text = shown(results_of({"a": "+", "b": [failing], "003-tags": [trial("-", attempt=refused())]}))
    assert re.search(r"(?ms)^a +passed +100% +1/1$.*^  - Says hello\n    It says goodbye.\n    \| bye$", text)
    assert (
        '003-tags: Bash(terraform fmt) was refused. To allow it, add "Bash(terraform fmt:*)" to allowed_tools.'
        in text
    )
    assert text.endswith(f"Report: {Path('out/report.html')}\n")


def test_a_refusal_that_only_another_variant_met_names_it():
    text = shown(results_of({"a": versus("+", [trial("-", attempt=refused())])}))
    assert "a under base: Bash(terraform fmt) was refused" in text


def test_an_error_is_in_neither_side_of_a_count():
    text = shown(results_of({"a": "+ - E"}))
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
    text = shown(results_of({"a-case-with-a-rather-long-name": "+"}), Terminal())
    assert "a-case-with-a-rather-long-name" in text and "Assertions" not in text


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


def test_lines_from_many_threads_come_in_the_order_of_their_numbers():
    class Slow(io.StringIO):
        def flush(self):
            time.sleep(0.001)

    stream = Slow()
    with TerminalProgress(stream) as progress, ThreadPoolExecutor(8) as pool:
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
        (figures.points(-0.01), "0.0"),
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
