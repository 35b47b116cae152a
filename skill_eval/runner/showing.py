"""`show`: finds the trial to print, in the latest stored run that has it."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skill_eval.analysis.scoring import trial_outcome
from skill_eval.errors import InputError
from skill_eval.models.run import CaseRecord, Run
from skill_eval.models.run_overview import RunOverview
from skill_eval.models.trial import Trial
from skill_eval.reports.trial_names import name_arguments, out_option, plain_name
from skill_eval.reports.trial_text import ShownTrial
from skill_eval.runner import earlier_runs
from skill_eval.runner.output import analyse_stored
from skill_eval.runner.overrides import Overrides
from skill_eval.runner.ownership import RUN
from skill_eval.runner.store import Store
from skill_eval.runner.trial_lookup import find_trials, may_name

_FAILURES_FIRST = ["failed", "error", "passed"]


def list_runs(out: Path) -> list[tuple[int | None, RunOverview]]:
    """Each with its number, the newest first. The latest has no number yet. Raises `InputError`."""
    _require_run(out)
    store = Store(out)
    latest = earlier_runs.describe(store.read_run(), store.last_trials())
    return [(None, latest), *((each.number, each.overview) for each in earlier_runs.list_earlier_runs(out))]


def find_first_failure(out: Path, number: int | None) -> ShownTrial:
    """The first trial that failed or broke, or else the very first. Raises `InputError`."""
    _require_run(out)
    store = Store(earlier_runs.find_run(out, number))
    run, trials = store.read_run(), store.read_trials()
    if not trials:
        raise InputError(
            f"The run has no stored trial. `skill-eval show --runs{out_option(out)}` lists the others."
        )
    return _choose_among_cases(store, run, trials, out, number)


def find_named(name: str, out: Path, number: int | None) -> ShownTrial:
    """Of the trials that `name` stands for, the first that failed. Raises `InputError`."""
    _require_run(out)
    first = Store(earlier_runs.find_run(out, number))
    refusals = []
    for each_number, store, run in _runs_to_search(first, out, number):
        trials = []
        for suite in run.suites:
            is_whole_suite = name.rstrip("/") == suite.name
            for case in suite.cases:
                if is_whole_suite or may_name(name, suite.name, case.id):
                    trials += store.read_case(run, suite.name, case.id)
        if not trials:
            continue
        try:
            named = find_trials(name, run, trials)
        except InputError as refusal:
            if of_suite := [trial for trial in trials if trial.suite == name.rstrip("/")]:
                return _choose_among_cases(store, run, of_suite, out, each_number)
            refusals.append(refusal)
        else:
            return _show(min(named, key=_rank_in(run)), store, run, trials, out, each_number)
    if refusals:
        raise refusals[0]
    # Among all the run's trials, it can say what may have been meant.
    run, trials = first.read_run(), first.last_trials()
    return _show(min(find_trials(name, run, trials), key=_rank_in(run)), first, run, trials, out, number)


def _require_run(out: Path) -> None:
    if not (out / RUN).is_file():
        raise InputError(
            f"{out} holds no run. Use `skill-eval run` first, or give a run's folder with --out."
        )


def _runs_to_search(first: Store, out: Path, number: int | None) -> Iterator[tuple[int | None, Store, Run]]:
    yield number, first, first.read_run()
    if number is None:
        for each in earlier_runs.list_earlier_runs(out):
            store = Store(each.folder)
            with contextlib.suppress(InputError):  # A damaged run must not hide those before it.
                yield each.number, store, store.read_run()


def _rank_in(run: Run) -> Callable[[Trial], tuple[int, ...]]:
    """The subject's failures, then errors, then its passes. That a baseline failed is no bad news."""
    overrides = Overrides(run)
    places: dict[tuple[str, str], tuple[int, CaseRecord, str]] = {}
    for suite in run.suites:
        for case in suite.cases:
            places[suite.name, case.id] = (len(places), case, suite.subject)

    def rank(trial: Trial) -> tuple[int, ...]:
        place, case, subject = places[trial.suite, trial.case]
        outcome = _FAILURES_FIRST.index(trial_outcome(case, overrides.apply(trial)))
        is_other = trial.variant != subject
        return is_other and _FAILURES_FIRST[outcome] != "error", outcome, is_other, place, trial.index

    return rank


def _choose_among_cases(
    store: Store, run: Run, trials: Sequence[Trial], out: Path, number: int | None
) -> ShownTrial:
    suites = {trial.suite for trial in trials}
    failed = []
    for suite in earlier_runs.describe(run, trials).suites:
        if suite.name in suites:
            failed += [
                (suite.name, case) for case, outcome in suite.cases.items() if outcome in ("failed", "error")
            ]
    wanted = set(failed) or {(suite.name, case.id) for suite in run.suites for case in suite.cases}
    candidates = [trial for trial in trials if trial.id[:2] in wanted]
    if not candidates:
        raise InputError("The run has no stored trial. Run the evals again.")
    chosen = min(candidates, key=_rank_in(run))
    others = tuple(plain_name(*case) for case in failed if case != chosen.id[:2])
    return _show(chosen, store, run, trials, out, number, others)


def _show(
    trial: Trial,
    store: Store,
    run: Run,
    trials: Sequence[Trial],
    out: Path,
    number: int | None,
    other_failures: tuple[str, ...] | None = None,
) -> ShownTrial:
    """Only the trial's own case is analysed, so the size of the run does not matter."""
    suite = next(each for each in run.suites if each.name == trial.suite)
    case = next(each for each in suite.cases if each.id == trial.case)
    narrowed = {"suites": (suite.model_copy(update={"cases": (case,)}),), "shard": None, "eval_changes": None}
    of_case = [each for each in trials if each.id[:2] == trial.id[:2]]
    results = analyse_stored(run.model_copy(update=narrowed), of_case)
    config = case.configs.get(trial.variant)
    skill = None if config is None or config.skill is None else suite.skills[config.skill]
    return ShownTrial(
        trial=trial,
        case=results.suites[0].cases[0],
        arguments=name_arguments(each.id for each in trials),
        skill=skill,
        forced=bool(config and config.forced),
        read_blob=store.blobs.get,
        run=run,
        number=number,
        out=out,
        other_failures=other_failures,
    )
