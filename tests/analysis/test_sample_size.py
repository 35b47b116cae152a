import random

import pytest

from skill_eval.analysis import analyse, find_shortfalls
from tests.analysis.builders import BASE, WITHOUT, alike, case, suite, versus, whole_run


def starkest(cases, trials, against=BASE, name="guide"):
    """A suite in which the subject fails every trial, and the other variant none."""
    table = alike(cases, versus("- " * trials, "+ " * trials, against))
    return suite(table, [case(key, trials=trials) for key in table], name=name)


def shortfalls(*suites):
    return find_shortfalls([record for record, _ in suites])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cases", "trials", "suites", "against", "needed"),
    [
        (1, 3, 1, BASE, 4),
        (1, 4, 1, BASE, None),
        (1, 4, 2, BASE, 5),
        (1, 4, 2, WITHOUT, None),
        (2, 2, 1, BASE, 3),
        (5, 1, 1, BASE, 2),
        (6, 1, 1, BASE, None),
        (2000, 1, 1, BASE, None),
    ],
)
def test_a_suite_too_small_for_a_verdict_is_told_how_many_trials_would_do(
    cases, trials, suites, against, needed
):
    found = shortfalls(*(starkest(cases, trials, against, str(number)) for number in range(suites)))
    assert [each.needed for each in found] == ([needed] * suites if needed else [])
    assert all(each.sentence.endswith(f"(--trials {needed}).") for each in found)


@pytest.mark.parametrize("seed", range(40))
def test_too_small_is_what_the_real_test_leaves_unclear_on_the_starkest_results(seed):
    chance = random.Random(seed)
    against = chance.choice([BASE, WITHOUT])
    sizes = {str(name): (chance.randint(1, 3), chance.randint(1, 4)) for name in range(chance.randint(1, 6))}
    suites = [starkest(*size, against, name) for name, size in sizes.items()]
    results, found = analyse(*whole_run(*suites)), shortfalls(*suites)
    unclear = [each.name for each in results.suites if each.comparisons[0].verdict == "unclear"]
    assert [each.suite for each in found] == unclear

    for shortfall in found:
        assert shortfall.pool_can_conclude == (results.comparisons[0].verdict == "worse")
        ties = [suite({"a": versus("+", "+", against)}, name=f"tie{n}") for n in range(len(sizes) - 1)]
        verdicts = []
        for trials in (shortfall.needed - 1, shortfall.needed):
            run = whole_run(starkest(len(shortfall.trials), trials, against), *ties)
            verdicts.append(analyse(*run).suites[0].comparisons[0].verdict)
        assert verdicts == ["unclear", "worse"]


def test_only_what_is_compared_counts():
    (found,) = shortfalls(suite({"a": versus("", "", WITHOUT)}, [case(expect_skill=False, trials=10)]))
    assert "no case to compare with without-skill" in found.sentence
    assert shortfalls(suite({"a": ""}, [case(trials=1)])) == []


def test_auto_is_judged_at_its_last_look():
    assert shortfalls(suite({"a": versus("", "")}, trials="auto")) == []
