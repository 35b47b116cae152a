"""`--dry-run`: what a run would do and about what it would cost, and what its trials would be told of the skills."""

from collections.abc import Mapping

from skill_eval import analysis
from skill_eval.analysis.sample_size import find_trials_for_small_lift
from skill_eval.dry_run.listing import observe_library, observe_plan
from skill_eval.loading.selection import select, unmatched_selectors
from skill_eval.models.estimate import Estimate
from skill_eval.models.suite import Catalog
from skill_eval.reports import skill_listing
from skill_eval.reports.plan import Preview, render
from skill_eval.reports.targets import describe_not_run, describe_too_small
from skill_eval.runner import destinations
from skill_eval.runner.estimate import estimate_cost
from skill_eval.runner.library import find_skills
from skill_eval.runner.plan import Plan, build_plan
from skill_eval.runner.shards import select_shard
from skill_eval.runner.small_comparisons import price_small_comparisons
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder

_NO_PROMPTS = "There are no evals, so there is no prompt to send. `skill-eval init SKILL` writes the first."
_NONE_READ = "No eval could be read, so there is no prompt to send."


def preview(
    catalog: Catalog, flags: Settings, environ: Mapping[str, str], *, assume_sandbox: bool = False
) -> str:
    """Needs no key, and writes nothing."""
    has_cases = any(suite.cases for suite in catalog.suites)
    if flags.triggers_only and not has_cases and not catalog.errors() and find_skills(catalog):
        listings = skill_listing.render(observe_library(catalog, flags, environ), verbose=flags.verbose)
        why = [*map(str, catalog.problems), _NONE_READ if catalog.unread else _NO_PROMPTS]
        return "\n".join([listings, "", *why])
    with scratch_folder() as scratch:
        plan = build_plan(catalog, flags, environ, scratch, assume_sandbox=assume_sandbox)
        destinations.check(plan)
        estimate = estimate_cost(plan)
        observations = observe_plan(plan, environ)
    listings = skill_listing.render(observations, verbose=plan.settings.verbose)
    return "\n\n".join(filter(None, [listings, _describe_plan(catalog, flags, plan, estimate)]))


def _describe_plan(catalog: Catalog, flags: Settings, plan: Plan, estimate: Estimate) -> str:
    size_warnings: set[str] = set()
    if not plan.settings.verbose:  # The plan says this once, with its price.
        size_warnings = {each.sentence for each in analysis.find_shortfalls(plan.run.suites)}
    suite_notes = {}
    for suite in select_shard(plan.run).suites:
        suite_notes[suite.name] = [note for note in suite.notes if note not in size_warnings]
    problems = select(catalog, flags).all_problems()
    shown = Preview(
        estimate=estimate,
        small_comparisons=price_small_comparisons(catalog, plan, estimate),
        notes=(
            *unmatched_selectors(catalog, flags),
            *plan.run.notes,
            *describe_not_run(plan.run.cannot_run),
            *describe_too_small(find_trials_for_small_lift(plan.run.suites)),
        ),
        suite_notes=suite_notes,
        has_warnings=any(problem.severity == "warning" for problem in problems),
        untested=plan.run.untested,
        max_cost=plan.settings.max_cost,
        shard=plan.run.shard,
    )
    return render(shown, verbose=plan.settings.verbose)
