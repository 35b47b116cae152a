"""Errors, timeouts and a change of model never pass for a measurement of the skill."""

import pytest

from skill_eval.analysis import analyse, needs_more_trials
from skill_eval.formats.comet.quality_gates import QualityGates
from skill_eval.formats.skillci.net_gain import NetGain
from skill_eval.models.case import Variant
from skill_eval.models.run import Run
from skill_eval.models.skill import Skill
from skill_eval.models.trial import Fault
from tests.analysis.builders import (
    BASE,
    WITH,
    WITHOUT,
    alike,
    attempt,
    case,
    result,
    suite,
    trial,
    versus,
    whole_run,
)

SLOW = trial(attempt=attempt(ending="timeout"))
PASS, FAIL = trial("+"), trial("-")
NET_GAIN = NetGain()


def on(model, marks="+", count=4):
    return [trial(marks, attempt=attempt(model=model))] * count


@pytest.mark.parametrize("gate", ["rate", "cases"])
def test_nothing_scored_does_not_pass_a_threshold_of_zero(gate):
    assert result({"a": "E E"}, pass_threshold=0, gate=gate).status == "inconclusive"


def test_a_run_of_no_suite_does_not_pass():
    assert analyse(Run(), []).status == "inconclusive"


@pytest.mark.parametrize(
    ("trials", "share", "status"),
    [
        ("+ E E", 1, "inconclusive"),
        ("+ + E E", 1, "passed"),
        ("- E E", 1, "failed"),
        ("- E E", 0.5, "inconclusive"),
    ],
)
def test_a_required_case_needs_half_of_its_trials(trials, share, status):
    required = case(required=True, min_pass_share=share)
    assert result({"a": trials}, required, pass_threshold=0).status == status


def test_a_required_case_of_mostly_errors_is_itself_an_error():
    found = result({"a": "+ E E"}, case(required=True))
    assert found.cases[0].status == "error"
    assert "Most trials of a required case were errors: a." in found.headline


@pytest.mark.parametrize("trials", ["E E", "+ E E"])
@pytest.mark.parametrize("rules", [QualityGates(min_pass_at_1=0.9), QualityGates(max_instability=0.1)])
def test_a_limit_for_each_case_is_not_met_by_errors(rules, trials):
    assert result({"a": "+ +", "b": trials}, rules=rules, pass_threshold=0).status == "inconclusive"


def test_the_headline_counts_timeouts_by_variant():
    headline = result({"a": versus([SLOW, SLOW], [SLOW, PASS])}).headline
    assert "ran out of time in 2 trials under with-skill and 1 trial under base" in headline
    assert "raise --timeout." in headline


def test_the_headline_names_the_limit_that_applies():
    assert "raise the case's own timeout." in result({"a": [SLOW]}, case(timeout=5)).headline


def test_the_headline_names_time_when_the_api_was_silent():
    silent = trial("E", fault=Fault(message="No reply came.", timed_out=True))
    assert "The time ran out while the API was silent in 1 trial under" in result({"a": [silent]}).headline


@pytest.mark.parametrize("sides", [([SLOW] * 4, [PASS] * 4), ([PASS] * 4, [SLOW] * 4)])
def test_a_difference_that_rests_on_timeouts_is_left_open(sides):
    (comparison,) = result(alike(3, versus(*sides))).comparisons
    assert (comparison.verdict, comparison.left_open_by) == ("unclear", "timeouts")
    assert "rests on 12 trials that ran out of time" in comparison.sentence
    assert comparison.broken_cases == ()


@pytest.mark.parametrize("sides", [([SLOW] * 4, [PASS] * 4), ([PASS] * 4, [SLOW] * 4)])
@pytest.mark.parametrize(
    ("against", "options"), [(BASE, {}), (WITHOUT, {"min_lift": 10}), (WITHOUT, {"rules": NET_GAIN})]
)
def test_a_gate_on_such_a_difference_is_inconclusive(sides, against, options):
    assert result(alike(3, versus(*sides, against)), pass_threshold=0, **options).status == "inconclusive"


@pytest.mark.parametrize(
    ("against", "options"), [(BASE, {}), (WITHOUT, {"min_lift": 10}), (WITHOUT, {"rules": NET_GAIN})]
)
def test_a_verdict_that_stands_without_the_timeouts_is_kept(against, options):
    found = result(alike(3, versus([FAIL] * 3 + [SLOW], [PASS] * 4, against)), pass_threshold=0, **options)
    assert (found.comparisons[0].verdict, found.status) == ("worse", "failed")


def test_a_side_may_win_in_spite_of_its_own_timeouts():
    table = alike(3, versus([PASS] * 3 + [SLOW], [FAIL] * 4, WITHOUT))
    assert result(table, pass_threshold=0, min_lift=10).status == "passed"


def test_timeouts_of_the_base_do_not_hide_a_regression():
    table = alike(3, versus([FAIL] * 4, [PASS] * 4)) | {
        f"slow{number}": versus([PASS] * 4, [SLOW] * 4) for number in range(3)
    }
    assert result(table, pass_threshold=0).status == "inconclusive"


def test_a_lift_that_only_timeouts_made_large_enough_is_open():
    table = alike(3, versus([PASS] * 8, [FAIL] * 3 + [PASS] * 3 + [SLOW] * 2, WITHOUT))
    assert result(table, min_lift=60).status == "inconclusive"


def test_auto_buys_no_more_trials_that_would_all_time_out():
    run, trials = whole_run(suite(alike(3, versus([SLOW] * 3, [PASS] * 3)), trials="auto"))
    assert needs_more_trials(run, trials, 3) == set()


def test_the_model_is_on_the_trial_the_variant_and_the_comparison():
    found = result({"a": versus(on("opus"), on("opus"))})
    assert found.cases[0].trials[0].model == "opus"
    assert found.variants[0].model == "opus"
    assert found.comparisons[0].model == "opus"


@pytest.mark.parametrize(
    ("against", "options"),
    [(BASE, {}), (WITHOUT, {}), (WITHOUT, {"min_lift": 10}), (WITHOUT, {"rules": NET_GAIN})],
)
@pytest.mark.parametrize("marks", ["+-", "-+"])
def test_sides_that_differ_in_model_unasked_get_no_verdict(against, options, marks):
    table = alike(3, versus(on("opus", marks[0]), on("haiku", marks[1]), against))
    found = result(table, pass_threshold=0, **options)
    assert (found.comparisons[0].verdict, found.comparisons[0].left_open_by) == ("unclear", "models")
    assert f"with-skill ran on opus and {against} on haiku" in found.comparisons[0].sentence
    assert found.status == "inconclusive"


@pytest.mark.parametrize("asked", [{"model": "haiku"}, {"agent": "codex"}, {"env": {"ANTHROPIC_MODEL": "h"}}])
def test_sides_that_asked_for_different_models_are_compared(asked):
    own = case(variants=(Variant(name=BASE, skill=Skill(name="guide"), **asked),))
    assert result({"a": versus(on("opus"), on("haiku", "-"))}, own).comparisons[0].verdict == "better"


def test_a_skill_may_ask_for_its_own_model():
    own = case(variants=(Variant(name=BASE, skill=Skill(name="guide", model="haiku")),))
    assert result({"a": versus(on("opus"), on("haiku", "-"))}, own).comparisons[0].verdict == "better"


def test_cases_may_differ_in_model_and_a_model_may_be_unknown():
    table = {"a": versus(on("opus"), on("opus", "-")), "b": versus(on("haiku"), on(None, "-"))}
    (comparison,) = result(table).comparisons
    assert (comparison.verdict, comparison.model) == ("better", "haiku, opus")


def test_variants_on_different_models_are_not_ranked():
    assert result({"a": {WITH: on("opus"), BASE: on("opus"), "lite": on("haiku")}}).ranking == ()
