"""What each trial of a plan would cost: by its suite's own stored trials, or else by an assumption."""

import math
from collections.abc import Iterable, Iterator, Sequence

from skill_eval import analysis
from skill_eval.agents.prices import listed_name, model_id, usage_at_list_price
from skill_eval.judge import client
from skill_eval.models.assertion import Criterion
from skill_eval.models.estimate import Action, Basis, Charge, Estimate, Payee, SuiteEstimate, TrialEstimate
from skill_eval.models.providers import usable_model
from skill_eval.models.transcript import Usage
from skill_eval.runner import assumed_usage
from skill_eval.runner.assumed_usage import Tokens
from skill_eval.runner.cache import Cache, TrialCache
from skill_eval.runner.conversation import needs_model
from skill_eval.runner.execution import resumable
from skill_eval.runner.grading import GradedAttempt
from skill_eval.runner.past_usage import PastTrial, PastUsage
from skill_eval.runner.plan import Plan
from skill_eval.runner.planned_trial import PlannedTrial
from skill_eval.runner.store import Store
from skill_eval.settings import Settings


def estimate_cost(plan: Plan) -> Estimate:
    """Makes no request and writes nothing. The plan's scratch folder must still be there."""
    store = Store(plan.settings.out)
    cache = TrialCache(Cache.open(plan.settings), resumable(store, plan))
    cached = {planned.id: graded for planned in plan.trials if (graded := cache.find(planned))}
    estimator = _Estimator(plan, PastUsage(plan, store, cached))
    by_suite: dict[str, list[PlannedTrial]] = {}
    for planned in plan.trials:
        by_suite.setdefault(planned.suite.name, []).append(planned)
    suites = []
    for name, trials in by_suite.items():
        estimates = tuple(estimator.estimate(planned, cached.get(planned.id)) for planned in trials)
        suites.append(SuiteEstimate(name, estimates, tuple(_cross_trial_charges(plan, trials))))
    return Estimate(tuple(suites))


class _Estimator:
    def __init__(self, plan: Plan, past: PastUsage) -> None:
        self._plan = plan
        self._past = past
        self._fresh: dict[tuple[str, str, str], tuple[Charge, ...]] = {}

    def estimate(self, planned: PlannedTrial, graded: GradedAttempt | None) -> TrialEstimate:
        fresh = self._fresh_charges(planned)
        action: Action = "run"
        charges = fresh
        if graded:
            missing = graded.missing(planned)
            action = "regrade" if missing else "reuse"
            criteria = [each for each in missing if isinstance(each, Criterion)]
            charges = tuple(self._judge_charges(planned, criteria))
        is_certain = planned.case.policy.trials is not None or planned.index < analysis.INTERIM_LOOKS[0]
        return TrialEstimate(
            planned.id, planned.label, action, charges, fresh, is_certain, planned.config.triggers_only
        )

    def _fresh_charges(self, planned: PlannedTrial) -> tuple[Charge, ...]:
        """They are the same for every trial of a case under one variant."""
        cell = planned.id[:3]
        if cell not in self._fresh:
            charges = [self._agent_charge(planned), *self._judge_charges(planned, planned.criteria)]
            if needs_model(planned.config):
                charges.append(self._user_charge(planned))
            self._fresh[cell] = tuple(charges)
        return self._fresh[cell]

    def _agent_charge(self, planned: PlannedTrial) -> Charge:
        config = planned.config
        model = self._priced_model(planned)
        shown = model or config.model or config.agent

        def has_same_model(past: PastTrial) -> bool:
            if past.agent != config.agent or not past.attempt.transcript.usage.cost_usd:
                return False
            if model and past.attempt.transcript.model:
                return listed_name(past.attempt.transcript.model) == listed_name(model)
            return self._past.asked_for_same_model(planned, past)

        def can_be_repriced(past: PastTrial) -> bool:
            return past.agent == config.agent and bool(past.attempt.transcript.usage.tokens)

        if same := self._past.most_like(planned, has_same_model):
            return Charge(
                "agent", shown, _mean(each.attempt.transcript.usage.cost_usd for each in same), "stored"
            )
        if model is None:
            return Charge("agent", shown, None, "assumed")
        basis: Basis
        if others := self._past.most_like(planned, can_be_repriced):
            transcripts = [each.attempt.transcript for each in others]
            usd = _mean(_list_price(model, _as_requests(each.usage, each.turns or 1)) for each in transcripts)
            basis = "repriced"
        else:
            usd = _list_price(model, assumed_usage.agent_requests(planned))
            basis = "assumed"
        if usd and config.max_budget_usd:
            usd = min(usd, config.max_budget_usd)
        return Charge("agent", shown, usd, basis)

    def _priced_model(self, planned: PlannedTrial) -> str | None:
        model = self._plan.agents[planned.key].priced_model(planned.config)
        skill = planned.config.skill
        if (
            model
            and skill
            and skill.model
            and skill.model != "inherit"
            and assumed_usage.loads_skill(planned)
        ):
            return model_id(skill.model)  # Its frontmatter switches to that model for all the work.
        return model

    def _judge_charges(self, planned: PlannedTrial, criteria: Sequence[Criterion]) -> Iterator[Charge]:
        """One request for each model that grades some of `criteria`."""
        by_model: dict[str, list[Criterion]] = {}
        for criterion in criteria:
            by_model.setdefault(_judge_model(planned, criterion.judge_model), []).append(criterion)
        if not by_model:
            return
        past = self._past.most_like(planned, lambda each: _has_tokens(each.judge_usage))
        judges = len(set(planned.judges.values()))
        for model, own in by_model.items():
            stored = [_as_requests(each.judge_usage, judges)[0] for each in past if each.judge_usage]
            yield _provider_charge(
                "judge", model, planned.settings, stored, [assumed_usage.judge_request(own)]
            )

    def _user_charge(self, planned: PlannedTrial) -> Charge:
        past = self._past.most_like(planned, lambda each: _has_tokens(each.attempt.user_usage))
        stored = [_as_requests(each.attempt.user_usage, 1)[0] for each in past if each.attempt.user_usage]
        model = _judge_model(planned)
        assumed = assumed_usage.simulated_user_requests(planned)
        return _provider_charge("simulated user", model, planned.settings, stored, assumed)


def _cross_trial_charges(plan: Plan, trials: Sequence[PlannedTrial]) -> Iterator[Charge]:
    """Whether they are asked depends on the results, so all are counted."""
    suite = trials[0].suite
    for planned in {planned.case.id: planned for planned in trials}.values():
        if (compare := planned.case.policy.compare) and len(suite.variants) > 1:
            model = _judge_model(planned, usable_model(compare.model, planned.settings.judge_provider))
            request = assumed_usage.cross_trial_request(len(suite.variants))
            yield _provider_charge("judge", model, planned.settings, [], [request])
    if suite.settings.suggest and not plan.run.shard:
        request = assumed_usage.cross_trial_request(len(suite.cases))
        yield _provider_charge(
            "judge", _judge_model(trials[0], suite.settings.judge_model), suite.settings, [], [request]
        )


def _judge_model(planned: PlannedTrial, name: str | None = None) -> str:
    name = name or planned.settings.judge_model
    # An alias may be pinned to a model. For another provider, the id would hold the server's address.
    return planned.judge_id(name) if planned.settings.judge_provider == "anthropic" else name


def _provider_charge(
    payee: Payee, model: str, settings: Settings, stored: Sequence[Tokens], assumed: Sequence[Tokens]
) -> Charge:
    """The mean of `stored`, or else the sum of `assumed`, at the prices of `--judge-provider`."""
    if stored:
        return Charge(
            payee, model, _mean(client.list_price(model, each, settings) for each in stored), "stored"
        )
    return Charge(payee, model, _sum(client.list_price(model, each, settings) for each in assumed), "assumed")


def _has_tokens(usage: Usage | None) -> bool:
    return bool(usage and usage.tokens)


def _as_requests(usage: Usage, count: int) -> list[Tokens]:
    """In equal parts, since some models charge more for one long prompt than for several short ones."""
    totals = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
    }
    return [{name: math.ceil((total or 0) / count) for name, total in totals.items()}] * count


def _list_price(model: str, requests: Iterable[Tokens]) -> float | None:
    return _sum(usage_at_list_price(model, request).cost_usd for request in requests)


def _sum(prices: Iterable[float | None]) -> float | None:
    return Usage.total(Usage(cost_usd=price) for price in prices).cost_usd


def _mean(prices: Iterable[float | None]) -> float | None:
    prices = list(prices)
    total = _sum(prices)
    return None if total is None else total / len(prices)
