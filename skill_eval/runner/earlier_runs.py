"""Keeps the runs before the latest, each in `earlier-runs/NUMBER/`, which reads like any `--out` folder.

A folder's overview is written first and removed last, and its `run.json` the other way round. So whatever a
kill leaves behind is known to be ours, and is never taken for a run.

A file that trials produced is stored once: with the latest run if that has it, and else in `earlier-runs/_files/`.
"""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.analysis.suite_scores import SuiteScores, score_run
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.models.base import BLOBS
from skill_eval.models.results import Outcome
from skill_eval.models.run import CaseRecord, Run
from skill_eval.models.run_overview import RunOverview, SuiteOverview
from skill_eval.models.trial import Trial
from skill_eval.runner.overrides import apply_labels
from skill_eval.runner.ownership import EARLIER_RUNS, OVERVIEW, RUN, out_folder_above, own_blobs
from skill_eval.runner.shards import select_shard
from skill_eval.runner.store import Store, read_record
from skill_eval.system.files import digest_bytes, write_atomically

RUNS_KEPT = 20
"""With the latest."""


@dataclass(frozen=True)
class EarlierRun:
    number: int
    folder: Path
    overview: RunOverview


def list_earlier_runs(out: Path) -> list[EarlierRun]:
    """The newest first."""
    return [run for run in _scan(out)[0] if (run.folder / RUN).is_file()]


def find_run(out: Path, number: int | None) -> Path:
    """The folder of an earlier run, or with no number that of the latest. Raises `InputError`."""
    if number is None:
        return out
    folders = {run.number: run.folder for run in list_earlier_runs(out)}
    if number in folders:
        return folders[number]
    fix = f"Choose from {join_names(map(str, folders), RUNS_KEPT)}" if folders else "It has no earlier run"
    raise InputError(f"--run: {out} has no run {number}. {fix}, or leave out --run for the latest.")


def keep_latest(store: Store) -> None:
    """Copies the latest run, before a new one takes its place. The folder must be locked."""
    if out_folder_above(store.folder):
        raise InputError(
            f"--out: {store.folder} holds an earlier run, which would be lost. Choose another folder."
        )
    run = store.last_run()
    trials = store.last_trials() if run else []
    # A run that was stopped before any agent had answered holds nothing to come back to.
    if run is None or not trials or (run.interrupted and not any(trial.attempt for trial in trials)):
        return
    earlier = list_earlier_runs(store.folder)
    if earlier and earlier[0].overview.digest == _digest(run, trials):
        return
    number = earlier[0].number + 1 if earlier else 1
    while os.path.lexists(folder := store.folder / EARLIER_RUNS / str(number)):
        number += 1
    with store.explain_write_errors():
        write_atomically(folder / OVERVIEW, describe(run, trials).model_dump_json())
        store.copy_run(trials, folder)


def prune(store: Store, run: Run, trials: Sequence[Trial]) -> None:
    """Once the latest run is stored, removes the runs that are too old and the files that no run uses."""
    found, is_all_known = _scan(store.folder)
    kept = _choose_kept([each for each in found if (each.folder / RUN).is_file()], _digest(run, trials))
    # What cannot be removed now only takes up room, and the next run tries again.
    for each in found:
        if each not in kept:
            with contextlib.suppress(OSError):
                _remove(each.folder)
    with contextlib.suppress(OSError):
        used_earlier = {digest for each in list_earlier_runs(store.folder) for digest in each.overview.blobs}
        _sort_blobs(store, _blobs_of(trials), used_earlier if is_all_known else None)


def _scan(out: Path) -> tuple[list[EarlierRun], bool]:
    """Our folders, the newest first, and whether every overview could be read."""
    runs, is_all_known = [], True
    for path in (out / EARLIER_RUNS).glob(f"*/{OVERVIEW}"):
        name = path.parent.name
        try:
            overview = read_record(path, RunOverview)
        except InputError:
            is_all_known = False
            continue
        if name.isdecimal() and not path.parent.is_symlink():
            runs.append(EarlierRun(int(name), path.parent, overview))
        else:
            is_all_known = False  # Someone renamed it to keep it, so its files must stay too.
    return sorted(runs, key=lambda run: run.number, reverse=True), is_all_known


def _choose_kept(earlier: Sequence[EarlierRun], latest_digest: str) -> list[EarlierRun]:
    """Where there are too many, a run that a later one repeats goes first, since nothing is lost with it."""
    # The latest run will not be kept if it only repeats the one before, so then it takes no place.
    is_repeat = bool(earlier) and earlier[0].overview.digest == latest_digest
    room = RUNS_KEPT if is_repeat else RUNS_KEPT - 1
    seen = set() if is_repeat else {latest_digest}
    distinct, repeated = [], []
    for run in earlier:
        if run.overview.digest in seen:
            repeated.append(run)
        else:
            distinct.append(run)
        seen.add(run.overview.digest)
    return [*distinct, *repeated][:room]


def _remove(folder: Path) -> None:
    Store(folder).clear()
    (folder / OVERVIEW).unlink()
    if not any(folder.iterdir()):
        folder.rmdir()


def _sort_blobs(store: Store, used_now: set[str], used_earlier: set[str] | None) -> None:
    """With `used_earlier` unknown, any file may still be needed."""
    shared = store.folder / EARLIER_RUNS / BLOBS

    def is_needed(path: Path) -> bool:
        return used_earlier is None or path.name in used_earlier

    for path in own_blobs(shared):
        if not is_needed(path) or (path.name in used_now and (store.blobs.folder / path.name).is_file()):
            path.unlink()
    for path in own_blobs(store.blobs.folder):
        if path.name in used_now:
            continue
        if is_needed(path):
            shared.mkdir(parents=True, exist_ok=True)
            path.replace(shared / path.name)
        else:
            path.unlink()


def describe(run: Run, trials: Sequence[Trial]) -> RunOverview:
    return RunOverview(
        digest=_digest(run, trials),
        started_at=run.started_at,
        interrupted=run.interrupted,
        shard=run.shard,
        paths=run.paths,
        flags=run.flags,
        cases_found=run.cases_found,
        trials=len(trials),
        reused=sum(trial.reused for trial in trials),
        suites=tuple(_describe_suites(run, trials)),
        blobs=tuple(sorted(_blobs_of(trials))),
    )


def _describe_suites(run: Run, trials: Sequence[Trial]) -> Iterator[SuiteOverview]:
    for scores in score_run(*apply_labels(select_shard(run), trials)):
        suite = scores.suite
        cases = {case.id: _outcome(scores, case) for case in suite.cases}
        yield SuiteOverview(
            name=suite.name,
            own_name=suite.own_name,
            root=suite.root,
            triggers_only=suite.settings.triggers_only,
            cases=cases,
        )


def _outcome(scores: SuiteScores, case: CaseRecord) -> Outcome | None:
    own = scores.cells[case.id, scores.subject]
    if own.status != "failed" and any(cell.errors for cell in scores.row(case)):
        return "error"
    return own.status if own.trials else None


def _digest(run: Run, trials: Sequence[Trial]) -> str:
    """Leaves out when it ran and what it paid, in which alone a rerun that reuses everything differs."""
    facts: list[object] = [run.fingerprint, run.shard, run.interrupted]
    facts += [sorted((each.attempt, each.file, each.passed) for each in suite.labels) for suite in run.suites]
    for trial in sorted(trials, key=lambda trial: trial.id):
        verdicts = [(grade.text, grade.passed, grade.score, grade.reason) for grade in trial.grades]
        facts.append((trial.id, trial.attempt_id, verdicts, trial.fault and trial.fault.message))
    return digest_bytes(ascii(facts).encode())


def _blobs_of(trials: Sequence[Trial]) -> set[str]:
    return {digest for trial in trials if trial.attempt for digest in trial.attempt.blobs}
