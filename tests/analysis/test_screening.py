"""The screening design, how a budget is spent on it, and its test."""

from collections import Counter
from itertools import combinations, product

import pytest

from skill_eval.analysis.screening import Outcome, allocate, build_rows, count_rows, mirror, screen


@pytest.mark.parametrize("factors", [2, 3, 4, 11, 12, 19, 23, 31, 43, 50])
def test_every_pair_of_factors_is_balanced(factors):
    rows = build_rows(factors)
    assert len(rows) == count_rows(factors)
    for first, second in combinations(range(factors), 2):
        counts = Counter((row[first], row[second]) for row in rows)
        assert list(counts.values()) == [len(rows) // 4] * 4


def test_the_budget_is_never_exceeded():
    for budget, factors, cases in product(range(0, 400, 7), (1, 3, 4, 12, 90), (1, 2, 5, 40)):
        allocation = allocate(budget, factors, cases)
        assert (allocation is None) == (budget < 20) or budget < 30
        if allocation:
            assert allocation.screening_total + allocation.confirming_total <= budget
            assert allocation.confirming_trials >= 1 and all(allocation.blocks)
            assert allocation.factors <= factors and len(allocation.blocks) <= cases


def outcomes(score, factors=10, **fields):
    rows = build_rows(factors)
    return [Outcome("a", row, score(row), **fields) for row in [*rows, *mirror(rows)] * 3]


def test_what_two_factors_do_together_is_not_credited_to_a_third():
    decisions = screen(outcomes(lambda row: row[0] and row[1]), 10)
    assert [each.verdict for each in decisions[:2]] == ["better", "better"]
    assert [each.delta for each in decisions[2:]] == pytest.approx([0] * 8)


def test_p_values_are_corrected_for_the_number_of_factors():
    first, *_ = screen(outcomes(lambda row: row[0]), 10)
    assert first.adjusted_p == pytest.approx(10 * first.p_value, abs=0)


def test_a_difference_made_by_timeouts_is_no_verdict():
    trials = [each._replace(timed_out=not each.row[0]) for each in outcomes(lambda row: row[0], factors=2)]
    assert screen(trials, 2)[0] is None


def test_too_few_trials_give_no_verdict():
    assert screen([Outcome("a", row, row[0]) for row in build_rows(2)], 2) == [None, None]
    assert screen([], 1) == [None]
