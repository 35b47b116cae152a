"""Runs a plan: stores the run, makes its trials in rounds, and publishes the results."""

import contextlib
import functools
import json
import logging
import threading
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from skill_eval import analysis
from skill_eval.errors import InputError, SkillEvalError
from skill_eval.judge import client
from skill_eval.loading.selection import select, unmatched_selectors
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.run import Run
from skill_eval.models.suite import Catalog
from skill_eval.models.trial import Trial
from skill_eval.reports.eval_changes import list_first_changes
from skill_eval.reports.folding import fold_notes, fold_problems
from skill_eval.runner import destinations, earlier_runs
from skill_eval.runner.cross_trial import CrossTrialJudge
from skill_eval.runner.eval_changes import find_eval_changes
from skill_eval.runner.output import RunOutput, publish
from skill_eval.runner.plan import Plan, build_plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.progress import Progress, Silent
from skill_eval.runner.provenance import with_provenance
from skill_eval.runner.scheduler import interruptible, run_all
from skill_eval.runner.series import RunSeries
from skill_eval.runner.shards import select_shard
from skill_eval.runner.store import Store
from skill_eval.runner.trial_runner import TrialRunner
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.throttle import Throttle
from skill_eval.workspace.factory import WorkspaceFactory
from skill_eval.workspace.variables import redactor_for

_logger = logging.getLogger(__name__)

_RESUMABLE_FOR = timedelta(days=1)


def run(
    catalog: Catalog,
    flags: Settings,
    environ: Mapping[str, str],
    progress: Progress | None = None,
    *,
    scripted: bool = False,
    eval_changes: EvalChanges | None = None,
    notes: Sequence[str] = (),
    series: RunSeries | None = None,
) -> RunOutput:
    """Raises `InputError` before anything is spent. After that, every fault is a trial's.

    `eval_changes` is for a caller that has found them already. `notes` go into the reports.
    """
    began = time.monotonic()
    progress = progress or Silent()
    series = series or RunSeries()
    cancelled = threading.Event()
    with (
        interruptible(cancelled) as interrupted,
        scratch_folder() as scratch,
        contextlib.ExitStack() as stack,
    ):
        if eval_changes is None:
            _refuse_if_all_were_removed(catalog, flags, environ)
        plan = build_plan(catalog, flags, environ, scratch)
        series.accept(plan, scratch)
        eval_changes = eval_changes or find_eval_changes(catalog, flags, environ)
        destinations.check(plan)
        plan.check_credentials(environ)
        store = Store(plan.settings.out, redactor_for([planned.config for planned in plan.trials], environ))
        stack.enter_context(store.locked())
        resumed = resumable(store, plan)
        notes = (*notes, *unmatched_selectors(catalog, flags), *plan.run.notes)
        # It stays marked as interrupted until it ends, which is how a killed run is known.
        record = _with_previous_statuses(with_provenance(plan.run, store.folder), store).model_copy(
            update={"scripted": scripted, "interrupted": True, "notes": notes, "eval_changes": eval_changes}
        )
        earlier_runs.keep_latest(store)
        store.begin(record, resumed)
        for note in _opening_notes(select(catalog, flags), record, plan.settings.verbose):
            progress.note(store.redactor.text(note))
        try:
            execution = _Execution(plan, environ, store, resumed, progress, cancelled, series)
            record, trials = execution.run_plan(record)
            series.finish(trials)
            final = {"interrupted": interrupted.is_set(), "duration_s": round(time.monotonic() - began, 2)}
            record = record.model_copy(update=final)
            store.write_run(record)
            earlier_runs.prune(store, record, trials)
            return publish(record, trials, store, export=True, is_new=True)
        except OSError as error:
            raise SkillEvalError(f"The run could not be stored: {error}. Fix that, and run again.") from error
        except InputError as error:
            raise SkillEvalError(str(error)) from error  # Its exit code would say that nothing was spent.


def _refuse_if_all_were_removed(catalog: Catalog, flags: Settings, environ: Mapping[str, str]) -> None:
    if catalog.errors() or any(suite.cases for suite in catalog.suites):
        return
    if removed := list_first_changes(find_eval_changes(catalog, flags, environ), only_weakening=True):
        raise InputError("Nothing to run: every case was removed since the base.", *removed)


def resumable(store: Store, plan: Plan) -> list[Trial]:
    """The trials of an interrupted run in the same folder that this plan would make in the same way."""
    last = store.last_run()
    if last is None or not last.interrupted:
        return []
    if datetime.now(UTC) - datetime.fromisoformat(last.started_at) > _RESUMABLE_FOR:
        return []
    keys = {planned.id: planned.key for planned in plan.trials}
    trials = [
        trial for trial in store.last_trials() if trial.attempt and keys.get(trial.id) == trial.attempt_key
    ]
    _logger.debug("resuming %d trials of the interrupted run in %s", len(trials), store.folder)
    return trials


class _Execution:
    def __init__(
        self,
        plan: Plan,
        environ: Mapping[str, str],
        store: Store,
        resumed: Sequence[Trial],
        progress: Progress,
        cancelled: threading.Event,
        series: RunSeries,
    ) -> None:
        self._plan = plan
        self._environ = environ
        self._store = store
        self._progress = progress
        self._throttle = Throttle(plan.settings.jobs, cancelled)
        self._budget = series.open_budget(plan, cancelled)
        self._trial_cache = series.open_cache(plan, store, resumed)
        self._get_client = client.Clients(environ, plan.settings, self._throttle).get
        self._trials = {trial.id: trial for trial in resumed}

    def run_plan(self, record: Run) -> tuple[Run, list[Trial]]:
        with WorkspaceFactory(self._environ, self._store.blobs, self._throttle.cancelled) as workspaces:
            runner = TrialRunner(
                store=self._store,
                cache=self._trial_cache,
                workspaces=workspaces,
                throttle=self._throttle,
                budget=self._budget,
                progress=self._progress,
                agents=self._plan.agents,
                get_client=self._get_client,
                passes=lambda planned, trial: self._plan.outcome_of(trial) == "passed",
            )
            self._run_rounds(runner, select_shard(record))
        trials = [self._trials[planned.id] for planned in self._plan.trials if planned.id in self._trials]
        if runner.fatal:
            note = f"The run was stopped: {self._store.redactor.text(str(runner.fatal))}"
            record = record.model_copy(update={"notes": (*record.notes, note)})
        if not self._throttle.cancelled.is_set():
            judge = CrossTrialJudge(self._get_client, self._trial_cache.cache, self._budget, self._environ)
            record = judge.judge_run(record, self._plan.suites, self._with_labels(trials))
        if not all(trial.reused for trial in trials):
            self._trial_cache.cache.prune()
        return record, trials

    def _run_rounds(self, runner: TrialRunner, record: Run) -> None:
        """One round, unless `--trials auto` looks at the results and asks for more."""
        fixed = [planned for planned in self._plan.trials if planned.case.policy.trials]
        open_ended = [planned for planned in self._plan.trials if not planned.case.policy.trials]
        included = {planned.id for planned in fixed}
        undecided = {suite.name for suite in record.suites}
        done = 0
        for look in analysis.INTERIM_LOOKS:
            continuing = [planned for planned in open_ended if planned.suite.name in undecided]
            batch = [planned for planned in continuing if done <= planned.index < look]
            self._run_batch(runner, batch if done else fixed + batch)
            if not continuing or self._throttle.cancelled.is_set():
                return
            # A resumed run may hold trials of a later round, which this look must not see.
            included |= {planned.id for planned in open_ended if planned.index < look}
            so_far = [trial for trial in self._trials.values() if trial.id in included]
            undecided = analysis.needs_more_trials(record, self._with_labels(so_far), look)
            _logger.debug("after %d trials a case, these suites need more: %s", look, sorted(undecided))
            done = look

    def _run_batch(self, runner: TrialRunner, batch: Sequence[PlannedTrial]) -> None:
        if not batch:
            return
        self._progress.planned(len(batch))
        run_one = functools.partial(self._run_one, runner)
        run_all(batch, run_one, self._plan.settings.jobs, self._throttle.cancelled)

    def _run_one(self, runner: TrialRunner, planned: PlannedTrial) -> None:
        trial = runner.run(planned)
        self._trials[planned.id] = trial
        outcome = self._plan.outcome_of(trial)
        _logger.debug("%s: %s%s", planned.label, outcome, f": {trial.fault.message}" if trial.fault else "")
        is_news = outcome == "error" or planned.variant.name == planned.suite.subject
        self._progress.finished(
            planned.label, self._plan.overrides.apply(trial), outcome if is_news else "done"
        )

    def _with_labels(self, trials: Sequence[Trial]) -> list[Trial]:
        return [self._plan.overrides.apply(trial) for trial in trials]


def _opening_notes(catalog: Catalog, record: Run, verbose: bool) -> list[str]:
    warnings = [problem for problem in catalog.all_problems() if problem.severity == "warning"]
    notes = {suite.name: suite.notes for suite in select_shard(record).suites}
    return [*fold_problems(warnings, verbose=verbose), *record.notes, *fold_notes(notes, verbose=verbose)]


def _with_previous_statuses(record: Run, store: Store) -> Run:
    previous = _case_statuses(store.folder / "results.json")
    suites = tuple(
        each.model_copy(update={"previous": previous.get((each.name, each.settings.triggers_only), {})})
        for each in record.suites
    )
    return record.model_copy(update={"suites": suites})


def _case_statuses(results: Path) -> dict[tuple[str, bool], dict[str, str]]:
    """By suite, `triggers_only` and case, from the last results. Empty if those are missing, damaged or partial."""
    statuses = {}
    try:
        last = json.loads(results.read_bytes())
        if not last["interrupted"]:
            for suite in last["suites"]:
                key = (suite["name"], suite.get("triggers_only", False))
                statuses[key] = {case["id"]: case["status"] for case in suite["cases"]}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    return statuses
