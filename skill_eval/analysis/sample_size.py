"""Finds, before a run, the comparisons that have too few trials to reach a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from skill_eval.analysis import lift, wording
from skill_eval.analysis.pairing import Metric
from skill_eval.analysis.significance import ALPHA_SPENDING, ERROR_RATE, is_corrected_across_suites
from skill_eval.analysis.statistics import at_least, holm, smallest_p
from skill_eval.analysis.suite_scores import INTERIM_LOOKS, is_auto
from skill_eval.models.run import SuiteRecord


@dataclass(frozen=True)
class Shortfall:
    """A comparison that can reach no verdict, however large the difference."""

    suite: str
    against: str
    trials: tuple[int, ...]
    """Those planned for each compared case, under one variant."""
    needed: int | None
    """The trials a case that allow a verdict, whatever other suites show. None if no case is compared."""
    pool_can_conclude: bool
    """Whether its trials still count towards a pooled comparison that can reach one."""

    @property
    def sentence(self) -> str:
        if self.needed is None:
            return wording.nothing_to_compare(self.suite, self.against)
        return wording.too_few_trials(self.suite, self.against, self.trials, self.needed)


@dataclass(frozen=True)
class _PlannedComparison:
    suite: str
    target: str | None
    subject: str
    against: str
    trials: tuple[int, ...]
    error_share: float


def find_shortfalls(suites: Sequence[SuiteRecord]) -> list[Shortfall]:
    """Takes all the suites of a run, since they share the error rate against base."""
    planned = [
        _plan_comparison(suite, variant.name)
        for suite in suites
        for variant in suite.variants
        if variant.name != suite.subject
    ]
    shortfalls = []
    for comparison in planned:
        if not comparison.trials:
            shortfalls.append(Shortfall(comparison.suite, comparison.against, (), None, False))
            continue
        alike = [other for other in planned if other.against == comparison.against and other.trials]
        family = []
        if is_corrected_across_suites(comparison.against):
            family = [_least_p([other]) for other in alike if other is not comparison]
        if at_least(ERROR_RATE, holm(_least_p([comparison]), family)):
            continue
        pool = [
            other
            for other in alike
            if (other.subject, other.target) == (comparison.subject, comparison.target)
        ]
        shortfall = Shortfall(
            suite=comparison.suite,
            against=comparison.against,
            trials=comparison.trials,
            needed=_trials_needed(len(comparison.trials), tests=len(family) + 1),
            pool_can_conclude=len(pool) > 1 and at_least(ERROR_RATE, _least_p(pool)),
        )
        shortfalls.append(shortfall)
    return shortfalls


def find_trials_for_small_lift(suites: Sequence[SuiteRecord]) -> dict[str, int]:
    """By skill, the trials a case that could show it to be unneeded on a target, where fewer are planned."""
    needed = {}
    for suite in suites:
        against = lift.find_baseline(suite) if suite.target else None
        if against and (planned := _plan_comparison(suite, against)).trials:
            least = lift.least_trials(len(planned.trials), ERROR_RATE * planned.error_share)
            if least > max(planned.trials):
                needed[suite.own_name] = lift.least_trials(len(planned.trials), ERROR_RATE)
    return needed


def _plan_comparison(suite: SuiteRecord, against: str) -> _PlannedComparison:
    metric = Metric.among(suite, suite.subject, against)
    # `auto` does best at its last look, which has the most trials and the largest share of the error rate.
    last_look = INTERIM_LOOKS[-1]
    trials = tuple(
        case.trials or last_look for case in suite.cases if metric.covers(case, suite.subject, against)
    )
    share = ALPHA_SPENDING[last_look] if any(is_auto(suite, case) for case in suite.cases) else 1
    return _PlannedComparison(suite.name, suite.target, suite.subject, against, trials, share)


def _least_p(comparisons: Sequence[_PlannedComparison]) -> float:
    """Of their cases tested together, adjusted for looks."""
    sizes = [(trials, trials) for comparison in comparisons for trials in comparison.trials]
    return smallest_p(sizes) / min(comparison.error_share for comparison in comparisons)


def _trials_needed(cases: int, tests: int) -> int:
    return next(size for size in count(1) if at_least(ERROR_RATE, tests * smallest_p([(size, size)] * cases)))
