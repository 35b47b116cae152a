"""Reads a stored run's eval files again for `regrade`. A case that is gone or has changed keeps its record."""

from collections.abc import Callable, Mapping, Sequence

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext
from skill_eval.errors import InputError, TrialError
from skill_eval.loading.selection import load, select
from skill_eval.models.assertion import Assertion, Criterion
from skill_eval.models.case import Case, Variant
from skill_eval.models.run import AssertionRecord, CaseRecord, Run, SuiteRecord
from skill_eval.models.suite import BASE, WITHOUT_SKILL, Catalog, Suite
from skill_eval.models.trial import Trial
from skill_eval.models.trial_config import TrialConfig
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.records import record_case, record_gates, restore_config, restore_subject_skill
from skill_eval.runner.resolve import resolve_config
from skill_eval.runner.script_inputs import ScriptInputs
from skill_eval.settings import Settings
from skill_eval.workspace.copy import private_paths

_GRADING_SETTINGS = ("judge_provider", "judge_model", "pass_threshold", "gate", "min_lift", "ranking")
"""The settings that are taken as they are today. The others shaped the attempts, and stay as stored."""
_GRADING_FIELDS = (
    *("name", "source", "category", "assertions", "variant_assertions", "default_judge_model"),
    *("ungraded", "expect_skill", "pass_threshold", "min_pass_share", "required"),
)
"""Likewise, of a case's record."""


def load_again(run: Run, settings: Settings, environ: Mapping[str, str]) -> dict[str, Suite]:
    """By name. Raises `InputError` for a file that does not load, which must not pass for one that is gone."""
    paths = [path for path in run.paths if path.exists()]
    catalog = load(paths, settings, environ) if paths else Catalog()
    selected = select(catalog, run.flags)
    skipped = {suite.own_name: {case.id for case in suite.skipped} for suite in run.suites}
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
        self._stored_cases = {case.id: case for case in stored.cases}
        self._stored_settings = stored.settings
        self._reloaded: dict[str, Case] = {}
        found: dict[str, Case] = {}
        if today and not stored.settings.triggers_only:
            found = {case.id: _with_variants(case, today, stored) for case in today.cases}
        untested_triggers = _cases_with_untested_trigger(stored.name, trials)
        # Under `triggers-only` no assertion was graded, so today's have no bearing on the trials.
        graded_cases = () if stored.settings.triggers_only else stored.cases
        for case in graded_cases:
            reason = _reason_to_keep(case, found.get(case.id), case.id in untested_triggers)
            if reason:
                self.notes.append(f"{case.id} keeps its stored assertions, since {reason}.")
            else:
                self._reloaded[case.id] = found[case.id]

        current_settings = today.settings if today else flags.over(stored.settings)
        settings = _with_grading_settings(stored.settings, current_settings)
        if stored.settings.triggers_only:
            settings = settings.model_copy(update={"min_lift": None})
        # Grade keys depend on which cases were selected, so the suite is cut down to those of the run.
        changes = {
            "cases": tuple(found[case.id] for case in stored.cases if case.id in found),
            "variants": tuple(Variant(name=variant.name) for variant in stored.variants),
            "settings": settings,
            "name": stored.name,
            "target": stored.target,
        }
        suite = today or Suite(name=stored.name, root=stored.root, skill=restore_subject_skill(stored))
        self._suite = suite.model_copy(update=changes)
        self._bare_variants = {variant.name for variant in stored.variants if variant.is_bare}
        self._keys = CacheKeys(private_paths(self._suite))
        self._script_inputs = ScriptInputs(self._suite)
        self._cases = {case.id: self._update(case) for case in stored.cases}
        self.record = stored.model_copy(
            update={
                "cases": tuple(self._cases.values()),
                "settings": settings,
                "gates": record_gates(today) if today and not settings.triggers_only else stored.gates,
            }
        )

    def _update(self, stored: CaseRecord) -> CaseRecord:
        if stored.id not in self._reloaded:
            return stored
        today = record_case(self._suite, self._reloaded[stored.id])
        return stored.model_copy(update={name: getattr(today, name) for name in _GRADING_FIELDS})

    def includes(self, trial: Trial) -> bool:
        return trial.case in self._cases and trial.variant in self._cases[trial.case].configs

    def plan(self, trial: Trial, judge_id: Callable[[str], str]) -> PlannedTrial:
        record = self._cases[trial.case]
        stored_config = record.configs[trial.variant]
        variant = Variant(name=trial.variant)
        if case := self._reloaded.get(trial.case):
            variant = case.under(variant)
            config = resolve_config(self._suite, case, variant)
        else:
            case = _restore_case(record, trial.variant)
            config = TrialConfig(prompt=stored_config.prompt or record.prompt, forced=stored_config.forced)
            if self._suite.skill and trial.variant in self._bare_variants:
                config = config.model_copy(update={"withheld_skill": self._suite.skill.name})
        config = restore_config(config, stored_config, self.record).model_copy(update={"agent": trial.agent})
        return PlannedTrial(
            suite=self._suite,
            case=case,
            variant=variant,
            config=config,
            index=trial.index,
            key=trial.attempt_key or "",
            config_hash="",
            keys=self._keys,
            script_inputs=self._script_inputs,
            judge_id=judge_id,
            expected_trigger=None if trial.expected_trigger is None else case.expect_skill,
        )

    def find_kept_keys(self, trial: Trial, planned: PlannedTrial) -> dict[str, str]:
        """By id, the stored grade key of each criterion that is as it was when the trial was graded.

        The keys themselves cannot tell, since they also change with the judge's prompt.
        """
        case = _restore_case(self._stored_cases[trial.case], trial.variant)
        settings = self._stored_settings.over(case.defaults)
        labels = {grade.id: grade.text for grade in trial.grades if grade.error is None}
        stored_keys = {}
        for each in case.assertions:
            # The labels differ if a regrade was stopped between writing the run and writing this trial.
            if isinstance(each, Criterion) and labels.get(each.id) == each.label:
                judge = trial.judges.get(each.id) or planned.judge_id(
                    each.judge_model or settings.judge_model
                )
                stored_keys[_question(each, judge)] = trial.grade_keys.get(each.id)
        kept = {}
        for criterion in planned.criteria:
            if key := stored_keys.get(_question(criterion, planned.judges[criterion.id])):
                kept[criterion.id] = key
        return kept


def _question(criterion: Criterion, judge: str) -> tuple[object, ...]:
    return criterion.text, criterion.context, criterion.scaled, criterion.about_skill, judge


def _cases_with_untested_trigger(suite: str, trials: Sequence[Trial]) -> set[str]:
    """Those in which the skill was installed and nothing was expected of its trigger, as when it was forced."""
    cases = set()
    for trial in trials:
        if trial.suite == suite and trial.triggered is not None and trial.expected_trigger is None:
            cases.add(trial.case)
    return cases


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
