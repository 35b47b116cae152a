"""An interval leaves out 0 if, and only if, its comparison has a verdict."""

import itertools
import math
import random
from collections import Counter

import pytest

from skill_eval.analysis import analyse
from tests.analysis.builders import (
    BASE,
    WITH,
    WITHOUT,
    alike,
    attempt,
    case,
    grade,
    result,
    suite,
    trial,
    versus,
    whole_run,
)

SLOW = trial(attempt=attempt(ending="timeout"))


def comparison(table, **options):
    return result(table, **options).comparisons[0]


def verdict_of_interval(found):
    if found.low is None:
        return "unclear"
    assert -100 <= found.low <= found.delta <= found.high <= 100
    return "better" if found.low > 0 else "worse" if found.high < 0 else "unclear"


def draw_suite(chance, name):
    """Any mix of weights, scaled criteria, ties, errors, timeouts, models and looks."""
    weights = [chance.choice([1, 1, 2, 0.3, 19]) for _ in range(chance.randint(1, 3))]
    scale = chance.choice([None, None, None, 4, 19, 10**6])
    errors, timeouts, other_model = (chance.choice([0, 0, 0, 0, share]) for share in (0.3, 0.4, 0.05))
    rates = {variant: chance.choice([0, 1, chance.random()]) for variant in (WITH, BASE, WITHOUT)}
    trials = chance.choice([1, 2, 3, 4, 6])

    def draw_trial(rate):
        if chance.random() < errors:
            return "E"
        grades = []
        for number, weight in enumerate(weights, 1):
            held = chance.random() < rate
            score = round(scale * (held + chance.random()) / 2) / scale if scale else None
            grades.append(grade(number, held, weight=weight, score=score))
        ending = "timeout" if chance.random() < timeouts else "completed"
        model = "other" if chance.random() < other_model else "usual"
        return trial(grades=tuple(grades), attempt=attempt(ending=ending, model=model))

    table = {}
    for key in "abcd"[: chance.randint(1, 4)]:
        table[key] = {variant: [draw_trial(rate) for _ in range(trials)] for variant, rate in rates.items()}
    cases = [case(key, len(weights)) for key in table]
    return suite(table, cases, name=name, trials=chance.choice([trials, trials, "auto"]))


@pytest.mark.slow
def test_an_interval_agrees_with_its_verdict_in_any_run():
    chance, seen = random.Random(1), Counter()
    for _ in range(60):
        results = analyse(*whole_run(*(draw_suite(chance, str(n)) for n in range(chance.randint(1, 4)))))
        for found in [*results.comparisons, *(each for one in results.suites for each in one.comparisons)]:
            assert verdict_of_interval(found) == found.verdict, found
            seen.update([found.verdict, found.left_open_by, found.confidence])
    # The draws did reach each verdict, each doubt, and levels corrected for suites and for looks.
    assert all(seen[each] for each in ("better", "worse", "unclear", "timeouts", "models", 95, 97.5, 99))


@pytest.mark.parametrize(("ours", "theirs"), [(1, 1), (3, 3), (4, 4), (2, 7), (1, 39)])
def test_every_result_of_one_small_case_agrees_and_is_covered_95_times_in_100(ours, theirs):
    """At 1 and 39 trials, the least p-value is exactly 0.05."""
    found = {}
    for a, b in itertools.product(range(ours + 1), range(theirs + 1)):
        table = {"a": versus("+ " * a + "- " * (ours - a), "+ " * b + "- " * (theirs - b))}
        found[a, b] = comparison(table)
        assert verdict_of_interval(found[a, b]) == found[a, b].verdict

    def binomial(passes, trials, percent):
        return (
            math.comb(trials, passes) * (percent / 100) ** passes * (1 - percent / 100) ** (trials - passes)
        )

    for our_rate, their_rate in itertools.product(range(0, 101, 5), repeat=2):
        covered = sum(
            binomial(a, ours, our_rate) * binomial(b, theirs, their_rate)
            for (a, b), each in found.items()
            if each.low <= our_rate - their_rate <= each.high
        )
        assert covered >= 0.95 - 1e-9, (our_rate, their_rate)


def test_a_steady_gain_in_few_trials_has_an_interval_above_zero():
    found = comparison(alike(3, versus("+++ +++", "++- ++-")))
    assert (found.verdict, found.low, found.delta, found.high) == ("better", 4.1, 33.3, 70.2)


def test_a_correction_widens_the_interval_and_gives_its_level():
    broken = {"a": versus("- " * 4, "+ " * 4)}
    alone = comparison(broken)
    corrected = analyse(*whole_run(suite(broken), suite(broken, name="other"))).suites[0].comparisons[0]
    assert (alone.verdict, alone.high, alone.confidence) == ("worse", -2.3, 95)
    assert (corrected.verdict, corrected.confidence) == ("unclear", 97.5)
    assert corrected.high >= 0


def test_a_verdict_on_a_tiny_difference_is_not_rounded_to_zero():
    high, low = ([trial(grades=(grade(1, True, score=score),))] * 6 for score in (0.9004, 0.9))
    found = comparison({"a": versus(high, low)})
    assert (found.verdict, found.delta) == ("better", 0.04)
    assert 0 < found.low < 0.04


def test_a_verdict_that_timeouts_take_away_takes_the_interval_with_it():
    some = comparison({"a": versus([SLOW] * 5 + ["+"], "+ " * 6)})
    every = comparison({"a": versus([SLOW] * 6, "+ " * 6)})
    assert some.left_open_by == every.left_open_by == "timeouts"
    assert some.low < some.delta < 0 < some.high
    assert (every.low, every.high, every.confidence) == (None, None, None)
