import shutil

import pytest

from skill_eval.checks.command import Command
from skill_eval.checks.files import FileExists
from skill_eval.checks.grading import run_checks
from skill_eval.models.script import Script
from tests.support import need, write
from tests.support.context import added, make_context, modified, removed

CALLS_A_MISSING_PROGRAM = "#!/bin/sh\nno-such-program\n"


def command(run, **fields):
    return Command(script=Script(run=run), **fields)


@pytest.mark.parametrize(
    ("fields", "good", "bad", "reason"),
    [
        ({}, "true", "exit 3", "it exited with 3, expected 0"),
        ({"exit": 3}, "exit 3", "exit 4", "it exited with 4, expected 3"),
        ({"exit": "nonzero"}, "false", "true", "it exited with 0, expected nonzero"),
        ({"exit": "any", "stdout_contains": "ok"}, "echo ok; false", "echo ok >&2", 'it did not print "ok"'),
        ({"stdin": "output"}, "grep -q T-1", "grep -q T-2", "it exited with 1, expected 0"),
        ({}, '[ -z "$(cat)" ]', "grep -q T-1", "it exited with 1, expected 0"),
        (
            {"exit": "nonzero", "timeout": 0.5},
            "false",
            "sleep 30",
            "it did not finish in 0.5 s; `timeout` allows more",
        ),
    ],
)
def test_a_command_passes_and_fails_with_a_reason(grade, fields, good, bad, reason):
    assert grade(command(good, **fields), "T-1").passed is True
    failure = grade(command(bad, **fields), "T-1")
    assert (failure.passed, failure.reason) == (False, reason)


def test_what_it_printed_is_the_evidence(grade):
    assert grade(command("echo 2 failed; echo why >&2; false")).evidence == "2 failed\nwhy"


def test_it_runs_in_the_workspace_with_the_cases_folder_and_no_credentials(
    trial_env, grade, tmp_path, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    write(trial_env.workspace, {"mine": ""})
    write(tmp_path, {"evals/grade.sh": '#!/bin/sh\n[ -f mine ] && [ -z "$ANTHROPIC_API_KEY" ]'})
    assert grade(command('"$SKILL_EVAL_CASE_DIR/grade.sh"')).passed is True


@pytest.mark.parametrize("expected", [0, "nonzero"])
@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("no-such-program --all", "no-such-program is not installed"),
        ("no-such-program | grep x", "no-such-program is not installed"),
        ("no-such-program || exit 1", "no-such-program is not installed"),
        ("! no-such-program", "no-such-program is not installed"),
        ("no-such-program 2>&1 | cat", "no-such-program is not installed"),
        ("no-such-program 2>/dev/null", "exited with 127"),
        ("sh -c no-such-program", "no-such-program is not installed"),
        ("python -I -S -m pytest", "pytest is not installed"),
        ("$SKILL_EVAL_CASE_DIR/missing.sh", "missing.sh does not exist"),
        ("sh $SKILL_EVAL_CASE_DIR/missing.sh", "missing.sh does not exist"),
        ("python $SKILL_EVAL_CASE_DIR/missing.py", "missing.py does not exist"),
        ("$SKILL_EVAL_CASE_DIR/plain.sh", "plain.sh cannot be executed"),
        ("$SKILL_EVAL_CASE_DIR/needy.sh", "no-such-program is not installed"),
        ("$SKILL_EVAL_CASE_DIR/hiding.sh", "no-such-program is not installed"),
        ("$SKILL_EVAL_CASE_DIR/exotic", "no-such-language is not installed"),
        ("./grade.sh", "./grade.sh does not exist"),
        ("./from-fixture.sh", "./from-fixture.sh cannot be executed"),
        ("python .claude/skills/guide/lint.py", "start: .claude/skills/guide/lint.py does not exist"),
        ("test -f 'a", "Fix its syntax"),
        ("sh $SKILL_EVAL_CASE_DIR/garbled.sh", "Fix its syntax"),
        ("python -S $SKILL_EVAL_CASE_DIR/garbled.py", "Fix its syntax"),
        ("python -S $SKILL_EVAL_CASE_DIR/needy.py", "cannot import no_such_module"),
    ],
)
def test_a_command_that_cannot_start_is_an_error(trial_env, grade, tmp_path, run, message, expected):
    scripts = {
        "plain.sh": "true",
        "garbled.sh": "if then",
        "garbled.py": "def (:",
        "needy.py": "import no_such_module",
        "hiding.sh": '#!/bin/sh\n[ "$(no-such-program)" = ok ]',
        "needy.sh": CALLS_A_MISSING_PROGRAM,
        "exotic": "#!/usr/bin/env no-such-language",
    }
    write(tmp_path / "evals", scripts)
    write(trial_env.workspace, {"from-fixture.sh": "true"})
    result = grade(command(run, exit=expected), changes=[added("notes.md", "Run no-such-program")])
    assert (result.passed, result.error_cause) == (None, "task")
    assert message in result.error


@pytest.mark.parametrize(
    ("program", "script", "text", "message"),
    [
        ("node", "missing.js", None, "missing.js does not exist"),
        ("node", "needy.js", "require('no-such-module')", "cannot import no-such-module"),
        ("node", "needy.mjs", "import 'no-such-module'", "cannot import no-such-module"),
        ("node", "garbled.js", "if (", "Fix its syntax"),
        ("perl", "missing.pl", None, "missing.pl does not exist"),
    ],
)
def test_other_interpreters_are_understood(grade, tmp_path, program, script, text, message):
    need(program)
    write(tmp_path / "evals", {script: text} if text else {})
    assert message in grade(command(f"{program} $SKILL_EVAL_CASE_DIR/{script}")).error


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        ({}, [removed("pump.py")]),
        ({"pump.py": "def (:"}, []),
        ({"pump.py": "import no_such_module"}, []),
    ],
)
def test_a_grader_that_trips_over_the_agents_module_has_found_a_failure(
    trial_env, grade, tmp_path, files, changes
):
    write(tmp_path, {"evals/grade.py": "import sys; sys.path.insert(0, '.')\nimport pump"})
    write(trial_env.workspace, files)
    assert grade(command("python -S $SKILL_EVAL_CASE_DIR/grade.py"), changes=changes).passed is False


def test_bad_syntax_in_what_the_agent_said_is_a_failure(grade):
    assert grade(command('bash -c "$(cat)"', stdin="output"), "if then").passed is False


def test_a_grader_that_has_gone_is_an_error(grade, tmp_path):
    result = grade(Command(script=Script(run="true", sources=(tmp_path / "gone.py",))))
    assert "gone.py does not exist" in result.error


@pytest.mark.parametrize("expected", [0, "nonzero"])
@pytest.mark.parametrize(
    ("run", "files", "changes", "reason"),
    [
        ("./build.sh", {}, [], "./build.sh does not exist"),
        ("bash build.sh", {}, [], "build.sh does not exist"),
        ("python solve.py", {}, [], "solve.py does not exist"),
        ("python checkout.py", {}, [], "checkout.py does not exist"),
        ("cd app && true", {}, [], "app does not exist"),
        ("./test.sh", {}, [removed("test.sh")], "./test.sh does not exist"),
        ("./run.sh", {"run.sh": "true"}, [added("run.sh", "true")], "./run.sh cannot be executed"),
        (
            "./run.sh",
            {"run.sh": CALLS_A_MISSING_PROGRAM},
            [modified("run.sh", "", CALLS_A_MISSING_PROGRAM)],
            "no-such-program is not installed",
        ),
    ],
)
def test_a_start_that_the_agent_spoiled_is_a_failure(trial_env, grade, run, files, changes, reason, expected):
    write(trial_env.workspace, files)
    result = grade(command(run, exit=expected), changes=changes)
    assert (result.passed, result.reason) == (False, f"it could not start: {reason}")


@pytest.mark.parametrize(
    "check",
    [
        command("no-such-program || true"),
        command("no-such-program", exit=127),
        command("cat missing.txt", exit="nonzero"),
        command("cat log >&2"),
    ],
)
def test_a_complaint_that_is_expected_or_only_quoted_changes_nothing(trial_env, grade, check):
    write(trial_env.workspace, {"log": "sh: 1: jest: not found"})
    assert grade(check).passed is True


def test_removing_the_workspace_is_a_failure(trial_env, grade):
    shutil.rmtree(trial_env.workspace)
    assert grade(command("true")).passed is False
    assert grade(FileExists(path="*")).passed is False


def test_a_command_does_not_spoil_the_file_checks_after_it(trial_env):
    write(trial_env.workspace, {"kept": ""})
    checks = [command("rm kept; touch made"), FileExists(path="kept"), FileExists(path="made")]
    assert [grade.passed for grade in run_checks(checks, make_context(trial_env=trial_env))] == [
        True,
        True,
        False,
    ]
