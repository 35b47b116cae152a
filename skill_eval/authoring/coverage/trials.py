"""The suite's own trials: which to use, which are stored, and what each can say about the skill."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from skill_eval.analysis import INTERIM_LOOKS
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.models.assertion import Criterion
from skill_eval.models.case import Case
from skill_eval.models.suite import WITH_SKILL, Suite
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial import Trial, TrialId
from skill_eval.runner import destinations
from skill_eval.runner.cache import Cache, TrialCache
from skill_eval.runner.experiment import Batch, plan_batch
from skill_eval.runner.plan import Plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.store import Store

Standing = Literal["usable", "error", "not-loaded", "unfinished"]


@dataclass(frozen=True)
class SuiteTrial:
    planned: PlannedTrial
    trial: Trial
    skills_folder: str
    """Where its agent has skills installed."""

    @property
    def transcript(self) -> Transcript:
        return self.trial.attempt.transcript if self.trial.attempt else Transcript()

    @property
    def standing(self) -> Standing:
        """Only a usable trial can show that a rule was not exercised, or a file not opened."""
        if self.trial.fault or not self.trial.attempt:
            return "error"
        if not self.transcript.finished:
            return "unfinished"
        return "not-loaded" if self.trial.triggered is False else "usable"


class TrialChoice:
    """The trials that `run` would make of the cases in which the skill does its work, and more if they are stored."""

    def __init__(self, suite: Suite, environ: Mapping[str, str], scratch: Path) -> None:
        """Raises `InputError`."""
        settings = suite.settings
        last_run = [] if settings.no_cache else Store(settings.out).last_trials()
        self.last_run = [trial for trial in last_run if trial.suite == suite.name and trial.attempt_key]
        counts = {case.id: _count_trials(suite, case) for case in suite.cases}
        most = max(counts.values())
        if settings.trials is None:
            most = max([most, *(trial.index + 1 for trial in self.last_run)])
        self.plan = plan_batch(suite, Batch({WITH_SKILL: None}, list(counts), range(most)), environ, scratch)
        destinations.refuse_hidden_files(self.plan)

        cache = TrialCache(Cache.open(settings), self.last_run)
        self.own: list[PlannedTrial] = []
        """Those that the suite asks for, with the first of every case before any second."""
        self.extra: list[PlannedTrial] = []
        """Those that an earlier run with more trials left."""
        self.stored: set[TrialId] = set()
        """Those that cost nothing."""
        for planned in sorted(filter(_does_the_work, self.plan.trials), key=lambda planned: planned.index):
            graded = cache.find(planned)
            if graded and not any(isinstance(each, Criterion) for each in graded.missing(planned)):
                self.stored.add(planned.id)
            if planned.index < counts[planned.case.id]:
                self.own.append(planned)
            elif planned.id in self.stored and settings.trials is None:
                self.extra.append(planned)
        if not self.own:
            raise InputError(
                f"{suite.name}: its cases test only whether the skill is loaded, so no trial would show what it "
                "does. Add a case with a criterion or a check."
            )

    @cached_property
    def graded_cases(self) -> list[str]:
        """Those whose score a section could change."""
        graded = [planned for planned in self.own if any(each.weight for each in planned.assertions)]
        return list(dict.fromkeys(planned.case.id for planned in graded))

    def within(self, limit: int) -> Plan:
        """Every stored trial, and the others among the first `limit`. So a second run adds none."""
        trials = [each for place, each in enumerate(self.own) if place < limit or each.id in self.stored]
        return dataclasses.replace(self.plan, trials=trials + self.extra)

    def to_run(self, limit: int) -> list[PlannedTrial]:
        return [planned for planned in self.own[:limit] if planned.id not in self.stored]


def _count_trials(suite: Suite, case: Case) -> int:
    trials = case.policy.trials or suite.settings.trials or case.defaults.trials or 1
    return INTERIM_LOOKS[0] if trials == "auto" else trials


def _does_the_work(planned: PlannedTrial) -> bool:
    """An agent is stopped as soon as it loads the skill, where only the trigger is in question."""
    return bool(planned.config.skill) and not (planned.case.is_negative or planned.only_trigger_matters)


def explain_gap(choice: TrialChoice, trials: Sequence[SuiteTrial]) -> str | None:
    """Why these trials cannot show that the suite never reaches a rule or a file. None if they can."""
    # A case that never loads the skill is known to reach nothing of it.
    known = {each.trial.case for each in trials if each.standing in ("usable", "not-loaded")}
    missing = dict.fromkeys(planned.case.id for planned in choice.own if planned.case.id not in known)
    if missing:
        names = join_names([f"{choice.plan.suites[0].name}/{case}" for case in missing], 3)
        return f"No trial of {names} ran to its end with a score."
    if not any(each.standing == "usable" for each in trials):
        return "The skill was loaded in no trial."
    return None
