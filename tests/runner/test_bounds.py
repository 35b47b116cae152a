"""No output, pattern or stuck job can exhaust memory or keep a run alive, and suspension costs no time."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from skill_eval.agents.claude_code.stream import _without_attachments
from skill_eval.errors import TrialError
from skill_eval.system.clock import Clock
from skill_eval.system.process import Process
from skill_eval.workspace import mocks
from tests.support import write
from tests.support.runs import is_running, make_skill, only_trial, run, stored_trials, wait_until

# Runs the command line with short grace periods, and with one function that never returns.
STUCK = """
import importlib, pathlib, sys, time
from skill_eval import cli
from skill_eval.runner import scheduler

def hang(*arguments, **options):
    pathlib.Path("stuck").touch()
    time.sleep(600)

module, name, scheduler.JOB_GRACE_S, scheduler.RUN_GRACE_S = *sys.argv[1:3], *map(float, sys.argv[3:5])
setattr(importlib.import_module(module), name, hang)
cli.main(sys.argv[5:])
"""
IN_A_CHECK = ("skill_eval.checks.matching", "contains")
IN_PLANNING = ("skill_eval.runner.execution", "build_plan")


def command_agent(here, script):
    write(here, {"agent": f"#!/bin/sh\n{script}\n"})
    return ["--agent=command", f"--agent-command={here / 'agent'}"]


@contextlib.contextmanager
def started(*arguments):
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def stuck(here, place, job_grace_s, run_grace_s):
    make_skill(here, {"a": {}})
    agent = command_agent(here, f"(trap '' TERM; exec sleep 300) >/dev/null 2>&1 & echo $! > {here}/orphan")
    with started("-c", STUCK, *place, job_grace_s, run_grace_s, "guide", *agent) as process:
        wait_until((here / "stuck").exists)
        yield process


def test_sigterm_ends_a_run_whose_job_is_stuck_and_leaves_its_report(here):
    with stuck(here, IN_A_CHECK, 0.2, 600) as process:
        process.terminate()
        assert process.wait(30) == 130
    assert not is_running(int((here / "orphan").read_text()))
    assert (here / ".skill-eval/results.json").exists()


def test_sigterm_ends_a_run_that_is_stuck_in_planning(here):
    with stuck(here, IN_PLANNING, 600, 0.2) as process:
        process.terminate()
        assert process.wait(30) == 130


def test_a_second_ctrl_c_waits_for_nothing(here):
    with stuck(here, IN_A_CHECK, 600, 600) as process:
        for _ in range(2):
            process.send_signal(signal.SIGINT)
            time.sleep(0.5)
        assert process.wait(30) == 130
    assert not is_running(int((here / "orphan").read_text()))


def test_time_spent_suspended_is_not_the_agents(here):
    make_skill(here, {"a": {"timeout": 2}})
    agent = command_agent(here, f"touch {here}/in; until [ -e {here}/go ]; do sleep 0.05; done; echo hello")
    with started("-m", "skill_eval", "guide", *agent) as process:
        wait_until((here / "in").exists)
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        process.send_signal(signal.SIGCONT)
        time.sleep(0.2)
        (here / "go").touch()
        assert process.wait(30) == 0


def test_eight_floods_at_once_stay_within_the_memory_limit(here):
    flood = "head -c 100000000 /dev/zero"
    checks = [{"command": f"{flood}; {flood} >&2"}]
    make_skill(here, {f"c{number}": {"prompt": f"p{number}", "checks": checks} for number in range(8)})
    measure = (
        "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"
    )
    product = [sys.executable, "-m", "skill_eval", "guide", "--jobs=8", *command_agent(here, flood)]
    # Through a small process, since a child's peak starts at that of its parent.
    printed = subprocess.check_output([sys.executable, "-c", measure, *product])
    assert int(printed.split()[-1]) < 400 * (1024 * 1024 if sys.platform == "darwin" else 1024)
    assert [trial["attempt"]["transcript"]["output_cut"] for trial in stored_trials()] == [True] * 8


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("kill -KILL $$", "was ended by SIGKILL"),
        ("cat /bin/sh > /dev/full; echo hello", "disk or its quota"),
        ('yes {} | head -n 30000 > "$SKILL_EVAL_EVENTS_PATH"', "over 20,000 events"),
        ('head -c 9000000 /dev/zero > "$SKILL_EVAL_EVENTS_PATH"', "events is over 4 MB"),
    ],
)
def test_a_command_agent_that_cannot_be_measured_is_an_error(here, script, message):
    make_skill(here, {"a": {}})
    command_agent(here, script)
    assert message in only_trial(run(agent="command", agent_command=str(here / "agent"))).error


def read_output(here, script, *trim):
    process = Process(["sh", "-c", script], cwd=here, env=os.environ, cancelled=threading.Event())
    try:
        return list(process.lines(Clock(30), *trim))
    finally:
        process.stop()


def test_an_endless_line_is_refused(here):
    with pytest.raises(TrialError, match="a line of over 8 MB"):
        read_output(here, "cat /dev/zero")


def test_a_large_attachment_does_not_make_a_line_too_long(here):
    script = """printf '{"data":"'; head -c 20000000 /dev/zero | tr '\\0' A; printf '","more":1}'"""
    assert read_output(here, script, _without_attachments) == ['{"data":"","more":1}\n']


def test_a_flooded_mock_log_is_refused(here):
    write(here, {"log": "1\x1fgit\x1e" * 20_000})
    with pytest.raises(TrialError, match="over 10,000 calls"):
        mocks.calls(here / "log")
