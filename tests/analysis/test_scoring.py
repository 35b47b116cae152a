import pytest

from skill_eval.analysis import analyse, trial_outcome
from skill_eval.models.case import Variant
from skill_eval.models.run import Run
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import DID_NOT_COMPLETE, Fault
from tests.analysis.builders import (
    WITH,
    attempt,
    case,
    grade,
    missed_trigger,
    refused,
    result,
    suite,
    trial,
    versus,
    whole_run,
)


def outcome(of_case, of_trial):
    (record,) = suite({"a": ""}, [of_case])[0].cases
    return trial_outcome(record, of_trial)


def only_trial(one, of=None):
    return result({"a": [one]}, *filter(None, [of])).cases[0].trials[0]


def test_the_score_is_the_weighted_share_that_held():
    scored = only_trial(trial(grades=(grade(1, True, weight=3), grade(2, False))))
    assert (scored.score, scored.credit, scored.status) == (0.75, 0.75, "failed")


def test_a_scaled_criterion_counts_by_its_score():
    grades = (grade(1, True, weight=0.6), grade(2, True, weight=0.4, score=0.5))
    assert only_trial(trial(grades=grades)).score == 0.8


def test_a_grade_without_weight_is_shown_and_counts_nowhere():
    grades = (grade(1, True), grade(2, False, weight=0), grade(3, None, weight=0, error="It broke."))
    found = result({"a": [trial(grades=grades)]}, case())
    assert (found.status, found.pass_rate, found.passed, found.total) == ("passed", 100, 1, 1)
    assert len(found.cases[0].trials[0].assertions) == 3


def test_float_error_does_not_miss_a_case_threshold():
    grades = (grade(1, True, weight=0.7), grade(2, True, weight=0.1), grade(3, False, weight=0.2))
    assert outcome(case(pass_threshold=0.8), trial(grades=grades)) == "passed"
    assert outcome(case(pass_threshold=0.801), trial(grades=grades)) == "failed"


@pytest.mark.parametrize("expected", [True, False])
def test_a_wrong_trigger_keeps_the_score_and_loses_the_credit(expected):
    found = result({"a": [trial("++", triggered=not expected, expected_trigger=expected)]})
    scored = found.cases[0].trials[0]
    assert (scored.score, scored.credit, scored.wrong_trigger, scored.status) == (1, 0, True, "failed")
    assert (found.pass_rate, found.passed, found.total) == (0, 0, 2)


@pytest.mark.parametrize(("triggered", "expected"), [(False, None), (None, True), (None, None)])
def test_a_trigger_that_is_unknown_or_not_expected_is_not_held_against_a_trial(triggered, expected):
    assert outcome(case(), trial(triggered=triggered, expected_trigger=expected)) == "passed"


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize("triggered", [True, False])
def test_a_trigger_only_case_has_the_trigger_as_its_one_assertion(triggered, expected):
    one = trial("", triggered=triggered, expected_trigger=expected)
    found = result({"a": [one]}, case(assertions=0, expect_skill=expected))
    (assertion,) = found.cases[0].trials[0].assertions
    assert (assertion.id, assertion.passed) == ("trigger", triggered == expected)
    assert (found.passed, found.total) == (triggered == expected, 1)


@pytest.mark.parametrize("expected", [True, False])
def test_a_trigger_only_case_whose_trigger_is_unknown_has_no_score(expected):
    scored = only_trial(trial(""), case(assertions=0, expect_skill=expected))
    assert (scored.status, scored.score, scored.cause) == ("error", None, "task")


@pytest.mark.parametrize("ending", ["timeout", "max_turns", "max_budget"])
@pytest.mark.parametrize("assertions", [0, 2])
@pytest.mark.parametrize("expected", [True, False, None])
def test_an_agent_that_did_not_finish_fails_every_assertion(ending, assertions, expected):
    one = trial("+" * assertions, attempt=attempt(ending=ending), triggered=False, expected_trigger=expected)
    scored = only_trial(one, case(assertions=assertions, expect_skill=expected, pass_threshold=0))
    assert (scored.status, scored.score, scored.wrong_trigger) == ("failed", 0, False)
    assert [(each.passed, each.reason) for each in scored.assertions] == [(False, DID_NOT_COMPLETE)] * (
        assertions or 1
    )


def test_stopping_once_the_skill_loaded_is_finishing():
    one = trial("", attempt=attempt(ending="skill_loaded"), triggered=True, expected_trigger=True)
    assert outcome(case(assertions=0), one) == "passed"


@pytest.mark.parametrize(
    "broken",
    [
        trial("E"),
        trial(fault=Fault(message="The judge is down.")),
        trial(attempt=None),
        trial(grades=()),
        trial(grades=(grade(1, None),)),
        trial(grades=(grade(1, True), grade(2, None, error="The check could not start."))),
    ],
)
def test_whatever_lacks_a_verdict_is_an_error_with_no_score(broken):
    found = result({"a": [broken]})
    scored = found.cases[0].trials[0]
    assert (scored.status, scored.score, scored.credit, scored.cause) == ("error", None, None, "harness")
    assert scored.error
    assert (found.status, found.pass_rate, found.total, found.cases[0].score) == (
        "inconclusive",
        None,
        0,
        None,
    )


def test_a_variant_with_no_assertions_of_its_own_is_asked_only_to_complete():
    lenient = case(expect_skill=None, variants=(Variant(name=WITH, assertions=()),))
    assert [each.text for each in only_trial(trial(""), lenient).assertions] == ["The run completes"]


def test_the_pass_rate_weighs_each_case_by_its_assertions_and_not_by_its_trials():
    found = result({"a": "+++ +++ +++", "b": "- E"})
    assert (found.pass_rate, found.passed, found.total) == (75, 9, 10)


def test_only_the_subject_gates_and_counts():
    found = result({"a": versus("++", "--", "lite")})
    assert (found.status, found.passed, found.total) == ("passed", 2, 2)
    assert [(each.name, each.pass_rate) for each in found.variants] == [(WITH, 100), ("lite", 0)]


@pytest.mark.parametrize(
    ("trials", "share", "status", "flaky"),
    [
        ("+ + -", 1, "failed", True),
        ("+ + -", 0.5, "passed", True),
        ("+ - -", 0.5, "failed", True),
        ("+ - E", 0.5, "passed", True),
        ("+ E E", 1, "passed", False),
        ("- - -", 0.5, "failed", False),
        ("E E", 0, "error", False),
        ("", 1, "error", False),
    ],
)
def test_a_case_passes_on_its_share_of_scored_trials(trials, share, status, flaky):
    (found,) = result({"a": trials}, case(min_pass_share=share)).cases
    assert (found.status, found.flaky) == (status, flaky)


def test_pass_at_k_is_averaged_over_cases_and_the_wilson_interval_is_over_trials():
    (variant,) = result({"a": "+ + - -", "b": "+ + + + E"}).variants
    assert variant.pass_at_k == {1: 75, 2: 91.7, 3: 100, 4: 100}
    assert variant.pass_all_k == {1: 75, 2: 58.3, 3: 50, 4: 50}
    assert (variant.trials, variant.passed_trials, variant.errors) == (9, 6, 1)
    assert (variant.low, variant.high) == (40.9, 92.9)


def test_categories_have_their_own_pass_rates():
    cases = [case("a", category="style"), case("b", category="style"), case("c", category="safety")]
    found = result({"a": "+", "b": "-", "c": "E", "d": "+"}, *cases)
    assert [(each.name, each.pass_rate, each.cases) for each in found.categories] == [
        ("style", 50, 2),
        ("safety", None, 1),
    ]


def test_triggering_gives_recall_false_triggers_and_who_took_a_prompt():
    def negative(triggered):
        return trial(triggered=triggered, expected_trigger=False)

    hit, taken = (
        trial(triggered=True, expected_trigger=True),
        missed_trigger(attempt=attempt(skills_loaded=("helm",))),
    )
    timed_out = missed_trigger(attempt=attempt(ending="timeout"))
    found = result({"a": [hit, hit, hit, taken, timed_out, "E"], "b": [negative(True), negative(False)]})
    assert found.triggering.model_dump() == {
        "recall": 75,
        "false_trigger_rate": 50,
        "positives": 4,
        "negatives": 2,
        "taken_by": {"helm": 1},
    }
    assert [each.taken_by for each in found.cases[0].trials] == [None, None, None, "helm", None, None]


def test_triggering_that_was_not_tested_is_unknown():
    assert result({"a": [trial(triggered=True)]}).triggering is None
    assert result({"a": [missed_trigger()]}).triggering.false_trigger_rate is None


@pytest.mark.parametrize(
    ("one", "cause"),
    [
        (trial("+", attempt=refused()), None),
        (trial("E"), "harness"),
        (trial("E", fault=Fault(message="The setup failed.", cause="task")), "task"),
        (trial("-", attempt=refused()), "task"),
        (missed_trigger(), "workflow"),
        (missed_trigger(attempt=refused()), "workflow"),
        (missed_trigger(attempt=refused(about_skill=True)), "task"),
        (trial("-"), "model"),
        (missed_trigger(attempt=attempt(ending="timeout")), "model"),
    ],
)
def test_causes(one, cause):
    assert only_trial(one).cause == cause


@pytest.mark.parametrize(
    ("against", "cause"), [("++ ++", "workflow"), ("+- ++", "model"), ("-- --", "model")]
)
def test_a_failure_is_the_workflows_when_the_assertion_passes_without_the_change(against, cause):
    assert result({"a": versus("+- +-", against)}).cases[0].trials[0].cause == cause


def test_totals_part_what_was_spent_from_what_was_saved():
    judge = Usage(cost_usd=0.002, output_tokens=5)
    fresh = trial(judge_usage=judge, spent=Usage(cost_usd=0.03, input_tokens=105))
    reused = trial(judge_usage=judge, reused=True, saved=Usage(cost_usd=0.012))
    found = result({"a": [fresh, reused]}, run={"extra_usage": Usage(cost_usd=0.1, output_tokens=20)})
    totals = found.totals
    assert (totals.trials, totals.reused, totals.cost_usd, totals.tokens, totals.saved_usd) == (
        2,
        1,
        0.13,
        125,
        0.012,
    )
    assert [(each.cost_usd, each.tokens) for each in found.cases[0].trials] == [(0.012, 105)] * 2
    assert found.variants[0].cost_usd == 0.01


def test_an_unknown_cost_is_never_zero():
    unpriced = trial(
        attempt=attempt(cost=None), judge_usage=Usage(cost_usd=0.002), spent=Usage(input_tokens=9)
    )
    found = result({"a": versus([unpriced], [trial(spent=Usage(cost_usd=0.01))])})
    costs = [found.totals, found.variants[0], found.cases[0].trials[0]]
    assert [each.cost_usd for each in costs] == [None] * 3
    assert found.comparisons[0].cost_delta_usd is None


def test_the_previous_status_is_given_only_where_it_flipped():
    previous = {"a": "passed", "b": "passed", "d": "damaged"}
    found = result({"a": "+", "b": "-", "c": "-", "d": "+"}, run={"previous": previous})
    assert [each.previous_status for each in found.cases] == [None, "passed", None, None]


def test_a_run_sums_its_suites():
    found = analyse(
        *whole_run(suite({"a": "+++"}, name="one"), suite({"a": "-"}, name="two"), cases_found=20)
    )
    assert (found.pass_rate, found.passed, found.total) == (75, 3, 4)
    assert (found.totals.cases_run, found.totals.cases_found) == (2, 20)


def test_an_empty_shard_passes_with_no_rate():
    found = analyse(Run(shard="4/4"), [])
    assert (found.status, found.pass_rate, found.suites, found.shard) == ("passed", None, (), "4/4")
