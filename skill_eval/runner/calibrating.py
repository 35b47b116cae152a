"""`calibrate`: asks the judge about labelled criteria, and stores how well it agreed."""

import contextlib
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from skill_eval.analysis.agreement import summarize
from skill_eval.credentials.user_config import UserConfig
from skill_eval.english import join_names, pluralize
from skill_eval.errors import FatalError, OverBudgetError, TrialError
from skill_eval.judge import client
from skill_eval.judge.grading import grade_criteria
from skill_eval.judge.judge_input import ask_with_fallback
from skill_eval.judge.prompt import JUDGE_PROMPT
from skill_eval.models.base import FrozenModel
from skill_eval.models.calibration import Calibration, JudgedLabel
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Grade
from skill_eval.reports import figures
from skill_eval.runner.budget import Budget
from skill_eval.runner.cache import Cache
from skill_eval.runner.calibration_plan import (
    CHARACTERS_A_TOKEN,
    TOKENS_A_VERDICT,
    CalibrationPlan,
    PlannedRequest,
)
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.ownership import CALIBRATION
from skill_eval.runner.scheduler import interruptible, run_in_threads
from skill_eval.runner.store import Store
from skill_eval.system.throttle import Throttle
from skill_eval.version import __version__
from skill_eval.workspace.variables import redactor_for


class RequestProgress(Protocol):
    """Is told about the requests, from any thread."""

    def planned(self, requests: int, /) -> None: ...

    def started(self, label: str) -> None: ...

    def ended(self, label: str, error: str | None = None) -> None: ...


class _Reply(FrozenModel):
    """What the cache keeps of a request."""

    grades: tuple[Grade, ...]
    usage: Usage


@dataclass
class _Job:
    request: PlannedRequest
    key: str
    reply: _Reply | None
    reused: bool
    error: str | None = None


def preview(plan: CalibrationPlan, environ: Mapping[str, str]) -> str:
    """Needs no key, and writes nothing."""
    Store(plan.settings.out).check_room_for_files(CALIBRATION)
    jobs = _build_jobs(plan, environ)
    to_ask = [job.request for job in jobs if not job.reused]
    count = sum(len(request.labelled) for request in plan.requests)
    criteria = pluralize(count, "criterion", "criteria")
    if plan.is_bundled:
        criteria = f"The bundled set has {criteria}, all model-written,"
    judges = join_names(sorted({_name_judge(request, environ) for request in plan.requests}))
    lines = [
        *plan.notes,
        f"{criteria} in {pluralize(len(jobs), 'request')} to {judges}: "
        f"{len(to_ask)} to send, {len(jobs) - len(to_ask)} to reuse.",
        _estimate(to_ask),
    ]
    return "\n".join(lines)


def _estimate(requests: list[PlannedRequest]) -> str:
    if not requests:
        return "Estimated cost: $0.00, since no model request is needed."
    usages = []
    for request in requests:
        tokens = request.estimate_tokens()
        usages.append(Usage(**tokens, cost_usd=client.list_price(request.model, tokens, request.settings)))
    total = Usage.total(usages)
    cost = "unknown, since the judge has no list price"
    if total.cost_usd is not None:
        cost = f"about {figures.dollars(total.cost_usd)} at list price"
    return (
        f"Estimated cost: {cost}. Basis: {total.input_tokens:,} input tokens, at an assumed "
        f"{CHARACTERS_A_TOKEN} characters each, and an assumed {TOKENS_A_VERDICT} output tokens a verdict."
    )


def calibrate(plan: CalibrationPlan, environ: Mapping[str, str], progress: RequestProgress) -> Calibration:
    """Raises `InputError` before anything is spent. After that, a fault leaves criteria without a verdict."""
    store = Store(plan.settings.out, redactor_for((), environ))
    store.check_room_for_files(CALIBRATION)
    jobs = _build_jobs(plan, environ)
    asker = _Asker(plan, environ, progress, store)
    for job in jobs:
        if not job.reused:
            asker.clients.get(job.request.settings)  # A missing login is bad input, and not a broken request.
    store.prepare_folder()

    # The largest first: --max-cost takes the first request's cost as the measure for the others.
    to_ask = [job for job in jobs if not job.reused]
    to_ask.sort(key=lambda job: -job.request.estimate_tokens()["input_tokens"])
    progress.planned(len(to_ask))
    with interruptible(asker.cancelled) as interrupted:
        run_in_threads(to_ask, asker.ask, plan.settings.jobs, asker.cancelled)
    if to_ask:
        asker.cache.prune()

    stopped = "Not asked: the calibration was interrupted." if interrupted.is_set() else str(asker.fatal)
    judged = []
    for job in jobs:
        judged += _pair_with_labels(job, _name_judge(job.request, environ), job.error or stopped)
    reused = [job.reply for job in jobs if job.reused and job.reply]
    calibration = summarize(
        judged,
        interrupted=interrupted.is_set(),
        labels="bundled" if plan.is_bundled else "own",
        model_labelled=plan.is_bundled,
        reused=sum(len(reply.grades) for reply in reused),
        spent=Usage.total(asker.spent),
        saved=Usage.total(reply.usage for reply in reused),
        notes=plan.notes,
    )
    return store.redactor.record(calibration)


def _build_jobs(plan: CalibrationPlan, environ: Mapping[str, str]) -> list[_Job]:
    cache = Cache.open(plan.settings)
    # Gateways may serve different models under one name, and telling them apart is the point here.
    address = UserConfig(environ).environ.get("ANTHROPIC_BASE_URL")
    jobs = []
    for request in plan.requests:
        judge = (client.judge_identity(request.model, environ, request.settings), address)
        key = CacheKeys().hash(
            "calibrate", __version__, JUDGE_PROMPT, judge, request.judge_input, request.criteria
        )
        reply = cache.get(key, _Reply)
        jobs.append(_Job(request, key, reply, reused=reply is not None))
    return jobs


class _Asker:
    def __init__(
        self, plan: CalibrationPlan, environ: Mapping[str, str], progress: RequestProgress, store: Store
    ) -> None:
        self.cancelled = threading.Event()
        self.clients = client.Clients(environ, plan.settings, Throttle(plan.settings.jobs, self.cancelled))
        self.cache = Cache.open(plan.settings)
        self.spent: list[Usage] = []
        self.fatal: FatalError | None = None
        self._budget = Budget(plan.settings.max_cost, self.cancelled)
        self._progress = progress
        self._redactor = store.redactor

    def ask(self, job: _Job) -> None:
        if self.cancelled.is_set():
            return
        try:
            job.reply = self._redactor.record(self._send(job.request))
        except TrialError as error:
            if isinstance(error, FatalError):
                self.fatal = self.fatal or error
                self.cancelled.set()
            job.error = self._redactor.text(str(error))
            if not isinstance(error, FatalError | OverBudgetError):  # The result says these once, for all.
                self._progress.ended(job.request.name, job.error)
            return
        with contextlib.suppress(OSError):
            self.cache.put(job.key, job.reply)
        self._progress.ended(job.request.name)

    def _send(self, request: PlannedRequest) -> _Reply:
        judge = self.clients.get(request.settings)
        with self._budget.account() as account:
            self._progress.started(request.name)
            try:
                grades, _ = ask_with_fallback(
                    request.judge_input,
                    lambda shown: grade_criteria(
                        request.criteria, shown, judge, request.model, account.spend
                    ),
                )
            finally:
                self.spent += account.usages
        return _Reply(grades=tuple(grades), usage=Usage.total(account.usages))


def _pair_with_labels(job: _Job, judge: str, error: str) -> list[JudgedLabel]:
    """`error` is for a request that got no reply."""
    judged = []
    for position, labelled in enumerate(job.request.labelled):
        entry = JudgedLabel(
            name=job.request.name,
            criterion=labelled.criterion.text,
            kind=labelled.kind,
            source=labelled.source,
            label="pass" if labelled.passed else "fail",
            note=labelled.note,
            judge=judge,
            verdict="error",
            reason=error,
        )
        if job.reply:
            grade = job.reply.grades[position]
            said = {"reason": grade.reason, "evidence": grade.evidence, "verified": grade.verified}
            entry = entry.model_copy(update={"verdict": _verdict(grade), **said})
        judged.append(entry)
    return judged


def _verdict(grade: Grade) -> Literal["pass", "fail", "not_shown"]:
    if grade.passed is None:
        return "not_shown"
    return "pass" if grade.passed else "fail"


def _name_judge(request: PlannedRequest, environ: Mapping[str, str]) -> str:
    return client.judge_model_id(request.model, environ, request.settings)
