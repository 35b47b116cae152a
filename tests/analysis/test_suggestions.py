import pytest

from skill_eval.models.trial import Fault
from tests.analysis.builders import WITHOUT, attempt, case, missed_trigger, refused, result, trial, versus


@pytest.mark.parametrize(
    ("trials", "text", "indexes"),
    [
        (
            ["+", trial("-", attempt=refused())],
            'a: Bash(terraform fmt) was refused. To allow it, add "Bash(terraform fmt:*)" to allowed_tools.',
            [1],
        ),
        ([trial("-", attempt=refused(allow_with=None))], "steer the agent away", [0]),
        (
            [trial("E", fault=Fault(message="setup exited 1.\nmore", cause="task"))],
            "unscored. setup exited 1.",
            [0],
        ),
        (
            ["+", trial("-", attempt=attempt(ending="timeout"))],
            "out of time in 1 of 2 trials. Raise timeout",
            [1],
        ),
        ([missed_trigger("-"), "+", "E"], "did not load in 1 of 2 trials. Name this kind of request", [0]),
        ([missed_trigger(attempt=attempt(skills_loaded=("helm",)))], "helm took the prompt", [0]),
        ("+- +-", '"Says 2" failed in 2 of 2 trials. Add an instruction', [0, 1]),
        ("+ - +", "failed in 1 of 3 trials. Make the instruction for it plainer", [1]),
        ("-", "Run more trials", [0]),
    ],
)
def test_each_fault_gets_one_suggestion_that_points_at_its_trials(trials, text, indexes):
    (suggestion,) = result({"a": trials}).suggestions
    assert text in suggestion.text
    assert suggestion.trials == tuple(f"a/with-skill/{index}" for index in indexes)


def test_a_false_trigger_asks_for_a_narrower_description():
    found = result({"a": [trial(triggered=True, expected_trigger=False)]}, case(expect_skill=False))
    assert ["Narrow its description" in each.text for each in found.suggestions] == [True]


def test_a_regression_points_at_both_sides():
    (suggestion,) = result({"a": versus("+-", "++")}).suggestions
    assert '"Says 2" held in 1 of 1 trial under base and in none under with-skill' in suggestion.text
    assert suggestion.trials == ("a/with-skill/0", "a/base/0")


def test_a_case_that_passes_without_the_skill_shows_nothing():
    (suggestion,) = result({"a": versus("++", "++", WITHOUT), "b": versus("++", "+-", WITHOUT)}).suggestions
    assert suggestion.text.startswith("a: every assertion also held under without-skill")


@pytest.mark.parametrize(
    "trials", ["+ +", "E", [trial(attempt=refused())], versus("+", "+"), versus("+", "-")]
)
def test_passes_and_harness_errors_suggest_nothing(trials):
    assert result({"a": trials}).suggestions == ()


def test_what_a_model_suggested_is_marked_and_comes_last():
    found = result({"a": "-"}, run={"suggestions": ("Say more.",)})
    assert [each.model_written for each in found.suggestions] == [False, True]
