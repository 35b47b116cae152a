"""Puts the parts together."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.analysis import rates
from skill_eval.analysis.comparison import compare
from skill_eval.analysis.diagnosis import case_results
from skill_eval.analysis.estimates import percent
from skill_eval.analysis.gate import apply_gate, gravest
from skill_eval.analysis.net_gain import net_result
from skill_eval.analysis.ranking import rank
from skill_eval.analysis.scoresheet import Scoresheet, pass_rate, score_run
from skill_eval.analysis.scoring import Scored, Unscored
from skill_eval.analysis.spending import totals
from skill_eval.analysis.suggestions import suggest
from skill_eval.analysis.verdicts import Contest, hold_contests
from skill_eval.analysis.wording import sentences
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial


def analyse(run: Run, trials: Sequence[Trial]) -> Results:
    """Every figure and finding of a run. The order of the trials has no effect."""
    sheets = score_run(run, trials)
    contests = hold_contests(sheets)
    suites = tuple(_suite_result(sheet, contests[sheet.suite.name]) for sheet in sheets)
    # A shard may rightly be dealt no case. The verdict is then the merged run's.
    is_empty = not suites and not run.shard
    return Results(
        status="inconclusive" if is_empty else gravest(suite.status for suite in suites),
        pass_rate=percent(pass_rate([cell for sheet in sheets for cell in sheet.column(sheet.subject)])),
        passed=sum(suite.passed for suite in suites),
        total=sum(suite.total for suite in suites),
        version=run.version,
        started_at=run.started_at,
        duration_s=run.duration_s,
        scripted=run.scripted,
        interrupted=run.interrupted,
        shard=run.shard,
        totals=totals(sheets, run.cases_found),
        untested=run.untested,
        notes=run.notes,
        suites=suites,
    )


def _suite_result(sheet: Scoresheet, contests: Sequence[Contest]) -> SuiteResult:
    comparisons = tuple(map(compare, contests))
    net = net_result(sheet)
    rulings = apply_gate(sheet, contests, net)
    cases = case_results(sheet, comparisons, net)
    ranking, ranking_sentence = rank(sheet)
    return SuiteResult(
        name=sheet.suite.name,
        status=gravest(ruling.status for ruling in rulings),
        pass_rate=percent(pass_rate(sheet.column(sheet.subject))),
        passed=sum(case.passed for case in cases),
        total=sum(case.total for case in cases),
        subject=sheet.subject,
        threshold=round(100 * sheet.suite.settings.pass_threshold, 6),
        headline=sentences(
            *(ruling.sentence for ruling in rulings), *_timeouts(sheet), *_failures(sheet), *_errors(sheet)
        ),
        totals=totals([sheet], sheet.suite.cases_found),
        comparisons=comparisons,
        variants=tuple(rates.variant_result(sheet, variant.name) for variant in sheet.suite.variants),
        ranking=ranking,
        ranking_sentence=ranking_sentence,
        net_verdict=net.verdict if net else None,
        triggering=rates.triggering(sheet),
        categories=rates.categories(sheet),
        suggestions=suggest(sheet, comparisons),
        skipped=sheet.suite.skipped,
        notes=sheet.suite.notes,
        cases=tuple(cases),
    )


def _timeouts(sheet: Scoresheet) -> Iterator[str]:
    slow: Counter[str] = Counter()
    silent: Counter[str] = Counter()
    limits = set()
    for cell in sheet.cells.values():
        for each in cell.trials:
            if isinstance(each, Unscored) and each.fault.timed_out:
                silent[cell.variant] += 1
            elif isinstance(each, Scored) and each.timed_out:
                slow[cell.variant] += 1
            else:
                continue
            # A case's own limit wins over the flag, so raising the flag would not help it.
            limits.add("the case's own timeout" if cell.case.has_own_timeout else "--timeout")
    if slow:
        yield f"The agent ran out of time in {_by_variant(slow)}, which counts as failing."
    if silent:
        yield f"The time ran out while the API was silent in {_by_variant(silent)}."
    if limits:
        remedy = "To allow more time" if slow else "Run again, or to allow more time"
        yield f"{remedy}, raise {join_names(sorted(limits))}."


def _by_variant(trials: Counter[str]) -> str:
    return join_names(f"{pluralize(number, 'trial')} under {variant}" for variant, number in trials.items())


def _failures(sheet: Scoresheet) -> Iterator[str]:
    if failed := [cell.case.id for cell in sheet.column(sheet.subject) if cell.status == "failed"]:
        yield f"{pluralize(len(failed), 'case')} failed: {join_names(failed)}."
    if refused := sum(bool(trial.refusals) for trial in sheet.scored(sheet.subject) if not trial.passed):
        yield f"{pluralize(refused, 'failure')} followed a refused tool."


def _errors(sheet: Scoresheet) -> Iterator[str]:
    if unscored := [cell.case.id for cell in sheet.column(sheet.subject) if not cell.scored]:
        yield f"{pluralize(len(unscored), 'case')} went unscored: {join_names(unscored)}."
    faults = [
        each.fault for cell in sheet.cells.values() for each in cell.trials if isinstance(each, Unscored)
    ]
    if errors := sum(not fault.over_budget for fault in faults):
        yield f"{pluralize(errors, 'trial')} ended in an error, which counts as neither a pass nor a failure."
    if unrun := sum(fault.over_budget for fault in faults):
        yield f"The budget left {pluralize(unrun, 'trial')} unscored."
