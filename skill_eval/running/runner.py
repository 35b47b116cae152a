"""Makes one trial: reuses what it can, runs and grades the rest, and stores the result."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents.base import Agent, Controls
from skill_eval.domain.progress import Progress
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import Trial
from skill_eval.errors import CancelledError, FatalError, OverBudgetError, TrialError
from skill_eval.llm import Claude
from skill_eval.running import fairness
from skill_eval.running.attempt import make_attempt
from skill_eval.running.budget import Account, Budget
from skill_eval.running.job import Job
from skill_eval.running.ledger import Ledger
from skill_eval.running.marking import Marking, blank_trial
from skill_eval.running.reuse import Reuse
from skill_eval.running.store import Store
from skill_eval.running.workspace import Workshop
from skill_eval.system.files import remove_tree
from skill_eval.system.process import Clock
from skill_eval.system.throttle import Throttle

_EDITED = "A file beside one of its scripts changed during the run, so this trial will not be reused."


@dataclass
class _Work:
    """What one trial has come to, across its tries."""

    job: Job
    marking: Marking | None = None
    spent: list[Usage] = field(default_factory=list)
    workspace: Path | None = None
    matches_keys: bool = True
    """False if a script's files were edited while it ran, so that its keys name other content."""


@dataclass
class Runner:
    store: Store
    reuse: Reuse
    workshop: Workshop
    throttle: Throttle
    budget: Budget
    progress: Progress
    agents: Mapping[str, Agent]
    """By attempt key."""
    claude: Callable[[], Claude]
    passes: Callable[[Job, Trial], bool]
    fatal: FatalError | None = None
    _warned: threading.Event = field(default_factory=threading.Event)

    def run(self, job: Job) -> Trial:
        """Raises only `CancelledError`. Every other fault becomes the trial's."""
        work = _Work(job)
        error: TrialError | None = None
        try:
            self._complete(work)
        except FatalError as fatal:
            error = self.fatal = self.fatal or fatal
            self.throttle.cancelled.set()
        except CancelledError:
            if not (error := self.fatal):
                raise
        except TrialError as fault:
            error = fault
        except OSError as trouble:
            error = TrialError(f"A file could not be read or written: {trouble}. Mend that, and run again.")
        except Exception as bug:
            error = TrialError(f"skill-eval broke ({type(bug).__name__}: {bug}). Please report this.")
        trial = work.marking.trial(error) if work.marking else blank_trial(job, error)
        if work.workspace and self.passes(job, trial):
            remove_tree(work.workspace.parent)
            work.workspace = None
        trial = trial.model_copy(update={"spent": Usage.total(work.spent), "workspace": work.workspace})
        if not work.matches_keys:
            trial = trial.model_copy(update={"attempt_key": None, "notes": (*trial.notes, _EDITED)})
        trial = self.store.redactor.record(trial)
        self.store.write_trial(trial)
        return trial

    def _complete(self, work: _Work) -> None:
        if ledger := self.reuse.find(work.job, self.store.blobs):
            work.marking = Marking(work.job, ledger, self.store, reused=True)
            work.marking.check()
            if not work.marking.unjudged:
                return
        try:
            self._pay_for(work, alone=False)
        except OverBudgetError:
            # Its share was only a guess. Once nothing else is in flight, it may have all that is left.
            try:
                self._pay_for(work, alone=True)
            except OverBudgetError:
                raise self.budget.exhausted() from None

    def _pay_for(self, work: _Work, *, alone: bool) -> None:
        settings = work.job.settings
        with self.budget.account(alone=alone) as account:
            try:
                if not work.marking:
                    tries, delay_s = settings.max_retries, settings.retry_delay
                    work.marking = self.throttle.retry(
                        lambda: self._attempt(work, account), tries=tries, delay_s=delay_s
                    )
                    # Kept before the judge is asked, so that nothing which befalls the judge loses it.
                    self._keep(work, work.marking)
                if work.marking.unjudged:
                    self._judge(work.marking, account)
                    self._keep(work, work.marking)
            finally:
                work.spent += account.usages

    def _attempt(self, work: _Work, account: Account) -> Marking:
        job, agent = work.job, self.agents[work.job.key]
        account.require_money()
        with (
            self.throttle.slot(),
            self.workshop.open(job.suite, job.case, job.spec, agent, job.inputs) as bench,
        ):
            self.progress.started(job.label)
            # Connecting is slow, and is best done while the agent waits for the model.
            claude = self.claude() if job.asks_claude else None
            controls = Controls(
                Clock(job.spec.timeout),
                stop_when_loaded=job.only_trigger_matters,
                allowance_usd=account.left_usd,
                throttled=self.throttle.slow_down,
            )
            attempt = make_attempt(bench, agent, controls, claude, account.spend)
            attempt = fairness.explain_refusals(attempt, job.spec)
            if job.settings.keep_workspace:
                with contextlib.suppress(OSError):
                    work.workspace = bench.set_aside()
            marking = Marking(job, Ledger(attempt=attempt, made_at=time.time()), self.store, reused=False)
            marking.check(bench)
        work.matches_keys = not job.scripts_were_edited()
        # Checks see what really happened. The judge and the store do not see secrets.
        marking.ledger = self.store.redactor.record(marking.ledger)
        return marking

    def _judge(self, marking: Marking, account: Account) -> None:
        account.require_money()
        marking.judge(self.claude(), account.spend)

    def _keep(self, work: _Work, marking: Marking) -> None:
        if not work.matches_keys:
            return
        try:
            self.reuse.keep(work.job, self.store.redactor.record(marking.ledger), self.store.blobs)
        except OSError as error:
            if not self._warned.is_set():
                self._warned.set()
                self.progress.note(f"Attempts cannot be kept for reuse: {error}. Choose another --cache-dir.")
