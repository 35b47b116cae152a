"""Makes one trial: reuses what it can, runs and grades the rest, and stores the result."""

import contextlib
import logging
import math
import os
import threading
import time
import uuid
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
from skill_eval.settings import Settings
from skill_eval.system.clock import Clock
from skill_eval.system.files import remove_tree
from skill_eval.system.throttle import Throttle
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace.factory import Workspace, WorkspaceFactory

_logger = logging.getLogger(__name__)

_EDITED = "A file beside one of its scripts changed during the run, so this trial will not be reused."


@dataclass
class _TrialState:
    """What is known of one trial so far, across its tries."""

    planned: PlannedTrial
    grader: TrialGrader | None = None
    spent: list[Usage] = field(default_factory=list)
    workspace: Path | None = None
    matches_keys: bool = True
    """False if a script's files were edited while it ran, so that its keys name other content."""


@dataclass
class TrialRunner:
    store: Store
    cache: TrialCache
    workspaces: WorkspaceFactory
    throttle: Throttle
    budget: Budget
    progress: Progress
    agents: Mapping[str, Agent]
    """By attempt key."""
    get_client: Callable[[Settings], ModelClient]
    """For the judge and the simulated user. It connects on its first call."""
    passes: Callable[[PlannedTrial, Trial], bool]
    fatal: FatalError | None = None
    _warned: threading.Event = field(default_factory=threading.Event)

    def run(self, planned: PlannedTrial) -> Trial:
        """Raises only `CancelledError`. Every other fault becomes the trial's."""
        state = _TrialState(planned)
        error: TrialError | None = None
        try:
            self._complete(state)
        except FatalError as fatal:
            self.fatal = self.fatal or fatal
            error = self.fatal
            self.throttle.cancelled.set()
        except CancelledError:
            if not self.fatal:
                raise
            error = self.fatal
        except TrialError as fault:
            error = fault
        except OSError as os_error:
            error = TrialError(f"A file could not be read or written: {os_error}. Fix that, and run again.")
        except Exception as bug:
            error = TrialError(
                f"skill-eval broke ({logs.describe_error(bug)}). Please report this. {logs.save_traceback(bug)}"
            )
        trial = state.grader.trial(error) if state.grader else blank_trial(planned, error)
        if state.workspace and self.passes(planned, trial):
            remove_tree(state.workspace.parent)
            state.workspace = None
        trial = trial.model_copy(update={"spent": Usage.total(state.spent), "workspace": state.workspace})
        if not state.matches_keys:
            trial = trial.model_copy(update={"attempt_key": None, "notes": (*trial.notes, _EDITED)})
        trial = self.store.redactor.record(trial)
        self.store.write_trial(trial)
        return trial

    def _complete(self, state: _TrialState) -> None:
        if graded := self.cache.find(state.planned, self.store.blobs):
            state.grader = TrialGrader(state.planned, graded, self.store, reused=True)
            state.grader.check()
            if not state.grader.pending_criteria:
                return
        try:
            self._run_within_budget(state, alone=False)
        except OverBudgetError:
            _logger.debug("%s: passed its share of --max-cost", state.planned.label)
            # Its share was only a guess. Once nothing else is in flight, it may have all that is left.
            try:
                self._run_within_budget(state, alone=True)
            except OverBudgetError:
                raise self.budget.exhausted() from None

    def _run_within_budget(self, state: _TrialState, *, alone: bool) -> None:
        settings = state.planned.settings
        with self.budget.account(alone=alone) as account:
            try:
                if not state.grader:
                    tries, delay_s = settings.max_retries, settings.retry_delay
                    state.grader = self.throttle.retry(
                        lambda: self._run_attempt(state, account), tries=tries, delay_s=delay_s
                    )
                    # Kept before the judge is asked, so that a failure of the judge does not lose it.
                    self._cache_attempt(state, state.grader)
                if state.grader.pending_criteria:
                    self._judge(state.grader, account)
                    self._cache_attempt(state, state.grader)
            finally:
                state.spent += account.usages

    def _run_attempt(self, state: _TrialState, account: Account) -> TrialGrader:
        planned, agent = state.planned, self.agents[state.planned.key]
        account.require_money()
        with (
            self.throttle.slot(),
            self.workspaces.open(
                planned.suite, planned.case, planned.config, agent, planned.inputs
            ) as workspace,
        ):
            _logger.debug("%s: starts in %s", planned.label, workspace.trial_env.workspace)
            self.progress.started(planned.label)
            # Connecting is slow, and is best done while the agent waits for the model.
            client = self.get_client(planned.suite.settings) if planned.asks_judge else None
            control = RunControl(
                Clock(planned.config.timeout),
                stop_when_loaded=planned.only_trigger_matters,
                allowance_usd=account.left_usd,
                throttled=self.throttle.slow_down,
            )
            attempt = make_attempt(workspace, agent, control, client, account.spend)
            _logger.debug(
                "%s: the agent ended with %s after %.1f s: %d tool calls, skills loaded %s",
                *(planned.label, attempt.transcript.ending, attempt.duration_s),
                *(len(attempt.transcript.tool_calls), attempt.transcript.skills_loaded),
            )
            attempt = fairness.explain_refusals(attempt, planned.config)
            if planned.settings.keep_workspace:
                with contextlib.suppress(OSError):
                    state.workspace = workspace.keep()
            grader = TrialGrader(
                planned, GradedAttempt(attempt=attempt, made_at=time.time()), self.store, reused=False
            )
            grader.check(workspace)
        state.matches_keys = not planned.scripts_were_edited()
        # Checks see what really happened. The judge and the store do not see secrets.
        grader.graded = self.store.redactor.record(grader.graded)
        return grader

    def _judge(self, grader: TrialGrader, account: Account) -> None:
        account.require_money()
        grader.judge(self.get_client(grader.planned.suite.settings), account.spend)

    def _cache_attempt(self, state: _TrialState, grader: TrialGrader) -> None:
        if not state.matches_keys:
            return
        try:
            self.cache.keep(state.planned, self.store.redactor.record(grader.graded), self.store.blobs)
        except OSError as error:
            if not self._warned.is_set():
                self._warned.set()
                self.progress.note(f"Attempts cannot be kept for reuse: {error}. Choose another --cache-dir.")


def make_attempt(
    workspace: Workspace,
    agent: Agent,
    control: RunControl,
    client: ModelClient | None,
    spend: Callable[[Usage], None],
) -> Attempt:
    """`spend` is given the cost even when this raises `TrialError`."""
    config, allowance_usd = workspace.config, control.allowance_usd
    simulated: list[Usage] = []

    def spend_on_user(usage: Usage) -> None:
        simulated.append(usage)
        spent_usd = Usage.total([conversation.transcript.usage, *simulated]).cost_usd
        if allowance_usd is not None and (spent_usd or 0) >= allowance_usd:
            raise OverBudgetError

    conversation = Conversation(
        config,
        lambda own: agent.start(config, workspace.trial_env, own),
        control,
        client,
        spend_on_user,
        workspace.blobs.mask_text,
    )
    workspace.trial_env.confirm()
    try:
        with workspace.as_agent():
            conversation.run()
    finally:
        transcript = conversation.transcript
        for usage in (transcript.usage, *simulated):
            spend(usage)
    duration_s = max(control.clock.elapsed_s, 0)
    if workspace.trial_env.container:
        workspace.trial_env.container.confirm(None)
    _check_for_full_disk(transcript, workspace)
    # The case's own limit is the agent's failure. Its share of --max-cost is not.
    own_limit_first = allowance_usd is None or (config.max_budget_usd or math.inf) <= allowance_usd
    if transcript.ending == "max_budget" and not own_limit_first:
        raise OverBudgetError
    if config.triggers_only:
        transcript = _ending_with_choice(transcript)
    attempt = Attempt(
        id=uuid.uuid4().hex,
        transcript=_with_relative_paths(transcript, workspace.trial_env),
        changes=workspace.changes(),
        inputs=workspace.input_files.store(workspace.blobs),
        mock_calls=workspace.mock_calls(),
        duration_s=round(duration_s, 3),
        user_usage=Usage.total(simulated) if simulated else None,
    )
    workspace.trial_env.confirm()
    return attempt


def _ending_with_choice(transcript: Transcript) -> Transcript:
    """Only the choice was in question, so neither a load nor the last turn without one is a failure to finish."""
    if transcript.skills_loaded:
        return transcript.model_copy(update={"ending": "skill_loaded"})
    if transcript.ending == "max_turns":
        return transcript.model_copy(update={"ending": "no_skill_loaded"})
    return transcript


def _check_for_full_disk(transcript: Transcript, workspace: Workspace) -> None:
    """A full disk shows only in the output of commands. Text that the case itself holds does not count."""
    case = repr(workspace.config)
    for call in transcript.tool_calls:
        if call.failed or call.name == "Bash":
            workspace.trial_env.disk.read_output(
                call.result, failed=call.failed, quotable=[case, repr(call.input)]
            )


def _with_relative_paths(transcript: Transcript, trial_env: TrialEnvironment) -> Transcript:
    """The folders differ for every trial, and mean nothing to a reader or to a check."""
    places = {
        f"{trial_env.workspace}{os.sep}": "",
        str(trial_env.workspace): ".",
        str(trial_env.home): "~",
        str(trial_env.root): "$TRIAL",
    }

    def relative(text: str) -> str:
        for place, name in places.items():
            text = text.replace(place, name)
        return text

    return transcript.with_text(relative)
