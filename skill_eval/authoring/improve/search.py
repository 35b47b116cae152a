"""The search: rounds of candidates on the search cases, and then one confirmation.

It does nothing itself. It is given one function that runs trials and one that writes candidates.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.analysis.statistics import TOLERANCE, at_least, mean, mean_of_known, percent
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.authoring.improve.allocation import MOST_REPEATS, Allocation, allocate, least_budget
from skill_eval.authoring.improve.confirmation import (
    Conclusion,
    conclude,
    count_takes,
    describe_error,
    describe_theft,
    find_stolen,
)
from skill_eval.authoring.improve.split import Split, ids_of
from skill_eval.english import pluralize
from skill_eval.errors import TrialError
from skill_eval.models.improvement import ORIGINAL, Candidate, CandidateStatus
from skill_eval.runner.experiment import Batch

MOST_ROUNDS = 3
MOST_CANDIDATES = 4
"""In a round."""
CONFIRMATION = "confirmation"
"""The series of the one batch whose trials must be fresh."""

_MOST_FINALISTS = 2
_SMALLEST_OUTAGE = 4
"""In fewer trials, a majority of errors may be one broken case."""


@dataclass(frozen=True)
class Brief:
    """All that the writer may know. None of it comes from a held-out case."""

    text: str
    """The best `SKILL.md` so far."""
    trials: dict[str, list[Scored]]
    """Of that text, by case."""
    tried: tuple[Candidate, ...]
    round: int


@dataclass(frozen=True)
class Proposal:
    text: str
    why: str = ""
    diff: str = ""
    refusal: str = ""
    """The rule that it breaks, if any."""


class Search:
    """`affordable` gives the number of further trials that the money covers."""

    def __init__(
        self,
        original: str,
        split: Split,
        budget: int,
        run_trials: Callable[[Batch], SuiteScores],
        write_candidates: Callable[[Brief], Sequence[Proposal]],
        affordable: Callable[[], int] = lambda: sys.maxsize,
    ) -> None:
        self._split = split
        self._budget = budget
        self._run_trials = run_trials
        self._write_candidates = write_candidates
        self._affordable = affordable
        self._allocation = self._allocate()
        self._cases: list[str] = []
        self._texts = {ORIGINAL: original}
        self._candidates: dict[str, Candidate] = {}
        self._trials: dict[tuple[str, str], list[Scored | Unscored]] = defaultdict(list)
        """By the name of the text, and the case."""
        self._best = ORIGINAL
        self.used = 0
        """Trials so far. Reused ones count, so that a resumed search takes the same path."""

    @property
    def best_text(self) -> str:
        return self._texts[self._best]

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        candidates = []
        for name, candidate in self._candidates.items():
            cases = ids_of(self._split.search)
            figures = {
                "trials": sum(len(self._trials[name, case]) for case in cases),
                "search_score": percent(mean_of_known(self._score(name, case) for case in cases)),
            }
            candidates.append(candidate.model_copy(update=figures))
        return tuple(candidates)

    def run(self) -> Conclusion:
        """Raises `TrialError` where errors or `--max-cost` leave nothing to go on, and what its functions raise."""
        self._measure_original()
        for number in range(1, MOST_ROUNDS + 1):
            self._look_for_failures()
            if not self._failing_cases() or self._room() < len(self._cases) * self._allocation.search_repeats:
                break
            self._run_round(number)
        if self._best == ORIGINAL:
            return self._explain_no_winner()
        others = self._list_unsent_siblings()[: max(self._room(), 0) // 2]
        self._fill([self._best], others, 1)
        if stolen := self._find_stolen(self._best, others):
            return Conclusion("steals", describe_theft(stolen))
        return self._confirm()

    def _allocate(self) -> Allocation:
        if allocation := allocate(self._split, self._budget):
            return allocation
        raise TrialError(
            f"--max-cost covers about {pluralize(self._budget, 'trial')}, "
            f"and it takes {least_budget(self._split)} to show a gain. Raise it."
        )

    def _measure_original(self) -> None:
        self._fill([ORIGINAL], ids_of(self._allocation.search), 1)
        # The price of a trial is known now, and half of the money is kept back too.
        self._budget = min(self._budget, self.used + self._affordable())
        self._allocation = self._allocate()
        cases = [case for case in ids_of(self._allocation.search) if self._trials[ORIGINAL, case]]
        self._fill([ORIGINAL], cases, self._allocation.search_repeats)
        self._cases = [case for case in cases if self._scored(ORIGINAL, case)]

    def _look_for_failures(self) -> None:
        """A text that has passed every trial so far may still fail now and then."""
        for repeats in range(2, MOST_REPEATS + 1):
            if self._failing_cases() or self._room() < 3 * len(self._cases):
                return
            self._fill([self._best], self._cases, repeats)

    def _run_round(self, number: int) -> None:
        """Every candidate meets the worst cases once. Only the most promising go on to all the cases."""
        names = self._collect_candidates(number)
        worst = self._failing_cases()[: max(2, math.ceil(len(self._cases) / 3))]
        full = len(self._cases) * self._allocation.search_repeats
        names = names[: max(self._room() - full + len(worst), 0) // len(worst)]
        self._fill(names, worst, 1)
        leads = {name: self._lead(name, worst) for name in names}
        promising = sorted((name for name in names if leads[name] > TOLERANCE), key=lambda name: -leads[name])
        for name in names:
            self._drop(name, worst)
        for name in promising[:_MOST_FINALISTS]:
            if not self._failing_cases() or self._room() < full - len(worst):
                break
            self._fill([name], self._cases, self._allocation.search_repeats)
            self._challenge(name)

    def _collect_candidates(self, number: int) -> list[str]:
        trials = {case: self._scored(self._best, case) for case in self._cases}
        names = []
        for proposal in self._write_candidates(Brief(self.best_text, trials, self.candidates, number)):
            name = f"candidate-{len(self._candidates) + 1}"
            self._candidates[name] = Candidate(
                name=name, status="not-run", why=proposal.why, diff=proposal.diff
            )
            if proposal.refusal:
                self._mark(name, "refused", proposal.refusal)
            elif proposal.text in self._texts.values():
                self._mark(name, "refused", "It has been tried already.")
            else:
                self._texts[name] = proposal.text
                names.append(name)
        return names

    def _challenge(self, name: str) -> None:
        siblings = [case for case in ids_of(self._split.search, "sibling") if case in self._cases]
        if stolen := self._find_stolen(name, siblings):
            self._mark(name, "steals", describe_theft(stolen))
        elif self._lead(name, self._cases) > TOLERANCE:
            if self._best != ORIGINAL:
                self._mark(self._best, "beaten")
            self._mark(name, "winner")
            self._best = name
        else:
            self._drop(name, self._cases)

    def _find_stolen(self, name: str, cases: Sequence[str]) -> list[str]:
        """A prompt that the candidate took is sent again under both texts, to tell theft from chance."""
        takes, unverified = {}, []
        for case in cases:
            seen = count_takes(self._scored(name, case), self._scored(ORIGINAL, case))
            if not any(seen.subject) or (seen.against and seen.difference <= 0):
                continue
            if self._room() >= self._count_missing([name, ORIGINAL], [case], MOST_REPEATS):
                self._fill([name, ORIGINAL], [case], MOST_REPEATS)
                takes[case] = count_takes(self._scored(name, case), self._scored(ORIGINAL, case))
                if find_stolen(takes):
                    break
            else:
                unverified.append(case)
        # With no trials left to clear it, the doubt goes against the candidate.
        return find_stolen(takes) or unverified

    def _list_unsent_siblings(self) -> list[str]:
        """Their prompts that neither the search nor the confirmation has room for."""
        split, sent = self._split, {*self._cases, *ids_of(self._allocation.held_out)}
        cases = ids_of((*split.search, *split.held_out, *split.other_siblings), "sibling")
        return [case for case in cases if case not in sent]

    def _confirm(self) -> Conclusion:
        held_out = self._allocation.held_out
        versions = {self._best: self.best_text, ORIGINAL: self._texts[ORIGINAL]}
        batch = Batch(versions, ids_of(held_out), range(self._allocation.confirmation_repeats), CONFIRMATION)
        self.used += len(batch)
        return conclude(self._run_trials(batch), ids_of(held_out, "sibling"))

    def _explain_no_winner(self) -> Conclusion:
        errors = [each for trials in self._trials.values() for each in trials if isinstance(each, Unscored)]
        statuses = {candidate.status for candidate in self._candidates.values()}
        has_unscored_cases = len(self._cases) < len(self._allocation.search)
        if "errors" in statuses or (errors and has_unscored_cases and not statuses):
            return Conclusion("inconclusive", f"Errors left the search undecided. {describe_error(errors)}")
        if self._failing_cases():
            if self._room() < len(self._cases) and statuses <= {"not-run"}:
                return Conclusion("inconclusive", "--max-cost left no room to try a candidate. Raise it.")
            return Conclusion("no-candidate")
        missed = any(not each.passed for case in self._cases for each in self._scored(ORIGINAL, case))
        return Conclusion("not-loaded" if missed else "nothing-to-fix")

    def _mark(self, name: str, status: CandidateStatus, reason: str = "") -> None:
        self._candidates[name] = self._candidates[name].model_copy(
            update={"status": status, "reason": reason}
        )

    def _drop(self, name: str, cases: Sequence[str]) -> None:
        errors_decide = self._lead(name, cases) <= TOLERANCE < self._lead(name, cases, unscored_as=1)
        self._mark(name, "errors" if errors_decide else "dropped")

    def _room(self) -> int:
        """How many more trials the search may use."""
        return min(self._budget - self.used, self._affordable()) - self._allocation.confirmation_trials

    def _count_missing(self, names: Sequence[str], cases: Sequence[str], repeats: int) -> int:
        return sum(max(repeats - len(self._trials[name, case]), 0) for name in names for case in cases)

    def _fill(self, names: Sequence[str], cases: Sequence[str], repeats: int) -> None:
        """Brings each of these texts to `repeats` trials of each case."""
        texts_by_gap: dict[tuple[int, tuple[str, ...]], dict[str, str]] = defaultdict(dict)
        for name in names:
            for done in range(repeats):
                if lacking := tuple(case for case in cases if len(self._trials[name, case]) == done):
                    texts_by_gap[done, lacking][name] = self._texts[name]
        for (done, lacking), texts in texts_by_gap.items():
            self._run_batch(Batch(texts, lacking, range(done, repeats)))

    def _run_batch(self, batch: Batch) -> None:
        self.used += len(batch)
        errors = []
        for (case, name), cell in self._run_trials(batch).cells.items():
            self._trials[name, case] += cell.trials
            errors += [each for each in cell.trials if isinstance(each, Unscored)]
        if len(batch) >= _SMALLEST_OUTAGE and len(errors) > len(batch) / 2:
            raise TrialError(f"{len(errors)} of {len(batch)} trials had errors. {describe_error(errors)}")

    def _scored(self, name: str, case: str) -> list[Scored]:
        return [each for each in self._trials[name, case] if isinstance(each, Scored)]

    def _score(self, name: str, case: str) -> float | None:
        return mean_of_known(each.credit for each in self._scored(name, case))

    def _lead(self, name: str, cases: Sequence[str], unscored_as: float | None = None) -> float:
        """By how much it beats the best text so far, in the cases that both have a score for."""
        differences = []
        for case in cases:
            own, best = self._score(name, case), self._score(self._best, case)
            own = unscored_as if own is None else own
            if own is not None and best is not None:
                differences.append(own - best)
        return mean(differences) if differences else 0

    def _failing_cases(self) -> list[str]:
        """Those of the best text so far, the worst first."""
        failing = [case for case in self._cases if any(map(is_fixable, self._scored(self._best, case)))]
        return sorted(failing, key=lambda case: self._score(self._best, case) or 0)


def is_fixable(trial: Scored) -> bool:
    """Whether it is a failure that a new text could fix. Only `--body` grades, and no body gets a skill loaded."""
    return not at_least(trial.credit, 1) and not (trial.trial.grades and trial.trial.triggered is False)
