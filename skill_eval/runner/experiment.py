"""Runs a suite's cases under several texts of its `SKILL.md`, batch by batch, for a command that chooses the next.

The batches share one `--max-cost` and the cache. Nothing is written to `--out`, so the last run stays there.
"""

import contextlib
import dataclasses
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skill_eval.analysis.suite_scores import SuiteScores, score_run
from skill_eval.errors import CancelledError
from skill_eval.judge import client
from skill_eval.judge.request import Reply, StructuredRequest, T
from skill_eval.models.base import FrozenModel
from skill_eval.models.suite import WITH_SKILL, Catalog, Suite
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import ReadBlob, Trial
from skill_eval.runner import destinations
from skill_eval.runner.budget import Budget
from skill_eval.runner.cache import Cache, TrialCache
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.plan import Plan, build_plan, refuse_unpriced_judge
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.progress import Progress
from skill_eval.runner.scheduler import interruptible, run_all
from skill_eval.runner.store import Store
from skill_eval.runner.trial_runner import TrialRunner
from skill_eval.runner.variants import with_versions
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.throttle import Throttle
from skill_eval.workspace.factory import WorkspaceFactory
from skill_eval.workspace.variables import redactor_for

_SWITCHED_OFF: dict[str, Any] = {
    "case": (),
    "tag": (),
    "shard": None,
    "baseline": False,
    "base_ref": None,
    "models": (),
    "agents": (),
    "min_lift": None,
    "suggest": False,
    "keep_workspace": False,
}
"""The settings that would add to a batch or take from it."""


@dataclass(frozen=True)
class Batch:
    """One trial for each version, case and index."""

    versions: Mapping[str, str | None]
    """The text of `SKILL.md` by the name of its variant, or None for the file's own. The first is the subject."""
    cases: Sequence[str]
    """Their ids."""
    indices: range = range(1)
    series: str = ""
    """Trials are reused only within their series, so a new name gives fresh ones."""

    def __len__(self) -> int:
        return len(self.versions) * len(self.cases) * len(self.indices)


def plan_batch(suite: Suite, batch: Batch, environ: Mapping[str, str], scratch: Path) -> Plan:
    """`suite` is as loaded, with the flags in its settings. Raises `InputError`."""
    update = {"trials": batch.indices.stop, "compare": None}
    cases = tuple(case.model_copy(update=update) for case in suite.cases if case.id in batch.cases)
    settings = suite.settings.model_copy(update=_SWITCHED_OFF)
    suite = with_versions(suite.model_copy(update={"cases": cases, "settings": settings}), batch.versions)
    plan = build_plan(Catalog(suites=(suite,)), suite.settings, environ, scratch)
    trials, agents = [], {}
    for planned in plan.trials:
        if planned.index in batch.indices:
            key = CacheKeys().hash(planned.key, batch.series) if batch.series else planned.key
            trials.append(dataclasses.replace(planned, key=key))
            agents[key] = plan.agents[planned.key]
    return dataclasses.replace(plan, trials=trials, agents=agents)


def plan_each_case(suite: Suite, environ: Mapping[str, str], scratch: Path) -> Plan:
    """One trial of every case: enough to refuse what cannot run, and to price a trial."""
    plan = plan_batch(suite, Batch({WITH_SKILL: None}, [case.id for case in suite.cases]), environ, scratch)
    destinations.refuse_hidden_files(plan)
    return plan


@contextlib.contextmanager
def open_experiment(
    suite: Suite, environ: Mapping[str, str], progress: Progress, *, needs_login: bool = True
) -> Iterator["Experiment"]:
    """Raises `InputError` before anything is spent. Without a login, only stored trials may be asked for."""
    cancelled = threading.Event()
    with interruptible(cancelled), scratch_folder() as scratch:
        plan = plan_each_case(suite, environ, scratch)
        if needs_login:
            plan.check_credentials(environ)
        store = Store(scratch / "out", redactor_for([planned.config for planned in plan.trials], environ))
        for note in plan.run.suites[0].notes:
            progress.note(store.redactor.text(note))
        with WorkspaceFactory(environ, store.blobs, cancelled) as workspaces:
            throttle = Throttle(plan.settings.jobs, cancelled)
            runner = TrialRunner(
                store=store,
                cache=TrialCache(Cache.open(plan.settings)),
                workspaces=workspaces,
                throttle=throttle,
                budget=Budget(plan.settings.max_cost, cancelled),
                progress=progress,
                agents={},
                get_client=client.Clients(environ, plan.settings, throttle).get,
                passes=lambda planned, trial: True,  # It only decides which workspaces are kept.
            )
            yield Experiment(suite, environ, scratch, runner)
        runner.cache.cache.prune()


def check_questions(settings: Settings, environ: Mapping[str, str]) -> None:
    """Raises `InputError` if `Experiment.ask` could not reach the judge's model, or not keep to `--max-cost`."""
    client.check_model(settings.judge_model, settings)
    if settings.max_cost:
        refuse_unpriced_judge(settings.judge_model, settings)
    if not settings.dry_run:
        client.check_credentials(environ, settings)


class _Answer(FrozenModel):
    reply: dict[str, Any]
    usage: Usage


class Experiment:
    """`run` and `ask` raise `CancelledError` after Ctrl-C, and `FatalError` for a fault that would recur."""

    def __init__(self, suite: Suite, environ: Mapping[str, str], scratch: Path, runner: TrialRunner) -> None:
        self._suite = suite
        self._environ = environ
        self._scratch = scratch
        self._runner = runner
        self.redactor = runner.store.redactor
        self.blobs = runner.store.blobs
        self.cancelled = runner.throttle.cancelled
        self.trials: list[Trial] = []
        """Of every batch so far."""
        self.spent_on_questions: list[Usage] = []
        self.saved_on_questions: list[Usage] = []

    def reuse(self, trials: Sequence[Trial], read_blob: ReadBlob) -> None:
        """Offers the trials of a stored run to later batches, which take those that they would make alike."""
        self._runner.cache = TrialCache(self._runner.cache.cache, trials)
        for trial in trials:
            if not trial.attempt:
                continue
            for digest in trial.attempt.blobs:
                if (content := read_blob(digest)) is not None:
                    self.blobs.put(content)

    def run(self, batch: Batch) -> SuiteScores:
        return self.run_plan(plan_batch(self._suite, batch, self._environ, self._scratch))

    def run_plan(self, plan: Plan) -> SuiteScores:
        """For a plan from `plan_batch` that is to run only in part."""
        runner = self._runner
        runner.agents = plan.agents
        trials: list[Trial] = []

        def run_one(planned: PlannedTrial) -> None:
            trial = plan.overrides.apply(runner.run(planned))
            trials.append(trial)
            # Most versions are expected to fail some trials, so only an error is news.
            is_error = plan.outcome_of(trial) == "error"
            runner.progress.finished(planned.label, trial, "error" if is_error else "done")

        runner.progress.planned(len(plan.trials))
        run_all(plan.trials, run_one, plan.settings.jobs, runner.throttle.cancelled)
        self.trials += trials
        if runner.fatal:
            raise runner.fatal
        if runner.throttle.cancelled.is_set():
            raise CancelledError
        (scores,) = score_run(plan.run, trials)
        return scores

    def ask(self, request: StructuredRequest[T], series: str = "", *, alone: bool = True) -> T:
        """Asks the judge's provider, unless the cache has the reply from this series. Raises `TrialError`.

        Under `--max-cost`, a question that is not `alone` shares the money with others in flight.
        """
        cache = self._runner.cache.cache
        model = client.judge_identity(request.model, self._environ, self._suite.settings)
        key = CacheKeys().hash(request.instructions, request.content, model, series)
        if answer := cache.get(key, _Answer):
            self.saved_on_questions.append(answer.usage)
        else:
            answer = self._ask_model(request, alone)
            with contextlib.suppress(OSError):
                cache.put(key, answer)
        return request.parse(answer.reply)

    def _ask_model(self, request: StructuredRequest[Any], alone: bool) -> _Answer:
        def as_data(reply: Reply) -> dict[str, Any]:
            request.read(reply)  # Raises for one that should be asked for again.
            return reply.model_dump()

        model_client = self._runner.get_client(self._suite.settings)
        with self._runner.budget.account(alone=alone) as account:
            try:
                reply = model_client.ask(dataclasses.replace(request, read=as_data), account.spend)
            finally:
                self.spent_on_questions += account.usages
        return self.redactor.record(_Answer(reply=reply, usage=Usage.total(account.usages)))
