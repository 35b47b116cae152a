"""Plans one suite after another: its settings in force, its variants and its trials."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from skill_eval import analysis
from skill_eval.errors import InputError
from skill_eval.loading.selection import only
from skill_eval.models.case import Case
from skill_eval.models.run import SkippedCase, SuiteRecord
from skill_eval.models.suite import Catalog, Suite
from skill_eval.models.targets import CannotRun, Target
from skill_eval.runner.library import Libraries
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.preflight import Planner
from skill_eval.runner.provenance import digest_suite
from skill_eval.runner.records import record_suite
from skill_eval.runner.targets import as_own_suite, on_target
from skill_eval.runner.trigger_suites import TriggerSuites
from skill_eval.runner.variants import with_variants
from skill_eval.settings import Settings

_TRIALS_TO_COMPARE = 4


class _PlannedSuite(NamedTuple):
    suite: Suite
    record: SuiteRecord
    trials: list[PlannedTrial]
    cannot_run: list[CannotRun]


class PlannedSuites:
    """Collects what is planned, a suite at a time. What cannot be planned goes to the planner's problems."""

    def __init__(
        self, catalog: Catalog, flags: Settings, environ: Mapping[str, str], planner: Planner, scratch: Path
    ) -> None:
        self._flags = flags
        self._planner = planner
        self._scratch = scratch
        self._cases_found = {
            each.name: len(each.cases) for each in (*catalog.suites, *catalog.trigger_checks)
        }
        self._triggers = TriggerSuites(catalog, Libraries(catalog, scratch, environ), planner.shows_trigger)
        self.suites: list[Suite] = []
        self.records: list[SuiteRecord] = []
        self.trials: list[PlannedTrial] = []
        self.cannot_run: list[CannotRun] = []
        self.unsent: list[str] = []
        """Why the prompts of a trigger run or a trigger check are not sent."""

    def add(self, suite: Suite, target: Target | None) -> None:
        try:
            planned = self._plan(suite, target)
        except InputError as error:
            self._planner.problems[str(error)] = None
            return
        self.cannot_run += planned.cannot_run
        if planned.record.cases and not self._planner.problems:
            self.suites.append(planned.suite)
            self.records.append(planned.record)
            self.trials += planned.trials
        elif planned.suite.settings.triggers_only and not suite.trigger_check_of:
            self.unsent += planned.record.notes

    def add_trigger_check(self, check: Suite, target: Target | None) -> None:
        """Nobody asked for a check, so one that cannot run must not stop the run."""
        self.add(check, target)
        if self._planner.problems:
            self.unsent.append(f"{check.name} was not run: {next(iter(self._planner.problems))}")
            self._planner.problems.clear()

    def _plan(self, suite: Suite, target: Target | None) -> _PlannedSuite:
        flags, planner = self._flags, self._planner
        cases_found = self._cases_found[suite.name]
        skipped = tuple(
            SkippedCase(id=case.id, problems=case.problems) for case in suite.cases if not case.is_valid
        )
        suite = only(suite, lambda case: case.is_valid).model_copy(
            update={"settings": _settings_in_force(suite, flags)}
        )
        target_notes: list[str] = []
        if target:
            suite, target_notes = on_target(suite, target, flags)
        valid = len(suite.cases)
        if suite.settings.triggers_only:
            suite, notes = self._triggers.plan(suite)
        else:
            suite, notes = with_variants(suite, self._scratch)
        cases_found -= valid - len(suite.cases)  # A note says why. No filter left them out.
        cannot_run: list[CannotRun] = []
        if target and not suite.trigger_check_of:
            suite, cannot_run = as_own_suite(suite, target, planner)
        cases = tuple(
            case.model_copy(update={"trials": _count_trials(suite, case, flags)}) for case in suite.cases
        )
        suite = suite.model_copy(update={"cases": cases})
        trials = list(planner.trials(suite, most_trials=analysis.INTERIM_LOOKS[-1]))
        configs = {(planned.case.id, planned.variant.name): planned.config for planned in trials}

        def as_planned(case: Case) -> Case:
            left_out = tuple(
                variant.name for variant in suite.variants if (case.id, variant.name) not in configs
            )
            return case.model_copy(update={"left_out": left_out})

        suite = suite.model_copy(update={"cases": tuple(map(as_planned, cases))})
        notes += [*target_notes, *planner.notes[suite.name]]
        record = record_suite(suite, configs, cases_found)
        digests = digest_suite(trials, planner.identify)
        record = record.model_copy(update={"skipped": skipped, "notes": tuple(notes), "digests": digests})
        return _PlannedSuite(suite, record, trials, cannot_run)


def _settings_in_force(suite: Suite, flags: Settings) -> Settings:
    settings = flags.over(suite.settings)
    if suite.trigger_check_of:
        own = Settings(triggers_only=True, trials=_TRIALS_TO_COMPARE, pass_threshold=0, variant=(), export=())
        return own.over(settings)
    if settings.triggers_only and settings.export:
        # Those that a settings file asks for would replace the exports of the last full run.
        return settings.model_copy(update={"export": flags.export})
    return settings


def _count_trials(suite: Suite, case: Case, flags: Settings) -> int | None:
    """None leaves it to `--trials auto`."""
    comparing = flags.baseline or flags.base_ref or flags.variant or flags.min_lift is not None
    if suite.target and suite.settings.baseline:
        comparing = True
    if suite.settings.triggers_only:
        comparing = len(suite.variants) > 1
    default = case.defaults.trials or 1
    if comparing and default != "auto":
        default = max(default, _TRIALS_TO_COMPARE)
    trials = case.policy.trials or suite.settings.trials or default
    return None if trials == "auto" else trials
