"""How often are the verdicts wrong, and how often do they find a real gain?

Draws trials for suites whose true pass rates are known, and hands them to the scoring, test and stopping
rule that a run uses. No agent and no model is involved. Exits 1 if the error rate or the coverage is not
as documented.

    python benchmarks/simulate.py [SECTION ...] [--runs N] [--seed 1] [--row N]
"""

import argparse
import math
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, TypeVar

from skill_eval.analysis import INTERIM_LOOKS, needs_more_trials
from skill_eval.analysis.interval import difference_interval
from skill_eval.analysis.pooling import pool_tests
from skill_eval.analysis.significance import DifferenceTest, run_tests
from skill_eval.analysis.statistics import Z_95, points
from skill_eval.analysis.suite_scores import score_run
from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Source
from skill_eval.models.case import Case, Variant
from skill_eval.models.run import Run
from skill_eval.models.skill import Skill
from skill_eval.models.suite import BASE, WITH_SKILL, WITHOUT_SKILL, Suite
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial import Attempt, Fault, Grade, Trial
from skill_eval.runner.records import record_suite
from skill_eval.settings import Settings

FALSE_ALARM_RATE = 0.025
LEAST_COVERAGE = 0.95

Row = TypeVar("Row")


@dataclass(frozen=True)
class Scenario:
    cases: int
    trials: int | Literal["auto"]
    criteria: int = 5
    gain: float = 0
    correlation: float = 0.3
    """Between the criteria of one trial: a poor answer tends to miss several."""
    errors: tuple[float, float] = (0, 0)
    """The chance that a trial is lost, under the subject and under the other variant."""
    suites: int = 1
    against: str = BASE
    rates: tuple[float, float] = (0.1, 0.9)
    """The range of the cases' true rates, under either variant."""

    @property
    def runs(self) -> int:
        """More with no gain, since a rate near 2.5% has to be known more closely than power."""
        runs = 2_000 if self.gain else 5_000
        return runs if self.suites == 1 else runs // 2

    def __str__(self) -> str:
        parts = [
            f"{self.suites} suites of " * (self.suites > 1) + f"{self.cases} x {self.trials}",
            "1 criterion" if self.criteria == 1 else "",
            f"correlation {self.correlation:g}" if self.correlation != Scenario.correlation else "",
            "errors {:.0%} and {:.0%}".format(*self.errors) if any(self.errors) else "",
            "rates {:.0%} to {:.0%}".format(*self.rates) if self.rates != Scenario.rates else "",
        ]
        return ", ".join(filter(None, parts))


ONE_SUITE = (
    Scenario(3, 4, criteria=1),
    Scenario(5, 3),
    Scenario(20, 1),
    Scenario(5, 4, errors=(0.3, 0.05)),
    Scenario(5, "auto"),
    Scenario(5, "auto", errors=(0.3, 0.05)),
    *(Scenario(5, 3, gain=0.3, correlation=correlation) for correlation in (0, 0.1, 0.2, 0.3)),
    Scenario(5, 3, gain=0.3, criteria=1),
    Scenario(5, 4, gain=0.3, errors=(0.3, 0.05)),
    Scenario(10, "auto", gain=0.3),
    Scenario(3, 2, gain=0.3),
    Scenario(1, 4, gain=0.6, criteria=1),
    Scenario(5, 4, gain=0.1, rates=(0.88, 0.99)),
)
MANY_SUITES = (
    Scenario(3, 4, suites=3),
    Scenario(2, 4, suites=16),
    Scenario(2, 2, suites=16, against=WITHOUT_SKILL),
    Scenario(2, "auto", suites=2),
    Scenario(2, "auto", suites=4, against=WITHOUT_SKILL),
    Scenario(2, 2, suites=16, against=WITHOUT_SKILL, gain=0.1),
    Scenario(2, 2, suites=16, against=WITHOUT_SKILL, gain=0.3),
    Scenario(5, 3, suites=4, against=WITHOUT_SKILL, gain=0.3),
    Scenario(5, 3, suites=4, gain=0.3),
    Scenario(2, "auto", suites=4, against=WITHOUT_SKILL, gain=0.3),
)


class Rates(NamedTuple):
    """The shares of some comparisons that had each outcome."""

    worse: float
    better: float
    covered: float
    contradicted: float
    """The interval holds 0 beside a verdict, or leaves it out with none."""


class Observation(NamedTuple):
    """What one run showed, or the mean of many."""

    each_suite: Rates
    pooled: Rates
    any_worse: float
    """Against base, this fails the run."""
    trials: float
    five_points_down: float
    """What a rule with no test of chance would call worse."""


def plan(scenario: Scenario) -> Run:
    criteria = tuple(Criterion(id=f"c{number}", text="Holds") for number in range(scenario.criteria))
    cases = tuple(
        Case(id=str(number), name="", source=Source(file=Path()), prompt="", assertions=criteria)
        for number in range(scenario.cases)
    )
    skill = Skill(name="guide")
    variants = (
        Variant(name=WITH_SKILL, skill=skill),
        Variant(name=scenario.against, skill=skill if scenario.against == BASE else None),
    )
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
            (WITH_SKILL, scenario.against), (scenario.gain, 0), scenario.errors, strict=True
        ):
            for index in indexes:
                held = None if chance.random() < errors else draw_criteria(scenario, rate + gain, chance)
                yield trial(suite, case, variant, index, held)


def observe(scenario: Scenario, run: Run, chance: random.Random) -> Observation:
    places = [(each.name, case.id) for each in run.suites for case in each.cases]
    lowest, highest = scenario.rates
    rates = {place: chance.uniform(lowest, highest - scenario.gain) for place in places}
    trials: list[Trial] = []
    done = 0
    for look in INTERIM_LOOKS if scenario.trials == "auto" else (scenario.trials,):
        trials += draw_trials(scenario, rates, range(done, look), chance)
        done = look
        going_on = needs_more_trials(run, trials, done) if scenario.trials == "auto" else set()
        rates = {place: rate for place, rate in rates.items() if place[0] in going_on}
        if not rates:
            break
    tests = [test for (test,) in run_tests(score_run(run, trials)).values()]
    each_suite = mean_rates([outcome(test, scenario.gain) for test in tests])
    return Observation(
        each_suite=each_suite,
        pooled=outcome(pool_tests(tests), scenario.gain) if len(tests) > 1 else each_suite,
        any_worse=each_suite.worse > 0,
        trials=len(trials) / len(places) / 2,
        five_points_down=any(test.decision and test.decision.delta <= -0.05 for test in tests),
    )


def outcome(test: DifferenceTest, truth: float) -> Rates:
    interval = difference_interval(test)
    if interval is None:
        return Rates(worse=False, better=False, covered=False, contradicted=False)
    # As a reader sees them, after rounding.
    low, high = (points(end) or 0 for end in interval)
    worse, better = test.verdict == "worse", test.verdict == "better"
    return Rates(
        worse=worse,
        better=better,
        covered=interval.low <= truth <= interval.high,
        contradicted=(high < 0, low > 0) != (worse, better),
    )


def mean_rates(rates: Sequence[Rates]) -> Rates:
    return Rates(*map(fmean, zip(*rates, strict=True)))


def simulate(scenario: Scenario, runs: int, seed: int) -> Observation:
    run, chance = plan(scenario), random.Random(f"{seed} {scenario!r}")
    seen = [observe(scenario, run, chance) for _ in range(runs)]
    return Observation(
        each_suite=mean_rates([each.each_suite for each in seen]),
        pooled=mean_rates([each.pooled for each in seen]),
        any_worse=fmean(each.any_worse for each in seen),
        trials=fmean(each.trials for each in seen),
        five_points_down=fmean(each.five_points_down for each in seen),
    )


def standard_error(rate: float, runs: int) -> float:
    return math.sqrt(rate * (1 - rate) / runs)


def is_sound(scenario: Scenario, seen: Observation, runs: int) -> bool:
    """Whether the documented rates hold, within three standard errors of the simulation itself."""
    false_alarms = [seen.any_worse] if scenario.against == BASE else []
    least_coverage = LEAST_COVERAGE - 3 * standard_error(LEAST_COVERAGE, runs)
    for rates in (seen.each_suite, seen.pooled):
        if rates.contradicted or rates.covered < least_coverage:
            return False
        false_alarms.append(rates.worse if scenario.gain else max(rates.worse, rates.better))
    return max(false_alarms) <= FALSE_ALARM_RATE + 3 * standard_error(FALSE_ALARM_RATE, runs)


def with_margin(rate: float, runs: int) -> str:
    return f"{rate:.1%} ± {100 * Z_95 * standard_error(rate, runs):.1f}"


def one_suite_columns(scenario: Scenario, seen: Observation, runs: int) -> dict[str, str]:
    return {
        "Cases x trials": str(scenario),
        "True gain": f"{100 * scenario.gain:.0f}",
        "`worse`": with_margin(seen.each_suite.worse, runs),
        "`better`": with_margin(seen.each_suite.better, runs),
        "Interval covers": f"{seen.each_suite.covered:.1%}",
        "Contradictions": f"{seen.each_suite.contradicted * runs:.0f}",
        "Trials a case": f"{seen.trials:.1f}",
        "Down 5 points": f"{seen.five_points_down:.0%}",
    }


def many_suites_columns(scenario: Scenario, seen: Observation, runs: int) -> dict[str, str]:
    contradictions = (seen.each_suite.contradicted * scenario.suites + seen.pooled.contradicted) * runs
    return {
        "Suites of cases x trials": str(scenario),
        "Against": f"`{scenario.against}`",
        "True gain": f"{100 * scenario.gain:.0f}",
        "Run fails": with_margin(seen.any_worse, runs) if scenario.against == BASE else "",
        "A suite `worse`, `better`": f"{seen.each_suite.worse:.1%}, {seen.each_suite.better:.1%}",
        "Pooled `worse`": with_margin(seen.pooled.worse, runs),
        "Pooled `better`": with_margin(seen.pooled.better, runs),
        "Interval covers: suite, pooled": f"{seen.each_suite.covered:.1%}, {seen.pooled.covered:.1%}",
        "Contradictions": f"{contradictions:.0f}",
    }


def report_verdicts(
    scenarios: Sequence[Scenario],
    columns: Callable[[Scenario, Observation, int], dict[str, str]],
    options: argparse.Namespace,
) -> bool:
    """Prints the table, and returns whether the documented rates hold in it."""
    scenarios = choose_rows(scenarios, options)
    sizes = [options.runs or scenario.runs for scenario in scenarios]
    sound = True
    with ProcessPoolExecutor() as pool:
        means = pool.map(partial(simulate, seed=options.seed), scenarios, sizes)
        for scenario, seen, runs in zip(scenarios, means, sizes, strict=True):
            row = columns(scenario, seen, runs)
            if scenario is scenarios[0]:
                print_row(row)
                print_row(["---"] * len(row))
            print_row(row.values())
            if not is_sound(scenario, seen, runs):
                print(f"The documented rates do not hold for {scenario}.", file=sys.stderr)
                sound = False
    return sound


def choose_rows(rows: Sequence[Row], options: argparse.Namespace) -> Sequence[Row]:
    if not options.row:
        return rows
    if options.row > len(rows):
        raise SystemExit(f"--row: this section has {len(rows)} rows.")
    return [rows[options.row - 1]]


def report_ablation(options: argparse.Namespace) -> bool:
    from benchmarks import simulate_ablation  # It imports this module.

    return simulate_ablation.report(options)


def report_lift(options: argparse.Namespace) -> bool:
    from benchmarks import simulate_lift  # It imports this module.

    return simulate_lift.report(options)


def report_history(options: argparse.Namespace) -> bool:
    from benchmarks import simulate_history  # It imports this module.

    return simulate_history.report(options)


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


SECTIONS: dict[str, Callable[[argparse.Namespace], bool]] = {
    "one-suite": partial(report_verdicts, ONE_SUITE, one_suite_columns),
    "many-suites": partial(report_verdicts, MANY_SUITES, many_suites_columns),
    "ablation": report_ablation,
    "lift": report_lift,
    "history": report_history,
}
"""Each prints its table, and returns whether what the docs promise holds."""


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; by default, all"
    )
    parser.add_argument("--runs", type=int, help="simulated runs for each row; by default, as in the docs")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--row", type=int, help="run this row of each section alone")
    options = parser.parse_args(arguments)
    for name in options.sections:
        if name not in SECTIONS:
            parser.error(f'unknown section "{name}". The sections are {", ".join(SECTIONS)}')
    for flag, number in (("--runs", options.runs), ("--row", options.row)):
        if number is not None and number < 1:
            parser.error(f"{flag} must be at least 1")
    sound = []
    for name in options.sections or SECTIONS:
        print(f"{name}\n", flush=True)
        sound.append(SECTIONS[name](options))
        print(flush=True)
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
