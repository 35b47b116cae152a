"""From stored trials to results and reports: after a run, and for `report` and `read`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import analysis
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED, InputError
from skill_eval.models.results import Results
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial
from skill_eval.reports.exports import call_reporters, write_exports
from skill_eval.runner.history import recent_trends, record_run
from skill_eval.runner.overrides import apply_labels, with_current_labels
from skill_eval.runner.ownership import out_folder_above
from skill_eval.runner.shards import select_shard
from skill_eval.runner.store import Store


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


def publish(
    run: Run, trials: Sequence[Trial], store: Store, *, export: bool = False, is_new: bool = False
) -> RunOutput:
    """`is_new` adds the run to the history."""
    from skill_eval.reports.writing import write_reports

    run, trials = apply_labels(store.redactor.record(select_shard(run)), trials)
    results = analysis.analyse(run, trials).with_folder(store.folder)
    # Checked again, since a file may have been put there while the run went on.
    store.check_room_for_reports()
    out = out_folder_above(store.folder) or store.folder
    messages = record_run(run, results, trials, out, is_new=is_new)
    write_reports(results, trials, store.blobs.get, store.folder, recent_trends(run, out), store.blob_folders)
    if export and not run.interrupted and not run.shard:
        messages += write_exports(run, results, trials, store.blobs.get)
        messages += call_reporters(run, results, store.folder)
    return RunOutput(results, store.folder, tuple(messages))


def report(folder: Path) -> RunOutput:
    store = Store(folder)
    with store.reopened():
        stored, trials = store.read_run(), store.read_trials()
        run = with_current_labels(stored)
        try:
            if run != stored:
                store.write_run(run)
            return publish(run, trials, store)
        except OSError as error:
            # The stored run can be read, so its result is shown although the folder is read-only.
            warning = f"warning: the reports in {folder} could not be written again: {error.strerror}."
            return RunOutput(analyse_stored(run, trials).with_folder(folder), folder, (warning,))


def read_results(folder: Path) -> Results:
    """Writes nothing and takes no lock, so any number of readers can share a folder, even a read-only one."""
    store = Store(folder)
    run, trials = store.read_run(), store.read_trials()
    if store.read_run() != run:
        raise InputError(f"{folder}: a run wrote to this folder while it was being read. Read it again.")
    return analyse_stored(run, trials).with_folder(folder)


def analyse_stored(run: Run, trials: Sequence[Trial]) -> Results:
    return analysis.analyse(*apply_labels(select_shard(run), trials))
