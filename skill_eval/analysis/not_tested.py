"""What a run leaves open although it passes: triggering, and statements, cases and skills that were left out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.models.eval_changes import NotTested
from skill_eval.models.run import Run, SuiteRecord


def find_not_tested(run: Run, all_scores: Sequence[SuiteScores]) -> tuple[NotTested, ...]:
    found = [gap for scores in all_scores for gap in _ungraded_statements(scores.suite)]
    if run.shard:
        return tuple(found)  # Another shard may test the rest.
    changes = run.eval_changes
    checked = {scores.suite.trigger_check_of for scores in all_scores if _shows_a_load_or_miss(scores)}
    for scores in all_scores:
        suite = scores.suite
        if suite.trigger_check_of:
            continue
        if suite.own_name not in checked:
            found += _triggering(
                scores, changes is not None and suite.own_name in changes.changed_descriptions
            )
        if suite.skipped:
            found.append(
                NotTested(suite=suite.own_name, what="cases", reason="invalid", cases=len(suite.skipped))
            )
        cannot_run = run.count_cannot_run(suite)
        if left_out := suite.cases_found - len(suite.cases) - len(suite.skipped) - cannot_run:
            found.append(NotTested(suite=suite.own_name, what="cases", reason="not-selected", cases=left_out))
    if changes:
        ran = {suite.own_name for suite in run.suites}
        for name in changes.changed_skills:
            if name not in ran:
                found.append(NotTested(suite=name, what="skill", reason="not-selected"))
        for name in changes.changed_without_evals:
            found.append(NotTested(suite=name, what="skill", reason="no-evals"))
    return tuple(dict.fromkeys(found))  # Each target of a suite gives the same ones.


def _ungraded_statements(suite: SuiteRecord) -> Iterator[NotTested]:
    if suite.settings.triggers_only:
        return  # No statement is graded, and nobody expects one to be.
    for field, cases in Counter(field for case in suite.cases for field in case.ungraded).items():
        yield NotTested(suite=suite.name, what="statements", reason="unknown-field", cases=cases, field=field)


def _shows_a_load_or_miss(scores: SuiteScores) -> bool:
    return any(each.shows_trigger and each.trial.expected_trigger for each in scores.scored(scores.subject))


def _triggering(scores: SuiteScores, has_new_description: bool) -> Iterator[NotTested]:
    """A negative case does not count, since a skill that never triggers passes it."""
    suite = scores.suite
    trials = [each.trial for cell in scores.column(scores.subject) for each in cell.trials]
    if not trials or any(trial.expected_trigger for trial in trials):
        return
    offered = []
    for case in suite.cases:
        config = case.configs.get(suite.subject)
        if config and config.skill is not None and suite.skills[config.skill].model_invocable:
            offered.append((case, config))
    if not offered:
        return

    gap = NotTested(suite=suite.own_name, what="triggering", reason="not-expected")
    if any(config.forced for _, config in offered):
        gap = gap.model_copy(update={"reason": "forced"})
    elif any(case.expect_skill for case, _ in offered):
        gap = gap.model_copy(update={"reason": "agent"})
    yield gap.model_copy(update={"what": "description"}) if has_new_description else gap
    if suite.settings.siblings:
        yield gap.model_copy(update={"what": "siblings"})
