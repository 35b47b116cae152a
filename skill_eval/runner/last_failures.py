"""`run --failed`: chooses the cases that failed or broke in the latest stored run that got to them."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import loading
from skill_eval.english import join_names, pluralize
from skill_eval.errors import InputError
from skill_eval.loading.selection import refuse_invalid_cases
from skill_eval.models.run_overview import RunOverview, SuiteOverview
from skill_eval.models.suite import Catalog, Suite
from skill_eval.reports.trial_names import plain_name
from skill_eval.runner.output import read_results
from skill_eval.runner.plan import merge_run_settings
from skill_eval.runner.showing import list_runs
from skill_eval.settings import Settings

_TARGETS = ("models", "agents")
_COMPARISON = ("baseline", "base_ref", "variant", "treatment", "subject", "trials", "min_lift")
"""The flags that are taken over, so that a case runs against what it ran against before."""
_SHAPE_AN_ATTEMPT = (
    *("agent", "agent_path", "agent_command", "model", "timeout", "activation", "siblings", "prepare"),
    *("allowed_tools", "disallowed_tools", "permission_mode", "pass_env", "sandbox", "container"),
    *("live_baseline", "judge_provider", "judge_model"),
)
"""These are only named: a stored file must not choose what runs on this machine, or what it can reach."""
_MOST_NAMED = 5


@dataclass(frozen=True)
class Rerun:
    paths: Sequence[Path]
    flags: Settings
    """With the cases in `case`."""
    notes: tuple[str, ...]
    """For the reports."""
    warning: str | None


@dataclass(frozen=True)
class _Failure:
    run: RunOverview
    suite: SuiteOverview
    case: str

    @property
    def name(self) -> str:
        return plain_name(self.suite.own_name, self.case)


def choose_failed(paths: Sequence[Path], flags: Settings, environ: Mapping[str, str]) -> Rerun | None:
    """None if all is well. With no paths, those of the runs that had failures. Raises `InputError`."""
    if flags.shard:
        raise InputError(
            "--failed: shards would each choose other cases, and could not be merged. Leave out --shard."
        )
    catalog = loading.load(paths or [Path()], flags, environ)
    out = merge_run_settings(flags, catalog.suites).out
    runs = [overview for _, overview in list_runs(out)]
    failures = list(_find_failures(runs))
    if failures and not paths:
        stored = [path for each in failures for path in each.run.paths if os.path.exists(path)]  # noqa: PTH110
        paths = list(dict.fromkeys(stored)) or [Path()]
        catalog = loading.load(paths, flags, environ)

    chosen, notes = _choose(failures, catalog, flags, runs[0]) if failures else ({}, [])
    if not (chosen or notes):
        _refuse_unless_passed(runs[0], out)
        return None
    if runs[0].interrupted:
        notes.append("The last run was interrupted, and the cases that it did not get to are left out.")
    if not chosen:
        raise InputError("Nothing to run: none of the chosen cases failed or broke last time.", *notes)
    earlier = next(iter(chosen.values())).run.flags
    taken = _take_over(earlier, flags)
    if taken:
        notes.append(f"They are compared as they were last time, with {_spell(taken)}.")
    opening = f"This run has only the {pluralize(len(chosen), 'case')} that failed or broke last time"
    missing = [name for name in _SHAPE_AN_ATTEMPT if name in earlier.given() and name not in flags.given()]
    warning = None
    if missing:
        warning = f"these cases last ran with {_spell(missing)}, which you did not give now."
    return Rerun(
        paths=paths,
        flags=flags.model_copy(update={**taken, "case": tuple(chosen), "out": out}),
        notes=(f"{opening}, so it is no verdict on a whole suite.", *notes),
        warning=warning,
    )


def _take_over(earlier: Settings, flags: Settings) -> dict[str, object]:
    names = list(_COMPARISON)
    if flags.given().keys().isdisjoint(("model", *_TARGETS)):
        names += _TARGETS
    return {
        name: getattr(earlier, name)
        for name in names
        if name in earlier.given() and name not in flags.given()
    }


def _find_failures(runs: Sequence[RunOverview]) -> Iterator[_Failure]:
    """The newest first. A run that left a case out says nothing of it, so the one before still holds."""
    settled: set[tuple[object, ...]] = set()
    for run in runs:
        reached = set()
        for suite in run.suites:
            for case, outcome in suite.cases.items():
                # A suite's name may start with more folders in a run of more paths.
                key = (suite.root, suite.own_name.rpartition("/")[2], suite.triggers_only, case)
                if outcome and key not in settled:
                    reached.add(key)
                    if outcome != "passed":
                        yield _Failure(run, suite, case)
        settled |= reached


def _refuse_unless_passed(latest: RunOverview, out: Path) -> None:
    """Exit code 0 must not follow a run that did not pass."""
    opening = "Nothing to run: no case failed or broke"
    if latest.interrupted:
        raise InputError(f"{opening} before the last run was interrupted. Run without --failed to finish it.")
    status = read_results(out).status
    if status != "passed":
        raise InputError(
            f"{opening}, although the last run's result is {status}. `skill-eval report` says why."
        )


def _choose(
    failures: Sequence[_Failure], catalog: Catalog, flags: Settings, latest: RunOverview
) -> tuple[dict[str, _Failure], list[str]]:
    """By today's name, those that are to run, and a note on each kind that is not."""
    selected = {
        (suite.name, case.id) for suite in loading.select(catalog, flags).suites for case in suite.cases
    }
    chosen: dict[str, _Failure] = {}
    gone: list[str] = []
    not_chosen: list[str] = []
    of_other_kind: list[str] = []
    for failure in failures:
        suite = next((each for each in catalog.suites if _is_same_suite(failure.suite, each)), None)
        if suite is None:
            (not_chosen if os.path.exists(failure.suite.root) else gone).append(failure.name)  # noqa: PTH110
        elif not any(case.id == failure.case for case in suite.cases):
            is_under_paths = any(suite.root.is_relative_to(path) for path in catalog.paths)
            (gone if is_under_paths else not_chosen).append(failure.name)
        elif flags.over(suite.settings).triggers_only != failure.suite.triggers_only:
            of_other_kind.append(failure.name)
        elif (suite.name, failure.case) in selected:
            chosen.setdefault(plain_name(suite.name, failure.case), failure)
        else:
            not_chosen.append(failure.name)
    if gone or not chosen:
        # A file that does not load must not pass for a case that was deleted.
        refuse_invalid_cases(loading.select(catalog, flags), flags)
    # A case that is gone is never settled by a later run, so it is named only once.
    of_latest = {failure.name for failure in failures if failure.run is latest}
    gone = [name for name in gone if name in of_latest]
    other_command = "run" if flags.triggers_only else "triggers"
    titles = {
        "Failed last time, and since renamed or deleted": gone,
        "Failed last time, and left out by the paths or filters given": not_chosen,
        f"Failed last time, and left for `skill-eval {other_command} --failed`": of_other_kind,
    }
    notes = [
        f"{title}: {join_names(dict.fromkeys(names), _MOST_NAMED)}."
        for title, names in titles.items()
        if names
    ]
    if not chosen:
        notes += loading.unmatched_selectors(catalog, flags)
    return chosen, notes


def _is_same_suite(stored: SuiteOverview, today: Suite) -> bool:
    if stored.root == today.root:
        return stored.own_name.rpartition("/")[2] == today.name.rpartition("/")[2]
    # The folder was moved, or the run was made on another machine.
    return stored.own_name == today.name and not os.path.exists(stored.root)  # noqa: PTH110 (never raises)


def _spell(names: Iterable[str]) -> str:
    return join_names("--" + name.replace("_", "-") for name in names)
