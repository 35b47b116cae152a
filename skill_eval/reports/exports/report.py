"""`--export report`: REPORT.md and SUGGESTIONS.md, from the same parts as the summary."""

from collections.abc import Sequence
from pathlib import Path

from skill_eval.english import join_names
from skill_eval.models.results import Results, Suggestion, SuiteResult
from skill_eval.models.run import SuiteRecord
from skill_eval.models.trial import ReadBlob, Trial
from skill_eval.reports import findings, gfm, sections, tables, wording
from skill_eval.reports.exports.paths import has_provenance, refuse_foreign
from skill_eval.system.files import write_atomically

_LIMITS = sections.SizeLimits()


def check(record: SuiteRecord, own_folder: Path | None) -> None:
    folder = own_folder or record.root
    refuse_foreign([folder / "REPORT.md", folder / "SUGGESTIONS.md"], has_provenance)


def write(
    record: SuiteRecord,
    suite: SuiteResult,
    results: Results,
    trials: Sequence[Trial],
    read_blob: ReadBlob,
    own_folder: Path | None,
) -> list[Path]:
    check(record, own_folder)
    folder = own_folder or record.root
    files = {
        folder / "REPORT.md": _report(suite, results),
        folder / "SUGGESTIONS.md": _suggestions(suite, results),
    }
    for path, content in files.items():
        write_atomically(path, content + "\n")
    return list(files)


def _report(suite: SuiteResult, results: Results) -> str:
    variants = tables.variants(suite)
    further = [table for table in tables.details(suite) if table != variants]
    return gfm.blocks(
        f"# {gfm.text(suite.name)}: {wording.verdict(suite)}",
        sections.provenance(suite, results),
        *map(gfm.text, wording.lead(suite)),
        gfm.section("Results", gfm.table(tables.cases(suite))),
        gfm.section("Cost and latency", gfm.titled_table(variants)),
        gfm.section(
            "Analysis",
            _LIMITS.bullets([*wording.observations(suite), *findings.trial_notes(suite)]),
            *map(gfm.titled_table, further),
            sections.assertion_groups(suite, _LIMITS),
        ),
        gfm.section("Failures", sections.failures(findings.failures(suite), _LIMITS)),
        gfm.section("Errors, not scored", sections.errors(findings.errors(suite), _LIMITS)),
        gfm.section("Refused tools", sections.refusals(findings.refusals(suite), _LIMITS)),
        gfm.section("Skipped as invalid", _LIMITS.bullets(findings.skipped(suite))),
        gfm.section(
            "Recommendations",
            sections.recommendations(suite),
            "[SUGGESTIONS.md](SUGGESTIONS.md) names the trials behind each." if suite.suggestions else "",
        ),
    )


def _suggestions(suite: SuiteResult, results: Results) -> str:
    by_rule = [each for each in suite.suggestions if not each.model_written]
    by_model = [each for each in suite.suggestions if each.model_written]
    return gfm.blocks(
        f"# Suggestions for {gfm.text(suite.name)}",
        sections.provenance(suite, results),
        "" if suite.suggestions else wording.NO_SUGGESTIONS,
        gfm.section("From the record, by rule", gfm.bullets(map(_suggestion, by_rule))),
        gfm.section("Written by a model, and not checked", gfm.bullets(map(_suggestion, by_model))),
    )


def _suggestion(suggestion: Suggestion) -> str:
    shown_by = join_names([gfm.code(trial) for trial in suggestion.trials])
    return gfm.blocks(gfm.text(suggestion.text), shown_by and f"Shown by {shown_by}.")
