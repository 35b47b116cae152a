"""From a catalog to the full list of a run's trials, or to every reason why it cannot start."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from skill_eval import analysis
from skill_eval.agents.base import Agent
from skill_eval.domain.assertion import Criterion
from skill_eval.domain.prices import usage_at_list_price
from skill_eval.domain.run import Run, SkippedCase, SuiteRun
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Case, Catalog, Suite
from skill_eval.errors import InputError
from skill_eval.pipeline.selection import only, own_share, select
from skill_eval.pipeline.variants import with_variants
from skill_eval.running.job import Job
from skill_eval.running.keys import Keys
from skill_eval.running.planner import Planner
from skill_eval.version import __version__

_TRIALS_TO_COMPARE = 4
_RUN_WIDE = ("out", "cache_dir", "no_cache", "shard", "jobs", "max_cost")
_GATE_SETTINGS = {"pass_threshold", "gate", "min_lift", "ranking"}


@dataclass(frozen=True)
class Plan:
    run: Run
    """Of every shard."""
    jobs: list[Job]
    """Of this shard, up to the most that `--trials auto` may ask for."""
    settings: Settings
    """Those that hold for the whole run."""
    agents: dict[str, Agent]
    """By attempt key."""

    @property
    def asks_claude(self) -> bool:
        """Whether anything but an agent needs a model."""
        return any(job.asks_claude or job.case.compare or job.settings.suggest for job in self.jobs)


def make_plan(catalog: Catalog, flags: Settings, environ: Mapping[str, str], scratch: Path) -> Plan:
    """Raises one `InputError` with every problem."""
    selected = select(catalog, flags)
    _refuse_invalid(selected, flags)
    _refuse_unstorable(selected)
    suites = [suite for suite in selected.suites if any(case.is_valid for case in suite.cases)]
    if not suites:
        raise InputError(_why_nothing(catalog, selected, flags))
    settings = _for_whole_run(flags, suites)
    shared = {name: value for name, value in settings.given().items() if name in _RUN_WIDE}
    found = {suite.name: len(suite.cases) for suite in catalog.suites}
    planner = Planner(environ)
    runs: list[SuiteRun] = []
    jobs: list[Job] = []
    for suite in suites:
        try:
            planned, own = _plan_suite(
                suite, found[suite.name], flags.model_copy(update=shared), planner, scratch
            )
            runs.append(planned)
            jobs += own
        except InputError as error:
            planner.problems[str(error)] = None
    if planner.problems:
        raise InputError(*planner.problems)
    _refuse_conflicts(settings, flags, jobs)
    run = Run(
        version=__version__,
        started_at=datetime.now(UTC).isoformat(timespec="seconds"),
        suites=tuple(_with_size_warning(each, runs) for each in runs),
        cases_found=sum(found.values()),
        untested=tuple(skill.name for skill in catalog.untested),
        notes=(*_wholly_skipped(selected), *_imposed(shared, flags, suites)),
        shard=settings.shard,
        fingerprint=_fingerprint(runs, jobs),
        paths=catalog.paths,
        flags=flags,
    )
    mine = {(each.suite.name, case.id) for each in own_share(run).suites for case in each.suite.cases}
    jobs = [job for job in jobs if job.place[:2] in mine]
    return Plan(run, jobs, settings, {job.key: planner.agent(job.spec.agent, job.settings) for job in jobs})


def _refuse_invalid(catalog: Catalog, flags: Settings) -> None:
    def unskipped(suite: Suite) -> Suite:
        return only(suite, lambda case: case.is_valid) if flags.over(suite.settings).skip_invalid else suite

    problems = catalog.model_copy(update={"suites": tuple(map(unskipped, catalog.suites))}).all_problems()
    if errors := [problem for problem in problems if problem.severity == "error"]:
        raise InputError(*errors)


def _refuse_unstorable(catalog: Catalog) -> None:
    files = (case.source.file.absolute() for suite in catalog.suites for case in suite.cases)
    for path in (*catalog.paths, *files):
        if (name := str(path).encode("utf-8", "replace").decode()) != str(path):
            raise InputError(f"{name}: this path is not UTF-8. Rename it, or run under a UTF-8 locale.")


def _plan_suite(
    suite: Suite, cases_found: int, flags: Settings, planner: Planner, scratch: Path
) -> tuple[SuiteRun, list[Job]]:
    skipped = tuple(
        SkippedCase(id=case.id, problems=case.problems) for case in suite.cases if not case.is_valid
    )
    suite = only(suite, lambda case: case.is_valid).model_copy(
        update={"settings": flags.over(suite.settings)}
    )
    suite, notes = with_variants(suite, scratch)
    cases = tuple(case.model_copy(update={"trials": _trials(suite, case, flags)}) for case in suite.cases)
    suite = suite.model_copy(update={"cases": cases})
    jobs = list(planner.jobs(suite, most_trials=analysis.LOOKS[-1]))
    planned = {job.place[1:3] for job in jobs}

    def as_planned(case: Case) -> Case:
        left_out = tuple(variant.name for variant in suite.variants if (case.id, variant.name) not in planned)
        return case.model_copy(update={"left_out": left_out})

    suite = suite.model_copy(update={"cases": tuple(map(as_planned, cases))})
    notes += planner.notes[suite.name]
    return SuiteRun(suite=suite, cases_found=cases_found, skipped=skipped, notes=tuple(notes)), jobs


def _trials(suite: Suite, case: Case, flags: Settings) -> int | None:
    """None leaves it to `--trials auto`."""
    trials = case.trials or suite.settings.trials
    if trials is None:
        comparing = flags.baseline or flags.base_ref or flags.variant or flags.min_lift is not None
        trials = _TRIALS_TO_COMPARE if comparing and not case.is_trigger_only else None
        trials = trials or case.defaults.trials or (_TRIALS_TO_COMPARE if comparing else 1)
    return None if trials == "auto" else trials


def _for_whole_run(flags: Settings, suites: Sequence[Suite]) -> Settings:
    """Where skills' files disagree, the first wins, except that the lowest limit does."""
    settings = functools.reduce(Settings.over, (suite.settings for suite in suites), flags)
    for name in ("jobs", "max_cost"):
        limits = [limit for suite in suites if (limit := flags.over(suite.settings).given().get(name))]
        settings = settings.model_copy(update={name: min(limits)} if limits else {})
    return settings


def _imposed(shared: Mapping[str, object], flags: Settings, suites: Sequence[Suite]) -> Iterator[str]:
    for name, value in shared.items():
        owners = [suite.name for suite in suites if flags.over(suite.settings).given().get(name) == value]
        if len(owners) < len(suites):
            yield f'"{name.replace("_", "-")}" in the settings of {owners[0]} holds for the whole run: {value}.'


def _refuse_conflicts(settings: Settings, flags: Settings, jobs: Sequence[Job]) -> None:
    if flags.agent_command and not any(job.spec.agent == "command" for job in jobs):
        raise InputError("--agent-command: no case uses the command agent. Give --agent command too.")
    if settings.shard and any(job.case.trials is None for job in jobs):
        raise InputError(
            "--shard: --trials auto must see every case to know when to stop. Give a number of trials."
        )
    judges = {
        each.judge_model or job.settings.judge_model
        for job in jobs
        for each in job.assertions
        if isinstance(each, Criterion)
    } | {job.spec.user_model for job in jobs if job.spec.user_model}
    for model in sorted(judges) if settings.max_cost else ():
        if usage_at_list_price(model, {"input_tokens": 1}).cost_usd is None:
            raise InputError(
                f'--max-cost: the price of the judge "{model}" is not known. Choose another model.'
            )


def _with_size_warning(run: SuiteRun, runs: Sequence[SuiteRun]) -> SuiteRun:
    trials = {case.id: case.trials or analysis.LOOKS[-1] for case in run.suite.cases}
    compared = sum(len(each.suite.variants) > 1 for each in runs)
    warning = analysis.size_warning(run.suite, trials, max(compared, 1))
    return run.model_copy(update={"notes": (*run.notes, warning)}) if warning else run


def _wholly_skipped(catalog: Catalog) -> list[str]:
    return [
        f"{suite.name} was skipped: none of its {len(suite.cases)} cases is valid."
        for suite in catalog.suites
        if suite.cases and not any(case.is_valid for case in suite.cases)
    ]


def _why_nothing(catalog: Catalog, selected: Catalog, flags: Settings) -> str:
    found = sum(len(suite.cases) for suite in catalog.suites)
    if not found:
        places = ", ".join(map(str, catalog.paths)) or "the paths given"
        return f"No eval cases were found in {places}. Put them in a skill's evals folder, or run `skill-eval init`."
    if any(suite.cases for suite in selected.suites):
        return "Nothing to run: no case is valid. `skill-eval validate` shows why."
    filters = " ".join([*(f"--case {glob}" for glob in flags.case), *(f"--tag {tag}" for tag in flags.tag)])
    return (
        f"Nothing to run: {filters or 'the filter'} matches 0 of {found} cases. `skill-eval list` shows them."
    )


def _fingerprint(runs: Sequence[SuiteRun], jobs: Sequence[Job]) -> str:
    gates = [
        (
            run.suite.subject,
            run.suite.gate,
            {name: getattr(run.suite.settings, name) for name in _GATE_SETTINGS},
        )
        for run in runs
    ]
    trials = [
        (job.place, job.shape, job.grade_keys, [each.weight for each in job.assertions], _rules(job.case))
        for job in jobs
    ]
    return Keys().of(gates, trials)


def _rules(case: Case) -> tuple[object, ...]:
    return case.expect_skill, case.required, case.pass_threshold, case.min_pass_share
