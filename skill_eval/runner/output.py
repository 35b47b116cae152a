"""From stored trials to results and reports: after a run, and for `report` and `merge`."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import analysis, reports
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED, InputError, SkillEvalError
from skill_eval.models.results import Results
from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial
from skill_eval.runner.shards import select_shard
from skill_eval.runner.store import Store
from skill_eval.settings import Settings


@dataclass(frozen=True)
class RunOutput:
    results: Results
    out: Path
    messages: tuple[str, ...] = ()
    """What was exported, and what could not be."""

    @property
    def warnings(self) -> list[str]:
        return [each.removeprefix("warning: ") for each in self.messages if each.startswith("warning: ")]

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.results.interrupted else EXIT_CODES[self.results.status]


def publish(run: Run, trials: Sequence[Trial], store: Store, *, export: bool = False) -> RunOutput:
    run = store.redactor.record(select_shard(run))
    results = analysis.analyse(run, trials)
    # Checked again, since a file may have been put there while the run went on.
    store.check_room_for_reports()
    reports.write_reports(results, trials, store.blobs.get, store.folder)
    messages: list[str] = []
    if export and not run.interrupted and not run.shard:
        messages += reports.write_exports(run, results, trials, store.blobs.get)
        messages += reports.call_reporters(run, results, store.folder)
    return RunOutput(results, store.folder, tuple(messages))


def report(folder: Path) -> RunOutput:
    store = Store(folder)
    with store.reopened():
        run, trials = store.read_run(), store.read_trials()
        try:
            return publish(run, trials, store)
        except OSError as error:
            # The stored run can be read, so its result is shown although the folder is read-only.
            warning = f"warning: the reports in {folder} could not be written again: {error.strerror}."
            return RunOutput(analysis.analyse(select_shard(run), trials), folder, (warning,))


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


def _joined(parts: Sequence[SuiteRecord]) -> SuiteRecord:
    extras = [part.extra_usage for part in parts if part.extra_usage]
    return parts[0].model_copy(
        update={
            "settings": _unsharded(parts[0].settings),
            "notes": tuple(dict.fromkeys(note for part in parts for note in part.notes)),
            "ratings": tuple(rating for part in parts for rating in part.ratings),
            "extra_usage": Usage.total(extras) if extras else None,
            "previous": {},
        }
    )
