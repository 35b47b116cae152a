"""Turns a catalog into the full list of a run's trials, or into every reason why it cannot start."""

import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from skill_eval import analysis
from skill_eval.agents.base import Agent
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.loading.selection import only, refuse_invalid_cases, select, unmatched_selectors
from skill_eval.models.case import Case
from skill_eval.models.results import Outcome
from skill_eval.models.run import CaseRecord, Run, SkippedCase, SuiteRecord
from skill_eval.models.suite import Catalog, Suite
from skill_eval.models.targets import CannotRun, Target
from skill_eval.models.trial import Trial
from skill_eval.runner.library import Libraries
from skill_eval.runner.overrides import Overrides, with_current_labels
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.preflight import Planner
from skill_eval.runner.provenance import digest_suite
from skill_eval.runner.records import record_suite
from skill_eval.runner.shards import fingerprint, select_shard
from skill_eval.runner.targets import as_own_suite, list_targets, on_target, refuse_cases_that_run_nowhere
from skill_eval.runner.trigger_suites import TriggerSuites
from skill_eval.runner.variants import with_variants
from skill_eval.settings import Settings
from skill_eval.version import __version__

_logger = logging.getLogger(__name__)

_TRIALS_TO_COMPARE = 4
_RUN_WIDE = ("out", "cache_dir", "no_cache", "shard", "jobs", "max_cost")


class NoChoiceError(InputError):
    """There are cases, and none of them can show which skill the agent chooses."""


@dataclass(frozen=True)
class Plan:
    run: Run
    """Of every shard."""
    suites: list[Suite]
    """As planned, in the order of `run.suites`."""
    trials: list[PlannedTrial]
    """Of this shard, up to the most that `--trials auto` may ask for."""
    settings: Settings
    """Those that hold for the whole run."""
    agents: dict[str, Agent]
    """By attempt key."""

    @property
    def judge_settings(self) -> list[Settings]:
        """Those of one suite for each provider that may be asked."""
        asking = [planned.suite.settings for planned in self.trials if planned.judge_models]
        return list({settings.judge_provider: settings for settings in asking}.values())

    def check_credentials(self, environ: Mapping[str, str]) -> None:
        for agent in dict.fromkeys(self.agents.values()):
            agent.check_credentials()
        for settings in self.judge_settings:
            client.check_credentials(environ, settings)

    def outcome_of(self, trial: Trial) -> Outcome:
        return analysis.trial_outcome(self._cases[trial.suite, trial.case], self.overrides.apply(trial))

    @functools.cached_property
    def overrides(self) -> Overrides:
        return Overrides(self.run)

    @functools.cached_property
    def _cases(self) -> dict[tuple[str, str], CaseRecord]:
        return {(suite.name, case.id): case for suite in self.run.suites for case in suite.cases}


def build_plan(
    catalog: Catalog,
    flags: Settings,
    environ: Mapping[str, str],
    scratch: Path,
    *,
    assume_sandbox: bool = False,
) -> Plan:
    """Raises one `InputError` with every problem. `assume_sandbox` plans for one that has yet to be set up."""
    selected = select(catalog, flags)
    refuse_invalid_cases(selected, flags)
    _refuse_non_utf8_paths(selected)
    suites = [suite for suite in selected.suites if any(case.is_valid for case in suite.cases)]
    if not suites and not catalog.trigger_checks:
        raise InputError(_explain_nothing_to_run(catalog, selected, flags))
    settings = merge_run_settings(flags, suites or catalog.trigger_checks)
    shared = {name: value for name, value in settings.given().items() if name in _RUN_WIDE}
    found = {suite.name: len(suite.cases) for suite in (*catalog.suites, *catalog.trigger_checks)}
    planner = Planner(environ, scratch, assume_sandbox=assume_sandbox)
    triggers = TriggerSuites(catalog, Libraries(catalog, scratch, environ), planner.shows_trigger)
    unsent: list[str] = []
    planned_suites: list[Suite] = []
    records: list[SuiteRecord] = []
    trials: list[PlannedTrial] = []
    cannot_run: list[CannotRun] = []
    flags_in_force = flags.model_copy(update=shared)

    def add(suite: Suite, target: Target | None) -> None:
        try:
            planned = _plan_suite(
                suite, target, found[suite.name], flags_in_force, planner, triggers, scratch
            )
        except InputError as error:
            planner.problems[str(error)] = None
            return
        cannot_run.extend(planned.cannot_run)
        if planned.record.cases and not planner.problems:
            planned_suites.append(planned.suite)
            records.append(planned.record)
            trials.extend(planned.trials)
        elif planned.suite.settings.triggers_only and not suite.trigger_check_of:
            unsent.extend(planned.record.notes)

    pairs = [(suite, target) for suite in suites for target in list_targets(suite, flags)]
    for suite, target in pairs:
        add(suite, target)
    if planner.problems:
        raise InputError(*planner.problems, *unmatched_selectors(catalog, flags))
    refuse_cases_that_run_nowhere(cannot_run, planned_suites)
    for check in catalog.trigger_checks:
        add(check, list_targets(check, flags)[0])
        # Nobody asked for a check, so one that cannot run must not stop the run.
        if planner.problems:
            unsent.append(f"{check.name} was not run: {next(iter(planner.problems))}")
            planner.problems.clear()
    if not records:
        raise NoChoiceError("Nothing to run: no prompt can show which skill the agent chooses.", *unsent)
    _refuse_conflicting_settings(settings, flags, trials)
    run = Run(
        version=__version__,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        suites=_with_size_warnings(records),
        cases_found=sum(len(suite.cases) for suite in catalog.suites)
        + sum(len(record.cases) for record in records if record.trigger_check_of),
        targets=tuple(dict.fromkeys(target.name for _, target in pairs if target)),
        cannot_run=tuple(cannot_run),
        untested=tuple(skill.name for skill in catalog.untested),
        notes=(
            *_notes_on_skipped_suites(selected),
            *_notes_on_unread_evals(catalog),
            *dict.fromkeys(unsent),
            *_notes_on_shared_settings(shared, flags, suites),
        ),
        shard=settings.shard,
        fingerprint=fingerprint(records, trials),
        paths=catalog.paths,
        flags=flags,
    )
    in_shard = {(each.name, case.id) for each in select_shard(run).suites for case in each.cases}
    trials = [planned for planned in trials if (planned.suite.name, planned.case.id) in in_shard]
    agents = {planned.key: planner.agent(planned.config.agent, planned.settings) for planned in trials}
    _logger.debug("planned %d trials in %d suites, %d at a time", len(trials), len(records), settings.jobs)
    return Plan(with_current_labels(run), planned_suites, trials, settings, agents)


class _PlannedSuite(NamedTuple):
    suite: Suite
    record: SuiteRecord
    trials: list[PlannedTrial]
    cannot_run: list[CannotRun]


def _plan_suite(
    suite: Suite,
    target: Target | None,
    cases_found: int,
    flags: Settings,
    planner: Planner,
    triggers: TriggerSuites,
    scratch: Path,
) -> _PlannedSuite:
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
    suite, notes = triggers.plan(suite) if suite.settings.triggers_only else with_variants(suite, scratch)
    cases_found -= valid - len(suite.cases)  # A note says why. They were not left out by a filter.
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
        left_out = tuple(variant.name for variant in suite.variants if (case.id, variant.name) not in configs)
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


def merge_run_settings(flags: Settings, suites: Sequence[Suite]) -> Settings:
    """Where skills' settings files disagree, the first wins. For `jobs` and `max-cost`, the lowest does."""
    settings = functools.reduce(Settings.over, (suite.settings for suite in suites), flags)
    for name in ("jobs", "max_cost"):
        stated = [flags.over(suite.settings).given().get(name) for suite in suites]
        limits = [limit for limit in stated if limit]
        if limits:
            settings = settings.model_copy(update={name: min(limits)})
    return settings


def _notes_on_shared_settings(
    shared: Mapping[str, object], flags: Settings, suites: Sequence[Suite]
) -> Iterator[str]:
    for name, value in shared.items():
        owners = [suite.name for suite in suites if flags.over(suite.settings).given().get(name) == value]
        if len(owners) < len(suites):
            yield f'"{name.replace("_", "-")}" in the settings of {owners[0]} holds for the whole run: {value}.'


def _with_size_warnings(records: Sequence[SuiteRecord]) -> tuple[SuiteRecord, ...]:
    shortfalls = analysis.find_shortfalls(records)
    warned = []
    for record in records:
        warnings = [each.sentence for each in shortfalls if each.suite == record.name]
        warned.append(record.model_copy(update={"notes": (*record.notes, *warnings)}))
    return tuple(warned)


def _notes_on_unread_evals(catalog: Catalog) -> Iterator[str]:
    if catalog.unread:
        names = join_names([skill.name for skill in catalog.unread], 50)
        yield f"Untested, with evals that are not read: {names}. `skill-eval validate` names the files."


def _notes_on_skipped_suites(catalog: Catalog) -> list[str]:
    return [
        f"{suite.name} was skipped: none of its {len(suite.cases)} cases is valid."
        for suite in catalog.suites
        if suite.cases and not any(case.is_valid for case in suite.cases)
    ]


def _refuse_non_utf8_paths(catalog: Catalog) -> None:
    """They could not be stored, and that would show only after the money is spent."""
    paths = list(catalog.paths)
    for suite in catalog.suites:
        paths += [case.source.file.absolute() for case in suite.cases]
    for path in paths:
        name = str(path).encode("utf-8", "replace").decode()
        if name != str(path):
            raise InputError(f"{name}: this path is not UTF-8. Rename it, or run under a UTF-8 locale.")


def _refuse_conflicting_settings(settings: Settings, flags: Settings, trials: Sequence[PlannedTrial]) -> None:
    agents = {planned.config.agent for planned in trials} | {target.agent for target in settings.targets}
    if flags.agent_command and "command" not in agents:
        raise InputError("--agent-command: no case uses the command agent. Give --agent command too.")
    if settings.shard and any(planned.case.policy.trials is None for planned in trials):
        raise InputError(
            "--shard: --trials auto must see every case to know when to stop. Give a number of trials."
        )
    for planned in trials:
        for model in sorted(planned.judge_models):
            client.check_model(model, planned.suite.settings)
            if settings.max_cost:
                refuse_unpriced_judge(model, planned.suite.settings)


def refuse_unpriced_judge(model: str, settings: Settings) -> None:
    if client.list_price(model, {"input_tokens": 1}, settings) is None:
        fix = "Choose another with --judge-model, or leave out --max-cost."
        if settings.judge_provider == "openai":
            fix = "Leave out --max-cost, and limit the key's spending at its provider."
        raise InputError(f'--max-cost: the price of the judge "{model}" is not known. {fix}')


def _explain_nothing_to_run(catalog: Catalog, selected: Catalog, flags: Settings) -> str:
    found = sum(len(suite.cases) for suite in catalog.suites)
    if not found:
        places = ", ".join(map(str, catalog.paths)) or "the paths given"
        nothing = f"No eval cases {'could be read' if catalog.unread else 'were found'} in {places}."
        fix = "Put them in a skill's evals folder, or run `skill-eval init`."
        return "\n".join([*map(str, catalog.problems), f"{nothing} {fix}"])
    if any(suite.cases for suite in selected.suites):
        return "Nothing to run: no case is valid. `skill-eval validate` shows why."
    filters = " ".join([*(f"--case {glob}" for glob in flags.case), *(f"--tag {tag}" for tag in flags.tag)])
    nothing = (
        f"Nothing to run: {filters or 'the filter'} matches 0 of {found} cases. `skill-eval list` shows them."
    )
    return "\n".join([nothing, *unmatched_selectors(catalog, flags)])
