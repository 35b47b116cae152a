"""A runner's disk is gone after the job, so the log and any traceback go to the job's log."""

import pytest

from tests.support import write
from tests.support.github import TOKEN
from tests.support.steps import RECITE, case, skill


def break_with_token(*arguments, **keywords):
    raise RuntimeError(f"cannot use {TOKEN}")


@pytest.mark.parametrize(
    "broken",
    [
        "skill_eval.runner.trial_runner.make_attempt",
        "skill_eval.analysis.analyse",
        "skill_eval.github.comment.Comment.publish",
    ],
)
def test_a_bug_leaves_a_redacted_traceback_and_does_not_exit_as_a_failed_gate(
    here, action, monkeypatch, broken
):
    write(here, skill(greet=case("hello")))
    monkeypatch.setattr(broken, break_with_token)
    step = action(skill_path="guide", **RECITE)
    assert step.exit_code == 3
    assert "in break_with_token" in step.log and "The traceback is in the job's log." in step.log
    assert TOKEN not in step.log + step.summary


@pytest.mark.parametrize(
    ("options", "is_logged"), [({}, False), ({"debug": "true"}, True), ({"env": {"RUNNER_DEBUG": "1"}}, True)]
)
def test_the_debug_log(here, action, options, is_logged):
    write(here, skill(greet=case("hello")))
    step = action(skill_path="guide", **RECITE, **options)
    assert step.exit_code == 0
    assert ("skill_eval.github.api: POST" in step.log) is is_logged


def test_an_export_that_fails_is_an_annotation(here, action, monkeypatch):
    def fill_disk(*arguments):
        raise OSError("no space")

    write(here, skill(greet=case("hello")))
    monkeypatch.setattr("skill_eval.reports.exports.report.write", fill_disk)
    step = action(skill_path="guide", export="report", **RECITE)
    assert step.exit_code == 0
    assert "report could not be exported: no space" in step.annotations("warning")[0]
