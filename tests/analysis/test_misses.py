import pytest

from skill_eval.analysis.misses import find_misses, newly_failing
from tests.analysis.builders import BASE, WITH, WITHOUT, attempt, missed_trigger, result, trial, versus


def kinds(now, before=None):
    (case,) = result({"a": versus(now, before) if before else now}).cases
    return [(miss.about, miss.kind) for miss in find_misses(case, WITH, BASE)]


@pytest.mark.parametrize(
    ("now", "before", "kind"),
    [
        ("-", "+", "new"),
        ("- - - -", "+ + + -", "new"),
        ("+ + - -", "+ + + +", "new"),
        ("- E", "+ E", "new"),
        ("+ + + -", "+ + + +", "flaky"),
        ("+ - -", "+ + -", "flaky"),
        ("- -", "+ -", "flaky"),
        ("+ -", None, "flaky"),
        ("- -", "- -", "old"),
        ("- -", None, "failing"),
        ("- -", "E E", "failing"),
    ],
)
def test_a_miss_is_new_only_if_it_fell_by_half(now, before, kind):
    assert kinds(now, before) == [("assertion", kind)]


def test_a_timeout_is_one_miss_and_says_nothing_of_the_assertions():
    slow = trial("++", attempt=attempt(ending="timeout"))
    assert kinds([slow], "++") == [("ending", "new")]
    assert kinds("+-", [slow]) == [("assertion", "failing")]


def test_a_lost_trigger_is_a_miss():
    assert kinds([missed_trigger()], "+") == [("trigger", "new")]


def test_only_the_base_makes_a_failure_new():
    assert [miss.grade.text for _, miss in newly_failing(result({"a": versus("+-", "++")}))] == ["Says 2"]
    assert newly_failing(result({"a": versus("-", "+", WITHOUT)})) == []


def test_a_base_on_another_model_makes_nothing_new():
    now, before = [trial("-", attempt=attempt(model="a"))], [trial("+", attempt=attempt(model="b"))]
    assert newly_failing(result({"a": versus(now, before)})) == []
