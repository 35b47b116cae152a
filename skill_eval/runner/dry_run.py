"""`--dry-run`: what a run would do, and about what it would cost."""

import collections
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skill_eval.agents.prices import usage_at_list_price
from skill_eval.loading.selection import unmatched_selectors
from skill_eval.models.assertion import Criterion
from skill_eval.models.suite import Catalog
from skill_eval.models.transcript import Usage
from skill_eval.runner import destinations
from skill_eval.runner.cache import Cache, TrialCache
from skill_eval.runner.execution import resumable
from skill_eval.runner.grading import GradedAttempt
from skill_eval.runner.plan import Plan, build_plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.shards import select_shard
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder


@dataclass(frozen=True)
class _Assumption:
    requests: int
    tokens_each: Mapping[str, int]
    wording: str


# Each step of an agent reads the whole conversation again, mostly from the prompt cache.
_ASSUMED_ATTEMPT = _Assumption(
    8,
    {"cache_read_input_tokens": 22_000, "cache_creation_input_tokens": 3_000, "output_tokens": 500},
    "an assumed 8 steps and 200,000 tokens a trial, most of them cached, at list price "
    "(a short task costs a fraction of that, and a long one several times as much)",
)
_ASSUMED_JUDGING = _Assumption(
    1,
    {"input_tokens": 4_000, "output_tokens": 500},
    "an assumed 4,000 input and 500 output tokens a trial, at list price",
)


def preview(
    catalog: Catalog, flags: Settings, environ: Mapping[str, str], *, assume_sandbox: bool = False
) -> str:
    """Needs no key, and writes nothing."""
    with scratch_folder() as scratch:
        plan = build_plan(catalog, flags, environ, scratch, assume_sandbox=assume_sandbox)
        destinations.check(plan)
        store = Store(plan.settings.out)
        cache = TrialCache(Cache.open(plan.settings), resumable(store, plan))
        found = [(planned, cache.find(planned)) for planned in plan.trials]
        actions = [(planned, _action(planned, graded)) for planned, graded in found]
    past = [graded for _, graded in found]
    past += [GradedAttempt.of(trial) for trial in store.last_trials()]
    known = [graded for graded in past if graded]
    counts = collections.Counter(action for _, action in actions)
    at_most = "At most " if any(planned.case.policy.trials is None for planned in plan.trials) else ""
    lines = [
        *(f"{action:<7} {planned.label}" for planned, action in actions),
        *unmatched_selectors(catalog, flags),
        *(note for each in select_shard(plan.run).suites for note in each.notes),
        f"{at_most}{len(actions)} trials: {counts['run']} to run, {counts['regrade']} to regrade, "
        f"{counts['reuse']} to reuse.",
        _estimate(plan, actions, known),
    ]
    return "\n".join(lines)


def _action(planned: PlannedTrial, graded: GradedAttempt | None) -> str:
    if graded is None:
        return "run"
    return "regrade" if graded.missing(planned) else "reuse"


def _estimate(plan: Plan, actions: Sequence[tuple[PlannedTrial, str]], known: Sequence[GradedAttempt]) -> str:
    attempts = [planned for planned, action in actions if action == "run"]
    judged = []
    for planned, action in actions:
        if action != "reuse" and any(isinstance(each, Criterion) for each in planned.assertions):
            judged.append(planned)
    if not attempts and not judged:
        return "Estimated cost: $0.00, since no model request is needed."
    agent, agent_basis = _estimate_calls(
        [graded.attempt.transcript.usage for graded in known],
        [plan.agents[planned.key].priced_model(planned.config) or "" for planned in attempts],
        _ASSUMED_ATTEMPT,
    )
    judging = [Usage.total(entry.usage for entry in graded.entries.values()) for graded in known]
    judges = []
    for planned in judged:
        # Neither Claude's prices nor what it cost in earlier runs say anything of another provider.
        judges.append(planned.settings.judge_model if planned.settings.judge_provider == "anthropic" else "")
    judge, judge_basis = _estimate_calls(judging, judges, _ASSUMED_JUDGING)
    bases = [f"{name}: {basis}" for name, basis in (("agent", agent_basis), ("judge", judge_basis)) if basis]
    total = "unknown" if agent is None or judge is None else f"about ${agent + judge:.2f}"
    if agent and judge is None:
        total += f", of which about ${agent:.2f} for the agent"
    return f"Estimated cost: {total}. Basis, for the {'; for the '.join(bases)}."


def _estimate_calls(
    past: Sequence[Usage], models: Sequence[str], assumed: _Assumption
) -> tuple[float | None, str]:
    """The cost of one call to each of `models`, and the basis of that figure. An unknown model is empty."""
    if not models:
        return 0, ""
    if all(models) and (costs := [usage.cost_usd for usage in past if usage.cost_usd]):
        mean = statistics.fmean(costs)
        return mean * len(models), f"the mean of stored trials, ${mean:.3f} each"
    total = Usage.total(usage_at_list_price(model, assumed.tokens_each) for model in models).cost_usd
    if total is None:
        return None, "no price is known"
    return total * assumed.requests, assumed.wording
