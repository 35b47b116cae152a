"""The debug log, and where a bug's traceback goes."""

import logging
import re
import tempfile
from pathlib import Path

import pytest

import skill_eval
from skill_eval import logs
from skill_eval.cli import main
from tests.support.runs import ECHO, make_skill, only_trial

SECRET = "Zq7-xK29vLp0Rt5Wm3"
FLAGS = ["--agent=command", "--agent-command=echo hello"]


def break_with_secret(*arguments, **keywords):
    raise RuntimeError(f"cannot use {SECRET}")


def saved_traceback(message):
    return Path(re.search(r"The traceback is in (\S+)", message)[1]).read_text("utf-8")


def assert_is_redacted_traceback(text):
    assert "in break_with_secret" in text and f"skill-eval {skill_eval.__version__}" in text
    assert "RuntimeError: cannot use [redacted]" in text and SECRET not in text


@pytest.fixture
def guide(here, monkeypatch):
    # Only the run knows that this is a secret: its name does not say so.
    monkeypatch.setenv("DEPLOY_WITH", SECRET)
    return make_skill(here, {"a": {}})


@pytest.fixture
def call(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        return ended.value.code, capsys.readouterr().err

    return run


def test_a_bug_in_the_command_line(guide, call, monkeypatch):
    monkeypatch.setattr("skill_eval.analysis.analyse", break_with_secret)
    code, error = call("guide", *FLAGS, "--pass-env=DEPLOY_WITH")
    assert code == 3 and "Please report this." in error
    assert SECRET not in error and "most recent call" not in error
    assert_is_redacted_traceback(saved_traceback(error))


def test_a_bug_in_a_trial(guide, monkeypatch):
    monkeypatch.setattr("skill_eval.runner.trial_runner.make_attempt", break_with_secret)
    trial = only_trial(skill_eval.run("guide", pass_env="DEPLOY_WITH", **ECHO))
    assert (trial.status, trial.cause) == ("error", "harness")
    assert_is_redacted_traceback(saved_traceback(trial.error))


def test_a_bug_in_a_check(guide, monkeypatch):
    monkeypatch.setattr("skill_eval.checks.context.CheckResult.__init__", break_with_secret)
    (grade,) = only_trial(skill_eval.run("guide", pass_env="DEPLOY_WITH", **ECHO)).assertions
    assert grade.passed is None
    assert_is_redacted_traceback(saved_traceback(grade.error))


def test_where_no_file_can_be_written_the_debug_log_has_the_traceback(guide, call, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    monkeypatch.setattr("skill_eval.authoring.validation.validate", break_with_secret)
    monkeypatch.setattr(tempfile, "tempdir", str(guide / "missing"))
    assert "Run with --debug" in call("validate")[1]
    assert_is_redacted_traceback(call("validate", "--debug")[1])


def test_trials_that_meet_the_same_bug_share_one_file():
    assert logs.save_traceback(ValueError("a")) == logs.save_traceback(ValueError("a"))
    assert logs.save_traceback(ValueError("a")) != logs.save_traceback(ValueError("b"))


def test_the_log_is_written_only_with_debug_and_changes_no_reuse(guide, call):
    assert "skill_eval" not in call("guide", *FLAGS)[1]
    log = call("guide", *FLAGS, "--debug")[1]
    assert re.search(r"^\d\d:\d\d:\d\d\.\d+ skill_eval: skill-eval \S+, Python 3", log, re.MULTILINE)
    assert "(reused)" in log
    assert "debug" not in Path(".skill-eval/run.json").read_text("utf-8").replace(str(guide.parent), "")


def test_load_and_run_take_debug_and_then_stop_logging(guide, capsys):
    catalog = skill_eval.load("guide", debug=True, **ECHO)
    assert " skill_eval: " in capsys.readouterr().err
    skill_eval.run(catalog)
    assert " skill_eval: " in capsys.readouterr().err
    skill_eval.run("guide", **ECHO)
    assert capsys.readouterr().err == ""


def test_a_programs_own_handlers_get_redacted_records(monkeypatch, caplog):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    with caplog.at_level(logging.DEBUG, "skill_eval"):
        logging.getLogger("skill_eval.any").debug("sent %s", SECRET, exc_info=ValueError(SECRET))
    assert "sent [redacted]" in caplog.text and SECRET not in caplog.text


def test_debug_is_not_read_from_a_config_file(here):
    make_skill(here, {"a": {}}, files={"evals/eval-config.yaml": "debug: true"})
    (problem,) = skill_eval.load("guide").errors()
    assert "the log starts before any file is read. Give --debug" in str(problem)
