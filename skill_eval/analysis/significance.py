"""From p-values to verdicts: the error rate, how looks and suites share it, and when to stop."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skill_eval.analysis.pairing import PairedScores
from skill_eval.analysis.statistics import TOLERANCE, Samples, at_least, holm, mean_difference, smallest_p
from skill_eval.analysis.suite_scores import INTERIM_LOOKS, SuiteScores, score_run
from skill_eval.models.results import Doubt, Verdict
from skill_eval.models.run import Run
from skill_eval.models.suite import BASE
from skill_eval.models.trial import Trial

ERROR_RATE = 0.05
"""Two-sided: 2.5% for a false `better`, and 2.5% for a false `worse`."""
ALPHA_SPENDING = dict(zip(INTERIM_LOOKS, (0.2, 0.3, 0.5), strict=True))
"""The share of the error rate that each look may spend."""
FUTILITY_P = 0.5
"""Above this at the second look, more trials would hardly change the verdict."""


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
class SignificanceTest:
    """Whether two variants differ, corrected for earlier looks and for the same test on other suites."""

    pairing: PairedScores
    p_value: float | None
    family_p_values: tuple[float, ...] = ()
    """Those of the same test on the run's other suites."""

    @cached_property
    def decision(self) -> Decision | None:
        """None if no case was scored on both sides."""
        return None if self.p_value is None else self._decide(self.pairing.samples, self.p_value)

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict if self.decision and not self.left_open_by else "unclear"

    @cached_property
    def left_open_by(self) -> Doubt | None:
        """Why the test's result cannot be put down to the variants. It only ever takes a verdict away."""
        if self.pairing.on_different_models:
            return "models"
        if self.decision is None or self.decision.verdict == "unclear":
            return None
        # Only the loser's timeouts can have made the difference.
        loser = self.pairing.against if self.decision.verdict == "better" else self.pairing.subject
        if not self.pairing.timeouts(loser):
            return None
        in_time = self.decision_without_timeouts
        return None if in_time and in_time.verdict == self.decision.verdict else "timeouts"

    @cached_property
    def decision_without_timeouts(self) -> Decision | None:
        """None if no case has a trial that ended in time on both sides."""
        samples = self.pairing.without_timeouts.samples
        return self.with_samples(samples) if samples else None

    @property
    def is_too_small(self) -> bool:
        """Whether even the starkest results, in as many trials as were scored, would have been unclear."""
        sizes = [(len(case.subject), len(case.against)) for case in self.pairing.samples]
        return self._decide(self.pairing.samples, smallest_p(sizes)).verdict == "unclear"

    def with_samples(self, samples: Sequence[Samples]) -> Decision:
        return self._decide(samples, p_value(samples))

    def _decide(self, samples: Sequence[Samples], p: float) -> Decision:
        return Decision(
            mean_difference(samples), p, holm(p / error_share(self.pairing.scores), self.family_p_values)
        )


def p_value(samples: Sequence[Samples]) -> float:
    # A case in which every trial scored the same cannot move the result.
    varying = []
    for case in samples:
        values = case.subject + case.against
        if max(values) - min(values) > TOLERANCE:
            varying.append(case)
    if not varying:
        return 1.0
    from skill_eval.analysis.permutation import two_sided_p  # numpy is slow to import.

    return two_sided_p(varying)


def run_tests(suites: Sequence[SuiteScores]) -> dict[str, list[SignificanceTest]]:
    """The subject against every other variant, by the name of the suite."""
    tested = []
    for scores in suites:
        for other in scores.others:
            pairing = PairedScores(scores, scores.subject, other.name)
            tested.append((pairing, p_value(pairing.samples) if pairing.samples else None))
    families: dict[tuple[bool, str], dict[str, float]] = defaultdict(dict)
    for pairing, p in tested:
        if p is not None:
            families[_family(pairing)][pairing.scores.suite.name] = p / error_share(pairing.scores)
    tests: dict[str, list[SignificanceTest]] = {scores.suite.name: [] for scores in suites}
    for pairing, p in tested:
        suite = pairing.scores.suite.name
        family_p_values = tuple(
            theirs for name, theirs in families[_family(pairing)].items() if name != suite
        )
        tests[suite].append(SignificanceTest(pairing, p, family_p_values))
    return tests


def _family(pairing: PairedScores) -> tuple[bool, str]:
    """Tests of one family are corrected together. All baselines are one family, whatever they are called."""
    is_baseline = pairing.against == pairing.scores.baseline and pairing.against != BASE
    return is_baseline, "" if is_baseline else pairing.against


def error_share(scores: SuiteScores) -> float:
    """How much of the error rate a verdict on this suite's trials may spend."""
    return ALPHA_SPENDING[scores.look] if scores.look else 1


def needs_more_trials(run: Run, trials: Sequence[Trial], done: int) -> set[str]:
    """The `--trials auto` suites that go on after the look at `done` trials."""
    if done >= INTERIM_LOOKS[-1]:
        return set()
    suites = score_run(run, trials)
    tests = run_tests(suites)
    return {
        scores.suite.name
        for scores in suites
        if scores.look == done and any(_is_open(test, done) for test in tests[scores.suite.name])
    }


def _is_open(test: SignificanceTest, done: int) -> bool:
    if test.decision is None or test.verdict != "unclear":
        return False
    # More trials would meet the same models, or the same time limit.
    if test.left_open_by == "models" or (test.left_open_by and not test.decision_without_timeouts):
        return False
    return done < INTERIM_LOOKS[1] or at_least(FUTILITY_P, test.decision.p_value)
