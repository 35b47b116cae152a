"""`regrade`: today's assertions against stored attempts, with no agent."""

import functools
import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from skill_eval import llm
from skill_eval.domain.run import Run
from skill_eval.domain.scorecard import ScorecardCheck
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Suite
from skill_eval.domain.transcript import Usage
from skill_eval.domain.trial import Place, Trial
from skill_eval.errors import TrialError
from skill_eval.pipeline.publishing import Outcome, publish
from skill_eval.pipeline.rereading import Today
from skill_eval.running.job import Job
from skill_eval.running.keys import Keys
from skill_eval.running.ledger import Ledger
from skill_eval.running.marking import Marking
from skill_eval.running.plan import resolve
from skill_eval.running.scheduler import interruptible, run_all
from skill_eval.running.script_inputs import ScriptInputs
from skill_eval.running.sources import private_paths
from skill_eval.running.store import Store
from skill_eval.running.trial_env import redactor_for
from skill_eval.system.throttle import Throttle


def regrade(folder: Path, flags: Settings, environ: Mapping[str, str]) -> Outcome:
    """Uses the eval files as they are now where they can still be found, and as they were stored otherwise."""
    store = Store(folder, redactor_for((), environ))
    with store.reopened(to_change_trials=True):
        return _regrade(store, flags, environ)


def _regrade(store: Store, flags: Settings, environ: Mapping[str, str]) -> Outcome:
    run, trials = store.read_run(), store.read_trials()
    today = Today(run, trials, flags, environ)
    run = run.model_copy(update={"suites": tuple(map(today.applied_to, run.suites))})
    judge_id = functools.cache(lambda name: llm.judge_model_id(name, environ, flags.over(run.flags)))
    markings = _markings(run, trials, store, today.cases.keys(), judge_id, afresh=flags.no_cache)
    stale = [*today.notes, *map(_check, markings.values())]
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


def _markings(
    run: Run,
    trials: list[Trial],
    store: Store,
    reread: Collection[tuple[str, str]],
    judge_id: Callable[[str], str],
    *,
    afresh: bool,
) -> dict[Place, Marking]:
    suites = {
        each.suite.name: (each.suite, Keys(private_paths(each.suite)), ScriptInputs(each.suite))
        for each in run.suites
    }
    markings = {}
    for trial in trials:
        if ledger := Ledger.of(trial):
            job = _job(trial, *suites[trial.suite], judge_id)
            entries = {
                key: entry for key, entry in ledger.entries.items() if not (afresh and entry.grade.judged)
            }
            renamed = _renamed_keys(job)
            if (trial.suite, trial.case) not in reread:
                # Its checks are as they were stored, though a grader script may be gone from this machine.
                renamed = {trial.grade_keys.get(name): key for name, key in job.grade_keys.items()}
            entries = {key if e.grade.judged else renamed.get(key, key): e for key, e in entries.items()}
            markings[job.place] = Marking(
                job, ledger.model_copy(update={"entries": entries}), store, reused=True
            )
    return markings


def _renamed_keys(job: Job) -> dict[str | None, str]:
    """Today's key of each check, by the one that version 1.0 stored, which covered only the files that it names."""
    renamed: dict[str | None, str] = {}
    for check in job.assertions:
        context = None
        if isinstance(check, ScorecardCheck):
            context = [job.keys.of_assertion(each) for each in job.assertions]
        renamed[job.keys.of_assertion(check, context)] = job.grade_keys[check.id]
    return renamed


def _job(
    trial: Trial, suite: Suite, keys: Keys, script_inputs: ScriptInputs, judge_id: Callable[[str], str]
) -> Job:
    case = next(case for case in suite.cases if case.id == trial.case)
    variant = case.under(next(variant for variant in suite.variants if variant.name == trial.variant))
    spec = resolve(suite, case, variant)
    return Job(
        suite=suite,
        case=case,
        variant=variant,
        spec=spec,
        index=trial.index,
        key=trial.attempt_key or "",
        shape="",
        keys=keys,
        script_inputs=script_inputs,
        judge_id=judge_id,
        expected_trigger=None if trial.expected_trigger is None else case.expect_skill,
    )


def _check(marking: Marking) -> str | None:
    """Runs the checks that can be run. Says so where the attempt has to be made again."""
    job = marking.job
    if marking.ledger.serves(job):
        marking.check()
        return None
    missing, live = marking.ledger.missing(job), marking.ledger.needing_a_new_attempt(job)
    if not live:
        why = "it was stopped once the skill had loaded"
    elif live[0].needs_workspace:
        why = f'"{live[0].label}" needs the live workspace'
    else:
        why = f'"{live[0].label}" needs the text from before its secrets were masked'
    message = f"{job.case.id} cannot be regraded: {why}. Use `skill-eval run`, which reruns the attempt."
    marking.give_up(live or missing, TrialError(message))
    return message


def _judged(marking: Marking, claude: Callable[[], llm.Claude]) -> Trial:
    spent: list[Usage] = []
    if marking.unjudged:
        marking.judge(claude(), spent.append)
    return marking.trial().model_copy(update={"spent": Usage.total(spent)})
