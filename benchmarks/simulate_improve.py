"""How often does `improve` claim a gain that is not there, and how often does it confirm a real one?

Drives the product's own split, search and confirmation with synthetic trials and a synthetic writer.
No agent and no model is involved. Exits 1 if the rates are not as documented.

    python benchmarks/simulate_improve.py [--runs N] [--seed 1] [--row N]
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from skill_eval.analysis.statistics import Z_95
from skill_eval.analysis.suite_scores import SuiteScores, score_run
from skill_eval.authoring.improve.search import MOST_CANDIDATES, Brief, Proposal, Search
from skill_eval.authoring.improve.split import SplitCase, prompt_key, split_cases
from skill_eval.errors import TrialError
from skill_eval.models.base import Source
from skill_eval.models.improvement import ORIGINAL
from skill_eval.models.run import CaseRecord, Run, SuiteRecord, VariantRecord
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial import Attempt, Fault, Trial
from skill_eval.runner.experiment import Batch

FALSE_CLAIM_RATE = 0.025
LEAST_POWER = 0.8


@dataclass(frozen=True)
class Scenario:
    prompts: int = 20
    before: float = 0.5
    after: float = 0.5
    """The mean true rates of the original and of a good candidate."""
    good: float = 1
    """The chance that a candidate is good. Any other is as the original."""
    correlation: float = 0.3
    """Between two trials of one prompt, which is how much the prompts' rates differ."""
    kept: float = 1
    """The chance that a candidate leaves a prompt as hard as it was. Otherwise its rate is drawn anew."""
    overfits: bool = False
    """A candidate is good only on the prompts that the writer saw."""
    siblings: int = 0
    thieves: bool = False
    """A good candidate also takes 60% of the siblings' prompts' trials, where the original takes 3%."""
    errors: float = 0
    budget: int = 200
    is_promised: bool = False
    """Whether the docs promise `LEAST_POWER` for it."""

    @property
    def should_confirm(self) -> bool:
        return self.after > self.before and not (self.overfits or self.thieves)

    @property
    def runs(self) -> int:
        return 500 if self.should_confirm else 2_000

    def __str__(self) -> str:
        parts = [
            f"{self.prompts} prompts",
            f"{self.siblings} of siblings" if self.siblings else "",
            f"{self.good:.0%} of candidates good" if self.good < 1 else "",
            f"correlation {self.correlation:g}" if self.correlation != Scenario.correlation else "",
            f"{1 - self.kept:.0%} of rates drawn anew" if self.kept < 1 else "",
            "gain only on the search cases" if self.overfits else "",
            "candidates steal" if self.thieves else "",
            f"errors {self.errors:.0%}" if self.errors else "",
            f"budget {self.budget}" if self.budget != Scenario.budget else "",
        ]
        return ", ".join(filter(None, parts))


SCENARIOS = (
    Scenario(),
    Scenario(correlation=0),
    Scenario(prompts=6),
    Scenario(errors=0.1),
    Scenario(after=0.9, overfits=True),
    Scenario(after=0.9, siblings=10, thieves=True),
    Scenario(kept=0.8),
    Scenario(after=0.9, is_promised=True),
    Scenario(after=0.9, good=0.25, is_promised=True),
    Scenario(after=0.9, correlation=0, is_promised=True),
    Scenario(after=0.9, correlation=0.6, is_promised=True),
    Scenario(after=0.9, siblings=10),
    Scenario(after=0.9, errors=0.1),
    Scenario(after=0.9, budget=100),
    Scenario(after=0.9, prompts=6),
    Scenario(after=0.7),
)


class Observation(NamedTuple):
    """What one search showed, or the mean of many."""

    claimed: float
    inconclusive: float
    trials: float
    over_budget: float
    apparent_gain: float
    """The winner's score less the original's on the search cases, which other optimisers would report."""


class World:
    """The true rate of every prompt under every text, and what the search has been shown of them."""

    def __init__(self, scenario: Scenario, chance: random.Random) -> None:
        self._scenario = scenario
        self._chance = chance
        self._own = [f"own-{number}" for number in range(scenario.prompts)]
        self._siblings = [f"sibling-{number}" for number in range(scenario.siblings)]
        self._rates = {ORIGINAL: {case: self._draw_rate() for case in self._own}}
        self._rates[ORIGINAL] |= dict.fromkeys(self._siblings, 0.03)
        self.trials = 0
        self.original_scores: list[float] = []

    def list_cases(self) -> list[SplitCase]:
        salt = self._chance.random()
        cases = [SplitCase(case, "positive", prompt_key(f"{salt} {case}")) for case in self._own]
        return cases + [SplitCase(case, "sibling", prompt_key(f"{salt} {case}")) for case in self._siblings]

    def _draw_rate(self) -> float:
        mean, correlation = self._scenario.before, self._scenario.correlation
        if not correlation:
            return mean
        size = 1 / correlation - 1
        return self._chance.betavariate(mean * size, (1 - mean) * size)

    def write_candidates(self, brief: Brief) -> list[Proposal]:
        scenario = self._scenario
        proposals = []
        for _ in range(MOST_CANDIDATES):
            rates = dict(self._rates[ORIGINAL])
            is_good = self._chance.random() < scenario.good
            for case in self._own:
                if self._chance.random() >= scenario.kept:
                    rates[case] = self._draw_rate()
                if is_good and (case in brief.trials or not scenario.overfits):
                    # It removes the same share of every prompt's failures.
                    rates[case] = 1 - (1 - rates[case]) * (1 - scenario.after) / (1 - scenario.before)
            if is_good and scenario.thieves:
                rates |= dict.fromkeys(self._siblings, 0.6)
            text = f"text {len(self._rates)}"
            self._rates[text] = rates
            proposals.append(Proposal(text))
        return proposals

    def run_trials(self, batch: Batch) -> SuiteScores:
        def draw(text: str, case: str) -> bool | None:
            loaded = self._chance.random() < self._rates[text][case]
            if self._chance.random() < self._scenario.errors:
                return None
            if text == ORIGINAL and not batch.series:
                self.original_scores.append(loaded == (case in self._own))
            return loaded

        self.trials += len(batch)
        return score_batch(batch, draw)


def score_batch(batch: Batch, draw: Callable[[str, str], bool | None]) -> SuiteScores:
    """`draw(text, case)` says whether a trial loads the skill, or None if it is lost."""
    trials = []
    for name, text in batch.versions.items():
        for case in batch.cases:
            trials += [make_trial(case, name, index, draw(text, case)) for index in batch.indices]
    suite = SuiteRecord(
        name="guide",
        root=Path(),
        subject=next(iter(batch.versions)),
        variants=tuple(VariantRecord(name=name) for name in batch.versions),
        cases=tuple(make_case(case, batch.indices.stop) for case in batch.cases),
        cases_found=len(batch.cases),
    )
    return score_run(Run(suites=(suite,)), trials)[0]


@cache
def make_case(case: str, trials: int) -> CaseRecord:
    is_own = case.startswith("own")
    return CaseRecord(
        id=case, name="", source=Source(file=Path()), prompt="", expect_skill=is_own, trials=trials
    )


@cache
def make_trial(case: str, variant: str, index: int, loaded: bool | None) -> Trial:
    trial = Trial(suite="guide", case=case, variant=variant, index=index)
    if loaded is None:
        return trial.model_copy(update={"fault": Fault(message="Lost.")})
    attempt = Attempt(transcript=Transcript())
    return trial.model_copy(
        update={"attempt": attempt, "triggered": loaded, "expected_trigger": case.startswith("own")}
    )


def observe(scenario: Scenario, chance: random.Random) -> Observation:
    world = World(scenario, chance)
    split = split_cases(world.list_cases(), {})
    search = Search(ORIGINAL, split, scenario.budget, world.run_trials, world.write_candidates)
    try:
        outcome = search.run().outcome
    except TrialError:
        outcome = "inconclusive"
    best = [each.search_score for each in search.candidates if each.status == "winner"]
    return Observation(
        claimed=outcome == "gain",
        inconclusive=outcome == "inconclusive",
        trials=world.trials,
        over_budget=world.trials > scenario.budget,
        apparent_gain=best[0] - 100 * fmean(world.original_scores) if best else 0,
    )


def simulate(scenario: Scenario, runs: int, seed: int) -> Observation:
    chance = random.Random(f"{seed} {scenario!r}")
    seen = [observe(scenario, chance) for _ in range(runs)]
    return Observation(*map(fmean, zip(*seen, strict=True)))


def is_sound(scenario: Scenario, seen: Observation, runs: int) -> bool:
    """Whether the documented rates hold, within three standard errors of the simulation itself."""
    if seen.over_budget:
        return False
    if scenario.should_confirm:
        return not scenario.is_promised or seen.claimed >= LEAST_POWER - 3 * _standard_error(
            LEAST_POWER, runs
        )
    # Where rates are drawn anew, a candidate can be truly better on the held-out prompts by luck.
    return scenario.kept < 1 or seen.claimed <= FALSE_CLAIM_RATE + 3 * _standard_error(FALSE_CLAIM_RATE, runs)


def _standard_error(rate: float, runs: int) -> float:
    return math.sqrt(rate * (1 - rate) / runs)


def report(options: argparse.Namespace) -> bool:
    """Prints the table, and returns whether the documented rates hold in it."""
    scenarios = [SCENARIOS[options.row - 1]] if options.row else SCENARIOS
    sizes = [options.runs or scenario.runs for scenario in scenarios]
    print("| Scenario | True rates | Gain confirmed | Inconclusive | Trials | Gain on the search cases |")
    print("| --- | --- | --- | --- | --- | --- |")
    sound = True
    with ProcessPoolExecutor() as pool:
        means = pool.map(partial(simulate, seed=options.seed), scenarios, sizes)
        for scenario, seen, runs in zip(scenarios, means, sizes, strict=True):
            cells = [
                str(scenario),
                f"{scenario.before:.0%} to {scenario.after:.0%}",
                f"{seen.claimed:.1%} ± {100 * Z_95 * _standard_error(seen.claimed, runs):.1f}",
                f"{seen.inconclusive:.0%}",
                f"{seen.trials:.0f}",
                f"{seen.apparent_gain:+.0f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)
            if not is_sound(scenario, seen, runs):
                print(f"The documented rates do not hold for {scenario}.", file=sys.stderr)
                sound = False
    return sound


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--runs", type=int, help="simulated searches for each row; by default, as in the docs"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--row", type=int, choices=range(1, len(SCENARIOS) + 1), help="run this row alone")
    options = parser.parse_args(arguments)
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    return 0 if report(options) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
