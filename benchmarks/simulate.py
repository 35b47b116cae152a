"""How often are the verdicts wrong, and how often do they find a real gain?

Draws trials for suites whose true pass rates are known, and hands them to the analysis that a run uses.
No agent and no model is involved. Exits 1 if the error rate or the coverage is not as documented.

    python benchmarks/simulate.py [--runs 2000] [--seed 1] [--row N]
"""

import argparse
import math
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from skill_eval.analysis import LOOKS, analyse, needs_more_trials
from skill_eval.domain.assertion import Criterion
from skill_eval.domain.conditions import Skill
from skill_eval.domain.problems import Source
from skill_eval.domain.run import Run, SuiteRun
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import BASE, WITH_SKILL, Case, Suite, Variant
from skill_eval.domain.transcript import Transcript
from skill_eval.domain.trial import Attempt, Fault, Grade, Trial

FALSE_ALARM_RATE = 0.025
LEAST_COVERAGE = 0.93


@dataclass(frozen=True)
class Scenario:
    cases: int
    trials: int | Literal["auto"]
    criteria: int = 5
    gain: float = 0
    correlation: float = 0.3
    """Between the criteria of one trial: a poor answer tends to miss several."""
    errors: tuple[float, float] = (0, 0)
    """The chance that a trial is lost, under the subject and under base."""
    suites: int = 1

    def __str__(self) -> str:
        parts = [
            f"{self.suites} suites of " * (self.suites > 1) + f"{self.cases} x {self.trials}",
            "1 criterion" if self.criteria == 1 else "",
            "independent criteria" if not self.correlation else "",
            "errors {:.0%} and {:.0%}".format(*self.errors) if any(self.errors) else "",
        ]
        return ", ".join(filter(None, parts))


SCENARIOS = (
    Scenario(3, 4, criteria=1),
    Scenario(5, 3),
    Scenario(20, 1),
    Scenario(5, 4, errors=(0.3, 0.05)),
    Scenario(3, 4, suites=3),
    Scenario(5, "auto"),
    Scenario(5, "auto", errors=(0.3, 0.05)),
    Scenario(5, 3, gain=0.3),
    Scenario(5, 3, gain=0.3, correlation=0),
    Scenario(5, 3, gain=0.3, criteria=1),
    Scenario(5, 4, gain=0.3, errors=(0.3, 0.05)),
    Scenario(10, "auto", gain=0.3),
)


class Observation(NamedTuple):
    """What one run showed. A verdict counts if any of its suites got it."""

    worse: float
    better: float
    covered: float
    trials: float


def plan(scenario: Scenario) -> Run:
    criteria = tuple(Criterion(id=f"c{number}", text="Holds") for number in range(scenario.criteria))
    cases = tuple(
        Case(id=str(number), name="", source=Source(file=Path()), prompt="", assertions=criteria)
        for number in range(scenario.cases)
    )
    variants = tuple(Variant(name=name, skill=Skill(name="guide")) for name in (WITH_SKILL, BASE))
    settings = Settings(trials=scenario.trials)
    suites = (
        Suite(
            name=str(number),
            root=Path(),
            cases=cases,
            variants=variants,
            subject=WITH_SKILL,
            settings=settings,
        )
        for number in range(scenario.suites)
    )
    return Run(suites=tuple(SuiteRun(suite=suite, cases_found=len(cases)) for suite in suites))


@cache
def trial(suite: str, case: str, variant: str, index: int, held: tuple[bool, ...] | None) -> Trial:
    if held is None:
        return Trial(suite=suite, case=case, variant=variant, index=index, fault=Fault(message="Lost."))
    grades = tuple(Grade(id=f"c{number}", text="Holds", passed=passed) for number, passed in enumerate(held))
    attempt = Attempt(transcript=Transcript())
    return Trial(suite=suite, case=case, variant=variant, index=index, attempt=attempt, grades=grades)


def draw_criteria(scenario: Scenario, rate: float, chance: random.Random) -> tuple[bool, ...]:
    """Beta-binomial: each trial has a quality of its own, whose mean is the case's rate."""
    if scenario.correlation:
        spread = 1 / scenario.correlation - 1
        rate = chance.betavariate(rate * spread, (1 - rate) * spread)
    return tuple(chance.random() < rate for _ in range(scenario.criteria))


def draw_trials(
    scenario: Scenario, rates: dict[tuple[str, str], float], indexes: range, chance: random.Random
) -> Iterator[Trial]:
    for (suite, case), rate in rates.items():
        for variant, gain, errors in zip(
            (WITH_SKILL, BASE), (scenario.gain, 0), scenario.errors, strict=True
        ):
            for index in indexes:
                held = None if chance.random() < errors else draw_criteria(scenario, rate + gain, chance)
                yield trial(suite, case, variant, index, held)


def observe(scenario: Scenario, run: Run, chance: random.Random) -> Observation:
    places = [(each.suite.name, case.id) for each in run.suites for case in each.suite.cases]
    rates = {place: chance.uniform(0.1, 0.9 - scenario.gain) for place in places}
    trials: list[Trial] = []
    done = 0
    for look in LOOKS if scenario.trials == "auto" else (scenario.trials,):
        trials += draw_trials(scenario, rates, range(done, look), chance)
        done = look
        if scenario.trials != "auto" or not needs_more_trials(run, trials, done):
            break
    comparisons = [suite.comparisons[0] for suite in analyse(run, trials).suites]
    verdicts, truth = {each.verdict for each in comparisons}, 100 * scenario.gain
    covered = (
        each.low is not None and each.high is not None and each.low <= truth <= each.high
        for each in comparisons
    )
    return Observation("worse" in verdicts, "better" in verdicts, fmean(covered), done)


def simulate(scenario: Scenario, runs: int, seed: int) -> Observation:
    """The mean of many runs."""
    run, chance = plan(scenario), random.Random(f"{seed} {scenario!r}")
    observations = [observe(scenario, run, chance) for _ in range(runs)]
    return Observation(*map(fmean, zip(*observations, strict=True)))


def is_sound(scenario: Scenario, seen: Observation, runs: int) -> bool:
    """Whether the documented rates hold, within three standard errors of the simulation itself."""

    def margin(rate: float) -> float:
        return 3 * math.sqrt(rate * (1 - rate) / runs)

    false_alarms = seen.worse if scenario.gain else max(seen.worse, seen.better)
    covers = seen.covered >= LEAST_COVERAGE - margin(LEAST_COVERAGE)
    return covers and false_alarms <= FALSE_ALARM_RATE + margin(FALSE_ALARM_RATE)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=2000, help="simulated runs for each row")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--row", type=int, choices=range(1, len(SCENARIOS) + 1), help="run this row alone")
    options = parser.parse_args(arguments)
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    print(
        "| Cases x trials | True gain | `worse` | `better` | Interval covers | Trials a case |\n"
        + "|---" * 6
        + "|"
    )
    unsound = []
    for scenario in [SCENARIOS[options.row - 1]] if options.row else SCENARIOS:
        seen = simulate(scenario, options.runs, options.seed)
        shares = f"{seen.worse:.1%} | {seen.better:.1%} | {seen.covered:.1%}"
        print(f"| {scenario} | {100 * scenario.gain:.0f} | {shares} | {seen.trials:.1f} |", flush=True)
        if not is_sound(scenario, seen, options.runs):
            unsound.append(scenario)
    for scenario in unsound:
        print(f"The documented rates do not hold for {scenario}.", file=sys.stderr)
    return 1 if unsound else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
