"""Files written beside the evals, for an author to commit."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skill_eval.errors import SkillEvalError
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.trial import ReadBlob, Trial
from skill_eval.reports.exports import evals_results, report
from skill_eval.reports.exports.paths import file_names, refuse_links

Export = Callable[[SuiteRecord, SuiteResult, Results, Sequence[Trial], ReadBlob, Path | None], list[Path]]
"""Writes files beside a suite's evals, or in the folder that it is given, and gives their paths."""

EXPORTS: dict[str, Export] = {"report": report.write, "evals-results": evals_results.write}
_CHECKS = {"report": report.check, "evals-results": evals_results.check}
"""Each raises where its export would replace a file that no export wrote."""


def obstacles_to_exports(run: Run) -> Iterator[str]:
    """Why the exports that a planned run asks for could not be written."""
    for planned in run.suites:
        for name in planned.settings.export:
            try:
                _CHECKS[name](planned, _own_folder(planned, run))
            except (OSError, SkillEvalError) as error:
                yield str(error)


def write_exports(run: Run, results: Results, trials: Sequence[Trial], read_blob: ReadBlob) -> Iterator[str]:
    """Writes what each suite asks for, and says what came of it."""
    for planned, suite in zip(run.suites, results.suites, strict=True):
        for name in planned.settings.export:
            try:
                apart = _own_folder(planned, run)
                paths = EXPORTS[name](planned, suite, results, trials, read_blob, apart)
                yield f"Exported {name}: {len(paths)} files under {apart or planned.root}"
            except (OSError, SkillEvalError) as error:
                yield f"warning: {name} could not be exported: {error}"


def _own_folder(suite: SuiteRecord, run: Run) -> Path | None:
    """For a suite that shares its root, where it would replace the others' files."""
    sharing = [each.name for each in run.suites if each.root == suite.root]
    if len(sharing) == 1:
        return None
    folder = suite.root / "results" / file_names(sharing)[suite.name]
    refuse_links([folder.parent, folder])
    return folder
