"""What a plan spends on comparisons that are too small for a verdict, and what it would take to settle them."""

from collections.abc import Container, Iterator, Mapping, Sequence

from skill_eval import analysis
from skill_eval.models.estimate import Charge, Estimate, Origin, SmallComparisons, TrialEstimate, total_usd
from skill_eval.models.run import SuiteRecord
from skill_eval.models.suite import BASE, WITHOUT_SKILL, Catalog, Suite
from skill_eval.runner.plan import Plan


def price_small_comparisons(catalog: Catalog, plan: Plan, estimate: Estimate) -> SmallComparisons | None:
    """Sizes are those of the whole run, and prices those of this shard."""
    planned = {suite.name for suite in estimate.suites}
    small = [each for each in analysis.find_shortfalls(plan.run.suites) if each.suite in planned]
    if not small:
        return None
    by_suite: dict[str, dict[str, int | None]] = {}
    for each in small:
        by_suite.setdefault(each.suite, {})[each.against] = each.needed
    in_vain = [trial for trial in estimate.trials if trial.id.variant in by_suite.get(trial.id.suite, ())]

    loaded = {suite.name: suite for suite in (*catalog.suites, *catalog.trigger_checks)}
    all_origins = {}
    for suite in plan.run.suites:
        for variant in suite.variants:
            if suite.name in planned and variant.name != suite.subject:
                all_origins[suite.name, variant.name] = _origin(loaded[suite.own_name], suite, variant.name)
    origins = dict.fromkeys(all_origins.pop((each.suite, each.against)) for each in small)

    needed = max((each.needed for each in small if each.needed), default=None)
    own_trials = _own_trials(loaded, plan.run.suites)
    if needed:
        needed = _enough_for_all(needed, plan.run.suites, own_trials)
    too_few = [suite for (suite, _), trials in own_trials.items() if needed and trials < needed]
    return SmallComparisons(
        by_suite=by_suite,
        usd=total_usd(charge for trial in in_vain for charge in trial.charges),
        origins=tuple(origins),
        large_enough=sum(origin in origins and origin != "min-lift" for origin in all_origins.values()),
        pooled=tuple(dict.fromkeys(each.against for each in small if each.pool_can_conclude)),
        needed_trials=needed,
        needed_usd=total_usd(_charges_with(needed, estimate, own_trials, by_suite)) if needed else None,
        own_trials=tuple(suite for suite in by_suite if suite in too_few),
    )


def _origin(loaded: Suite, planned: SuiteRecord, variant: str) -> Origin:
    if variant == BASE and planned.settings.base_ref:
        return "base-ref"
    if planned.settings.min_lift is not None:
        return "min-lift"
    if any(each.name == variant for each in loaded.variants):
        return "suite"
    return "baseline" if variant == WITHOUT_SKILL else "variant"


def _own_trials(loaded: Mapping[str, Suite], planned: Sequence[SuiteRecord]) -> dict[tuple[str, str], int]:
    """By suite and case. In a plan they can no longer be told from those of the settings."""
    counts = {}
    for suite in planned:
        for case in loaded[suite.own_name].cases:
            if case.policy.trials:
                counts[suite.name, case.id] = case.policy.trials
    return counts


def _enough_for_all(
    trials: int, suites: Sequence[SuiteRecord], own_trials: Mapping[tuple[str, str], int]
) -> int:
    """`--trials` holds for every suite, so it must not leave too few to one that has enough today."""
    changed = []
    for suite in suites:
        cases = []
        for case in suite.cases:
            count = max(own_trials.get((suite.name, case.id), trials), trials)
            cases.append(case.model_copy(update={"trials": count}))
        changed.append(suite.model_copy(update={"cases": tuple(cases)}))
    return max([trials, *(each.needed or 0 for each in analysis.find_shortfalls(changed))])


def _charges_with(
    trials: int, estimate: Estimate, own_trials: Mapping[tuple[str, str], int], small: Container[str]
) -> Iterator[Charge]:
    """Of the whole run under `--trials`, with the cases' own numbers raised where they are too few."""
    cells: dict[tuple[str, str, str], list[TrialEstimate]] = {}
    for trial in estimate.trials:
        cells.setdefault(trial.id[:3], []).append(trial)
    for (suite, case, _), planned in cells.items():
        count = own_trials.get((suite, case), trials)
        if suite in small:
            count = max(count, trials)
        for index in range(count):
            yield from planned[index].charges if index < len(planned) else planned[0].fresh_charges
    for each in estimate.suites:
        yield from each.extra_charges
