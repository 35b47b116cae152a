import subprocess
import sys

import pytest

from skill_eval.analysis import analyse, needs_more_trials
from skill_eval.models.run import VariantRecord
from tests.analysis.builders import (
    WITH,
    WITHOUT,
    alike,
    attempt,
    case,
    grade,
    missed_trigger,
    result,
    suite,
    trial,
    versus,
    whole_run,
)
from tests.support import ROOT


def comparison(table, *cases, **options):
    return result(table, *cases, **options).comparisons[0]


def split(trials):
    """One case that always passed, and now always fails."""
    return {"a": versus("- " * trials, "+ " * trials)}


def test_four_trials_are_the_fewest_at_which_one_broken_case_is_worse():
    three, four = result(split(3)), result(split(4))
    assert [(each.comparisons[0].verdict, each.comparisons[0].p_value) for each in (three, four)] == [
        ("unclear", 0.1),
        ("worse", pytest.approx(2 / 70, abs=1e-6)),
    ]
    for found in (three, four):
        assert (found.comparisons[0].broken_cases, found.cases[0].regressed) == (("a",), True)
        assert "a passed every trial under base and none under with-skill" in found.comparisons[0].sentence


@pytest.mark.parametrize(
    ("table", "sentence"),
    [
        (
            alike(2, versus("++ " * 4, "+- " * 4)),
            "is better than base by 50 points over 2 cases (p < 0.001).",
        ),
        (
            {"a": versus("+ + + -", "+ - - -")},
            "50 points above base over 1 case, which could be chance (p = 0.49).",
        ),
        (
            {"a": versus("+", "-")},
            "100 points above base over 1 case, but so few trials cannot tell that from chance.",
        ),
        ({"a": versus("+ +", "+ +")}, "tie over 1 case: both meet every assertion"),
        ({"a": versus("- -", "- -")}, "neither earns any credit"),
        ({"a": versus("+ -", "- +")}, "each case scores the same under both"),
        ({"a": versus("+", "-"), "b": versus("-", "+")}, "gains in some cases cancel losses in others"),
        ({"a": versus("+", "+"), "b": versus("+", "E")}, "left out as unscored: b."),
    ],
)
def test_the_finding_in_one_sentence(table, sentence):
    assert sentence in comparison(table).sentence


def test_with_no_case_scored_on_both_sides_every_figure_is_unknown():
    found = comparison({"a": versus("+", "E"), "b": versus("E", "+")})
    assert (found.delta, found.low, found.high, found.p_value, found.verdict) == (
        None,
        None,
        None,
        None,
        "unclear",
    )
    assert found.sentence == "with-skill could not be compared with base: no case was scored under both."


def test_unequal_counts_do_not_tilt_the_difference_or_the_cost():
    dear, cheap = trial("-", attempt=attempt(cost=1)), trial("+", attempt=attempt(cost=0.1))
    found = comparison(
        {"hard": versus([dear, "E", "E"], [dear] * 3), "easy": versus([cheap] * 3, [cheap, "E", "E"])}
    )
    assert (found.delta, found.p_value, found.cost_delta_usd) == (0, 1, 0)


def test_time_tokens_and_cost_stand_beside_the_difference():
    found = comparison({"a": versus([trial(attempt=attempt(cost=0.03, seconds=0.5, tokens=160))], "+")})
    assert (found.cost_delta_usd, found.tokens_delta, found.duration_delta_s) == (0.02, 60, -0.5)


def test_two_skills_are_compared_on_credit_and_no_skill_on_score():
    found = result({"a": {**versus([missed_trigger()], "+"), WITHOUT: "+"}})
    assert {each.against: each.delta for each in found.comparisons} == {"base": -100, WITHOUT: 0}


def test_against_no_skill_whatever_needs_a_skill_is_left_out():
    def uses_skill(passed):
        return [trial(grades=(grade(1, True), grade(2, passed, compared=False)))]

    table = {
        "task": {**versus(uses_skill(True), uses_skill(False)), WITHOUT: uses_skill(False)},
        "negative": {**versus("+", "+"), WITHOUT: "-"},
        "trigger": versus(*[[trial("", triggered=True, expected_trigger=True)]] * 2),
    }
    base, bare = result(
        table, case("negative", expect_skill=False), case("trigger", assertions=0)
    ).comparisons
    assert (base.cases, base.delta) == (3, 16.7)
    assert (bare.cases, bare.delta, bare.unscored_cases, len(bare.effects)) == (1, 0, (), 1)


def test_each_assertion_is_sorted_by_where_it_passes():
    effects = comparison({"a": versus("++-- ++-- +---", "+--+ +--+", WITHOUT)}).effects
    assert [(each.kind, each.subject_rate, each.against_rate) for each in effects] == [
        ("both", 100, 100),
        ("only_subject", 66.7, 0),
        ("neither", 0, 0),
        ("only_against", 0, 100),
    ]


def test_equal_results_do_not_give_an_interval_of_no_width():
    found = comparison(alike(5, versus("+ + +", "+ + +")))
    assert found.low == -found.high < -10


def test_verdicts_are_corrected_across_suites_by_holms_steps():
    def verdicts(*sizes):
        suites = [suite(split(size), name=str(number)) for number, size in enumerate(sizes)]
        return [each.comparisons[0] for each in analyse(*whole_run(*suites)).suites]

    assert [each.verdict for each in verdicts(4, 5)] == ["worse", "worse"]
    assert [each.verdict for each in verdicts(4, 4)] == ["unclear", "unclear"]
    assert [each.verdict for each in verdicts(5, 4, 1)] == ["worse", "unclear", "unclear"]
    assert "p = 0.057 after allowing for 2 suites" in verdicts(4, 4)[0].sentence


def test_a_suite_that_asks_another_question_costs_no_correction():
    suites = [
        suite(split(4)),
        suite({"a": versus("+", "-", WITHOUT)}, name="other"),
        suite({"a": "+"}, name="alone"),
    ]
    assert analyse(*whole_run(*suites)).suites[0].comparisons[0].verdict == "worse"


@pytest.mark.parametrize("options", [{}, {"min_lift": 10}, {"trials": "auto"}])
def test_whether_a_skill_helps_does_not_depend_on_which_others_ran(options):
    helped = suite({"a": versus("+ " * 6, "+ " + "- " * 5, WITHOUT)}, **options)
    others = [suite({"a": versus("+ -", "- +", WITHOUT)}, name=str(n), **options) for n in range(15)]
    alone, among = (analyse(*whole_run(helped, *rest)).suites[0] for rest in ([], others))
    assert alone == among
    assert alone.comparisons[0].p_value == pytest.approx(14 / 924, rel=1e-4)


def test_a_comparison_carries_the_variants_own_pass_rates():
    found = result({"a": versus("+++", "+--"), "b": versus("+", "+")})
    (comparison,) = found.comparisons
    rates = [comparison.subject_pass_rate, comparison.against_pass_rate]
    assert rates == [each.pass_rate for each in found.variants] == [100, 50]
    assert not comparison.pass_rates_disagree


def test_a_verdict_that_the_pass_rates_do_not_show_is_marked():
    found = comparison({**alike(3, versus("+ " * 10, "- " * 10)), "long": versus("-" * 9, "+" * 9)})
    assert (found.verdict, found.subject_pass_rate, found.against_pass_rate) == ("better", 25, 75)
    assert found.pass_rates_disagree


def passes(passed, of):
    return "+ " * passed + "- " * (of - passed)


@pytest.mark.parametrize(("trials", "share"), [(3, 0.2), (5, 0.3), (6, 0.3), (10, 0.5)])
def test_auto_spends_its_looks_share_of_the_error_rate(trials, share):
    found = comparison(split(trials), trials="auto")
    assert found.adjusted_p_value == pytest.approx(found.p_value / share, rel=1e-4)


def test_what_is_worse_with_fixed_trials_can_be_unclear_under_auto():
    table = {"a": versus(passes(0, 6), passes(5, 6))}
    assert comparison(table, trials=6).verdict == "worse"
    assert comparison(table, trials="auto").verdict == "unclear"
    assert "after allowing for repeated looks" in comparison(table, trials="auto").sentence


@pytest.mark.parametrize(
    ("table", "done", "goes_on"),
    [
        (alike(2, versus(passes(3, 3), passes(0, 3))), 3, False),
        (split(3), 3, True),
        ({"a": versus(passes(3, 3), passes(3, 3))}, 3, True),
        ({"a": versus(passes(6, 6), passes(6, 6))}, 6, False),
        ({"a": versus(passes(6, 6), passes(3, 6))}, 6, True),
        ({"a": versus(passes(10, 10), passes(7, 10))}, 10, False),
        (alike(2, {**versus(passes(3, 3), passes(3, 3)), WITHOUT: passes(0, 3)}), 3, True),
        ({"a": passes(2, 3)}, 3, False),
        ({"a": versus("E E E", "E E E")}, 3, False),
        (split(3), 6, False),
    ],
)
def test_auto_goes_on_while_a_verdict_is_open(table, done, goes_on):
    run, trials = whole_run(suite(table, trials="auto"), suite({"a": "+ - +"}, name="fixed", trials=3))
    assert needs_more_trials(run, trials, done) == ({"guide"} if goes_on else set())


def test_a_case_with_its_own_number_of_trials_does_not_move_the_look():
    run, trials = whole_run(
        suite({**split(3), "b": versus("+ " * 8, "+ " * 8)}, [case("b", trials=8)], trials="auto")
    )
    assert needs_more_trials(run, trials, 3) == {"guide"}


@pytest.mark.slow
def test_numpy_is_imported_only_when_a_comparison_needs_it():
    program = (
        "import sys; from tests.analysis.builders import *\n"
        "result({'a': versus('+ +', '+ +')}); print('numpy' in sys.modules)\n"
        "result({'a': versus('+ +', '+ -')}); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT).split() == [b"False", b"True"]


def test_the_difference_is_that_of_two_mean_scores_in_which_cases_count_alike():
    found = result({"a": versus("+++", "+--"), "b": versus("+", "+")})
    (comparison,) = found.comparisons
    assert (comparison.subject_score, comparison.against_score, comparison.delta) == (100, 66.7, 33.3)
    assert [each.pass_rate for each in found.variants] == [100, 50]


def test_a_missed_trigger_is_not_held_against_a_skill_when_the_other_side_has_only_config():
    planned, trials = suite({"a": versus([missed_trigger()], "+", "config")})
    variants = (planned.variants[0], VariantRecord(name="config", has_skill=False))
    planned = planned.model_copy(update={"variants": variants})
    (comparison,) = analyse(*whole_run((planned, trials))).suites[0].comparisons
    assert (comparison.subject, comparison.delta, comparison.broken_cases) == (WITH, 0, ())
