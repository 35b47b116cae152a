"""How often are the verdicts wrong, and how often do they find a real gain?

Draws trials for suites whose true pass rates are known, and hands them to the scoring, test and stopping
rule that a run uses. No agent and no model is involved. Exits 1 if the error rate or the coverage is not
as documented.

    python benchmarks/simulate.py [--runs 10000] [--seed 1] [--row N]
"""

import argparse
import math
import random
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from skill_eval.analysis import INTERIM_LOOKS, needs_more_trials
from skill_eval.analysis.interval import difference_interval
from skill_eval.analysis.significance import SignificanceTest, run_tests
from skill_eval.analysis.statistics import Z_95
from skill_eval.analysis.suite_scores import score_run
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Source
from skill_eval.models.case import Case, Variant
from skill_eval.models.run import Run
from skill_eval.models.skill import Skill
from skill_eval.models.suite import BASE, WITH_SKILL, Suite
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial import Attempt, Fault, Grade, Trial
from skill_eval.runner.records import record_suite
from skill_eval.settings import Settings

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
            f"correlation {self.correlation:g}" if self.correlation != Scenario.correlation else "",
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
    *(Scenario(5, 3, gain=0.3, correlation=correlation) for correlation in (0, 0.1, 0.2, 0.3)),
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
    five_points_down: float
    """What a rule with no test of chance would call worse."""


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
    return Run(suites=tuple(record_suite(suite, {}, cases_found=len(cases)) for suite in suites))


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
    places = [(each.name, case.id) for each in run.suites for case in each.cases]
    rates = {place: chance.uniform(0.1, 0.9 - scenario.gain) for place in places}
    trials: list[Trial] = []
    done = 0
    for look in INTERIM_LOOKS if scenario.trials == "auto" else (scenario.trials,):
        trials += draw_trials(scenario, rates, range(done, look), chance)
        done = look
        if scenario.trials != "auto" or not needs_more_trials(run, trials, done):
            break
    tests = [test for (test,) in run_tests(score_run(run, trials)).values()]
    verdicts = {test.verdict for test in tests}
    covered = fmean(covers(test, scenario.gain) for test in tests)
    down = any(test.decision and test.decision.delta <= -0.05 for test in tests)
    return Observation("worse" in verdicts, "better" in verdicts, covered, done, down)


def covers(test: SignificanceTest, truth: float) -> bool:
    interval = difference_interval(test)
    return interval is not None and interval.low <= truth <= interval.high


def simulate(scenario: Scenario, runs: int, seed: int) -> Observation:
    """The mean of many runs."""
    run, chance = plan(scenario), random.Random(f"{seed} {scenario!r}")
    observations = [observe(scenario, run, chance) for _ in range(runs)]
    return Observation(*map(fmean, zip(*observations, strict=True)))


def standard_error(rate: float, runs: int) -> float:
    return math.sqrt(rate * (1 - rate) / runs)


def is_sound(scenario: Scenario, seen: Observation, runs: int) -> bool:
    """Whether the documented rates hold, within three standard errors of the simulation itself."""
    false_alarms = seen.worse if scenario.gain else max(seen.worse, seen.better)
    most = FALSE_ALARM_RATE + 3 * standard_error(FALSE_ALARM_RATE, runs)
    return false_alarms <= most and seen.covered >= LEAST_COVERAGE - 3 * standard_error(LEAST_COVERAGE, runs)


def columns(scenario: Scenario, seen: Observation, runs: int) -> dict[str, str]:
    def with_margin(rate: float) -> str:
        return f"{rate:.1%} ± {100 * Z_95 * standard_error(rate, runs):.1f}"

    return {
        "Cases x trials": str(scenario),
        "True gain": f"{100 * scenario.gain:.0f}",
        "`worse`": with_margin(seen.worse),
        "`better`": with_margin(seen.better),
        "Interval covers": f"{seen.covered:.1%}",
        "Trials a case": f"{seen.trials:.1f}",
        "Down 5 points": f"{seen.five_points_down:.0%}",
    }


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=10_000, help="simulated runs for each row")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--row", type=int, choices=range(1, len(SCENARIOS) + 1), help="run this row alone")
    options = parser.parse_args(arguments)
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    scenarios = [SCENARIOS[options.row - 1]] if options.row else SCENARIOS
    with ProcessPoolExecutor() as pool:
        means = pool.map(partial(simulate, runs=options.runs, seed=options.seed), scenarios)
        seen = dict(zip(scenarios, means, strict=True))
    rows = [columns(scenario, each, options.runs) for scenario, each in seen.items()]
    for cells in [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]:
        print(f"| {' | '.join(cells)} |")
    unsound = [scenario for scenario, each in seen.items() if not is_sound(scenario, each, options.runs)]
    for scenario in unsound:
        print(f"The documented rates do not hold for {scenario}.", file=sys.stderr)
    return 1 if unsound else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
