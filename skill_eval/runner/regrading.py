"""`regrade`: today's assertions against stored attempts, with no agent."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext
from skill_eval.errors import InputError, TrialError
from skill_eval.judge import client
from skill_eval.loading.selection import load, select
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.run import AssertionRecord, CaseRecord, Run, SuiteRecord
from skill_eval.models.suite import BASE, WITHOUT_SKILL, Case, Catalog, Suite, Variant
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial, TrialId
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.grading import GradedAttempt, TrialGrader
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.output import RunOutput, publish
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.records import record_case, record_gates, restore_config
from skill_eval.runner.resolve import resolve_config
from skill_eval.runner.scheduler import interruptible, run_all
from skill_eval.runner.script_inputs import ScriptInputs
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.throttle import Throttle
from skill_eval.workspace.copy import private_paths
from skill_eval.workspace.variables import redactor_for

_GRADING_SETTINGS = ("judge_model", "pass_threshold", "gate", "min_lift", "ranking")
"""The settings that are taken as they are today. The others shaped the attempts, and stay as stored."""
_GRADING_FIELDS = (
    *("name", "source", "category", "assertions", "variant_assertions", "default_judge_model"),
    *("expect_skill", "pass_threshold", "min_pass_share", "required"),
)
"""Likewise, of a case's record."""


def regrade(folder: Path, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    """Uses the eval files as they are now where they can still be found, and as they were stored otherwise."""
    store = Store(folder, redactor_for((), environ))
    with store.reopened(to_change_trials=True):
        return _regrade(store, flags, environ)


def _regrade(store: Store, flags: Settings, environ: Mapping[str, str]) -> RunOutput:
    run, trials = store.read_run(), store.read_trials()
    settings = flags.over(run.flags)
    loaded = _load_again(run, settings, environ)
    suites = {each.name: ReloadedSuite(each, loaded.get(each.name), trials, flags) for each in run.suites}
    run = run.model_copy(update={"suites": tuple(suite.record for suite in suites.values())})
    notes = [note for suite in suites.values() for note in suite.notes]

    judge_id = functools.cache(lambda name: client.judge_model_id(name, environ, settings))
    graders: dict[TrialId, TrialGrader] = {}
    for trial in trials:
        if graded := GradedAttempt.of(trial):
            planned = suites[trial.suite].plan(trial, judge_id)
            graded = _with_current_keys(graded, planned, trial, ask_again=flags.no_cache)
            grader = graders[trial.id] = TrialGrader(planned, graded, store, reused=True)
            if note := _run_checks(grader):
                notes.append(note)

    regraded = _judge(graders.values(), flags.jobs, settings, environ)
    trials = [store.redactor.record(regraded[each.id]) if each.id in regraded else each for each in trials]
    # Written only now, so that a judge that rejects the key leaves the stored run as it was.
    store.write_run(run)
    for trial in trials:
        if trial.id in regraded:
            store.write_trial(trial)
    run = run.model_copy(update={"notes": (*run.notes, *dict.fromkeys(notes))})
    return publish(run, trials, store)


def _load_again(run: Run, settings: Settings, environ: Mapping[str, str]) -> dict[str, Suite]:
    """By name. Raises `InputError` for a file that does not load, which must not pass for one that is gone."""
    paths = [path for path in run.paths if path.exists()]
    catalog = load(paths, settings, environ) if paths else Catalog()
    selected = select(catalog, run.flags)
    skipped = {suite.name: {case.id for case in suite.skipped} for suite in run.suites}
    problems = list(selected.problems) if selected.suites else []
    for suite in selected.suites:
        if suite.name not in skipped:
            continue
        problems += suite.problems
        for case in suite.cases:
            if case.id not in skipped[suite.name]:
                problems += case.problems
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise InputError(*errors)
    return {suite.name: suite for suite in catalog.suites}


class StoredCheck(Check):
    """Takes the place of a check of which only the record is left. It keeps its grade, and is never run."""

    needs_workspace = True

    stored_id: str
    """Gives it a grade key of its own."""

    def evaluate(self, context: CheckContext) -> bool:
        raise TrialError("only its record is left. Run the case again")


class ReloadedSuite:
    """A stored suite, with today's version of each case that its attempts can be graded against."""

    def __init__(
        self, stored: SuiteRecord, today: Suite | None, trials: Sequence[Trial], flags: Settings
    ) -> None:
        self.notes: list[str] = []
        self._reloaded: dict[str, Case] = {}
        found = {case.id: _with_variants(case, today, stored) for case in today.cases} if today else {}
        untested_triggers = {
            trial.case
            for trial in trials
            if trial.suite == stored.name and trial.triggered is not None and trial.expected_trigger is None
        }
        for case in stored.cases:
            reason = _reason_to_keep(case, found.get(case.id), case.id in untested_triggers)
            if reason:
                self.notes.append(f"{case.id} keeps its stored assertions, since {reason}.")
            else:
                self._reloaded[case.id] = found[case.id]

        settings = _with_grading_settings(
            stored.settings, today.settings if today else flags.over(stored.settings)
        )
        changes = {
            "cases": tuple(found[case.id] for case in stored.cases if case.id in found),
            "variants": tuple(Variant(name=variant.name) for variant in stored.variants),
            "settings": settings,
        }
        self._suite = (today or Suite(name=stored.name, root=stored.root)).model_copy(update=changes)
        self._keys = CacheKeys(private_paths(self._suite))
        self._script_inputs = ScriptInputs(self._suite)
        self._cases = {case.id: self._update(case) for case in stored.cases}
        self.record = stored.model_copy(
            update={
                "cases": tuple(self._cases.values()),
                "settings": settings,
                "gates": record_gates(today) if today else stored.gates,
            }
        )

    def _update(self, stored: CaseRecord) -> CaseRecord:
        if stored.id not in self._reloaded:
            return stored
        today = record_case(self._suite, self._reloaded[stored.id])
        return stored.model_copy(update={name: getattr(today, name) for name in _GRADING_FIELDS})

    def plan(self, trial: Trial, judge_id: Callable[[str], str]) -> PlannedTrial:
        record = self._cases[trial.case]
        stored_config = record.configs[trial.variant]
        variant = Variant(name=trial.variant)
        if case := self._reloaded.get(trial.case):
            variant = case.under(variant)
            config = resolve_config(self._suite, case, variant)
        else:
            case = _restore_case(record, trial.variant)
            config = TrialConfig(prompt=stored_config.prompt or record.prompt)
        return PlannedTrial(
            suite=self._suite,
            case=case,
            variant=variant,
            config=restore_config(config, stored_config, self.record).model_copy(
                update={"agent": trial.agent}
            ),
            index=trial.index,
            key=trial.attempt_key or "",
            config_hash="",
            keys=self._keys,
            script_inputs=self._script_inputs,
            judge_id=judge_id,
            expected_trigger=None if trial.expected_trigger is None else case.expect_skill,
        )


def _with_variants(case: Case, suite: Suite, stored: SuiteRecord) -> Case:
    """The case with its own version of each variant of the stored run."""
    declared = {variant.name: variant for variant in (*suite.variants, *case.variants)}
    variants = []
    for name in (variant.name for variant in stored.variants):
        variant = declared.get(name)
        # Unless the suite declares them, these two are made from the subject when a run is planned.
        if variant is None and name in (BASE, WITHOUT_SKILL):
            variant = declared.get(stored.subject)
        variants.append(variant.model_copy(update={"name": name}) if variant else Variant(name=name))
    return case.model_copy(update={"variants": tuple(variants)})


def _with_grading_settings(stored: Settings, today: Settings) -> Settings:
    given = {name: value for name, value in stored.given().items() if name not in _GRADING_SETTINGS}
    given |= {name: value for name, value in today.given().items() if name in _GRADING_SETTINGS}
    return Settings.model_construct(**given)


def _reason_to_keep(stored: CaseRecord, today: Case | None, trigger_untested: bool) -> str | None:
    """Why the stored attempts cannot be graded against today's case."""
    if today is None:
        return f"{stored.source.file.name} no longer has it, or cannot be found"
    for name, config in stored.configs.items():
        if (today.under(Variant(name=name)).prompt or today.prompt) != (config.prompt or stored.prompt):
            return "its prompt has changed. `skill-eval run` asks the new one"
    if today.expect_skill != stored.expect_skill and trigger_untested:
        return "its trigger was not under test. `skill-eval run` tests it"
    return None


def _restore_case(record: CaseRecord, variant: str) -> Case:
    defaults = {"judge_model": record.default_judge_model} if record.default_judge_model else {}
    case = Case(
        id=record.id,
        name=record.name,
        source=record.source,
        prompt=record.prompt,
        expect_skill=record.expect_skill,
        defaults=Settings.model_validate(defaults),
    )
    return case.model_copy(
        update={"assertions": tuple(map(_restore_assertion, record.assertions_under(variant)))}
    )


def _restore_assertion(record: AssertionRecord) -> Assertion:
    labels = {"id": record.id, "name": record.label, "weight": record.weight, "compared": record.compared}
    if record.criterion:
        return Criterion.model_validate(labels | record.criterion.model_dump())
    return StoredCheck.model_validate(labels | {"stored_id": record.id})


def _with_current_keys(
    graded: GradedAttempt, planned: PlannedTrial, trial: Trial, *, ask_again: bool
) -> GradedAttempt:
    """Files the grade of each unchanged check under today's key. `ask_again` drops the judge's grades."""
    current: dict[str | None, str] = {}
    for check in planned.assertions:
        stored_key = (
            trial.grade_keys.get(check.id) if isinstance(check, StoredCheck) else _key_in_1_0(check, planned)
        )
        current[stored_key] = planned.grade_keys[check.id]
    entries = {}
    for key, entry in graded.entries.items():
        if not entry.grade.judged:
            entries[current.get(key, key)] = entry
        elif not ask_again:
            entries[key] = entry
    return graded.model_copy(update={"entries": entries})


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
    if any(grader.pending_criteria for grader in by_id.values()):
        client.check_credentials(environ)
    throttle = Throttle(jobs, threading.Event())
    connect = functools.cache(lambda: client.connect(environ, settings, throttle))
    trials: dict[TrialId, Trial] = {}

    def finish(planned: PlannedTrial) -> None:
        grader = by_id[planned.id]
        spent: list[Usage] = []
        if grader.pending_criteria:
            grader.judge(connect(), spent.append)
        trials[planned.id] = grader.trial().model_copy(update={"spent": Usage.total(spent)})

    with interruptible(throttle.cancelled) as interrupted:
        run_all([grader.planned for grader in by_id.values()], finish, jobs, throttle.cancelled)
    if interrupted.is_set():
        raise KeyboardInterrupt
    return trials
