"""How often does `coverage --ablate` find a section that matters, and how often one that does not?

The section `ablation` of simulate.py. The product's own code designs the versions, tests the sections and
compares the trimmed skill. Only the trials are drawn, from the text of the version that they run under.
"""

import argparse
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from statistics import fmean
from typing import Literal, NamedTuple

from benchmarks import simulate
from skill_eval.analysis.significance import ERROR_RATE
from skill_eval.analysis.suite_scores import SuiteScores, score_run
from skill_eval.authoring.coverage.ablation import Design, compare_trimmed, plan_design, screen_sections
from skill_eval.authoring.coverage.sections import Outline
from skill_eval.models.run import Run, VariantRecord
from skill_eval.runner.experiment import Batch

RUNS = 300


@dataclass(frozen=True)
class Scenario:
    sections: int = 10
    cases: int = 10
    budget: int = 160
    criteria: int = 5
    gain: float = 0.25
    """What each of two sections adds. The others add nothing."""
    kind: Literal["", "each needs the other", "in half of the cases"] = ""
    errors: float = 0

    def __str__(self) -> str:
        parts = [f"{self.sections} x {self.cases}", "1 criterion" * (self.criteria == 1), self.kind]
        return ", ".join(filter(None, [*parts, f"errors {self.errors:.0%}" if self.errors else ""]))


SCENARIOS = (
    Scenario(gain=0),
    Scenario(gain=0, criteria=1),
    Scenario(gain=0, errors=0.3),
    Scenario(),
    Scenario(criteria=1),
    Scenario(criteria=1, budget=320),
    Scenario(errors=0.3),
    Scenario(kind="each needs the other"),
    Scenario(kind="in half of the cases"),
    Scenario(sections=3, cases=2, budget=64),
    Scenario(sections=40, cases=5),
)


class Observation(NamedTuple):
    """What one ablation showed, or the mean of many."""

    found: float
    """The share of the sections that matter."""
    false_alarm: float
    """Whether any other was said to."""
    loss_covered: float
    """Whether the true loss of the trimmed skill is within the largest one that was reported."""


class World:
    """A skill in which it is known what each section does."""

    def __init__(self, scenario: Scenario, chance: random.Random) -> None:
        self._scenario = scenario
        self._chance = chance
        self._rates = {
            str(case): chance.uniform(0.1, 0.9 - 2 * scenario.gain) for case in range(scenario.cases)
        }
        self.mattering = [f"Part {number}." for number in chance.sample(range(scenario.sections), 2)]

    def rate(self, case: str, text: str) -> float:
        present = sum(heading in text for heading in self.mattering)
        if self._scenario.kind == "each needs the other":
            present //= 2
        elif self._scenario.kind == "in half of the cases":
            present *= int(case) % 2
        return self._rates[case] + present * self._scenario.gain

    def run(self, batch: Batch) -> SuiteScores:
        drawn = simulate.Scenario(self._scenario.cases, len(batch.indices), self._scenario.criteria)
        trials = []
        for name, text in batch.versions.items():
            for case in batch.cases:
                for index in batch.indices:
                    held = simulate.draw_criteria(drawn, self.rate(case, text or ""), self._chance)
                    is_lost = self._chance.random() < self._scenario.errors
                    trials.append(simulate.trial("0", case, name, index, None if is_lost else held))
        (scores,) = score_run(plan_run(drawn, tuple(batch.versions), tuple(batch.cases)), trials)
        return scores


@cache
def plan_run(drawn: simulate.Scenario, versions: tuple[str, ...], cases: tuple[str, ...]) -> Run:
    (suite,) = simulate.plan(drawn).suites
    update = {
        "cases": tuple(case for case in suite.cases if case.id in cases),
        "variants": tuple(VariantRecord(name=name) for name in versions),
        "subject": versions[0],
    }
    return Run(suites=(suite.model_copy(update=update),))


def design_for(scenario: Scenario) -> Design:
    outline = Outline("".join(f"## Part {number}.\nDo it well.\n" for number in range(scenario.sections)))
    design = plan_design(outline, list(map(str, range(scenario.cases))), scenario.budget)
    if design is None:
        raise SystemExit(f"{scenario}: the budget is too small.")
    return design


def observe(scenario: Scenario, design: Design, chance: random.Random) -> Observation:
    world = World(scenario, chance)
    effects = screen_sections(design, world.run).sections
    mattering = set(world.mattering if scenario.gain else ())
    flagged = [effect for effect in effects if effect.verdict == "matters"]
    helping = {heading for effect in flagged if not effect.hurts for heading in effect.headings}
    trimmed = compare_trimmed(design, effects, world.run)
    covered = True
    if trimmed and trimmed.largest_loss is not None:
        whole = design.outline.text
        text = design.outline.without(
            [each for each in design.sections if each.lines.start + 1 in trimmed.removed]
        )
        loss = fmean(world.rate(case, whole) - world.rate(case, text) for case in design.confirming_cases)
        covered = round(100 * loss, 1) <= trimmed.largest_loss
    return Observation(
        found=len(mattering & helping) / 2,
        false_alarm=any(mattering.isdisjoint(effect.headings) for effect in flagged),
        loss_covered=covered,
    )


def simulate_scenario(scenario: Scenario, runs: int, seed: int) -> Observation:
    design, chance = design_for(scenario), random.Random(f"{seed} {scenario!r}")
    seen = [observe(scenario, design, chance) for _ in range(runs)]
    return Observation(*map(fmean, zip(*seen, strict=True)))


def is_sound(seen: Observation, runs: int) -> bool:
    """Whether the documented rates hold, within three standard errors of the simulation itself."""
    limit = ERROR_RATE + 3 * simulate.standard_error(ERROR_RATE, runs)
    return seen.false_alarm <= limit and 1 - seen.loss_covered <= limit


def report(options: argparse.Namespace) -> bool:
    scenarios = simulate.choose_rows(SCENARIOS, options)
    runs = options.runs or RUNS
    columns = [
        "Sections x cases",
        "Screening trials",
        "True effect",
        "Found",
        "Any false alarm",
        "Loss within bound",
    ]
    simulate.print_row(columns)
    simulate.print_row(["---"] * len(columns))
    sound = True
    with ProcessPoolExecutor() as pool:
        means = pool.map(partial(simulate_scenario, runs=runs, seed=options.seed), scenarios)
        for scenario, seen in zip(scenarios, means, strict=True):
            allocation = design_for(scenario).allocation
            groups = f", in {allocation.factors} groups" if allocation.factors < scenario.sections else ""
            simulate.print_row(
                [
                    f"{scenario}{groups}",
                    str(allocation.screening_total),
                    f"{100 * scenario.gain:.0f}",
                    simulate.with_margin(seen.found, runs) if scenario.gain else "",
                    simulate.with_margin(seen.false_alarm, runs),
                    f"{seen.loss_covered:.1%}",
                ]
            )
            if not is_sound(seen, runs):
                print(f"The documented rates do not hold for {scenario}.", file=sys.stderr)
                sound = False
    return sound
