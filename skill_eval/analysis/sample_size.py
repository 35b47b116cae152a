"""Warns, before a run, of a comparison that has too few trials to reach a verdict."""

from collections.abc import Iterable, Mapping
from itertools import count

from skill_eval.analysis import wording
from skill_eval.analysis.pairing import Metric
from skill_eval.analysis.significance import ERROR_RATE
from skill_eval.analysis.statistics import at_least, smallest_p
from skill_eval.analysis.suite_scores import INTERIM_LOOKS, is_auto
from skill_eval.models.run import SuiteRecord


def size_warning(suite: SuiteRecord, trials_per_case: Mapping[str, int], suites: int = 1) -> str | None:
    """Says which of the suite's comparisons could reach no verdict, however large the difference."""
    others = [variant.name for variant in suite.variants if variant.name != suite.subject]
    return wording.sentences(*(_warning(suite, other, trials_per_case, suites) for other in others)) or None


def _warning(suite: SuiteRecord, against: str, trials_per_case: Mapping[str, int], suites: int) -> str | None:
    metric = Metric.among(suite, suite.subject, against)
    cases = [case for case in suite.cases if metric.covers(case, suite.subject, against)]
    if not cases:
        return wording.nothing_to_compare(suite.name, against)
    sizes = [INTERIM_LOOKS[-1] if is_auto(suite, case) else trials_per_case.get(case.id, 0) for case in cases]
    if _is_enough(sizes, suites):
        return None
    needed = next(size for size in count(1) if _is_enough([size] * len(cases), suites))
    return wording.too_few_trials(suite.name, against, sizes, needed)


def _is_enough(trials: Iterable[int], suites: int) -> bool:
    return at_least(ERROR_RATE / suites, smallest_p((size, size) for size in trials))
