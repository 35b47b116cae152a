import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skill_eval.judge.truncation import BUDGET_CHARACTERS, LONGEST_UNNAMED, InputSection, Share, fit
from tests.judge.support import Hearing
from tests.support.context import added, call, make_context

LOG = "." * 3500 + "3 passed" + "." * 3500
LOCK = "first " + "x" * 400_000 + " last"


def run_with_a_lock_file():
    return make_context("Done", calls=[call("Bash", LOG, command="make")], changes=[added("deps.lock", LOCK)])


def test_a_big_file_that_no_criterion_names_is_capped_and_the_cut_is_marked():
    hearing = Hearing(run_with_a_lock_file(), "The tests pass", c1={"passed": False})
    assert all(part in hearing.text for part in (LOG, "first x", "x last", 'deps.lock (shortened)"'))
    assert len(hearing.text) < 40_000
    assert "x\n[... 370,011 characters left out ...]\nx" in hearing.text
    assert "370,011 characters of [file added: deps.lock]" in hearing.notes[0]
    assert hearing.grades[0].passed is False


def test_a_named_file_gets_the_rest_of_the_budget_and_leaves_the_log_whole():
    hearing = Hearing(
        run_with_a_lock_file(), "deps.lock pins every package", "Is polite", c2={"passed": False}
    )
    assert LOG in hearing.text
    assert BUDGET_CHARACTERS < len(hearing.text) < BUDGET_CHARACTERS + 2000
    assert [grade.passed for grade in hearing.grades] == [None, False]


def test_many_big_files_share_their_room_and_leave_small_sections_and_named_files_whole():
    changes = [added(f"{n}.lock", LOCK) for n in range(10)] + [added("report.md", "r" * 90_000)]
    run = make_context("a" * 50_000, calls=[call("Bash", LOG, command="make")], changes=changes)
    text = Hearing(run, "report.md is complete").text
    assert all(whole in text for whole in (LOG, "r" * 90_000, "a" * 50_000))
    assert text.count("x") < 120_000


def test_every_cut_tool_result_is_marked_and_the_note_adds_them_up():
    hearing = Hearing(
        make_context(calls=[call("Bash", "x" * 28_000, command="seq")] * 12), c1={"passed": False}
    )
    assert re.findall(r"\[\.\.\. ([\d,]+) characters left out", hearing.text) == ["18,000"] * 12
    assert "216,000 characters of [tool result: Bash] in 12 places" in hearing.notes[0]
    assert hearing.grades[0].passed is False


@pytest.mark.parametrize(
    ("name", "arguments", "criterion", "is_whole"),
    [
        ("Bash", {"command": "cd app && python -m pytest -q"}, "pytest reports no failure", True),
        ("Bash", {"command": "cat logs/build.log"}, "Finds the error in build.log", True),
        ("Read", {"file_path": "logs/build.log"}, "Finds the error in build.log", True),
        ("mcp__db__list_rows", {}, "Counts what list_rows gave", True),
        ("Bash", {"command": "find ."}, "Does find the error", False),
        ("Read", {"file_path": "logs/build.log"}, "Finds the error in rebuild.log", False),
    ],
)
def test_the_output_of_a_call_that_a_criterion_names_gets_more_room(name, arguments, criterion, is_whole):
    hearing = Hearing(make_context(calls=[call(name, "x" * 100_000, **arguments)]), criterion)
    assert ("x" * 100_000 in hearing.text) == is_whole == (hearing.notes == ())


@pytest.mark.slow
@given(
    st.lists(st.tuples(st.integers(0, LONGEST_UNNAMED), st.sampled_from(Share)), max_size=4),
    st.integers(2000, 100_000),
)
def test_sections_fit_and_lose_hardly_more_than_they_must(sizes, budget):
    sections = [InputSection("", "x" * size, share) for size, share in sizes]
    fit(sections, budget)
    target = min(budget, sum(size for size, _ in sizes))
    assert target - 2 * len(sections) <= sum(section.length for section in sections) <= target
