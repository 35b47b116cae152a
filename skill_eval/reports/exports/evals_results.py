"""`--export evals-results`: the `results/` folder that users of `evals.json` expect."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.models.results import CaseResult, Comparison, Results, SuiteResult, TrialResult
from skill_eval.models.run import SuiteRecord
from skill_eval.models.trial import Attempt, FileChange, Grade, ReadBlob, Trial
from skill_eval.reports import findings, gfm, sections, tables, wording
from skill_eval.reports.exports.paths import file_names, has_provenance, numbered, refuse_foreign
from skill_eval.reports.text import as_text, clip
from skill_eval.system.files import write_atomically

_LIMITS = sections.SizeLimits()
_LONGEST_FILE = 100_000
_RESULTS = {True: "PASS", False: "FAIL", None: "ERROR"}
_GRADING_FIELDS = {"eval_id", "run", "assertion_results", "status", "triggered"}
_OUTPUT_OPENING = re.compile(r"# Eval .* — .*\n\n- Skill: ")
_EFFECTS = {
    "both": "Passed in both runs",
    "only_subject": "Passed only with skill",
    "neither": "Failed in both runs",
    "only_against": "Regressions",
}


def check(record: SuiteRecord, own_folder: Path | None) -> None:
    folder = own_folder or record.root / "results"
    variants = [folder / name for name in file_names(each.name for each in record.variants).values()]
    refuse_foreign([folder, *variants], Path.is_dir)
    if record.settings.append:
        refuse_foreign([folder / "summary.md"], Path.is_file)
    else:
        refuse_foreign([folder / "summary.md"], has_provenance)


def write(
    record: SuiteRecord,
    suite: SuiteResult,
    results: Results,
    trials: Sequence[Trial],
    read_blob: ReadBlob,
    own_folder: Path | None,
) -> list[Path]:
    check(record, own_folder)
    folder = own_folder or record.root / "results"
    variants = file_names(variant.name for variant in suite.variants)
    if not record.settings.append:
        _clear(folder)
    written = []
    for trial in _exported_trials(record, suite, trials):
        output, grading = _free_paths(folder / variants[trial.result.variant], trial.stem)
        write_atomically(output, _output(trial, suite, results, read_blob) + "\n")
        write_atomically(grading, json.dumps(_grading(trial), indent=2, ensure_ascii=False) + "\n")
        written += [output, grading]
    summary = folder / "summary.md"
    earlier = summary.read_bytes() + b"\n---\n\n" if summary.is_file() else b""
    write_atomically(summary, earlier + _summary(suite, results).encode() + b"\n")
    return [*written, summary]


@dataclass(frozen=True)
class _ExportedTrial:
    case: CaseResult
    result: TrialResult
    attempt: Attempt | None
    prompt: str
    stem: str


def _exported_trials(
    record: SuiteRecord, suite: SuiteResult, trials: Sequence[Trial]
) -> Iterator[_ExportedTrial]:
    attempts = {(t.case, t.variant, t.index): t.attempt for t in trials if t.suite == suite.name}
    prompts = {case.id: case.prompt for case in record.cases}
    names = file_names(case.id for case in suite.cases)
    for case in suite.cases:
        for result in case.trials:
            stem = f"eval-{names[case.id]}" + (f".trial-{result.index + 1}" if result.index else "")
            yield _ExportedTrial(
                case, result, attempts.get((case.id, result.variant, result.index)), prompts[case.id], stem
            )


def _free_paths(folder: Path, stem: str) -> tuple[Path, Path]:
    """Someone else's files stay, and with `--append` an earlier run's, so this one's take the next number."""
    pairs = ((folder / f"{name}.md", folder / f"{name}-grading.json") for name in numbered(stem, ".run-"))
    return next(pair for pair in pairs if not any(map(os.path.lexists, pair)))


def _clear(folder: Path) -> None:
    """Removes only what an export writes. Anything else in the folder is the author's."""
    (folder / "summary.md").unlink(missing_ok=True)
    for grading in filter(_is_exported_grading, sorted(folder.glob("*/eval-*-grading.json"))):
        output = grading.with_name(grading.name.removesuffix("-grading.json") + ".md")
        if _is_exported_output(output):
            output.unlink()
        grading.unlink()
        if not any(grading.parent.iterdir()):
            grading.parent.rmdir()


def _is_exported_grading(path: Path) -> bool:
    """Other tools write this layout too, but not the trial's status and trigger."""
    if path.parent.is_symlink() or path.is_symlink() or not path.is_file():
        return False
    try:
        grading = json.loads(path.read_bytes())
    except ValueError:
        return False
    return isinstance(grading, dict) and grading.keys() >= _GRADING_FIELDS


def _is_exported_output(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return _OUTPUT_OPENING.match(file.read(2000)) is not None


def _output(trial: _ExportedTrial, suite: SuiteResult, results: Results, read_blob: ReadBlob) -> str:
    variant = trial.result.variant
    title = variant.replace("-", " ").title() if variant.endswith("-skill") else variant
    facts = {"Skill": suite.name, "Prompt": trial.prompt, "Run": variant}
    if trial.result.model:
        facts["Model"] = trial.result.model
    error = ""
    if trial.result.status == "error":
        error = f"**Not scored:** {gfm.text(findings.describe_error(trial.result))}"
    changes = trial.attempt.changes if trial.attempt else ()
    return gfm.blocks(
        f"# Eval {gfm.text(trial.case.id)} — {gfm.text(title)}",
        gfm.bullets(f"{name}: {gfm.text(value)}" for name, value in facts.items()),
        sections.caveats(results),
        "---",
        error,
        gfm.section("Output", gfm.fence(trial.attempt.transcript.output) if trial.attempt else ""),
        gfm.section("Files created", *(_file(each, read_blob) for each in changes if each.kind == "added")),
        gfm.section("Files changed", *(_file(each, read_blob) for each in changes if each.kind != "added")),
    )


def _file(change: FileChange, read_blob: ReadBlob) -> str:
    content = as_text(read_blob(change.blob)) if change.blob else None
    heading = f"{gfm.code(change.path)} ({change.kind}, {change.size:,} bytes)"
    return gfm.blocks(heading, gfm.fence(clip(content, _LONGEST_FILE)) if content else "")


def _grading(trial: _ExportedTrial) -> dict[str, object]:
    result, case = trial.result, trial.case.id
    return {
        "eval_id": int(case) if re.fullmatch(r"0|[1-9][0-9]{0,14}", case) else case,
        "run": result.variant,
        "assertion_results": [_assertion(grade) for grade in result.assertions],
        "status": result.status,
        "triggered": result.triggered,
        "model": result.model,
        **({"error": result.error} if result.status == "error" else {}),
    }


def _assertion(grade: Grade) -> dict[str, str]:
    return {"text": grade.text, "result": _RESULTS[grade.passed], "reason": grade.error or grade.reason}


def _summary(suite: SuiteResult, results: Results) -> str:
    baseline = next((each for each in suite.comparisons if each.against == "without-skill"), None)
    return gfm.blocks(
        f"# Eval summary: {gfm.text(suite.name)}",
        sections.provenance(suite, results),
        gfm.section("Results overview", gfm.table(_overview(suite))),
        *(gfm.section(title, _effects(baseline, kind)) for kind, title in _EFFECTS.items()),
        gfm.section("Errors, not scored", sections.errors(findings.errors(suite), _LIMITS)),
        gfm.section("Skipped as invalid", _LIMITS.bullets(findings.skipped(suite))),
        gfm.section("Skill value", *map(gfm.text, wording.lead(suite)), _value(baseline)),
        "### What next",
        sections.recommendations(suite),
    )


def _overview(suite: SuiteResult) -> tables.Table:
    names = [variant.name for variant in suite.variants]
    rows = []
    for case in suite.cases:
        row = [case.id]
        for name in names:
            scores = [_assertions_passed(trial) for trial in case.trials if trial.variant == name]
            row.append(", ".join(scores) or "not run")
        rows.append(row)
    return tables.Table("", ["Eval", *names], rows)


def _assertions_passed(trial: TrialResult) -> str:
    counted = [grade.passed for grade in trial.assertions if grade.weight]
    if trial.status == "error" or not counted:
        return trial.status
    return f"{counted.count(True)}/{len(counted)}" + (" (wrong trigger)" if trial.wrong_trigger else "")


def _effects(baseline: Comparison | None, kind: str) -> str:
    if baseline is None:
        return "Unknown: there was no run without the skill."
    lines = [
        f"Eval {effect.case}: {wording.effect(effect)}" for effect in baseline.effects if effect.kind == kind
    ]
    return _LIMITS.bullets(lines) or "None."


def _value(baseline: Comparison | None) -> str:
    if baseline is None:
        return ""
    helped = dict.fromkeys(effect.case for effect in baseline.effects if effect.kind == "only_subject")
    others = dict.fromkeys(effect.case for effect in baseline.effects if effect.case not in helped)
    return _LIMITS.bullets(
        [
            f"Evals with an assertion that passed only with the skill: {', '.join(helped) or 'none'}.",
            f"Evals with no such assertion: {', '.join(others) or 'none'}.",
        ]
    )
