"""The split, the budget and the search, on synthetic trials."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import simulate_improve
from benchmarks.simulate_improve import Scenario, World, score_batch
from skill_eval.authoring.improve.allocation import allocate, least_budget
from skill_eval.authoring.improve.search import CONFIRMATION, Proposal, Search
from skill_eval.authoring.improve.split import SplitCase, ids_of, prompt_key, split_cases
from skill_eval.errors import TrialError


def cases(count, kind="positive"):
    prefix = "own" if kind == "positive" else kind
    return [SplitCase(f"{prefix}-{n}", kind, prompt_key(f"{kind} {n}")) for n in range(count)]


@given(st.integers(4, 40), st.integers(2, 9), st.integers(2, 30))
def test_each_kind_is_on_both_sides_whatever_the_order(positives, negatives, siblings):
    own = cases(positives) + cases(negatives, "negative")
    split = split_cases(own + cases(siblings, "sibling"), {})
    for side in (split.search, split.held_out):
        assert len(ids_of(side, "positive")) >= max(2, positives // 3)
        assert {case.kind for case in side[:3]} == {"positive", "negative", "sibling"}
    assert len({*split.search, *split.held_out, *split.other_siblings}) == positives + negatives + siblings
    assert split_cases(own[::-1] + cases(siblings, "sibling"), {}) == split


def test_no_prompt_changes_sides_as_cases_come_and_go():
    sides = {}
    for selection in (slice(4), slice(5), slice(9), slice(3, 12), slice(40)):
        now = split_cases(cases(40)[selection], sides).sides
        assert all(sides.get(key, side) == side for key, side in now.items())
        sides |= now
    assert 16 <= sum(sides.values()) <= 24


def test_without_a_history_one_more_case_moves_at_most_one():
    for count in range(4, 40):
        before, after = (split_cases(cases(size), {}).sides for size in (count, count + 1))
        assert sum(after[key] != side for key, side in before.items()) <= 1


def test_copies_of_a_prompt_stay_together():
    copies = [SplitCase(f"copy-{n}", "positive", prompt_key(f"  POSITIVE,\n{n}?")) for n in range(8)]
    held_out = ids_of(split_cases(cases(8) + copies, {}).held_out)
    assert {case.replace("own", "copy") for case in held_out} <= set(held_out)


def test_half_the_budget_is_kept_back():
    split = split_cases(cases(20), {})
    assert 80 <= allocate(split, 200).confirmation_trials <= 100
    assert least_budget(split) == 24
    assert allocate(split, 23) is None


@given(st.integers(4, 40), st.integers(0, 30), st.integers(0, 250), st.booleans(), st.integers())
def test_the_budget_is_never_exceeded(prompts, siblings, extra, thieves, seed):
    scenario = Scenario(prompts, after=0.8, siblings=siblings, thieves=thieves, errors=0.02)
    world = World(scenario, random.Random(seed))
    split = split_cases(world.list_cases(), {})
    budget = least_budget(split) + extra
    Search("original", split, budget, world.run_trials, world.write_candidates).run()
    assert world.trials <= budget


class Scripted:
    """`loads(text, case, batch)` says whether a trial loads the skill, or None for an error."""

    def __init__(self, loads, texts=("good",), siblings=0, budget=200, money=10_000):
        self.batches, self.briefs, self.loads, self.texts = [], [], loads, texts
        self.split = split_cases(cases(10) + cases(siblings, "sibling"), {})
        self.search = Search(
            "original", self.split, budget, self.run_trials, self.write, lambda: money - self.trials
        )

    @property
    def trials(self):
        return sum(map(len, self.batches))

    def run_trials(self, batch):
        self.batches.append(batch)
        return score_batch(batch, lambda text, case: self.loads(text, case, batch))

    def write(self, brief):
        self.briefs.append(brief)
        return [Proposal(text) for text in self.texts]

    def statuses(self):
        return [each.status for each in self.search.candidates[: len(self.texts)]]


def is_good(text, case, batch):
    return text == "good" and case.startswith("own")


def test_only_the_last_batch_has_held_out_cases_and_weak_candidates_go_early():
    scripted = Scripted(is_good, texts=("weak", "good", "good"), siblings=4)
    conclusion = scripted.search.run()
    *searching, confirming = scripted.batches
    held_out = set(ids_of(scripted.split.held_out))
    assert conclusion.outcome == "gain"
    assert (set(confirming.cases), confirming.series) == (held_out, CONFIRMATION)
    assert list(confirming.versions.values()) == ["good", "original"]
    assert all(held_out.isdisjoint(batch.cases) for batch in searching)
    assert all(held_out.isdisjoint(brief.trials) for brief in scripted.briefs)
    assert scripted.statuses() == ["dropped", "winner", "refused"]
    assert scripted.search.candidates[0].trials <= 3


def test_a_gain_on_the_search_cases_alone_is_no_gain():
    scripted = Scripted(lambda text, case, batch: text == "good" and not batch.series)
    conclusion = scripted.search.run()
    assert (conclusion.outcome, conclusion.comparison.delta) == ("no-gain", 0)


@pytest.mark.parametrize(
    ("side", "outcome"), [("search", "no-candidate"), ("held_out", "steals"), ("other_siblings", "steals")]
)
def test_a_thief_is_refused_wherever_the_prompt_is(side, outcome):
    scripted = Scripted(
        lambda text, case, batch: text == "good" and (case == taken or "own" in case), siblings=14
    )
    taken = ids_of(getattr(scripted.split, side), "sibling")[0]
    conclusion = scripted.search.run()
    assert conclusion.outcome == outcome
    assert taken in conclusion.reason + scripted.search.candidates[0].reason


def test_a_prompt_that_the_original_takes_too_is_no_theft():
    assert (
        Scripted(lambda text, case, batch: text == "good" or "sibling" in case, siblings=14)
        .search.run()
        .outcome
        == "gain"
    )


def test_a_skill_that_passes_everything_asks_no_writer():
    scripted = Scripted(lambda text, case, batch: True)
    assert (scripted.search.run().outcome, scripted.briefs) == ("nothing-to-fix", [])


def test_an_outage_stops_the_search():
    scripted = Scripted(lambda text, case, batch: None)
    with pytest.raises(TrialError, match="trials had errors"):
        scripted.search.run()
    assert len(scripted.batches) == 1


@pytest.mark.parametrize(
    "is_lost",
    [
        lambda text, case, batch: text == "good",
        lambda text, case, batch: batch.series,
        lambda text, case, batch: batch.series and text == "original",
        lambda text, case, batch: batch.series and "sibling" in case,
    ],
)
def test_errors_that_could_hide_the_answer_are_neither_a_gain_nor_none(is_lost):
    scripted = Scripted(lambda *trial: None if is_lost(*trial) else is_good(*trial), siblings=2)
    conclusion = scripted.search.run()
    assert conclusion.outcome == "inconclusive"
    assert "Lost." in conclusion.reason


def test_half_the_money_is_kept_back_too():
    scripted = Scripted(is_good, money=50)
    assert scripted.search.run().outcome == "gain"
    assert scripted.trials <= 50


def test_too_little_money_stops_it_before_the_writer():
    scripted = Scripted(is_good, money=15)
    with pytest.raises(TrialError, match="covers about 15 trials, and it takes 24"):
        scripted.search.run()
    assert not scripted.briefs


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario", [Scenario(), Scenario(after=0.9, is_promised=True)], ids=["noise", "gain"]
)
def test_the_documented_rates_hold(scenario):
    seen = simulate_improve.simulate(scenario, runs=60, seed=1)
    assert simulate_improve.is_sound(scenario, seen, runs=60)
    assert seen.apparent_gain > 10
