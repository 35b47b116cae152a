"""An attempt with the grades that it has been given so far: what is reused, resumed and regraded."""

from collections.abc import Sequence
from typing import Self

from skill_eval.domain.assertion import Criterion
from skill_eval.domain.checks import Assertion
from skill_eval.domain.record import FORMAT, Record
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import Attempt, Grade, Trial
from skill_eval.running.job import Job
from skill_eval.system.secrets import MASK


class Entry(Record):
    grade: Grade
    usage: Usage | None = None
    """Its share of the judge's request."""
    notes: tuple[str, ...] = ()


class Ledger(Record):
    format: int = FORMAT
    attempt: Attempt
    made_at: float | None = None
    entries: dict[str, Entry] = {}
    """By grade key. A grade that is an error is never entered."""

    @classmethod
    def of(cls, trial: Trial) -> Self | None:
        if not trial.attempt:
            return None
        sound = [grade for grade in trial.grades if grade.error is None and grade.id in trial.grade_keys]
        share = split(trial.judge_usage, sum(grade.judged for grade in sound))
        entries = {
            trial.grade_keys[grade.id]: Entry(grade=grade, usage=share, notes=trial.notes)
            if grade.judged
            else Entry(grade=grade)
            for grade in sound
        }
        return cls(attempt=trial.attempt, entries=entries)

    def missing(self, job: Job) -> list[Assertion]:
        if not self.attempt.transcript.finished:
            return []
        return [each for each in job.assertions if job.grade_keys[each.id] not in self.entries]

    def held(self, job: Job) -> list[Entry]:
        return [self.entries[key] for key in job.grade_keys.values() if key in self.entries]

    def serves(self, job: Job) -> bool:
        """Whether the job can be finished with no agent."""
        cut_short = self.attempt.transcript.ending == "skill_loaded" and not job.only_trigger_matters
        return not cut_short and not self.needing_a_new_attempt(job)

    def needing_a_new_attempt(self, job: Job) -> list[Assertion]:
        """The checks without a grade that what is stored cannot answer."""
        checks: list[Assertion] = [each for each in self.missing(job) if not isinstance(each, Criterion)]
        # A check must see what really happened. The judge never sees a secret, so it loses nothing.
        if checks and MASK in self.attempt.model_dump_json():
            return checks
        return [each for each in checks if each.needs_workspace]

    def without_timeouts(self) -> Self:
        """A check that ran out of time may well finish on another try."""
        entries = {key: entry for key, entry in self.entries.items() if not entry.grade.timed_out}
        return self.model_copy(update={"entries": entries})

    def with_grades(
        self, job: Job, grades: Sequence[Grade], usage: Usage | None = None, notes: tuple[str, ...] = ()
    ) -> Self:
        sound = [grade for grade in grades if grade.error is None]
        share = split(usage, len(sound))
        added = {job.grade_keys[grade.id]: Entry(grade=grade, usage=share, notes=notes) for grade in sound}
        return self.model_copy(update={"entries": self.entries | added})


def split(usage: Usage | None, ways: int) -> Usage | None:
    if usage is None or not ways:
        return None
    shares = {
        name: figure // ways if name != "cost_usd" else figure / ways
        for name, figure in usage
        if figure is not None
    }
    return Usage(**shares)
