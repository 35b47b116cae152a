"""What a suite's own stored trials used, as the basis of an estimate."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Attempt, Trial, TrialId
from skill_eval.runner.grading import GradedAttempt
from skill_eval.runner.plan import Plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.store import Store


@dataclass(frozen=True)
class PastTrial:
    case: str
    variant: str
    agent: str
    attempt: Attempt
    judge_usage: Usage | None
    is_trigger_only: bool
    requested_model: str | None
    """The digest that `CaseRecord.requested_models` has."""


class PastUsage:
    """The trials that the cache has for a plan, and those of the last run in its `--out`."""

    def __init__(self, plan: Plan, store: Store, cached: Mapping[TrialId, GradedAttempt]) -> None:
        self._requested = _requested_models(plan.run)
        self._by_suite: dict[str, dict[str, PastTrial]] = {}
        for suite, past in (*_from_last_run(plan.run, store), *self._from_cache(plan, cached)):
            # The last run's trials are mostly in the cache as well.
            identity = past.attempt.id or past.attempt.model_dump_json()
            own = self._by_suite.setdefault(suite, {})
            if past.judge_usage or identity not in own:
                own[identity] = past

    def most_like(self, planned: PlannedTrial, is_usable: Callable[[PastTrial], bool]) -> list[PastTrial]:
        """Of its suite: those of its case and variant, or else of its case, of its variant, or all."""
        found = []
        for past in self._by_suite.get(planned.suite.own_name, {}).values():
            # A trial that stops once the skill loads says nothing of one that does the task.
            if past.is_trigger_only == planned.only_trigger_matters and is_usable(past):
                found.append(past)
        found = [past for past in found if past.case == planned.case.id] or found
        return [past for past in found if past.variant == planned.variant.name] or found

    def asked_for_same_model(self, planned: PlannedTrial, past: PastTrial) -> bool:
        return past.requested_model == self._requested[planned.id[:3]]

    def _from_cache(
        self, plan: Plan, cached: Mapping[TrialId, GradedAttempt]
    ) -> Iterator[tuple[str, PastTrial]]:
        for planned in plan.trials:
            if graded := cached.get(planned.id):
                usages = [entry.usage for entry in graded.cached_grades(planned) if entry.usage]
                past = PastTrial(
                    case=planned.case.id,
                    variant=planned.variant.name,
                    agent=planned.config.agent,
                    attempt=graded.attempt,
                    judge_usage=Usage.total(usages) if usages and not graded.missing(planned) else None,
                    is_trigger_only=planned.only_trigger_matters,
                    requested_model=self._requested[planned.id[:3]],
                )
                yield planned.suite.own_name, past


def _from_last_run(run: Run, store: Store) -> Iterator[tuple[str, PastTrial]]:
    last = store.last_run()
    if last is None or last.scripted:
        return
    names = {suite.name: _name_today(suite, run.suites) for suite in last.suites}
    requested = _requested_models(last)
    for trial in store.last_trials():
        # A fault may have cut the attempt short.
        if (suite := names.get(trial.suite)) and trial.attempt and not trial.fault:
            past = PastTrial(
                case=trial.case,
                variant=trial.variant,
                agent=trial.agent,
                attempt=trial.attempt,
                judge_usage=trial.judge_usage,
                is_trigger_only=_is_trigger_only(trial),
                requested_model=requested.get(trial.id[:3]),
            )
            yield suite, past


def _name_today(stored: SuiteRecord, suites: Iterable[SuiteRecord]) -> str | None:
    """Two skills may share a name, and a suite's name gains a folder when they run together."""
    has_moved = not os.path.exists(stored.root)  # noqa: PTH110 (never raises)
    for suite in suites:
        if has_moved and suite.own_name == stored.own_name:
            return suite.own_name
        if (
            suite.root == stored.root
            and suite.own_name.rpartition("/")[2] == stored.own_name.rpartition("/")[2]
        ):
            return suite.own_name
    return None


def _is_trigger_only(trial: Trial) -> bool:
    return trial.expected_trigger is not None and not trial.grades


def _requested_models(run: Run) -> dict[tuple[str, str, str], str]:
    digests = {}
    for suite in run.suites:
        for case in suite.cases:
            for variant, digest in case.requested_models.items():
                digests[suite.name, case.id, variant] = digest
    return digests
