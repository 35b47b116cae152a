"""Money, tokens and time. A figure that is unknown stays unknown, and is never taken as zero."""

from collections.abc import Callable, Iterable, Sequence

from skill_eval.analysis.scoring import Scored
from skill_eval.analysis.statistics import mean_of_known, rounded
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.models.results import Totals
from skill_eval.models.transcript import Usage
from skill_eval.models.trial import Trial

Resource = Callable[[Scored], float | None]
"""Reads what the agent itself used in a trial. Grading is no cost of the skill."""


def dollars(trial: Scored) -> float | None:
    return trial.attempt.transcript.usage.cost_usd


def tokens(trial: Scored) -> float | None:
    return trial.attempt.transcript.usage.tokens


def uncached_tokens(trial: Scored) -> float | None:
    usage = trial.attempt.transcript.usage
    return Usage(input_tokens=usage.input_tokens, output_tokens=usage.output_tokens).tokens


def duration(trial: Scored) -> float:
    return trial.attempt.duration_s


def average(resource: Resource, trials: Iterable[Scored]) -> float | None:
    return mean_of_known(map(resource, trials))


def whole_usage(trial: Trial) -> Usage:
    """What the agent, the simulated user and the judge used, when they ran."""
    if trial.attempt is None:
        return Usage()
    return Usage.total([trial.attempt.transcript.usage, trial.attempt.user_usage, trial.judge_usage])


def totals(suites: Sequence[SuiteScores], cases_found: int) -> Totals:
    trials: list[Trial] = []
    of_subjects: list[Scored] = []
    for scores in suites:
        for cell in scores.cells.values():
            trials += [each.trial for each in cell.trials]
        of_subjects += scores.scored(scores.subject)
    spent = Usage.total(
        [*(trial.spent for trial in trials), *(scores.suite.extra_usage for scores in suites)]
    )
    labels = [grade.label for trial in trials for grade in trial.grades if grade.label]
    return Totals(
        cases_run=len({(scores.suite.own_name, case.id) for scores in suites for case in scores.suite.cases}),
        cases_found=cases_found,
        trials=len(trials),
        reused=sum(trial.reused for trial in trials),
        reused_failures=sum(each.trial.reused and not each.passed for each in of_subjects),
        labelled=len(labels),
        changed_by_labels=sum(label.changed for label in labels),
        tokens=spent.tokens,
        cost_usd=rounded(spent.cost_usd),
        saved_usd=rounded(Usage.total(trial.saved for trial in trials).cost_usd),
    )
