"""Whether a skill is still needed: what its comparison with no skill shows, and what it cannot show."""

from collections.abc import Sequence
from itertools import count

from skill_eval.analysis.interval import difference_interval, normal_interval
from skill_eval.analysis.pairing import PairedScores
from skill_eval.analysis.significance import SignificanceTest
from skill_eval.analysis.statistics import Samples, at_least, mean, mean_difference
from skill_eval.models.run import SuiteRecord
from skill_eval.models.suite import WITHOUT_SKILL
from skill_eval.models.targets import SMALL_LIFT, Finding

_MARGIN = SMALL_LIFT / 100
_LEAST_LOADED = 0.5
_LEAST_SCORE = 0.5
"""What the agent must score alone, however low the pass threshold is."""
_MOST_LOST = 0.25
"""With a larger share of trials lost, errors are the first thing to fix."""


def find_baseline(suite: SuiteRecord) -> str | None:
    """The variant with no skill, which a suite may have declared under another name."""
    bare = [variant.name for variant in suite.variants if variant.is_bare or variant.name == WITHOUT_SKILL]
    if not bare or suite.subject in bare:
        return None
    return WITHOUT_SKILL if WITHOUT_SKILL in bare else bare[0]


def find_lift_test(tests: Sequence[SignificanceTest]) -> SignificanceTest | None:
    """Of one suite's tests, that against no skill."""
    return next(
        (test for test in tests if test.pairing.against == find_baseline(test.pairing.scores.suite)), None
    )


def find(test: SignificanceTest) -> Finding:
    """A small lift may have many causes. Each is ruled out before the skill is said to be unneeded."""
    pairing = test.pairing
    if not pairing.pairs or test.left_open_by == "models":
        return "not-compared"
    if not pairing.scored:
        return "errors"
    if test.left_open_by == "timeouts":
        return "timeouts"
    loaded = share_loaded(pairing)
    if loaded == 0:
        return "never-loaded"
    if test.verdict != "unclear":
        return "helps" if test.verdict == "better" else "hurts"
    if loaded is not None and loaded < _LEAST_LOADED:
        return "rarely-loaded"
    if pairing.timeouts(pairing.subject):
        return "timeouts"  # They count as failures, which may hide a lift.
    if pairing.unscored or _share_lost(pairing) > _MOST_LOST:
        return "errors"

    interval = difference_interval(test)
    assert interval
    # Trials that did not load the skill dilute the lift of those that did.
    highest = interval.high / (loaded or 1)
    if at_least(highest, _MARGIN):
        return "too-few-trials"
    if at_least(highest + mean_difference(pairing.at_best()) - mean_difference(pairing.samples), _MARGIN):
        return "errors"
    alone = mean(mean(case.against) for case in pairing.samples)
    if not at_least(alone, max(pairing.scores.suite.settings.pass_threshold, _LEAST_SCORE)):
        return "fails-either-way"
    return "no-longer-needed" if _covers_whole_suite(pairing) else "no-lift-in-these-cases"


def share_loaded(pairing: PairedScores) -> float | None:
    """Of the compared trials with the skill. None where the agent cannot show it."""
    seen = []
    for pair in pairing.scored:
        for each in pair.subject.scored:
            # One that was cut short may have been about to load it.
            if each.trial.triggered or (each.trial.triggered is False and each.attempt.transcript.finished):
                seen.append(each.trial.triggered)
    return mean(seen) if seen else None


def _share_lost(pairing: PairedScores) -> float:
    scored = sum(len(case.subject) + len(case.against) for case in pairing.samples)
    return pairing.lost_trials / (scored + pairing.lost_trials)


def _covers_whole_suite(pairing: PairedScores) -> bool:
    """Cases about the trigger alone aside, since they have no lift to measure."""
    suite = pairing.scores.suite
    if len(suite.cases) < suite.cases_found:
        return False
    compared = {pair.case.id for pair in pairing.pairs}
    for case in suite.cases:
        if case.id not in compared and not case.is_negative and any(each.weight for each in case.assertions):
            return False
    return True


def least_trials(cases: int, level: float) -> int:
    """The trials a case that show a small lift if every one of them passes."""

    def is_enough(trials: int) -> bool:
        passes = (1.0,) * trials
        return not at_least(normal_interval([Samples(passes, passes)] * cases, level).high, _MARGIN)

    return next(filter(is_enough, count(1)))
