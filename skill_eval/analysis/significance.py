"""From p-values to verdicts: the error rate, how looks and suites share it, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skill_eval.analysis.pairing import PairedScores
from skill_eval.analysis.statistics import Samples, at_least, holm, holm_level, mean_difference, smallest_p
from skill_eval.analysis.suite_scores import INTERIM_LOOKS, SuiteScores
from skill_eval.models.results import Doubt, Verdict
from skill_eval.models.suite import BASE

ERROR_RATE = 0.05
"""Two-sided: 2.5% for a false `better`, and 2.5% for a false `worse`."""
ALPHA_SPENDING = dict(zip(INTERIM_LOOKS, (0.2, 0.3, 0.5), strict=True))
"""The share of the error rate that each look may spend."""


@dataclass(frozen=True)
class Decision:
    delta: float
    p_value: float
    adjusted_p: float

    @property
    def verdict(self) -> Verdict:
        if not at_least(ERROR_RATE, self.adjusted_p):
            return "unclear"
        return "better" if self.delta > 0 else "worse"


@dataclass(frozen=True)
class DifferenceTest:
    """Whether two variants differ in the cases of one suite or of several, corrected for earlier looks."""

    pairings: tuple[PairedScores, ...]
    family_p_values: tuple[float, ...] = ()
    """Those of the tests that this one is corrected for, each already adjusted for its own looks."""

    @cached_property
    def samples(self) -> list[Samples]:
        return [case for pairing in self.pairings for case in pairing.samples]

    @cached_property
    def samples_without_timeouts(self) -> list[Samples]:
        return [case for pairing in self.pairings for case in pairing.without_timeouts.samples]

    @cached_property
    def decision(self) -> Decision | None:
        """None if no case was scored on both sides."""
        return self.with_samples(self.samples) if self.samples else None

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict if self.decision and not self.left_open_by else "unclear"

    @cached_property
    def left_open_by(self) -> Doubt | None:
        """Why the test's result cannot be put down to the variants. It only ever takes a verdict away."""
        if any(pairing.on_different_models for pairing in self.pairings):
            return "models"
        if self.decision is None or self.decision.verdict == "unclear":
            return None
        # Only the loser's timeouts can have made the difference.
        first = self.pairings[0]
        loser = first.against if self.decision.verdict == "better" else first.subject
        if not any(pairing.timeouts(loser) for pairing in self.pairings):
            return None
        in_time = self.decision_without_timeouts
        return None if in_time and in_time.verdict == self.decision.verdict else "timeouts"

    @cached_property
    def decision_without_timeouts(self) -> Decision | None:
        """None if no case has a trial that ended in time on both sides."""
        samples = self.samples_without_timeouts
        return self.with_samples(samples) if samples else None

    @property
    def is_too_small(self) -> bool:
        """Whether even the starkest results, in as many trials as were scored, would have been unclear."""
        sizes = [(len(case.subject), len(case.against)) for case in self.samples]
        return self._decide(self.samples, smallest_p(sizes)).verdict == "unclear"

    @property
    def level(self) -> float:
        """The largest p-value that gives this test a verdict."""
        return self._error_share * holm_level(ERROR_RATE, self.family_p_values)

    def with_samples(self, samples: Sequence[Samples]) -> Decision:
        return self._decide(samples, p_value(samples))

    @property
    def _error_share(self) -> float:
        # Suites that stopped at different looks are held to the strictest of them.
        return min(error_share(pairing.scores) for pairing in self.pairings)

    def _decide(self, samples: Sequence[Samples], p: float) -> Decision:
        return Decision(mean_difference(samples), p, holm(p / self._error_share, self.family_p_values))


class SignificanceTest(DifferenceTest):
    """The test of one suite, which its gate reads."""

    @property
    def pairing(self) -> PairedScores:
        return self.pairings[0]


def p_value(samples: Sequence[Samples]) -> float:
    varying = [case for case in samples if case.varies]
    if not varying:
        return 1.0
    from skill_eval.analysis.permutation import two_sided_p  # numpy is slow to import.

    return two_sided_p(varying)


def run_tests(suites: Sequence[SuiteScores]) -> dict[str, list[SignificanceTest]]:
    """The subject against every other variant, by the name of the suite."""
    pairings = [
        PairedScores(scores, scores.subject, other.name) for scores in suites for other in scores.others
    ]
    family = {}
    for pairing in pairings:
        if is_corrected_across_suites(pairing.against) and pairing.samples:
            family[pairing.scores.suite.name] = p_value(pairing.samples) / error_share(pairing.scores)

    tests: dict[str, list[SignificanceTest]] = {scores.suite.name: [] for scores in suites}
    for pairing in pairings:
        suite = pairing.scores.suite.name
        others: tuple[float, ...] = ()
        if is_corrected_across_suites(pairing.against):
            others = tuple(p for name, p in family.items() if name != suite)
        tests[suite].append(SignificanceTest((pairing,), others))
    return tests


def is_corrected_across_suites(against: str) -> bool:
    """One false `worse` than base fails the run, so those tests share one error rate.

    No other verdict fails it. `--min-lift` needs a `better` from every suite, which more suites make no easier.
    """
    return against == BASE


def error_share(scores: SuiteScores) -> float:
    """How much of the error rate a verdict on this suite's trials may spend."""
    return ALPHA_SPENDING[scores.look] if scores.look else 1
