"""`--dry-run`: what a run would do, and about what it would cost."""

from collections.abc import Mapping

from skill_eval import analysis
from skill_eval.loading.selection import select, unmatched_selectors
from skill_eval.models.suite import Catalog
from skill_eval.reports.plan import Preview, render
from skill_eval.runner import destinations
from skill_eval.runner.estimate import estimate_cost
from skill_eval.runner.plan import build_plan
from skill_eval.runner.shards import select_shard
from skill_eval.runner.small_comparisons import price_small_comparisons
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder


def preview(
    catalog: Catalog, flags: Settings, environ: Mapping[str, str], *, assume_sandbox: bool = False
) -> str:
    """Needs no key, and writes nothing."""
    with scratch_folder() as scratch:
        plan = build_plan(catalog, flags, environ, scratch, assume_sandbox=assume_sandbox)
        destinations.check(plan)
        estimate = estimate_cost(plan)
    # The plan says this once, with its price.
    size_warnings = (
        set()
        if plan.settings.verbose
        else {each.sentence for each in analysis.find_shortfalls(plan.run.suites)}
    )
    suite_notes = {}
    for suite in select_shard(plan.run).suites:
        suite_notes[suite.name] = [note for note in suite.notes if note not in size_warnings]
    problems = select(catalog, flags).all_problems()
    shown = Preview(
        estimate=estimate,
        small_comparisons=price_small_comparisons(catalog, plan, estimate),
        notes=(*unmatched_selectors(catalog, flags), *plan.run.notes),
        suite_notes=suite_notes,
        has_warnings=any(problem.severity == "warning" for problem in problems),
        untested=plan.run.untested,
        max_cost=plan.settings.max_cost,
        shard=plan.run.shard,
    )
    return render(shown, verbose=plan.settings.verbose)
