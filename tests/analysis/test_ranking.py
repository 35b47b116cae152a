import pytest

from skill_eval.models.run import Rating
from tests.analysis.builders import WITH, WITHOUT, alike, attempt, case, result, trial, versus


def using(marks="+", **usage):
    return [trial(mark, attempt=attempt(**usage)) for mark in marks.split()]


def composites(found):
    return [(each.variant, each.composite) for each in found.ranking]


def test_the_default_weights_blend_correctness_cost_and_duration():
    found = result(
        {"a": {WITH: using("+ +", cost=0.02, seconds=4), "lite": using("+ -"), WITHOUT: using("- -")}}
    )
    assert composites(found) == [(WITH, 0.77), ("lite", 0.7), (WITHOUT, 0.4)]
    assert found.ranking[0].parts == {"correctness": 1, "cost": 0.5, "duration": 0.25}
    assert (
        found.ranking_sentence
        == "with-skill ranks first over 1 case, but it and lite cannot be told apart by their passed trials."
    )


def test_two_variants_are_ranked_only_where_weights_are_set():
    table = {"a": versus(using(tokens=400), using(tokens=100))}
    assert (result(table).ranking, result(table).ranking_sentence) == ((), None)
    assert composites(result(table, ranking="correctness=2,tokens=2")) == [("base", 1), (WITH, 0.625)]


def test_a_median_ignores_one_dear_trial_and_errors_cost_nothing():
    found = result({"a": versus([*using("+ +"), *using(cost=5), "E"], "+")}, ranking="cost=1")
    assert composites(found) == [("base", 1), (WITH, 1)]
    assert "tie for first" in found.ranking_sentence


def test_an_unknown_cost_is_neither_free_nor_dear():
    table = {"a": {WITH: using(cost=1), "codex": using(cost=None, seconds=2), "lite": using("-")}}
    found = result(table)
    assert composites(found) == [
        (WITH, 1),
        ("codex", pytest.approx(0.66 / 0.72)),
        ("lite", pytest.approx(1 / 6, abs=1e-6)),
    ]
    assert found.ranking[1].parts["cost"] is None
    assert found.ranking_sentence.endswith("not known for every variant: cost.")
    assert result(table, ranking="cost=1").ranking == ()


def test_quality_is_the_mean_rating_and_nothing_for_a_variant_that_never_qualified():
    table = alike(2, {WITH: "+", "lite": "+", "poor": "-"})
    scores = [("case0", WITH, 0.6), ("case1", WITH, 0.8), ("case0", "lite", 1)]
    ratings = [Rating(case=name, variant=variant, score=score) for name, variant, score in scores]
    found = result(table, ranking="quality=1", run={"ratings": ratings})
    assert composites(found) == [("lite", 1), (WITH, 0.7), ("poor", 0)]
    assert "not every variant has a figure for quality" in result(table, ranking="quality=1").ranking_sentence


def test_variants_are_ranked_on_the_cases_that_they_share():
    table = {
        "shared": {WITH: "+", "lite": "+", WITHOUT: "+", "broken": "E"},
        "errored": {WITH: "-", "lite": "E", WITHOUT: "+"},
        "negative": {WITH: "-", "lite": "+", WITHOUT: "+"},
    }
    found = result(table, case("negative", expect_skill=False))
    assert [each.composite for each in found.ranking] == [1, 1, 1]
    assert found.ranking_sentence.endswith("nothing was scored: broken.")


@pytest.mark.parametrize(("weights", "finding"), [("correctness=1", "more often"), ("cost=1", "less often")])
def test_the_top_two_are_told_apart_by_the_permutation_test(weights, finding):
    table = alike(2, {WITH: using("+ + + +", cost=1), "lite": "- - - -", "poor": using("- - - -", cost=2)})
    assert finding in result(table, ranking=weights).ranking_sentence
