"""Results as people and programs read them. Reports format figures, and never work them out."""

from collections.abc import Callable, Sequence
from pathlib import Path

from skill_eval.domain.results import Results, SuiteResult
from skill_eval.domain.run import SuiteRun
from skill_eval.domain.trial import ReadBlob, Trial
from skill_eval.reports import junit, markdown, page
from skill_eval.reports.exports import evals_results, report
from skill_eval.system.files import write_atomically

Export = Callable[[SuiteRun, SuiteResult, Results, Sequence[Trial], ReadBlob], list[Path]]
"""Writes files beside a suite's evals, and gives their paths."""

EXPORTS: dict[str, Export] = {"report": report.write, "evals-results": evals_results.write}


def write_reports(results: Results, trials: Sequence[Trial], read_blob: ReadBlob, out: Path) -> None:
    write_atomically(out / "results.json", results.model_dump_json(indent=2) + "\n")
    write_atomically(out / "summary.md", markdown.render(results))
    write_atomically(out / "junit.xml", junit.render(results))
    write_atomically(out / "report.html", page.render(results, trials, read_blob))
