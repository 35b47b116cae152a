"""Splits a run into shards, and fingerprints it so that `merge` can tell that they belong together."""

from collections.abc import Sequence

from skill_eval.models.run import Run, SuiteRecord
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.planned_trial import PlannedTrial

_GATE_SETTINGS = {"pass_threshold", "gate", "min_lift", "ranking"}


def select_shard(run: Run) -> Run:
    """A shard's part of the run. Cases are dealt out in turn, so shards differ by one case at most."""
    if not run.shard:
        return run
    number, count = map(int, run.shard.split("/"))
    all_cases = sorted((suite.name, case.id) for suite in run.suites for case in suite.cases)
    selected = set(all_cases[number - 1 :: count])
    suites = []
    for suite in run.suites:
        cases = tuple(case for case in suite.cases if (suite.name, case.id) in selected)
        if cases:
            suites.append(suite.model_copy(update={"cases": cases}))
    return run.model_copy(update={"suites": tuple(suites)})


def fingerprint(suites: Sequence[SuiteRecord], trials: Sequence[PlannedTrial]) -> str:
    """Equal for two plans of the same trials under the same gate, on any machine."""
    gates = []
    for suite in suites:
        settings = {name: getattr(suite.settings, name) for name in _GATE_SETTINGS}
        gates.append((suite.subject, suite.gates, settings))
    described = []
    for planned in trials:
        case = planned.case
        weights = [assertion.weight for assertion in planned.assertions]
        scoring = (
            case.expect_skill,
            case.policy.required,
            case.policy.pass_threshold,
            case.policy.min_pass_share,
        )
        described.append((planned.id, planned.config_hash, planned.grade_keys, weights, scoring))
    return CacheKeys().hash(gates, described)
