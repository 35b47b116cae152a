import re
import sys

import pytest

from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckResult
from skill_eval.checks.files import FileExists
from skill_eval.checks.grading import run_checks
from skill_eval.checks.output import AgentExitsOk, OutputLength
from skill_eval.errors import CancelledError
from tests.support.context import make_context


def custom(evaluate, **traits):
    """A check that is made of one function."""
    members = {"evaluate": lambda self, context: evaluate(context), "__module__": __name__, **traits}
    return type("Custom", (Check,), members)(id="custom")


@pytest.mark.parametrize("breaks", [lambda context: 1 / 0, lambda context: sys.exit(1)])
def test_a_check_that_breaks_is_an_error_and_the_others_still_run(breaks):
    checks = [
        custom(breaks),
        FileExists(id="k2", path="a"),
        OutputLength(id="k3", max=9, name="Short", weight=2),
    ]
    broke, homeless, fine = run_checks(checks, make_context())
    assert (broke.passed, broke.error_cause) == (None, "harness")
    assert "The traceback is in" in broke.error
    assert "workspace, which is gone" in homeless.error
    assert (fine.id, fine.text, fine.weight, fine.passed) == ("k3", "Short", 2, True)


@pytest.mark.parametrize("answer", [None, "no", re.search("a", "a"), CheckResult(None)])
def test_an_answer_that_is_not_true_or_false_is_an_error(answer):
    (grade,) = run_checks([custom(lambda context: answer)], make_context())
    assert grade.passed is None
    assert "Make it return True, False or a CheckResult" in grade.error


def test_a_cancelled_run_is_not_graded():
    def cancelled(context):
        raise CancelledError

    with pytest.raises(CancelledError):
        run_checks([custom(cancelled)], make_context())


def test_a_check_that_reads_grades_sees_those_listed_after_it():
    summary = custom(lambda context: CheckResult(True, context.earlier[0].id), reads_grades=True)
    grades = run_checks([summary, AgentExitsOk(id="k2")], make_context())
    assert (grades[0].id, grades[0].reason) == ("custom", "k2")


def test_the_workspace_is_only_for_a_check_that_declares_it(trial_env):
    def has_workspace(context):
        return context.workspace.is_dir()

    checks = [custom(has_workspace, needs_workspace=True), custom(has_workspace)]
    declared, undeclared = run_checks(checks, make_context(trial_env=trial_env))
    assert declared.passed is True
    assert "needs_workspace = True" in undeclared.error


def test_a_check_never_judges_a_part_of_the_output_as_the_whole():
    (grade,) = run_checks(
        [custom(lambda context: "secret" not in context.output)], make_context(output_cut=True)
    )
    assert grade.passed is None
    assert "its middle was not kept" in grade.error
