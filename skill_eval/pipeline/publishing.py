"""From stored trials to results, reports and exports."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import analysis, reports
from skill_eval.domain.results import Results
from skill_eval.domain.run import Run
from skill_eval.domain.trial import Trial
from skill_eval.errors import EXIT_CODES, EXIT_INTERRUPTED
from skill_eval.pipeline.shards import own_share
from skill_eval.running.store import Store


@dataclass(frozen=True)
class Outcome:
    results: Results
    out: Path
    messages: tuple[str, ...] = ()
    """What was exported, and what could not be."""

    @property
    def exit_code(self) -> int:
        return EXIT_INTERRUPTED if self.results.interrupted else EXIT_CODES[self.results.status]


def publish(run: Run, trials: Sequence[Trial], store: Store, *, export: bool = False) -> Outcome:
    run = store.redactor.record(own_share(run))
    results = analysis.analyse(run, trials)
    # Checked again, since a file may have been put there while the run went on.
    store.check_room_for_reports()
    reports.write_reports(results, trials, store.blobs.get, store.folder)
    exporting = export and not run.interrupted and not run.shard
    messages = reports.write_exports(run, results, trials, store.blobs.get) if exporting else ()
    return Outcome(results, store.folder, tuple(messages))
