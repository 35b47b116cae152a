"""How often does `history` name a drop where there is none, and how often the right commit where there is one?

The section `history` of simulate.py. The product's own code finds the drops. Only the records are drawn.
"""

import argparse
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import fmean
from typing import NamedTuple

from benchmarks import simulate
from skill_eval.analysis.drops import with_drops
from skill_eval.analysis.history import build_trends
from skill_eval.analysis.significance import ERROR_RATE
from skill_eval.models.history import TRIAL, Drop, SuiteRun

RUNS = 400
START = datetime(2026, 1, 1, tzinfo=UTC)


def draw_run(
    suite: str, number: int, chances: Sequence[float], trials: int, criteria: int, generator: random.Random
) -> SuiteRun:
    """The run of commit `number`, in which each criterion of a case holds with that case's chance."""
    scores, credits = [], []
    for case, chance in enumerate(chances):
        for _ in range(trials):
            credit = round(100 * sum(generator.random() < chance for _ in range(criteria)) / criteria)
            credits.append(credit)
            scores.append(
                TRIAL.pack(case.to_bytes(4), generator.randbytes(4), credit, criteria, credit == 100)
            )
    time = (START + timedelta(hours=number)).isoformat()
    return SuiteRun(
        suite=suite,
        started_at=time,
        commit=f"{number + 1:07x}".ljust(40, "0"),
        parent=f"{number:07x}".ljust(40, "0"),
        committed_at=time,
        dirty=False,
        skill_digest=f"{number:012x}",
        cases_digest="0" * 12,
        agent="claude-code",
        version_digest="0" * 12,
        model="claude-sonnet-5-6",
        judge="claude-sonnet-5-6",
        subject="with-skill",
        triggers_only=False,
        partial=None,
        pass_rate=round(fmean(credits), 1),
        lift=None,
        recall=100.0,
        false_trigger_rate=None,
        cost_usd=0.25,
        cases=len(chances),
        unscored_cases=0,
        errors=0,
        scores=" ".join(score.hex() for score in scores),
    )


@dataclass(frozen=True)
class Scenario:
    skills: int = 1
    runs: int = 30
    cases: int = 10
    trials: int = 1
    criteria: int = 3
    rate: float = 0.85
    fall: float = 0
    """Of the first skill."""
    start: int = 17
    length: int | None = None
    """How many runs it lasts, if it recovers."""
    wobble: float = 0
    """The standard deviation of a shift that all trials of one run share."""
    looks_each_time: bool = False

    def __str__(self) -> str:
        parts = [f"{self.runs} runs of {self.cases} x {self.trials}"]
        parts.append(f"{self.skills} skills" if self.skills > 1 else "")
        parts.append("1 criterion" * (self.criteria == 1))
        parts.append(f"rate {self.rate:.0%}" if self.rate != Scenario.rate else "")
        parts.append(f"runs wobble by {100 * self.wobble:.0f} points" if self.wobble else "")
        parts.append("read after every run" * self.looks_each_time)
        parts.append("in the last run" * (self.start == self.runs - 1))
        parts.append(f"recovers after {self.length}" if self.length else "")
        return ", ".join(filter(None, parts))


SCENARIOS = (
    Scenario(),
    Scenario(criteria=1, rate=0.98),
    Scenario(runs=5, cases=3, trials=4, criteria=1),
    Scenario(runs=300, criteria=1),
    Scenario(skills=50),
    Scenario(trials=4, wobble=0.08),
    Scenario(looks_each_time=True),
    Scenario(fall=0.1),
    Scenario(fall=0.2),
    Scenario(fall=0.2, criteria=1),
    Scenario(fall=0.2, trials=4),
    Scenario(fall=0.2, skills=50),
    Scenario(fall=0.4, start=29),
    Scenario(fall=0.4, length=3),
)


class Observation(NamedTuple):
    false_alarm: bool
    found: bool
    exact: bool
    in_range: bool
    right_about_recovery: bool


def draw_skill(scenario: Scenario, index: int, generator: random.Random) -> list[SuiteRun]:
    spread = min(1 - scenario.rate, 0.15)
    chances = [scenario.rate + generator.uniform(-spread, spread) for _ in range(scenario.cases)]
    bad = range(scenario.start, scenario.start + (scenario.length or scenario.runs))
    runs = []
    for number in range(scenario.runs):
        shift = generator.gauss(0, scenario.wobble) - (scenario.fall if index == 0 and number in bad else 0)
        shifted = [chance + shift for chance in chances]
        runs.append(
            draw_run(f"skill-{index:02}", number, shifted, scenario.trials, scenario.criteria, generator)
        )
    return runs


def find_drops(runs: list[SuiteRun]) -> list[list[Drop]]:
    """For each skill, those that are called real."""
    return [
        [drop for drop in trend.drops if drop.p_value is not None] for trend in with_drops(build_trends(runs))
    ]


def observe(scenario: Scenario, seed: str) -> Observation:
    generator = random.Random(seed)
    runs = [run for index in range(scenario.skills) for run in draw_skill(scenario, index, generator)]
    first, *others = find_drops(runs)
    if not scenario.fall or not first:
        looks = range(2, len(runs)) if scenario.looks_each_time else ()
        is_alarmed = bool(first) or any(others) or any(any(find_drops(runs[:look])) for look in looks)
        return Observation(is_alarmed, False, False, False, False)
    drop = min(first, key=lambda each: abs(each.first_bad - scenario.start))
    return Observation(
        false_alarm=len(first) > 1 or any(others),
        found=True,
        exact=drop.first_bad == scenario.start,
        in_range=drop.after_run < scenario.start <= drop.until_run,
        right_about_recovery=drop.is_open == (scenario.length is None),
    )


def share(observations: Sequence[Observation], holds: Callable[[Observation], bool]) -> str:
    return f"{fmean(map(holds, observations)):.1%}" if observations else ""


def report(options: argparse.Namespace) -> bool:
    columns = ["History", "Fall", "False alarm", "Found", "Exact commit", "In the range", "Right on recovery"]
    simulate.print_row(columns)
    print("|---" * len(columns) + "|")
    count, holds = options.runs or RUNS, True
    scenarios = SCENARIOS[options.row - 1 : options.row] if options.row else SCENARIOS
    with ProcessPoolExecutor() as pool:
        for scenario in scenarios:
            seeds = [f"{options.seed} {scenario!r} {number}" for number in range(count)]
            seen = list(pool.map(partial(observe, scenario), seeds, chunksize=20))
            found = [each for each in seen if each.found]
            cells = [str(scenario), f"{100 * scenario.fall:.0f}", share(seen, lambda each: each.false_alarm)]
            cells.append(share(seen, lambda each: each.found) if scenario.fall else "")
            cells += [share(found, lambda each: each.exact), share(found, lambda each: each.in_range)]
            simulate.print_row([*cells, share(found, lambda each: each.right_about_recovery)])
            # Half of the error rate is for a false fall. Nothing is promised of a history that is read each time.
            promised = ERROR_RATE / 2
            margin = 3 * (promised * (1 - promised) / count) ** 0.5
            alarms = fmean(each.false_alarm for each in seen)
            holds &= scenario.looks_each_time or alarms <= promised + margin
    return holds
