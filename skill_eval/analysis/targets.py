"""The table of `--models` and `--agents`: how each skill did on each target."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.analysis import lift
from skill_eval.analysis.significance import ERROR_RATE, SignificanceTest
from skill_eval.analysis.statistics import percent
from skill_eval.models.results import Lift, SkillOnTarget, SuiteResult, TargetResult
from skill_eval.models.run import Run


def target_results(
    run: Run, tests: Mapping[str, Sequence[SignificanceTest]], suites: Sequence[SuiteResult]
) -> tuple[TargetResult, ...]:
    cannot_run: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for each in run.cannot_run:
        cannot_run[each.target].setdefault(each.suite, {})[each.case] = each.reason
    results = []
    for target in run.targets:
        skills = []
        for suite in suites:
            if suite.target == target:
                skill = SkillOnTarget(
                    name=suite.own_name,
                    suite=suite.name,
                    status=suite.status,
                    pass_rate=suite.pass_rate,
                    errors=sum(variant.errors for variant in suite.variants),
                    lift=_lift(suite, tests[suite.name]),
                    cannot_run=cannot_run[target].pop(suite.own_name, {}),
                )
                skills.append(skill)
        if not run.shard:  # There the skill's other cases may be in another shard.
            skills += [
                SkillOnTarget(name=name, cannot_run=cases) for name, cases in cannot_run[target].items()
            ]
        results.append(TargetResult(name=target, skills=tuple(skills)))
    return tuple(results)


def _lift(suite: SuiteResult, tests: Sequence[SignificanceTest]) -> Lift | None:
    test = lift.find_lift_test(tests)
    if test is None:
        return None
    comparison = next(each for each in suite.comparisons if each.against == test.pairing.against)
    finding = lift.find(test)
    trials_needed = None
    if finding == "too-few-trials":
        least = lift.least_trials(len(test.samples), ERROR_RATE)
        if least > max(test.pairing.scores.planned(pair.case) for pair in test.pairing.scored):
            trials_needed = least
    return Lift(
        finding=finding,
        delta=comparison.delta,
        low=comparison.low,
        high=comparison.high,
        tokens_delta=comparison.tokens_delta,
        cost_delta_usd=comparison.cost_delta_usd,
        loaded=percent(lift.share_loaded(test.pairing)),
        trials_needed=trials_needed,
    )
