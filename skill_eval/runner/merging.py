"""`merge`: joins the shards of a run into one."""

import contextlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from skill_eval.errors import InputError, SkillEvalError
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial
from skill_eval.runner import earlier_runs
from skill_eval.runner.output import RunOutput, publish
from skill_eval.runner.overrides import with_current_labels
from skill_eval.runner.store import Store
from skill_eval.settings import Settings


def merge(folders: Sequence[Path], out: Path) -> RunOutput:
    """Each folder is a shard's `--out`, or holds several of them."""
    stores = [Store(shard) for folder in folders for shard in _shards_in(folder)]
    with contextlib.ExitStack() as held:
        for folder in {store.folder.resolve() for store in stores}:
            held.enter_context(Store(folder).opened_to_read())
        try:
            return _merge(stores, out)
        except OSError as error:
            raise SkillEvalError(
                f"The run could not be stored: {error}. Fix that, and merge again."
            ) from error


def _merge(stores: Sequence[Store], out: Path) -> RunOutput:
    runs = [store.read_run() for store in stores]
    _refuse_mismatch(stores, runs)
    if any(store.folder.resolve() == out.resolve() for store in stores):
        raise InputError(f"--out: {out} is one of the shards, which would be lost. Choose another folder.")
    trials = {store: store.read_trials() for store in stores}
    runs = [_with_own_labels(run, trials[store]) for store, run in zip(stores, runs, strict=True)]
    whole = runs[0].model_copy(
        update={
            "shard": None,
            "flags": _without_shard(runs[0].flags),
            # The same whichever shard is given first, so that merging again adds no second record.
            "history_record": min(run.history_record or "" for run in runs) or None,
            "started_at": min(run.started_at for run in runs),
            "duration_s": max(run.duration_s for run in runs),
            "interrupted": any(run.interrupted for run in runs),
            "notes": tuple(dict.fromkeys(note for run in runs for note in run.notes)),
            "eval_changes": _best_known(run.eval_changes for run in runs),
            "suites": tuple(map(_join_suite, zip(*(run.suites for run in runs), strict=True))),
        }
    )
    # A job that only merges has no checkout, so a missing folder does not mean that labels were deleted.
    whole = with_current_labels(whole, needs_folder=True)
    merged = Store(out)
    merged.check_room_for(whole)
    with merged.locked():
        earlier_runs.keep_latest(merged)
        merged.begin(whole)
        for store in stores:
            for trial in trials[store]:
                _copy_trial(trial, store, merged)
        joined = [trial for store in stores for trial in trials[store]]
        earlier_runs.prune(merged, whole, joined)
        return publish(whole, joined, merged, is_new=True)


def _copy_trial(trial: Trial, source: Store, target: Store) -> None:
    target.write_trial(trial)
    if trial.attempt is None:
        return
    for digest in trial.attempt.blobs:
        if (content := source.blobs.get(digest)) is not None:
            target.blobs.put(content)


def _shards_in(folder: Path) -> list[Path]:
    inner = [path.parent for path in sorted(folder.glob("*/run.json"))]
    if inner and not (folder / "run.json").exists():
        return inner
    return [folder]


def _refuse_mismatch(stores: Sequence[Store], runs: Sequence[Run]) -> None:
    seen: dict[str, Path] = {}
    count = (runs[0].shard or "").partition("/")[2]
    for store, run in zip(stores, runs, strict=True):
        if not run.shard:
            raise InputError(f"{store.folder}: this is a whole run and not a shard. Use `skill-eval report`.")
        if (run.fingerprint, run.shard.partition("/")[2]) != (runs[0].fingerprint, count):
            raise InputError(
                f"{store.folder}: shard {run.shard} is not from the same run as {stores[0].folder}. "
                "Run every shard on the same commit, with the same settings and the same N."
            )
        if run.shard in seen:
            raise InputError(f"{store.folder}: shard {run.shard} is also in {seen[run.shard]}. Give it once.")
        seen[run.shard] = store.folder
    expected = [f"{number}/{count}" for number in range(1, int(count) + 1)]
    if missing := [shard for shard in expected if shard not in seen]:
        raise InputError(
            f"Missing: shard {', '.join(missing)}. Run each with --shard, and give its folder too."
        )


def _best_known(found: Iterable[EvalChanges | None]) -> EvalChanges | None:
    """Every shard compares all the evals, but one may have failed to fetch the base, or lacked the setting."""

    def rank(evals: EvalChanges) -> tuple[bool, int]:
        return evals.commit is not None, sum(change.blocks for change in evals.changes)

    return max(filter(None, found), key=rank, default=None)


def _without_shard(settings: Settings) -> Settings:
    return Settings.model_construct(
        **{name: value for name, value in settings.given().items() if name != "shard"}
    )


def _with_own_labels(run: Run, trials: Sequence[Trial]) -> Run:
    """A shard that was labelled after it ran knows better than the others what holds for its attempts."""
    attempts = {trial.attempt_id for trial in trials}
    suites = []
    for suite in run.suites:
        labels = tuple(label for label in suite.labels if label.attempt in attempts)
        suites.append(suite.model_copy(update={"labels": labels}))
    return run.model_copy(update={"suites": tuple(suites)})


def _join_suite(parts: Sequence[SuiteRecord]) -> SuiteRecord:
    extras = [part.extra_usage for part in parts if part.extra_usage]
    return parts[0].model_copy(
        update={
            "settings": _without_shard(parts[0].settings),
            "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            "ratings": tuple(rating for part in parts for rating in part.ratings),
            "extra_usage": Usage.total(extras) if extras else None,
            "previous": {},
            "labels": tuple(dict.fromkeys(label for part in parts for label in part.labels)),
        }
    )
