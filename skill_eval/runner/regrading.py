"""`regrade`: today's assertions against stored attempts, with no agent."""

import functools
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from skill_eval.errors import InputError, TrialError
from skill_eval.judge import client
from skill_eval.loading.selection import load, select
from skill_eval.models.run import Run, SuiteRun
from skill_eval.models.scorecard import ScorecardCheck
from skill_eval.models.suite import BASE, WITHOUT_SKILL, Case, Catalog, Suite, Variant
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial, TrialId
from skill_eval.runner.grading import GradedAttempt, TrialGrader
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.output import RunOutput, publish
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.resolve import resolve_config
from skill_eval.runner.scheduler import interruptible, run_all
from skill_eval.runner.script_inputs import ScriptInputs
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.throttle import Throttle
from skill_eval.workspace.copy import private_paths
from skill_eval.workspace.variables import redactor_for


def regrade(folder: Path, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    """Uses the eval files as they are now where they can still be found, and as they were stored otherwise."""
    store = Store(folder, redactor_for((), environ))
    with store.reopened(to_change_trials=True):
        return _regrade(store, flags, environ)


def _regrade(store: Store, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    run, trials = store.read_run(), store.read_trials()
    today = ReloadedCases(run, trials, flags, environ)
    run = run.model_copy(update={"suites": tuple(map(today.applied_to, run.suites))})
    judge_id = functools.cache(lambda name: client.judge_model_id(name, environ, flags.over(run.flags)))
    graders = _graders(run, trials, store, today.cases.keys(), judge_id, afresh=flags.no_cache)
    stale = [*today.notes, *map(_check, graders.values())]
    if any(grader.pending_criteria for grader in graders.values()):
        client.check_credentials(environ)
    throttle = Throttle(flags.jobs, threading.Event())
    claude = functools.cache(lambda: client.connect(environ, flags.over(run.flags), throttle))
    regraded: dict[TrialId, Trial] = {}

    def finish(planned: PlannedTrial) -> None:
        regraded[planned.id] = store.redactor.record(_judged(graders[planned.id], claude))

    with interruptible(throttle.cancelled) as interrupted:
        run_all([grader.planned for grader in graders.values()], finish, flags.jobs, throttle.cancelled)
    if interrupted.is_set():
        raise KeyboardInterrupt
    # Written only now, so that a judge that rejects the key leaves the stored run as it was.
    store.write_run(run)
    for trial in regraded.values():
        store.write_trial(trial)
    notes = tuple(dict.fromkeys(note for note in stale if note))
    run = run.model_copy(update={"notes": run.notes + notes})
    return publish(run, [regraded.get(trial.id, trial) for trial in trials], store)


def _graders(
    run: Run,
    trials: list[Trial],
    store: Store,
    reread: Collection[tuple[str, str]],
    judge_id: Callable[[str], str],
    *,
    afresh: bool,
) -> dict[TrialId, TrialGrader]:
    suites = {
        each.suite.name: (each.suite, CacheKeys(private_paths(each.suite)), ScriptInputs(each.suite))
        for each in run.suites
    }
    graders = {}
    for trial in trials:
        if graded := GradedAttempt.of(trial):
            planned = _plan_trial(trial, *suites[trial.suite], judge_id)
            entries = {
                key: entry for key, entry in graded.entries.items() if not (afresh and entry.grade.judged)
            }
            renamed = _renamed_keys(planned)
            if (trial.suite, trial.case) not in reread:
                # Its checks are as they were stored, though a grader script may be gone from this machine.
                renamed = {trial.grade_keys.get(name): key for name, key in planned.grade_keys.items()}
            entries = {key if e.grade.judged else renamed.get(key, key): e for key, e in entries.items()}
            graders[planned.id] = TrialGrader(
                planned, graded.model_copy(update={"entries": entries}), store, reused=True
            )
    return graders


def _renamed_keys(planned: PlannedTrial) -> dict[str | None, str]:
    """Today's key of each check, by the one that version 1.0 stored, which covered only the files that it names."""
    renamed: dict[str | None, str] = {}
    for check in planned.assertions:
        context = None
        if isinstance(check, ScorecardCheck):
            context = [planned.keys.hash_assertion(each) for each in planned.assertions]
        renamed[planned.keys.hash_assertion(check, context)] = planned.grade_keys[check.id]
    return renamed


def _plan_trial(
    trial: Trial, suite: Suite, keys: CacheKeys, script_inputs: ScriptInputs, judge_id: Callable[[str], str]
) -> PlannedTrial:
    case = next(case for case in suite.cases if case.id == trial.case)
    variant = case.under(next(variant for variant in suite.variants if variant.name == trial.variant))
    config = resolve_config(suite, case, variant)
    return PlannedTrial(
        suite=suite,
        case=case,
        variant=variant,
        config=config,
        index=trial.index,
        key=trial.attempt_key or "",
        config_hash="",
        keys=keys,
        script_inputs=script_inputs,
        judge_id=judge_id,
        expected_trigger=None if trial.expected_trigger is None else case.expect_skill,
    )


def _check(grader: TrialGrader) -> str | None:
    """Runs the checks that can be run. Says so where the attempt has to be made again."""
    planned = grader.planned
    if grader.graded.is_reusable_for(planned):
        grader.check()
        return None
    missing, live = grader.graded.missing(planned), grader.graded.needing_a_new_attempt(planned)
    if not live:
        why = "it was stopped once the skill had loaded"
    elif live[0].needs_workspace:
        why = f'"{live[0].label}" needs the live workspace'
    else:
        why = f'"{live[0].label}" needs the text from before its secrets were masked'
    message = f"{planned.case.id} cannot be regraded: {why}. Use `skill-eval run`, which reruns the attempt."
    grader.mark_error(live or missing, TrialError(message))
    return message


def _judged(grader: TrialGrader, claude: Callable[[], client.ModelClient]) -> Trial:
    spent: list[Usage] = []
    if grader.pending_criteria:
        grader.judge(claude(), spent.append)
    return grader.trial().model_copy(update={"spent": Usage.total(spent)})


_GRADING_FIELDS = (
    *("name", "source", "category", "assertions"),
    *("expect_skill", "pass_threshold", "min_pass_share", "required"),
)
_GRADING_SETTINGS = ("judge_model", "pass_threshold", "gate", "min_lift", "ranking")


class ReloadedCases:
    """Raises `InputError` if the files that are still there do not load."""

    def __init__(
        self, run: Run, trials: Sequence[Trial], flags: Settings, environ: Mapping[str, str]
    ) -> None:
        self._flags = flags
        paths = [path for path in run.paths if path.exists()]
        catalog = load(paths, flags.over(run.flags), environ) if paths else Catalog()
        _refuse_broken(select(catalog, run.flags), run)
        self._suites = {suite.name: suite for suite in catalog.suites}
        found = {(suite.name, case.id): case for suite in catalog.suites for case in suite.cases}
        unheld = {(t.suite, t.case) for t in trials if t.triggered is not None and t.expected_trigger is None}
        self.cases: dict[tuple[str, str], Case] = {}
        """By suite and id, those that the stored attempts can be held to."""
        self.notes: list[str] = []
        for each in run.suites:
            for stored in each.suite.cases:
                key = (each.suite.name, stored.id)
                if obstacle := _obstacle(stored, found.get(key), trigger_held=key not in unheld):
                    self.notes.append(f"{stored.id} keeps its stored assertions, since {obstacle}.")
                else:
                    self.cases[key] = found[key]

    def applied_to(self, run: SuiteRun) -> SuiteRun:
        suite, now = run.suite, self._suites.get(run.suite.name)
        stored = {
            name: value for name, value in suite.settings.given().items() if name not in _GRADING_SETTINGS
        }
        grading = (now.settings if now else self._flags.over(suite.settings)).given()
        changes = {
            "cases": tuple(self._updated(suite, case) for case in suite.cases),
            "gate": (now or suite).gate,
            "case_files": (now or suite).case_files,
            "case_inputs": (now or suite).case_inputs,
            "settings": Settings.model_construct(
                **stored, **{name: grading[name] for name in _GRADING_SETTINGS if name in grading}
            ),
        }
        return run.model_copy(update={"suite": suite.model_copy(update=changes)})

    def _updated(self, suite: Suite, case: Case) -> Case:
        if not (now := self.cases.get((suite.name, case.id))):
            return case
        own = {variant.name: variant.assertions for variant in now.variants}
        # Unless the suite declares them, these two are made from the subject when a run is planned.
        derived = {BASE, WITHOUT_SKILL} - {variant.name for variant in self._suites[suite.name].variants}
        own = dict.fromkeys(derived, own.get(suite.subject or "")) | own
        variants = [_graded_by(case.under(variant), own) for variant in suite.variants]
        changes = {name: getattr(now, name) for name in _GRADING_FIELDS}
        return case.model_copy(
            update=changes | {"variants": tuple(each for each in variants if each not in suite.variants)}
        )


def _graded_by(variant: Variant, assertions: Mapping[str, object]) -> Variant:
    return variant.model_copy(update={"assertions": assertions.get(variant.name)})


def _obstacle(stored: Case, now: Case | None, *, trigger_held: bool) -> str | None:
    if now is None:
        return f"{stored.source.file.name} no longer has it, or cannot be found"
    if _prompts(now) != _prompts(stored):
        return "its prompt has changed. `skill-eval run` asks the new one"
    if now.expect_skill != stored.expect_skill and not trigger_held:
        return "its trigger was not under test. `skill-eval run` tests it"
    return None


def _prompts(case: Case) -> set[str]:
    return {case.prompt, *(variant.prompt or case.prompt for variant in case.variants)}


def _refuse_broken(catalog: Catalog, run: Run) -> None:
    """A file that does not load must not pass for one that is gone."""
    skipped = {(each.suite.name, case.id) for each in run.suites for case in each.skipped}
    ran = {each.suite.name for each in run.suites}
    problems = list(catalog.problems) if catalog.suites else []
    for suite in (suite for suite in catalog.suites if suite.name in ran):
        problems += suite.problems
        problems += (p for case in suite.cases if (suite.name, case.id) not in skipped for p in case.problems)
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise InputError(*errors)
