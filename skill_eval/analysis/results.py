"""`analyse`: from a stored run and its trials to `Results`."""

from collections.abc import Sequence

from skill_eval.analysis import rates, wording
from skill_eval.analysis.comparison import compare
from skill_eval.analysis.cost import totals
from skill_eval.analysis.diagnosis import case_results
from skill_eval.analysis.eval_changes import check_eval_changes, with_label_effects
from skill_eval.analysis.gate import apply_gate, evaluate_rules, worst_status
from skill_eval.analysis.not_tested import find_not_tested
from skill_eval.analysis.pooling import pool_comparisons
from skill_eval.analysis.ranking import rank
from skill_eval.analysis.routing import find_routing
from skill_eval.analysis.significance import SignificanceTest, run_tests
from skill_eval.analysis.statistics import percent
from skill_eval.analysis.suggestions import suggest
from skill_eval.analysis.suite_scores import SuiteScores, pass_rate, score_run
from skill_eval.analysis.targets import target_results
from skill_eval.models.eval_changes import EvalChange
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial


def analyse(run: Run, trials: Sequence[Trial]) -> Results:
    """Every figure and finding of a run. The order of the trials has no effect."""
    all_scores = score_run(run, trials)
    tests = run_tests(all_scores)
    eval_changes = with_label_effects(run, trials)
    changes = eval_changes.changes if eval_changes else ()
    suites = tuple(_suite_result(scores, tests[scores.suite.name], changes) for scores in all_scores)
    # A suite that was deleted has no result of its own to fail.
    statuses = [suite.status for suite in suites] + [result.status for result in check_eval_changes(changes)]
    # A trigger check can fail the run, and is no part of the figures about the evals.
    own = [suite for suite in suites if not suite.trigger_check_of]
    own_scores = [scores for scores in all_scores if not scores.suite.trigger_check_of]
    of_subjects = [cell for scores in own_scores for cell in scores.column(scores.subject)]
    # A shard may rightly be dealt no case. The verdict is then the merged run's.
    is_empty = not suites and not run.shard
    return Results(
        status="inconclusive" if is_empty else worst_status(statuses),
        pass_rate=percent(pass_rate(of_subjects)),
        passed=sum(suite.passed for suite in own),
        total=sum(suite.total for suite in own),
        version=run.version,
        started_at=run.started_at,
        duration_s=run.duration_s,
        scripted=run.scripted,
        interrupted=run.interrupted,
        shard=run.shard,
        totals=totals(all_scores, run.cases_found),
        untested=run.untested,
        eval_changes=eval_changes,
        not_tested=find_not_tested(run, all_scores),
        notes=run.notes,
        comparisons=pool_comparisons(tests, own),
        targets=target_results(run, tests, own),
        routing=find_routing(all_scores),
        suites=suites,
    )


def _suite_result(
    scores: SuiteScores, tests: Sequence[SignificanceTest], changes: Sequence[EvalChange]
) -> SuiteResult:
    suite = scores.suite
    comparisons = tuple(map(compare, tests))
    rules = evaluate_rules(scores)
    gate = apply_gate(scores, tests, rules, changes)
    status = worst_status(result.status for result in gate)
    cases = case_results(scores, comparisons, {case for rule in rules for case in rule.regressed_cases})
    ranking, ranking_sentence = rank(scores)
    return SuiteResult(
        name=suite.name,
        status=status,
        pass_rate=percent(pass_rate(scores.column(suite.subject))),
        passed=sum(case.passed for case in cases),
        total=sum(case.total for case in cases),
        subject=suite.subject,
        threshold=round(100 * suite.settings.pass_threshold, 6),
        headline=wording.headline(scores, gate),
        reasons=tuple(result.sentence for result in gate if result.status == status),
        base_ref=suite.settings.base_ref,
        triggers_only=suite.settings.triggers_only,
        trigger_check_of=suite.trigger_check_of,
        target=suite.target,
        totals=totals([scores], suite.cases_found),
        comparisons=comparisons,
        variants=tuple(rates.variant_result(scores, variant.name) for variant in suite.variants),
        ranking=ranking,
        ranking_sentence=ranking_sentence,
        net_verdict=next((rule.net_verdict for rule in rules if rule.net_verdict), None),
        triggering=rates.triggering(scores),
        categories=rates.categories(scores),
        suggestions=suggest(scores, comparisons),
        skipped=suite.skipped,
        notes=suite.notes,
        cases=tuple(cases),
    )
