"""Warns of a judge that a case names and that the suite's provider does not serve."""

from collections.abc import Iterator

from skill_eval.models.assertion import Criterion
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.providers import Provider, is_foreign
from skill_eval.models.suite import Suite

_WARNINGS = {
    "anthropic": 'the judge is a Claude model, so "{}" is not used. To use it, give --judge-provider openai.',
    "openai": 'the judge\'s provider is openai, so "{}" is not used. --judge-model takes its place.',
}


def with_judge_warnings(suite: Suite) -> Suite:
    cases = []
    for case in suite.cases:
        warnings = tuple(_find_foreign_judges(case, suite.settings.judge_provider))
        cases.append(case.model_copy(update={"problems": case.problems + warnings}) if warnings else case)
    return suite.model_copy(update={"cases": tuple(cases)})


def _find_foreign_judges(case: Case, provider: Provider) -> Iterator[Problem]:
    models = [each.judge_model for each in case.all_assertions if isinstance(each, Criterion)]
    if case.policy.compare:
        models.append(case.policy.compare.model)
    for model in dict.fromkeys(models):
        if model and is_foreign(model, provider):
            yield Problem(source=case.source, severity="warning", message=_WARNINGS[provider].format(model))
