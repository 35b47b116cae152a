"""`report` and `merge`: work from stored trials, with no agent."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from skill_eval import analysis
from skill_eval.domain.run import Run, SuiteRun
from skill_eval.domain.settings import Settings
from skill_eval.domain.transcript import Usage
from skill_eval.errors import InputError, SkillEvalError
from skill_eval.pipeline.publishing import Outcome, publish
from skill_eval.pipeline.shards import own_share
from skill_eval.running.store import Store


def report(folder: Path) -> Outcome:
    store = Store(folder)
    with store.reopened():
        run, trials = store.read_run(), store.read_trials()
        try:
            return publish(run, trials, store)
        except OSError as error:
            # The stored run can be read, so its result is shown although the folder is read-only.
            warning = f"warning: the reports in {folder} could not be written again: {error.strerror}."
            return Outcome(analysis.analyse(own_share(run), trials), folder, (warning,))


def merge(folders: Sequence[Path], out: Path) -> Outcome:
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


def _merge(stores: Sequence[Store], out: Path) -> Outcome:
    runs = [store.read_run() for store in stores]
    _refuse_mismatch(stores, runs)
    if any(store.folder.resolve() == out.resolve() for store in stores):
        raise InputError(f"--out: {out} is one of the shards, which would be lost. Choose another folder.")
    trials = [(store, store.read_trials()) for store in stores]
    whole = runs[0].model_copy(
        update={
            "shard": None,
            "flags": _unsharded(runs[0].flags),
            "started_at": min(run.started_at for run in runs),
            "duration_s": max(run.duration_s for run in runs),
            "interrupted": any(run.interrupted for run in runs),
            "notes": tuple(dict.fromkeys(note for run in runs for note in run.notes)),
            "suites": tuple(map(_joined, zip(*(run.suites for run in runs), strict=True))),
        }
    )
    merged = Store(out)
    merged.check_room_for(whole)
    with merged.locked():
        merged.begin(whole)
        for store, own in trials:
            for trial in own:
                merged.write_trial(trial)
                for digest in trial.attempt.blobs if trial.attempt else ():
                    if (content := store.blobs.get(digest)) is not None:
                        merged.blobs.put(content)
        return publish(whole, [trial for _, own in trials for trial in own], merged)


def _shards_in(folder: Path) -> list[Path]:
    inner = [path.parent for path in sorted(folder.glob("*/run.json"))]
    return [folder] if (folder / "run.json").exists() or not inner else inner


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
    if missing := [shard for number in range(int(count)) if (shard := f"{number + 1}/{count}") not in seen]:
        raise InputError(
            f"Missing: shard {', '.join(missing)}. Run each with --shard, and give its folder too."
        )


def _unsharded(settings: Settings) -> Settings:
    return Settings.model_construct(
        **{name: value for name, value in settings.given().items() if name != "shard"}
    )


def _joined(parts: Sequence[SuiteRun]) -> SuiteRun:
    extras = [part.extra_usage for part in parts if part.extra_usage]
    suite = parts[0].suite
    return parts[0].model_copy(
        update={
            "suite": suite.model_copy(update={"settings": _unsharded(suite.settings)}),
            "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            "ratings": tuple(rating for part in parts for rating in part.ratings),
            "extra_usage": Usage.total(extras) if extras else None,
            "previous": {},
        }
    )
