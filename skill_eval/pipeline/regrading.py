"""`regrade`: today's assertions against stored attempts, with no agent."""

import functools
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from skill_eval import llm
from skill_eval.domain.run import Run, SuiteRun
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Case, Suite
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import Place, Trial
from skill_eval.errors import InputError, TrialError
from skill_eval.pipeline.publishing import Outcome, publish
from skill_eval.pipeline.selection import load
from skill_eval.running.job import Job
from skill_eval.running.keys import Keys
from skill_eval.running.ledger import Ledger
from skill_eval.running.marking import Marking
from skill_eval.running.plan import resolve
from skill_eval.running.scheduler import interruptible, run_all
from skill_eval.running.sources import private_paths
from skill_eval.running.store import Store
from skill_eval.running.trial_env import redactor_for
from skill_eval.system.throttle import Throttle

_GRADING_FIELDS = ("name", "source", "category", "assertions", "pass_threshold", "min_pass_share", "required")
_GRADING_SETTINGS = ("judge_model", "pass_threshold", "gate", "min_lift", "ranking")


def regrade(folder: Path, flags: Settings, environ: Mapping[str, str]) -> Outcome:
    """Uses the eval files as they are now where they can still be found, and as they were stored otherwise."""
    store = Store(folder, redactor_for((), environ))
    run, trials = store.read_run(), store.read_trials()
    run, reread = _brought_up_to_date(run, flags, environ)
    markings = _markings(run, trials, store, reread, afresh=flags.no_cache)
    stale = [_check(marking) for marking in markings.values()]
    if any(marking.unjudged for marking in markings.values()):
        llm.check_credentials(environ)
    throttle = Throttle(flags.jobs, threading.Event())
    claude = functools.cache(lambda: llm.connect(environ, flags.over(run.flags), throttle))
    regraded: dict[Place, Trial] = {}

    def finish(job: Job) -> None:
        regraded[job.place] = store.redactor.record(_judged(markings[job.place], claude))

    with interruptible(throttle.cancelled) as interrupted:
        run_all([marking.job for marking in markings.values()], finish, flags.jobs, throttle.cancelled)
    if interrupted.is_set():
        raise KeyboardInterrupt
    # Written only now, so that a judge that rejects the key leaves the stored run as it was.
    store.write_run(run)
    for trial in regraded.values():
        store.write_trial(trial)
    notes = tuple(dict.fromkeys(note for note in stale if note))
    run = run.model_copy(update={"notes": run.notes + notes})
    return publish(run, [regraded.get(trial.place, trial) for trial in trials], store)


def _brought_up_to_date(
    run: Run, flags: Settings, environ: Mapping[str, str]
) -> tuple[Run, set[tuple[str, str]]]:
    """The run with today's assertions and gate, and the cases that were read again."""
    flags = flags.over(run.flags)
    catalog = load([path for path in run.paths if path.exists()], flags, environ)
    stored = {(each.suite.name, case.id): case for each in run.suites for case in each.suite.cases}
    today = {(suite.name, case.id): case for suite in catalog.suites for case in suite.cases}
    skipped = {(each.suite.name, case.id) for each in run.suites for case in each.skipped}
    broken = [
        problem
        for key, case in today.items()
        if not case.is_valid and key not in skipped
        for problem in case.problems
    ]
    if broken:
        raise InputError(*broken)
    # An answer to another prompt cannot be held to the new case's assertions.
    fresh = {key: case for key, case in today.items() if key in stored and case.prompt == stored[key].prompt}
    settings = {suite.name: suite.settings for suite in catalog.suites}
    suites = tuple(_updated(each, fresh, settings.get(each.suite.name, flags)) for each in run.suites)
    return run.model_copy(update={"suites": suites}), set(fresh)


def _updated(run: SuiteRun, fresh: Mapping[tuple[str, str], Case], settings: Settings) -> SuiteRun:
    def updated(case: Case) -> Case:
        now = fresh.get((run.suite.name, case.id), case)
        return case.model_copy(
            update={name: getattr(now, name) for name in (*_GRADING_FIELDS, "expect_skill")}
        )

    gate = {name: value for name, value in settings.given().items() if name in _GRADING_SETTINGS}
    changes = {
        "cases": tuple(map(updated, run.suite.cases)),
        "settings": run.suite.settings.model_copy(update=gate),
    }
    return run.model_copy(update={"suite": run.suite.model_copy(update=changes)})


def _markings(
    run: Run, trials: list[Trial], store: Store, reread: set[tuple[str, str]], *, afresh: bool
) -> dict[Place, Marking]:
    suites = {each.suite.name: (each.suite, Keys(private_paths(each.suite))) for each in run.suites}
    markings = {}
    for trial in trials:
        if ledger := Ledger.of(trial):
            job = _job(trial, *suites[trial.suite])
            entries = {
                key: entry for key, entry in ledger.entries.items() if not (afresh and entry.grade.judged)
            }
            if (trial.suite, trial.case) not in reread:
                # Its checks are as they were stored, though a grader script may be gone from this machine.
                renamed = {trial.grade_keys.get(name): key for name, key in job.grade_keys.items()}
                entries = {key if e.grade.judged else renamed.get(key, key): e for key, e in entries.items()}
            markings[job.place] = Marking(
                job, ledger.model_copy(update={"entries": entries}), store.blobs.get, reused=True
            )
    return markings


def _job(trial: Trial, suite: Suite, keys: Keys) -> Job:
    case = next(case for case in suite.cases if case.id == trial.case)
    variant = case.under(next(variant for variant in suite.variants if variant.name == trial.variant))
    expected = None if trial.expected_trigger is None else case.expect_skill
    return Job(
        suite,
        case,
        variant,
        resolve(suite, case, variant),
        trial.index,
        trial.attempt_key or "",
        "",
        keys,
        expected,
    )


def _check(marking: Marking) -> str | None:
    """Runs the checks that can be run. Says so where the attempt has to be made again."""
    job = marking.job
    if marking.ledger.serves(job):
        marking.check()
        return None
    missing = marking.ledger.missing(job)
    live = [each for each in missing if each.needs_workspace]
    why = (
        f'"{live[0].label}" needs the live workspace' if live else "it was stopped once the skill had loaded"
    )
    message = f"{job.case.id} cannot be regraded: {why}. Use `skill-eval run`, which reruns the attempt."
    marking.give_up(live or missing, TrialError(message))
    return message


def _judged(marking: Marking, claude: Callable[[], llm.Claude]) -> Trial:
    spent: list[Usage] = []
    if marking.unjudged:
        marking.judge(claude(), spent.append)
    return marking.trial().model_copy(update={"spent": Usage.total(spent)})
