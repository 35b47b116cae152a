"""When `--trials auto` stops."""

from collections.abc import Sequence

from skill_eval.analysis import lift
from skill_eval.analysis.significance import ALPHA_SPENDING, ERROR_RATE, SignificanceTest, run_tests
from skill_eval.analysis.statistics import at_least
from skill_eval.analysis.suite_scores import INTERIM_LOOKS, score_run
from skill_eval.models.run import Run
from skill_eval.models.trial import Trial

FUTILITY_P = 0.5
"""Above this at the second look, more trials would hardly change the verdict."""


def needs_more_trials(run: Run, trials: Sequence[Trial], done: int) -> set[str]:
    """The `--trials auto` suites that go on after the look at `done` trials."""
    if done >= INTERIM_LOOKS[-1]:
        return set()
    suites = score_run(run, trials)
    tests = run_tests(suites)
    going_on = set()
    for scores in suites:
        own = tests[scores.suite.name]
        lift_test = lift.find_lift_test(own) if scores.suite.target else None
        if scores.look == done and any(
            _is_lift_open(test, done) if test is lift_test else _is_open(test, done) for test in own
        ):
            going_on.add(scores.suite.name)
    return going_on


def _is_open(test: SignificanceTest, done: int) -> bool:
    if test.decision is None or test.verdict != "unclear":
        return False
    # More trials would meet the same models, or the same time limit.
    if test.left_open_by == "models" or (test.left_open_by and not test.decision_without_timeouts):
        return False
    return done < INTERIM_LOOKS[1] or at_least(FUTILITY_P, test.decision.p_value)


def _is_lift_open(test: SignificanceTest, done: int) -> bool:
    """Here a small lift is an answer too, and worth more trials as long as the last look could show it."""
    finding = lift.find(test)
    if finding in ("no-longer-needed", "no-lift-in-these-cases", "fails-either-way"):
        return False
    last = INTERIM_LOOKS[-1]
    if (
        finding == "too-few-trials"
        and lift.least_trials(len(test.samples), ERROR_RATE * ALPHA_SPENDING[last]) <= last
    ):
        return True
    return _is_open(test, done)
