"""Turns a catalog into the full list of a run's trials, or into every reason why it cannot start."""

import functools
import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from skill_eval import analysis
from skill_eval.agents.base import Agent
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.loading.selection import refuse_invalid_cases, select, unmatched_selectors
from skill_eval.models.results import Outcome
from skill_eval.models.run import CaseRecord, Run, SuiteRecord
from skill_eval.models.suite import Catalog, Suite
from skill_eval.models.trial import Trial
from skill_eval.runner.overrides import Overrides, with_current_labels
from skill_eval.runner.planned_suites import PlannedSuites
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.preflight import Planner
from skill_eval.runner.shards import fingerprint, select_shard
from skill_eval.runner.targets import list_targets, refuse_cases_that_run_nowhere
from skill_eval.settings import Settings
from skill_eval.version import __version__

_logger = logging.getLogger(__name__)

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
    planner = Planner(environ, scratch, assume_sandbox=assume_sandbox)
    planned = PlannedSuites(catalog, flags.model_copy(update=shared), environ, planner, scratch)
    pairs = [(suite, target) for suite in suites for target in list_targets(suite, flags)]
    for suite, target in pairs:
        planned.add(suite, target)
    if planner.problems:
        raise InputError(*planner.problems, *unmatched_selectors(catalog, flags))
    refuse_cases_that_run_nowhere(planned.cannot_run, planned.suites)
    for check in catalog.trigger_checks:
        planned.add_trigger_check(check, list_targets(check, flags)[0])
    records, trials = planned.records, planned.trials
    if not records:
        message = "Nothing to run: no prompt can show which skill the agent chooses."
        raise NoChoiceError(message, *planned.unsent)
    _refuse_conflicting_settings(settings, flags, trials)
    cases_found = sum(len(suite.cases) for suite in catalog.suites)
    cases_found += sum(len(record.cases) for record in records if record.trigger_check_of)
    run = Run(
        version=__version__,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        suites=_with_size_warnings(records),
        cases_found=cases_found,
        targets=tuple(dict.fromkeys(target.name for _, target in pairs if target)),
        cannot_run=tuple(planned.cannot_run),
        untested=tuple(skill.name for skill in catalog.untested),
        notes=(
            *_notes_on_skipped_suites(selected),
            *_notes_on_unread_evals(catalog),
            *dict.fromkeys(planned.unsent),
            *_notes_on_shared_settings(shared, flags, suites),
        ),
        shard=settings.shard,
        fingerprint=fingerprint(records, trials),
        paths=catalog.paths,
        flags=flags,
    )
    in_shard = {(each.name, case.id) for each in select_shard(run).suites for case in each.cases}
    trials = [trial for trial in trials if (trial.suite.name, trial.case.id) in in_shard]
    agents = {trial.key: planner.agent(trial.config.agent, trial.settings) for trial in trials}
    _logger.debug("planned %d trials in %d suites, %d at a time", len(trials), len(records), settings.jobs)
    return Plan(with_current_labels(run), planned.suites, trials, settings, agents)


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
