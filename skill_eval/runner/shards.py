"""Splitting a run over machines, and knowing its parts again."""

from collections.abc import Sequence

from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.suite import Case
from skill_eval.runner.keys import CacheKeys
from skill_eval.runner.planned_trial import PlannedTrial

_GATE_SETTINGS = {"pass_threshold", "gate", "min_lift", "ranking"}


def select_shard(run: Run) -> Run:
    """A shard's part of the run. Cases are dealt out in turn, so shards differ by one case at most."""
    if not run.shard:
        return run
    number, count = map(int, run.shard.split("/"))
    places = [(each.name, case.id) for each in run.suites for case in each.cases]
    mine = set(sorted(places)[number - 1 :: count])
    shares = []
    for each in run.suites:
        cases = tuple(case for case in each.cases if (each.name, case.id) in mine)
        if cases:
            shares.append(each.model_copy(update={"cases": cases}))
    return run.model_copy(update={"suites": tuple(shares)})


def fingerprint(runs: Sequence[SuiteRecord], trials: Sequence[PlannedTrial]) -> str:
    """Equal for two plans of the same trials under the same gate, on any machine."""
    gates = [
        (
            run.subject,
            run.gates,
            {name: getattr(run.settings, name) for name in _GATE_SETTINGS},
        )
        for run in runs
    ]
    described = [
        (
            planned.id,
            planned.config_hash,
            planned.grade_keys,
            [each.weight for each in planned.assertions],
            _rules(planned.case),
        )
        for planned in trials
    ]
    return CacheKeys().hash(gates, described)


def _rules(case: Case) -> tuple[object, ...]:
    return case.expect_skill, case.required, case.pass_threshold, case.min_pass_share
