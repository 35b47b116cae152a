"""One comparison for a whole run: the cases of every suite that has the same two variants, tested together."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from skill_eval.analysis import wording
from skill_eval.analysis.comparison import measure
from skill_eval.analysis.significance import ERROR_RATE, DifferenceTest, SignificanceTest
from skill_eval.analysis.statistics import TOLERANCE, at_least
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Comparison, SuiteResult


def pool_comparisons(
    tests: Mapping[str, Sequence[SignificanceTest]], suites: Sequence[SuiteResult]
) -> tuple[Comparison, ...]:
    """One for each pair of variants on each target, in the order in which the run first has them."""
    groups: dict[tuple[str, str, str | None], dict[str, tuple[SignificanceTest, Comparison]]] = defaultdict(
        dict
    )
    for suite in suites:
        for test, comparison in zip(tests[suite.name], suite.comparisons, strict=True):
            groups[comparison.subject, comparison.against, suite.target][suite.name] = (test, comparison)
    return tuple(_pool(group) for group in groups.values())


def pool_tests(tests: Sequence[SignificanceTest]) -> DifferenceTest:
    """Leaves out the suites that measured nothing. If all did, it keeps them, and so has no verdict either."""
    usable = [test for test in tests if test.decision and test.left_open_by != "models"] or tests
    if len(usable) == 1:
        return usable[0]
    return DifferenceTest(tuple(test.pairing for test in usable))


def _pool(group: Mapping[str, tuple[SignificanceTest, Comparison]]) -> Comparison:
    pooled = pool_tests(_on_one_model(list(group.values())))
    names = [pairing.scores.suite.name for pairing in pooled.pairings]
    left_out = [name for name in group if name not in names]
    unscored, broken = [], []
    for name, (_, comparison) in group.items():
        unscored += [f"{name}/{case}" for case in comparison.unscored_cases]
        broken += [f"{name}/{case}" for case in comparison.broken_cases]
    details = {
        "suites": tuple(names),
        "left_out_suites": tuple(left_out),
        "unscored_cases": tuple(unscored),
        "broken_cases": tuple(broken),
        "sentence": _sentence(pooled, left_out),
    }
    return measure(pooled).model_copy(update=details)


def _on_one_model(group: Sequence[tuple[SignificanceTest, Comparison]]) -> list[SignificanceTest]:
    """A target's figure is about one model, and a skill or a case can switch to another."""
    models = Counter(comparison.model for _, comparison in group if comparison.target and comparison.model)
    # Of two that are as common, a list of several models has the longer name.
    usual = max(models, key=lambda model: (models[model], -len(model)), default=None)
    return [test for test, comparison in group if usual is None or comparison.model in (usual, None)]


def _sentence(test: DifferenceTest, left_out: Sequence[str]) -> str:
    if left_out:
        return f"{_finding(test)}; left out as not comparable: {join_names(left_out)}."
    return f"{_finding(test)}."


def _finding(test: DifferenceTest) -> str:
    subject, against, decision = test.pairings[0].subject, test.pairings[0].against, test.decision
    if test.left_open_by == "models":
        return f"{subject} could not be compared with {against}: they ran on different models"
    if decision is None:
        return f"{subject} could not be compared with {against}: no case was scored under both"
    over = f"over {pluralize(len(test.samples), 'case')} in {pluralize(len(test.pairings), 'suite')}"
    gap = wording.in_points(decision.delta)
    if test.verdict != "unclear":
        return (
            f"{subject} is {test.verdict} than {against} by {gap} {over} ({wording.p_text(decision.p_value)})"
        )
    if abs(decision.delta) < TOLERANCE:
        return f"{subject} and {against} tie {over}"

    found = f"{subject} scores {gap} {'above' if decision.delta > 0 else 'below'} {against} {over}"
    if test.left_open_by == "timeouts":
        return f"{found}, but that rests on trials that ran out of time, so there is no verdict"
    if test.is_too_small:
        return f"{found}, but so few trials cannot tell that from chance"
    if at_least(ERROR_RATE, decision.p_value):
        return f"{found}, which could be chance (adjusted {wording.p_text(decision.adjusted_p)})"
    return f"{found}, which could be chance ({wording.p_text(decision.p_value)})"
