"""`regrade`: today's assertions against stored attempts, with no agent."""

import dataclasses
import functools
import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

from skill_eval.checks.base import Check
from skill_eval.errors import TrialError
from skill_eval.judge import client
from skill_eval.models.assertion import Assertion
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial, TrialId
from skill_eval.runner.eval_changes import with_current_eval_changes
from skill_eval.runner.grading import GradedAttempt, TrialGrader
from skill_eval.runner.output import RunOutput, publish
from skill_eval.runner.overrides import with_current_labels
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.provenance import with_current_assertions
from skill_eval.runner.reloading import ReloadedSuite, StoredCheck, load_again
from skill_eval.runner.scheduler import interruptible, run_all
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.throttle import Throttle
from skill_eval.workspace.variables import redactor_for


def regrade(folder: Path, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    """Uses the eval files as they are now where they can still be found, and as they were stored otherwise."""
    store = Store(folder, redactor_for((), environ))
    with store.reopened(to_change_trials=True):
        return _regrade(store, flags, environ)


def _regrade(store: Store, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    run, trials = with_current_labels(store.read_run()), store.read_trials()
    settings = flags.over(run.flags)
    loaded = load_again(run, settings, environ)
    run = with_current_eval_changes(run, environ)
    suites = {each.name: ReloadedSuite(each, loaded.get(each.own_name), trials, flags) for each in run.suites}
    run = run.model_copy(update={"suites": tuple(suite.record for suite in suites.values())})
    notes = [note for suite in suites.values() for note in suite.notes]

    judge_ids = {}
    for name, suite in suites.items():
        identify = functools.partial(client.judge_identity, environ=environ, settings=suite.record.settings)
        judge_ids[name] = functools.cache(identify)
    graders: dict[TrialId, TrialGrader] = {}
    for trial in trials:
        graded = GradedAttempt.of(trial)
        # A trial that is no part of this run, as one copied in from another, counts for nothing.
        if graded and trial.suite in suites and suites[trial.suite].includes(trial):
            planned = suites[trial.suite].plan(trial, judge_ids[trial.suite])
            kept_keys = suites[trial.suite].find_kept_keys(trial, planned)
            as_stored = dataclasses.replace(planned, kept_keys=kept_keys)
            if not flags.no_cache:
                planned = as_stored
            graded = _with_current_keys(graded, planned, as_stored, trial)
            grader = graders[trial.id] = TrialGrader(planned, graded, store, reused=True)
            if note := _run_checks(grader):
                notes.append(note)

    run = with_current_assertions(run, [grader.planned for grader in graders.values()])
    regraded = _judge(graders.values(), flags.jobs, settings, environ)
    for position, stored in enumerate(trials):
        if stored.id in regraded:
            trial = _keep_stored_checks(regraded[stored.id], stored, graders[stored.id].planned)
            trials[position] = store.redactor.record(trial)
    # Written only now, so that a judge that rejects the key leaves the stored run as it was.
    store.write_run(run)
    for trial in trials:
        if trial.id in regraded:
            store.write_trial(trial)
    run = run.model_copy(update={"notes": (*run.notes, *dict.fromkeys(notes))})
    return publish(run, trials, store)


def _with_current_keys(
    graded: GradedAttempt, planned: PlannedTrial, as_stored: PlannedTrial, trial: Trial
) -> GradedAttempt:
    """Files the grade of each unchanged check under today's key, and drops the judge's grades that are not kept."""
    current: dict[str | None, str] = {}
    for check in planned.assertions:
        if isinstance(check, StoredCheck):
            current[trial.grade_keys.get(check.id)] = planned.grade_keys[check.id]
        else:
            current[_key_in_1_0(check, planned)] = planned.grade_keys[check.id]
            # The key of a check that reads other grades depends on theirs.
            current[as_stored.grade_keys[check.id]] = planned.grade_keys[check.id]
    entries = {}
    for key, entry in graded.entries.items():
        if not entry.grade.judged:
            entries[current.get(key, key)] = entry
        elif key in planned.kept_keys.values():
            entries[key] = entry
    return graded.model_copy(update={"entries": entries})


def _keep_stored_checks(trial: Trial, stored: Trial, planned: PlannedTrial) -> Trial:
    """Checks that were not reloaded keep their keys, so that their grades count when the eval file is back."""
    keys, notes = dict(trial.grade_keys), trial.notes
    for check in planned.assertions:
        if isinstance(check, StoredCheck) and check.id in stored.grade_keys:
            keys[check.id] = stored.grade_keys[check.id]
            if trial.grades == stored.grades:
                notes = stored.notes  # Some are about the checks, and their records cannot give them again.
    return trial.model_copy(update={"grade_keys": keys, "notes": notes})


def _key_in_1_0(check: Assertion, planned: PlannedTrial) -> str:
    """The key that version 1.0 stored, which covered only the files that the check names."""
    context = None
    if isinstance(check, Check) and check.reads_grades:
        context = [planned.keys.hash_assertion(each) for each in planned.assertions]
    return planned.keys.hash_assertion(check, context)


def _run_checks(grader: TrialGrader) -> str | None:
    """Runs the checks that can be run. Gives a note if the attempt has to be made again."""
    planned = grader.planned
    if grader.graded.is_reusable_for(planned):
        grader.check()
        return None
    missing, live = grader.graded.missing(planned), grader.graded.needing_a_new_attempt(planned)
    if not live:
        why = "it was stopped once the skill had loaded"
    elif isinstance(live[0], StoredCheck):
        why = f'"{live[0].label}" has no stored verdict'
    elif live[0].needs_workspace:
        why = f'"{live[0].label}" needs the live workspace'
    else:
        why = f'"{live[0].label}" needs the text from before its secrets were masked'
    message = f"{planned.case.id} cannot be regraded: {why}. Use `skill-eval run`, which reruns the attempt."
    grader.mark_error(live or missing, TrialError(message))
    return message


def _judge(
    graders: Iterable[TrialGrader], jobs: int, settings: Settings, environ: Mapping[str, str]
) -> dict[TrialId, Trial]:
    """Asks about the criteria that have no grade, and gives the finished trials."""
    by_id = {grader.planned.id: grader for grader in graders}
    providers = {}
    for grader in by_id.values():
        planned = grader.planned
        for criterion in grader.pending_criteria:
            client.check_model(criterion.judge_model or planned.settings.judge_model, planned.suite.settings)
            providers[planned.settings.judge_provider] = planned.suite.settings
    for each in providers.values():
        client.check_credentials(environ, each)
    throttle = Throttle(jobs, threading.Event())
    clients = client.Clients(environ, settings, throttle)
    trials: dict[TrialId, Trial] = {}

    def finish(planned: PlannedTrial) -> None:
        grader = by_id[planned.id]
        spent: list[Usage] = []
        if grader.pending_criteria:
            grader.judge(clients.get(planned.suite.settings), spent.append)
        trials[planned.id] = grader.trial().model_copy(update={"spent": Usage.total(spent)})

    with interruptible(throttle.cancelled) as interrupted:
        run_all([grader.planned for grader in by_id.values()], finish, jobs, throttle.cancelled)
    if interrupted.is_set():
        raise KeyboardInterrupt
    return trials
