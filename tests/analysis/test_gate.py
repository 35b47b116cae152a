import pytest

from skill_eval.analysis import analyse
from skill_eval.formats.comet.quality_gates import QualityGates
from skill_eval.formats.skillci.net_gain import NetGain
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.trial import Fault
from tests.analysis.builders import (
    WITHOUT,
    alike,
    attempt,
    case,
    grade,
    refused,
    result,
    suite,
    trial,
    versus,
    whole_run,
)

PASSES, FAILS, ERRORS = "+ + + +", "- - - -", "E E E E"
UNRUN = trial("E", fault=Fault(message="Over budget.", over_budget=True))


@pytest.mark.parametrize(
    ("table", "status", "headline"),
    [
        ({"a": "++++", "b": "-"}, "passed", "is 80%, which meets the threshold of 80%. 1 case failed: b."),
        ({"a": "+++", "b": "-"}, "failed", "The pass rate is 75%, under the threshold of 80%."),
        ({"a": "++++", "b": "E"}, "passed", "is at least 80%"),
        ({"a": "+--", "b": "E"}, "failed", "is at most 50%"),
        ({"a": "+++", "b": "E"}, "inconclusive", "anywhere from 75% to 100%"),
        ({"a": "+++", "b": ""}, "inconclusive", "1 case went unscored: b."),
        ({"a": "+++", "b": [UNRUN]}, "inconclusive", "The budget left 1 trial unscored."),
        ({"a": "E"}, "inconclusive", "No case was scored"),
        ({"a": [trial("-", attempt=refused())]}, "failed", "1 failure followed a refused tool."),
        (alike(40, "-"), "failed", "case9 and 30 more."),
        ({}, "inconclusive", "No case was run."),
    ],
)
def test_the_threshold_with_unscored_cases_counted_both_ways(table, status, headline):
    found = result(table)
    assert found.status == status
    assert headline in found.headline


def test_an_unscored_case_weighs_as_many_assertions_as_it_has():
    assert result({"a": "++++", "b": "E"}, case("b", assertions=2)).status == "inconclusive"


def test_the_gate_uses_the_exact_rate_and_the_headline_shows_the_gap():
    found = result({"a": "++-"}, pass_threshold=66.7)
    assert (found.status, found.pass_rate) == ("failed", 66.7)
    assert "66.67%, under the threshold of 66.7%" in found.headline


def test_float_error_does_not_miss_the_threshold():
    for held in range(1, 50):
        assert result({"a": "+" * held + "-" * (50 - held)}, pass_threshold=f"{2 * held}%").status == "passed"


@pytest.mark.parametrize(("other", "status"), [("+", "passed"), ("-", "failed"), ("E", "inconclusive")])
def test_the_gate_on_cases(other, status):
    assert result({"a": "+++++++++-", "b": other}, gate="cases", pass_threshold=50).status == status


@pytest.mark.parametrize(("other", "status"), [("+", "passed"), ("-", "failed"), ("E", "inconclusive")])
def test_a_required_case_decides_whatever_the_rate(other, status):
    assert result({"a": "+++++++++", "b": other}, case("b", required=True)).status == status


@pytest.mark.parametrize(
    ("marks", "status"), [("+ +", "passed"), ("+ E", "inconclusive"), ("E - +", "failed")]
)
def test_the_gravest_suite_gives_the_runs_status(marks, status):
    suites = [suite({"a": mark}, name=str(number)) for number, mark in enumerate(marks.split())]
    assert analyse(*whole_run(*suites)).status == status


@pytest.mark.parametrize(
    ("table", "status"),
    [
        ({"a": versus(FAILS, PASSES)}, "failed"),
        ({"a": versus(FAILS, PASSES), "b": versus(PASSES, ERRORS)}, "failed"),
        ({"a": versus(FAILS, PASSES, WITHOUT)}, "passed"),
        ({"a": versus("- - -", "+ + +")}, "passed"),
        ({"a": versus(FAILS, "+ + + E")}, "inconclusive"),
        ({"a": versus(PASSES, ERRORS)}, "inconclusive"),
        ({"a": versus(PASSES, PASSES), "b": versus(FAILS, ERRORS)}, "inconclusive"),
        ({"a": versus(PASSES, PASSES), "b": versus(FAILS, "")}, "inconclusive"),
        ({"a": versus(PASSES, PASSES), "b": versus(ERRORS, PASSES)}, "inconclusive"),
        ({"a": versus(PASSES, PASSES), "b": versus(PASSES, ERRORS)}, "passed"),
        (alike(12, versus("+ + E +", "E + + +")), "passed"),
    ],
)
def test_worse_than_base_fails_and_errors_that_could_hide_it_are_inconclusive(table, status):
    assert result(table, pass_threshold=0).status == status


@pytest.mark.parametrize(
    ("rows", "points", "status"),
    [
        ([(PASSES, FAILS), (PASSES, PASSES)], 50, "passed"),
        ([(PASSES, FAILS), (PASSES, PASSES)], 51, "failed"),
        ([(PASSES, PASSES)], 0, "failed"),
        ([("+ +", "- -")], 20, "failed"),
        ([(PASSES, ERRORS)], 20, "inconclusive"),
        ([(PASSES, "- - E E")], 20, "inconclusive"),
        ([(PASSES, PASSES), (PASSES, ERRORS)], 20, "inconclusive"),
        ([(PASSES, PASSES), (PASSES, ERRORS)], 60, "failed"),
        ([(PASSES, FAILS), (PASSES, ERRORS)], 50, "passed"),
        ([(PASSES, FAILS), (PASSES, ERRORS)], 60, "inconclusive"),
    ],
)
def test_min_lift_asks_for_better_by_enough(rows, points, status):
    table = {f"case{number}": versus(*row, WITHOUT) for number, row in enumerate(rows)}
    assert result(table, min_lift=points).status == status


def test_min_lift_does_not_fail_a_run_for_the_trials_that_it_never_ran():
    table = {"a": versus("+", "-", WITHOUT)}
    assert result(table, min_lift=20, trials=1).status == "failed"
    assert result(table, min_lift=20, trials=4).status == "inconclusive"
    assert result(table, case(trials=4), min_lift=20).status == "inconclusive"


def test_min_lift_is_held_against_no_skill_before_any_other_variant():
    found = result({"a": {"lite": PASSES, **versus(PASSES, FAILS, WITHOUT)}}, min_lift=20)
    assert found.status == "passed"
    assert "better than without-skill by at least 20 points" in found.headline


def test_a_case_that_is_not_run_under_the_baseline_is_no_lost_trial():
    found = result(
        {"a": versus(PASSES, FAILS, WITHOUT), "b": PASSES}, case("b", left_out=(WITHOUT,)), min_lift=90
    )
    assert (found.status, found.comparisons[0].unscored_cases) == ("passed", ())


def test_min_lift_with_nothing_to_compare_does_not_pass():
    assert result({"a": "+"}, min_lift=0).status == "inconclusive"


def judged(checks, score):
    grades = [grade(number, mark == "+", weight=0.6 / len(checks)) for number, mark in enumerate(checks, 1)]
    return [trial(grades=(*grades, grade(9, score > 0.5, score=score, weight=0.4, judged=True)))]


@pytest.mark.parametrize(
    ("rows", "verdict", "status"),
    [
        ([(judged("--", 0), judged("--", 0))], "neutral", "passed"),
        ([(judged("++", 0.825), judged("++", 0.8))], "improved", "passed"),
        ([(judged("++", 0.82), judged("++", 0.8))], "neutral", "passed"),
        ([(judged("++", 0.82), judged("++", 0.8))] * 2, "improved", "passed"),
        ([(judged("++", 0.775), judged("++", 0.8))], "regressed", "failed"),
        (
            [(judged("++", 0.475), judged("++", 0.6)), (judged("++", 1), judged("--", 0))],
            "improved",
            "passed",
        ),
        (
            [(judged("++", 0.47), judged("++", 0.6)), (judged("++", 1), judged("--", 0))],
            "regressed",
            "failed",
        ),
        ([(judged("+-", 1), judged("++", 0))], "regressed", "failed"),
        ([(judged("++", 0.775), judged("++", 0.8)), ("E", judged("--", 0))], None, "inconclusive"),
        ([(judged("++", 1), "E")], None, "inconclusive"),
        ([(judged("+-", 1), judged("++", 1)), ("E", "E")], "regressed", "failed"),
        ([([trial(attempt=attempt(cost=9, seconds=99))], "+")], "neutral", "passed"),
    ],
)
def test_the_net_gain_verdict_replaces_the_threshold(rows, verdict, status):
    table = {f"case{number}": {"old": old, "new": new} for number, (new, old) in enumerate(rows)}
    found = result(table, subject="new", rules=NetGain())
    assert (found.net_verdict, found.status) == (verdict, status)


def test_with_one_variant_the_threshold_applies_in_place_of_net_gain():
    found = result({"a": "+-"}, rules=NetGain())
    assert (found.net_verdict, found.status) == (None, "failed")


def carded(score, **fields):
    card = Scorecard(profile="generic", weighted_score=score, dimensions=())
    return trial(grades=(grade(1, True), grade(2, True, weight=0, scorecard=card)), **fields)


@pytest.mark.parametrize(
    ("rules", "trials", "status"),
    [
        (QualityGates(min_scorecard=0.8), [carded(0.7), carded(0.9)], "passed"),
        (QualityGates(min_scorecard=0.8), [carded(0.7), carded(0.8)], "failed"),
        (
            QualityGates(min_scorecard=0.8),
            [carded(1), carded(1, attempt=attempt(ending="timeout"))],
            "failed",
        ),
        (QualityGates(min_scorecard=0.8), [carded(None)], "inconclusive"),
        (QualityGates(min_scorecard=0.8), "E", "inconclusive"),
        (QualityGates(min_pass_at_1=0.6), "+ + + - - E", "passed"),
        (QualityGates(min_pass_at_1=0.6), "+ -", "failed"),
        (QualityGates(min_pass_at_1=0.6), "E", "inconclusive"),
        (QualityGates(max_instability=0.4), "+ + +", "passed"),
        (QualityGates(max_instability=0.4), "+ + - - -", "passed"),
        (QualityGates(max_instability=0.4), "+ + -", "failed"),
    ],
)
def test_quality_gates_hold_for_each_case(rules, trials, status):
    assert result({"a": [carded(1)] * 9, "b": trials}, rules=rules, pass_threshold=0).status == status


def test_a_threshold_of_zero_needs_one_scored_case():
    unmeasured = result({"a": "E", "b": "E"}, pass_threshold=0)
    assert (unmeasured.status, unmeasured.pass_rate) == ("inconclusive", None)
    assert result({"a": "E", "b": "-"}, pass_threshold=0).status == "passed"


@pytest.mark.parametrize(
    ("marks", "threshold", "words"),
    [
        ("++-", 66.67, "66.667%, under the threshold of 66.67%"),
        ("+--", 33.33, "33.33%, which meets the threshold of 33.33%"),
    ],
)
def test_rounding_never_puts_a_rate_on_the_wrong_side_of_its_threshold(marks, threshold, words):
    assert words in result({"a": marks}, pass_threshold=threshold).headline
