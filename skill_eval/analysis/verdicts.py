"""From p-values to verdicts: the error rate, how looks and suites share it, and when to stop."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from skill_eval.analysis.estimates import TOLERANCE, Samples, holm, mean_difference, reaches
from skill_eval.analysis.models import pairs_on_different_models
from skill_eval.analysis.pairing import Measure, Pairing
from skill_eval.analysis.scoresheet import INTERIM_LOOKS, Scoresheet, is_auto, score_run
from skill_eval.english import pluralize
from skill_eval.models.results import Doubt, Verdict
from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.suite import BASE
from skill_eval.models.trial import Trial

ERROR_RATE = 0.05
"""Two-sided: 2.5% for a false `better`, and 2.5% for a false `worse`."""
SPENDING = dict(zip(INTERIM_LOOKS, (0.2, 0.3, 0.5), strict=True))
"""The share of the error rate that each look may spend."""
HOPELESS_P = 0.5
"""Above this at the second look, more trials would hardly change the verdict."""


@dataclass(frozen=True)
class Decision:
    delta: float
    p_value: float
    adjusted_p: float

    @property
    def verdict(self) -> Verdict:
        if not reaches(ERROR_RATE, self.adjusted_p):
            return "unclear"
        return "better" if self.delta > 0 else "worse"


@dataclass(frozen=True)
class Contest:
    """A pairing, with what it must allow for: earlier looks, and the same question asked of other suites."""

    pairing: Pairing
    p_value: float | None
    rivals: tuple[float, ...] = ()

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
        if pairs_on_different_models(self.pairing):
            return "models"
        if self.decision is None or self.decision.verdict == "unclear":
            return None
        # A side that wins in spite of its own timeouts owes them nothing.
        loser = self.pairing.against if self.decision.verdict == "better" else self.pairing.subject
        if not self.pairing.timeouts(loser):
            return None
        in_time = self.decision_without_timeouts
        return None if in_time and in_time.verdict == self.decision.verdict else "timeouts"

    @cached_property
    def decision_without_timeouts(self) -> Decision | None:
        """None if no case has a trial that ended in time on both sides."""
        samples = self.pairing.without_timeouts.samples
        return self.supposing(samples) if samples else None

    @property
    def is_too_small(self) -> bool:
        """Whether even the starkest results, in as many trials as were scored, would have been unclear."""
        sizes = [(len(case.subject), len(case.against)) for case in self.pairing.samples]
        return self._decide(self.pairing.samples, _smallest_p(sizes)).verdict == "unclear"

    def supposing(self, samples: Sequence[Samples]) -> Decision:
        return self._decide(samples, p_value(samples))

    def _decide(self, samples: Sequence[Samples], p: float) -> Decision:
        return Decision(mean_difference(samples), p, holm(p / error_share(self.pairing.sheet), self.rivals))


def p_value(samples: Sequence[Samples]) -> float:
    pooled = ((case, case.subject + case.against) for case in samples)
    varying = [case for case, pool in pooled if max(pool) - min(pool) > TOLERANCE]
    if not varying:
        return 1.0
    from skill_eval.analysis.permutation import two_sided_p  # numpy is slow to import.

    return two_sided_p(varying)


def hold_contests(sheets: Sequence[Scoresheet]) -> dict[str, list[Contest]]:
    """The subject against every other variant, by the name of the suite."""
    pairings = [Pairing(sheet, sheet.subject, other.name) for sheet in sheets for other in sheet.others]
    tested = [(pairing, p_value(pairing.samples) if pairing.samples else None) for pairing in pairings]
    families: dict[tuple[bool, str], dict[str, float]] = defaultdict(dict)
    for pairing, p in tested:
        if p is not None:
            families[_question(pairing)][pairing.sheet.suite.name] = p / error_share(pairing.sheet)
    contests: dict[str, list[Contest]] = {sheet.suite.name: [] for sheet in sheets}
    for pairing, p in tested:
        suite = pairing.sheet.suite.name
        rivals = tuple(theirs for name, theirs in families[_question(pairing)].items() if name != suite)
        contests[suite].append(Contest(pairing, p, rivals))
    return contests


def _question(pairing: Pairing) -> tuple[bool, str]:
    """Suites ask one question of their baselines, whatever those are called."""
    is_baseline = pairing.against == pairing.sheet.baseline and pairing.against != BASE
    return is_baseline, "" if is_baseline else pairing.against


def error_share(sheet: Scoresheet) -> float:
    """How much of the error rate a verdict on this suite's trials may spend."""
    return SPENDING[sheet.look] if sheet.look else 1


def needs_more_trials(run: Run, trials: Sequence[Trial], done: int) -> set[str]:
    """The `--trials auto` suites that go on after the look at `done` trials."""
    if done >= INTERIM_LOOKS[-1]:
        return set()
    sheets = score_run(run, trials)
    contests = hold_contests(sheets)
    return {
        sheet.suite.name
        for sheet in sheets
        if sheet.look == done and any(_is_open(contest, done) for contest in contests[sheet.suite.name])
    }


def _is_open(contest: Contest, done: int) -> bool:
    if contest.decision is None or contest.verdict != "unclear":
        return False
    # More trials would meet the same models, or the same time limit.
    if contest.left_open_by == "models" or (contest.left_open_by and not contest.decision_without_timeouts):
        return False
    return done < INTERIM_LOOKS[1] or reaches(HOPELESS_P, contest.decision.p_value)


def size_warning(suite: SuiteRecord, trials_per_case: Mapping[str, int], suites: int = 1) -> str | None:
    """Says which of a planned suite's comparisons could reach no verdict, however stark the results."""
    subject = suite.subject
    others = [variant.name for variant in suite.variants if variant.name != subject]
    warnings = (_size_warning(suite, other, trials_per_case, suites) for other in others)
    return " ".join(filter(None, warnings)) or None


def _size_warning(
    suite: SuiteRecord, against: str, trials_per_case: Mapping[str, int], suites: int
) -> str | None:
    subject = suite.subject
    measure = Measure.among(suite, subject, against)
    cases = [case for case in suite.cases if measure.covers(case, subject, against)]
    if not cases:
        return f"{suite.name} has no case to compare with {against}. Add one with criteria or checks."
    sizes = [INTERIM_LOOKS[-1] if is_auto(suite, case) else trials_per_case.get(case.id, 0) for case in cases]
    if _is_enough(sizes, suites):
        return None
    needed = next(size for size in count(1) if _is_enough([size] * len(cases), suites))
    return (
        f"{suite.name} is too small for a verdict against {against}: {pluralize(sum(sizes), 'trial')} "
        f"a variant in {pluralize(len(cases), 'case')} can only be unclear. "
        f"It takes at least {needed} trials a case (--trials {needed})."
    )


def _is_enough(trials: Iterable[int], suites: int) -> bool:
    return reaches(ERROR_RATE / suites, _smallest_p((size, size) for size in trials))


def _smallest_p(sizes: Iterable[tuple[int, int]]) -> float:
    """The p-value if every trial on one side beat every trial on the other, in each case."""
    return min(1, 2 / math.prod(math.comb(subject + against, subject) for subject, against in sizes))
