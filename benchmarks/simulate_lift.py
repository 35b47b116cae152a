"""How often does `--models` call a skill unneeded that has a real lift, and how often one that has none?

The section `lift` of simulate.py. The product's own code scores the trials, stops them and gives the finding.
"""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Literal

from benchmarks import simulate
from benchmarks.simulate import Scenario
from skill_eval.analysis import INTERIM_LOOKS, lift, needs_more_trials
from skill_eval.analysis.significance import run_tests
from skill_eval.analysis.suite_scores import score_run
from skill_eval.models.run import Run
from skill_eval.models.suite import WITHOUT_SKILL
from skill_eval.models.targets import SMALL_LIFT, Finding
from skill_eval.models.trial import Trial
from skill_eval.settings import Settings

RUNS = 2_000
MOST_WRONG = 0.05
"""How often a skill whose lift is the margin or more may be called unneeded."""


def ceiling(cases: int, trials: int | Literal["auto"], gain: float, errors: float = 0) -> Scenario:
    """With the skill every trial passes, so only the failures without it can show the lift."""
    return Scenario(
        cases,
        trials,
        criteria=1,
        correlation=0,
        gain=gain,
        errors=(errors, errors),
        against=WITHOUT_SKILL,
        rates=(1 - gain, 1),
    )


def varied(
    cases: int, trials: int | Literal["auto"], rates: tuple[float, float], gain: float = 0
) -> Scenario:
    return Scenario(cases, trials, gain=gain, against=WITHOUT_SKILL, rates=rates)


SCENARIOS = (
    ceiling(1, 4, 0.1),
    ceiling(3, 4, 0.1),
    ceiling(1, 33, 0.1),
    ceiling(3, 11, 0.1),
    ceiling(8, 4, 0.1),
    ceiling(34, 1, 0.1),
    ceiling(5, 10, 0.1),
    ceiling(10, 10, 0.1),
    ceiling(10, "auto", 0.1),
    ceiling(10, 4, 0.1, errors=0.02),
    ceiling(3, 11, 0.2),
    varied(10, 4, gain=0.1, rates=(0.85, 0.99)),
    varied(10, 10, gain=0.1, rates=(0.8, 0.99)),
    varied(10, "auto", gain=0.1, rates=(0.85, 0.99)),
    ceiling(3, 4, 0),
    ceiling(3, 11, 0),
    ceiling(5, "auto", 0),
    varied(10, 4, rates=(0.9, 0.99)),
    varied(10, "auto", rates=(0.9, 0.99)),
    varied(10, 10, rates=(0.9, 0.99)),
    varied(10, 10, rates=(0.8, 0.95)),
)


def plan(scenario: Scenario) -> Run:
    (suite,) = simulate.plan(scenario).suites
    # The lowest threshold, so that no skill is spared the finding by failing without it.
    settings = Settings(trials=scenario.trials, pass_threshold=0)
    return Run(suites=(suite.model_copy(update={"target": "new", "settings": settings}),))


def observe(scenario: Scenario, run: Run, chance: random.Random) -> Finding:
    (suite,) = run.suites
    lowest, highest = scenario.rates
    rates = {(suite.name, case.id): chance.uniform(lowest, highest - scenario.gain) for case in suite.cases}
    trials: list[Trial] = []
    done = 0
    for look in INTERIM_LOOKS if scenario.trials == "auto" else (scenario.trials,):
        trials += simulate.draw_trials(scenario, rates, range(done, look), chance)
        done = look
        if scenario.trials == "auto" and not needs_more_trials(run, trials, done):
            break
    (test,) = run_tests(score_run(run, trials))[suite.name]
    return lift.find(test)


def count_findings(scenario: Scenario, runs: int, seed: int) -> Counter[Finding]:
    run, chance = plan(scenario), random.Random(f"{seed} {scenario!r}")
    return Counter(observe(scenario, run, chance) for _ in range(runs))


def is_sound(scenario: Scenario, found: Counter[Finding]) -> bool:
    """Whether the documented rate holds, within three standard errors of the simulation itself."""
    if scenario.gain < SMALL_LIFT / 100:
        return True
    most = MOST_WRONG + 3 * simulate.standard_error(MOST_WRONG, found.total())
    return found["no-longer-needed"] / found.total() <= most


def columns(scenario: Scenario, found: Counter[Finding]) -> dict[str, str]:
    runs = found.total()
    lowest, highest = scenario.rates
    rates = dict.fromkeys(f"{rate:.0%}" for rate in (lowest, highest - scenario.gain))
    lost = f", {scenario.errors[0]:.0%} errors" if any(scenario.errors) else ""
    return {
        "Cases x trials": f"{scenario.cases} x {scenario.trials}{lost}",
        "Criteria": str(scenario.criteria),
        "Rate with no skill": " to ".join(rates),
        "True lift": f"{100 * scenario.gain:.0f}",
        "No longer needed": simulate.with_margin(found["no-longer-needed"] / runs, runs),
        "Helps": f"{found['helps'] / runs:.0%}",
        "Too few trials": f"{found['too-few-trials'] / runs:.0%}",
    }


def report(options: argparse.Namespace) -> bool:
    scenarios = simulate.choose_rows(SCENARIOS, options)
    sound = True
    with ProcessPoolExecutor() as pool:
        counts = pool.map(partial(count_findings, runs=options.runs or RUNS, seed=options.seed), scenarios)
        for scenario, found in zip(scenarios, counts, strict=True):
            row = columns(scenario, found)
            if scenario is scenarios[0]:
                simulate.print_row(row)
                simulate.print_row(["---"] * len(row))
            simulate.print_row(row.values())
            if not is_sound(scenario, found):
                print(f"The documented rate does not hold for {scenario}.", file=sys.stderr)
                sound = False
    return sound
