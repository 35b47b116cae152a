"""Makes one trial: reuses what it can, runs and grades the rest, and stores the result."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval import logs
from skill_eval.agents.base import Agent, RunControl
from skill_eval.errors import CancelledError, FatalError, OverBudgetError, TrialError
from skill_eval.judge.client import ModelClient
from skill_eval.models.transcript import Transcript, Usage
from skill_eval.models.trial import Attempt, Trial
from skill_eval.runner import fairness
from skill_eval.runner.budget import Account, Budget
from skill_eval.runner.cache import TrialCache
from skill_eval.runner.conversation import Conversation
from skill_eval.runner.grading import GradedAttempt, TrialGrader, blank_trial
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.progress import Progress
from skill_eval.runner.store import Store
from skill_eval.system.clock import Clock
from skill_eval.system.files import remove_tree
from skill_eval.system.throttle import Throttle
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace.factory import Workspace, WorkspaceFactory

_EDITED = "A file beside one of its scripts changed during the run, so this trial will not be reused."


@dataclass
class _Work:
    """What one trial has come to, across its tries."""

    planned: PlannedTrial
    grader: TrialGrader | None = None
    spent: list[Usage] = field(default_factory=list)
    workspace: Path | None = None
    matches_keys: bool = True
    """False if a script's files were edited while it ran, so that its keys name other content."""


@dataclass
class TrialRunner:
    store: Store
    reuse: TrialCache
    workspaces: WorkspaceFactory
    throttle: Throttle
    budget: Budget
    progress: Progress
    agents: Mapping[str, Agent]
    """By attempt key."""
    claude: Callable[[], ModelClient]
    passes: Callable[[PlannedTrial, Trial], bool]
    fatal: FatalError | None = None
    _warned: threading.Event = field(default_factory=threading.Event)

    def run(self, planned: PlannedTrial) -> Trial:
        """Raises only `CancelledError`. Every other fault becomes the trial's."""
        work = _Work(planned)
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
            error = TrialError(
                f"skill-eval broke ({logs.describe_error(bug)}). Please report this. {logs.save_traceback(bug)}"
            )
        trial = work.grader.trial(error) if work.grader else blank_trial(planned, error)
        if work.workspace and self.passes(planned, trial):
            remove_tree(work.workspace.parent)
            work.workspace = None
        trial = trial.model_copy(update={"spent": Usage.total(work.spent), "workspace": work.workspace})
        if not work.matches_keys:
            trial = trial.model_copy(update={"attempt_key": None, "notes": (*trial.notes, _EDITED)})
        trial = self.store.redactor.record(trial)
        self.store.write_trial(trial)
        return trial

    def _complete(self, work: _Work) -> None:
        if graded := self.reuse.find(work.planned, self.store.blobs):
            work.grader = TrialGrader(work.planned, graded, self.store, reused=True)
            work.grader.check()
            if not work.grader.pending_criteria:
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
        settings = work.planned.settings
        with self.budget.account(alone=alone) as account:
            try:
                if not work.grader:
                    tries, delay_s = settings.max_retries, settings.retry_delay
                    work.grader = self.throttle.retry(
                        lambda: self._attempt(work, account), tries=tries, delay_s=delay_s
                    )
                    # Kept before the judge is asked, so that nothing which befalls the judge loses it.
                    self._keep(work, work.grader)
                if work.grader.pending_criteria:
                    self._judge(work.grader, account)
                    self._keep(work, work.grader)
            finally:
                work.spent += account.usages

    def _attempt(self, work: _Work, account: Account) -> TrialGrader:
        planned, agent = work.planned, self.agents[work.planned.key]
        account.require_money()
        with (
            self.throttle.slot(),
            self.workspaces.open(
                planned.suite, planned.case, planned.config, agent, planned.inputs
            ) as workspace,
        ):
            self.progress.started(planned.label)
            # Connecting is slow, and is best done while the agent waits for the model.
            claude = self.claude() if planned.asks_claude else None
            controls = RunControl(
                Clock(planned.config.timeout),
                stop_when_loaded=planned.only_trigger_matters,
                allowance_usd=account.left_usd,
                throttled=self.throttle.slow_down,
            )
            attempt = make_attempt(workspace, agent, controls, claude, account.spend)
            attempt = fairness.explain_refusals(attempt, planned.config)
            if planned.settings.keep_workspace:
                with contextlib.suppress(OSError):
                    work.workspace = workspace.keep()
            grader = TrialGrader(
                planned, GradedAttempt(attempt=attempt, made_at=time.time()), self.store, reused=False
            )
            grader.check(workspace)
        work.matches_keys = not planned.scripts_were_edited()
        # Checks see what really happened. The judge and the store do not see secrets.
        grader.graded = self.store.redactor.record(grader.graded)
        return grader

    def _judge(self, grader: TrialGrader, account: Account) -> None:
        account.require_money()
        grader.judge(self.claude(), account.spend)

    def _keep(self, work: _Work, grader: TrialGrader) -> None:
        if not work.matches_keys:
            return
        try:
            self.reuse.keep(work.planned, self.store.redactor.record(grader.graded), self.store.blobs)
        except OSError as error:
            if not self._warned.is_set():
                self._warned.set()
                self.progress.note(f"Attempts cannot be kept for reuse: {error}. Choose another --cache-dir.")


def make_attempt(
    workspace: Workspace,
    agent: Agent,
    controls: RunControl,
    claude: ModelClient | None,
    spend: Callable[[Usage], None],
) -> Attempt:
    """`spend` hears of the cost even when this raises `TrialError`."""
    config, allowance_usd = workspace.config, controls.allowance_usd
    simulated: list[Usage] = []

    def spend_on_user(usage: Usage) -> None:
        simulated.append(usage)
        spent_usd = Usage.total([conversation.transcript.usage, *simulated]).cost_usd
        if allowance_usd is not None and (spent_usd or 0) >= allowance_usd:
            raise OverBudgetError

    conversation = Conversation(
        config,
        lambda own: agent.start(config, workspace.site, own),
        controls,
        claude,
        spend_on_user,
        workspace.blobs.mask_text,
    )
    workspace.site.confirm()
    try:
        with workspace.as_agent():
            conversation.run()
    finally:
        transcript = conversation.transcript
        for usage in (transcript.usage, *simulated):
            spend(usage)
    duration_s = max(controls.clock.elapsed_s, 0)
    if workspace.site.container:
        workspace.site.container.confirm(None)
    _read_disk_complaints(transcript, workspace)
    own_limit_first = allowance_usd is None or (config.max_budget_usd or math.inf) <= allowance_usd
    if transcript.ending == "max_budget" and not own_limit_first:
        raise OverBudgetError
    attempt = Attempt(
        transcript=_without_own_paths(transcript, workspace.site),
        changes=workspace.changes(),
        mock_calls=workspace.mock_calls(),
        duration_s=round(duration_s, 3),
        user_usage=Usage.total(simulated) if simulated else None,
    )
    workspace.site.confirm()
    return attempt


def _read_disk_complaints(transcript: Transcript, workspace: Workspace) -> None:
    case = repr(workspace.config)
    for call in transcript.tool_calls:
        if call.failed or call.name == "Bash":
            workspace.site.disk.read_output(
                call.result, failed=call.failed, quotable=[case, repr(call.input)]
            )


def _without_own_paths(transcript: Transcript, site: TrialEnvironment) -> Transcript:
    """The folders differ for every trial, and mean nothing to a reader or to a check."""
    places = {
        f"{site.workspace}{os.sep}": "",
        str(site.workspace): ".",
        str(site.home): "~",
        str(site.root): "$TRIAL",
    }

    def relative(text: str) -> str:
        for place, name in places.items():
            text = text.replace(place, name)
        return text

    return transcript.with_text(relative)
