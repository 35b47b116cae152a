import itertools
import math
import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import simulate
from skill_eval.analysis import permutation
from skill_eval.analysis.significance import p_value
from skill_eval.analysis.statistics import Samples, holm, holm_level

sides = st.lists(st.fractions(0, 1, max_denominator=19), min_size=1, max_size=3)


def as_samples(cases):
    return [Samples(tuple(map(float, subject)), tuple(map(float, against))) for subject, against in cases]


def brute_force(cases):
    """Every labelling of every case, in exact arithmetic."""

    def difference(pool, chosen):
        return Fraction(sum(chosen), len(chosen)) - Fraction(sum(pool) - sum(chosen), len(pool) - len(chosen))

    observed = sum(difference(subject + against, subject) for subject, against in cases)
    shuffles = [
        [
            difference(subject + against, chosen)
            for chosen in itertools.combinations(subject + against, len(subject))
        ]
        for subject, against in cases
    ]
    totals = [sum(each) for each in itertools.product(*shuffles)]
    tail = sum(total * observed >= observed**2 for total in totals)
    return min(1, 2 * tail / len(totals))


@pytest.mark.slow
@given(st.lists(st.tuples(sides, sides), min_size=1, max_size=3))
def test_the_exact_p_value_is_that_of_brute_force(cases):
    assert p_value(as_samples(cases)) == pytest.approx(brute_force(cases))


@pytest.mark.parametrize("limit", ["EXACT_LIMIT", "CASE_LIMIT"])
@pytest.mark.parametrize("dealing_limit", [0, 300])
def test_drawn_shuffles_agree_with_brute_force(monkeypatch, limit, dealing_limit):
    third = Fraction(1, 3)
    cases = [([1, 1, third], [0, third]), ([1, 2 * third], [0, 1, 0, third]), ([third], [0, 1])]
    monkeypatch.setattr(permutation, limit, 0)
    monkeypatch.setattr(permutation, "DEALING_LIMIT", dealing_limit)
    monkeypatch.setattr(permutation, "_shuffle", permutation._shuffle.__wrapped__)
    monkeypatch.setattr(permutation, "_case_distribution", permutation._case_distribution.__wrapped__)
    drawn = p_value(as_samples(cases))
    assert drawn == pytest.approx(brute_force(cases), abs=0.015)
    assert drawn != pytest.approx(brute_force(cases))


def test_scores_too_varied_to_count_get_a_seeded_p_value_above_zero():
    chance = random.Random(1)

    def side(low):
        return tuple(chance.uniform(low, low + 0.5) for _ in range(10))

    level, apart = ([Samples(side(low), side(0)) for _ in range(3)] for low in (0.05, 0.5))
    assert p_value(level) == p_value(level[::-1]) > 0.001
    assert p_value(apart) == pytest.approx(2 / (permutation.DRAWS + 1))


def test_one_case_of_passes_and_fails_gives_fishers_exact_test():
    fisher = sum(math.comb(50, hits) ** 2 for hits in range(31, 51)) / math.comb(100, 50)
    assert p_value(as_samples([([1] * 31 + [0] * 19, [1] * 19 + [0] * 31)])) == pytest.approx(2 * fisher)


def test_holms_correction():
    family = [0.01, 0.04, 0.03, 0.005]
    corrected = [holm(p, [other for other in family if other != p]) for p in family]
    assert corrected == pytest.approx([0.03, 0.06, 0.06, 0.02])


@given(st.lists(st.floats(0, 0.1), max_size=6))
def test_holms_level_is_the_largest_p_value_that_survives_the_correction(others):
    level = holm_level(0.05, others)
    assert holm(level, others) <= 0.05 + 1e-8
    assert holm(level * 1.001, others) > 0.05


def test_a_tail_on_the_other_side_of_the_difference_gives_no_verdict():
    """Only 2 shuffles in 100 do as badly, but one outlier leaves the subject above the other's mean."""
    assert p_value(as_samples([([0.995], [0] + [1] * 98)])) == 1


def test_a_short_simulation_of_many_suites_keeps_the_error_rate_and_pools_a_gain():
    level, gain = simulate.Scenario(2, 3, suites=3), simulate.Scenario(1, 2, suites=12, gain=0.4)
    assert simulate.is_sound(level, simulate.simulate(level, runs=50, seed=1), runs=50)
    seen = simulate.simulate(gain, runs=20, seed=1)
    assert (seen.each_suite.better, seen.pooled.better >= 0.9) == (0, True)


def test_the_simulation_runs_only_the_sections_that_are_named(capsys):
    assert simulate.main(["many-suites", "--row", "1", "--runs", "2"]) == 0
    printed = capsys.readouterr().out
    assert "3 suites of 3 x 4" in printed
    assert "one-suite" not in printed


@pytest.mark.slow
@pytest.mark.parametrize("trials", [3, "auto"])
def test_a_short_simulation_keeps_the_error_rate_and_finds_a_gain(trials):
    level, gain = simulate.Scenario(4, trials, errors=(0.2, 0)), simulate.Scenario(8, trials, gain=0.4)
    assert simulate.is_sound(level, simulate.simulate(level, runs=100, seed=1), runs=100)
    assert simulate.simulate(gain, runs=100, seed=1).each_suite.better >= 0.9
