import pytest

from skill_eval.analysis import analyse
from tests.analysis.builders import BASE, WITH, WITHOUT, alike, attempt, suite, trial, versus, whole_run

SLOW = trial(attempt=attempt(ending="timeout"))


def analysed(*tables, **options):
    suites = [suite(table, name=f"s{number}", **options) for number, table in enumerate(tables)]
    return analyse(*whole_run(*suites))


def on(model, marks):
    return [trial(marks, attempt=attempt(model=model))] * 4


def test_sixteen_gains_that_are_each_unclear_add_up_to_better():
    without = ["+++- +++-", "++-- ++--", "+--- +---", "++-- ++--"] * 4
    results = analysed(*({"a": versus("++++ ++++", each, WITHOUT)} for each in without))
    assert {each.comparisons[0].verdict for each in results.suites} == {"unclear"}
    (pooled,) = results.comparisons
    assert (pooled.verdict, pooled.delta, pooled.cases, len(pooled.suites)) == ("better", 50, 16, 16)
    assert (pooled.subject_pass_rate, pooled.against_pass_rate) == (results.pass_rate, 50)
    assert 30 < pooled.low < 50 < pooled.high < 70
    assert pooled.sentence == (
        "with-skill is better than without-skill by 50 points over 16 cases in 16 suites (p < 0.001)."
    )


def test_pooling_is_the_test_of_one_suite_that_had_all_the_cases():
    first, second = {"a": versus("++ +- --", "-- +-")}, {"b": versus("+ +", "- +"), "c": versus("+", "-")}
    (pooled,), (together,) = (
        analysed(first, second).comparisons,
        analysed(first | second).suites[0].comparisons,
    )
    differing = {"suites", "sentence", "effects"}
    assert pooled.model_dump(exclude=differing) == together.model_dump(exclude=differing)


def test_a_pooled_worse_does_not_fail_the_run():
    results = analysed(*[{"a": versus("- -", "+ +")}] * 4, pass_threshold=0)
    (pooled,) = results.comparisons
    assert (pooled.verdict, results.status) == ("worse", "passed")
    assert pooled.broken_cases == ("s0/a", "s1/a", "s2/a", "s3/a")


def test_each_pair_of_variants_is_pooled_over_the_suites_that_have_it():
    both = {"a": {WITH: "+", BASE: "+", WITHOUT: "-"}}
    results = analysed(both, {"a": versus("+", "-", WITHOUT)}, {"a": "+"})
    assert [(each.against, each.suites) for each in results.comparisons] == [
        (BASE, ("s0",)),
        (WITHOUT, ("s0", "s1")),
    ]
    assert analysed({"a": "+"}).comparisons == ()


def test_a_suite_that_measured_nothing_is_left_out_and_named():
    moved, lost = {"a": versus(on("new", "-"), on("old", "+"))}, {"a": versus("+", "E")}
    (pooled,) = analysed({"a": versus(on("new", "+"), on("new", "+"))}, moved, lost).comparisons
    assert (pooled.suites, pooled.left_out_suites, pooled.delta) == (("s0",), ("s1", "s2"), 0)
    assert (pooled.model, pooled.unscored_cases) == ("new", ("s2/a",))
    assert pooled.sentence.endswith("tie over 1 case in 1 suite; left out as not comparable: s1 and s2.")


@pytest.mark.parametrize(
    ("table", "doubt", "words"),
    [
        ({"a": versus(on("new", "-"), on("old", "+"))}, "models", "ran on different models"),
        ({"a": versus("+", "E")}, None, "no case was scored under both"),
        ({"a": versus([SLOW] * 2, "+ +")}, "timeouts", "ran out of time"),
    ],
)
def test_faults_do_not_add_up_to_a_verdict(table, doubt, words):
    (pooled,) = analysed(*[table] * 6).comparisons
    assert (pooled.verdict, pooled.left_open_by, pooled.low) == ("unclear", doubt, None)
    assert words in pooled.sentence


def test_suites_that_stopped_at_different_looks_are_held_to_the_strictest():
    early, late = alike(2, versus("+ " * 3, "- " * 3)), {"a": versus("+ " * 10, "+ - " * 5)}
    (pooled,) = analysed(early, late, trials="auto").comparisons
    assert pooled.confidence == 99
    assert pooled.adjusted_p_value == pytest.approx(pooled.p_value / 0.2, rel=1e-4)
