"""A fault of the harness, the API or the machine is never a measurement of the skill."""

import itertools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from skill_eval.agents.claude_code import agent, stream
from skill_eval.testing import Fail, Say, answer
from skill_eval.testing.server import KEY
from tests.support import bash, load_skill, play, write
from tests.support.runs import (
    ECHO,
    agent_requests,
    is_running,
    judge_requests,
    leftovers,
    make_skill,
    only_trial,
    run,
    stored_trials,
    trials,
    wait_until,
)

WORKS = play(load_skill(), "hello")
JUDGED = {"criteria": ["Says hello"]}


def failing_first(count, failure, when=lambda request: True):
    numbers = itertools.count()
    return lambda request: failure if when(request) and next(numbers) < count else WORKS(request)


def test_a_rejected_key_stops_the_run_and_is_named(here, serve):
    model = serve(lambda request: Fail(401, "invalid x-api-key"))
    make_skill(here, {f"c{number}": JUDGED for number in range(6)})
    results = run(jobs=1)
    assert (results.status, results.suites[0].pass_rate) == ("inconclusive", None)
    assert [("ANTHROPIC_API_KEY" in trial.error, trial.cause) for trial in trials(results)] == [
        (True, "harness")
    ] * 6
    assert len(model.requests) < 6
    assert not judge_requests(model)


@pytest.mark.parametrize("status", [429, 529])
def test_back_off_changes_neither_the_score_nor_the_clock(here, serve, status):
    serve(failing_first(1, Fail(status, retry_after=4)))
    make_skill(here, {"a": {"timeout": 3}})
    assert only_trial(run(max_retries=1)).status == "passed"


def test_a_rate_limited_judge_is_asked_again(here, serve):
    serve(failing_first(4, Fail(429, retry_after=0.05), when=lambda request: request.schema))
    make_skill(here, {"a": JUDGED})
    assert only_trial(run()).status == "passed"


def test_a_server_that_admits_two_requests_at_a_time_costs_no_trial(here, serve):
    seats, refused = threading.Semaphore(2), []

    def script(request):
        if not seats.acquire(blocking=False):
            refused.append(request)
            return Fail(429, retry_after=1)
        time.sleep(0.5)
        seats.release()
        return WORKS(request)

    serve(script)
    make_skill(here, {f"c{number}": JUDGED | {"activation": "forced"} for number in range(6)})
    assert [trial.status for trial in trials(run())] == ["passed"] * 6
    assert refused


def test_an_endpoint_that_stays_silent_is_an_error_and_no_timeout(here, serve, monkeypatch):
    released = threading.Event()
    serve(lambda request: released.wait(120) and Fail(400))
    for module in (stream, agent):
        monkeypatch.setattr(module, "SILENCE_S", 1)
    make_skill(here, {"a": {}})
    trial = only_trial(run(max_retries=1))
    released.set()
    assert (trial.status, trial.cause, "was silent" in trial.error) == ("error", "harness", True)


def test_half_of_a_surrogate_pair_from_the_judge_is_stored(here, serve):
    verdict = {"id": "c1", "evidence": "hello", "reason": "cut \ud83d", "passed": True}
    serve(lambda request: answer(verdicts=[verdict]))
    make_skill(here, {"a": JUDGED})
    (grade, _) = only_trial(run(**ECHO)).assertions
    assert (grade.passed, grade.reason) == (True, "cut ?")


def test_an_api_error_is_not_graded_and_not_reused(here, serve):
    model = serve(lambda request: Fail(400, "prompt is too long"))
    make_skill(here, {"a": JUDGED | {"expect_skill": False}})
    trial = only_trial(run())
    assert (trial.status, trial.score, judge_requests(model)) == ("error", None, [])
    model.script = play("hello")
    assert only_trial(run()).status == "passed"


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Fail(400, "bad thing"), "bad thing"),
        (Say("no", stop_reason="refusal"), "safeguards"),
        (Say("and so on", stop_reason="max_tokens"), "output limit"),
    ],
)
def test_a_model_that_cannot_answer_is_an_error_that_says_why_and_is_not_tried_again(
    here, serve, reply, message
):
    model = serve(lambda request: reply)
    make_skill(here, {"a": {}})
    assert message in only_trial(run()).error
    assert len({request.body["metadata"]["user_id"] for request in model.requests}) == 1


def test_an_agent_that_dies_is_tried_again_and_a_bad_answer_is_not(here, serve):
    starts = itertools.count()

    def script(request):
        dies = request.step == 0 and next(starts) == 0
        return bash("kill -9 $CLAUDE_PID") if dies else play(load_skill(), "goodbye")(request)

    model = serve(script)
    make_skill(here, {"a": {"allowed_tools": "Bash"}})
    assert only_trial(run(sandbox="off")).status == "failed"
    assert sum(request.step == 0 for request in model.requests) == 2


def test_an_agent_that_cannot_start_is_an_error_in_a_negative_case(here, serve):
    serve(WORKS)
    write(here, {"broken": "#!/bin/sh\necho no such library >&2; exit 1"})
    make_skill(here, {"a": {"expect_skill": False, "checks": []}})
    trial = only_trial(run(agent_path=here / "broken"))
    assert (trial.status, trial.cause) == ("error", "harness")
    assert "no such library" in trial.error


def lingering(here):
    """Steps that leave one orphan behind and then wait, and the files that hold the two process ids."""
    pids = here / "orphan", here / "waiter"
    return (
        bash(f"nohup sleep 300 >/dev/null 2>&1 & echo $! > {pids[0]}"),
        bash(f"echo $$ > {pids[1]}; sleep 300"),
        pids,
    )


def test_a_timeout_fails_a_negative_case_and_leaves_nothing_behind(here, serve):
    *steps, pids = lingering(here)
    serve(play(*steps))
    make_skill(here, {"a": {"expect_skill": False, "timeout": 4, "allowed_tools": "Bash", **JUDGED}})
    trial = only_trial(run(sandbox="off"))
    assert (trial.status, {grade.reason for grade in trial.assertions}) == (
        "failed",
        {"Run did not complete"},
    )
    assert not any(is_running(int(pid.read_text())) for pid in pids)
    assert leftovers() == []
    assert not list(Path(os.environ["HOME"]).rglob("*.zip"))


def test_running_out_of_turns_fails(here, serve):
    serve(play(load_skill(), bash("ls")))
    make_skill(here, {"a": {"max_turns": 2}})
    trial = only_trial(run())
    assert (trial.status, trial.ending) == ("failed", "max_turns")


def start(*arguments):
    command = [sys.executable, "-m", "skill_eval", "guide", "--jobs=1", "--sandbox=off", *arguments]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def test_ctrl_c_keeps_finished_trials_and_leaves_nothing_behind(here, serve):
    *steps, pids = lingering(here)
    serve(lambda request: (play(*steps) if "Wait" in request.prompt else WORKS)(request))
    make_skill(here, {"a": {}, "b": {"prompt": "Wait", "allowed_tools": "Bash"}})
    process = start()
    wait_until(lambda: pids[1].exists() and pids[1].read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert [trial["case"] for trial in stored_trials()] == ["a"]
    assert json.loads(Path(".skill-eval/results.json").read_text("utf-8"))["status"] == "inconclusive"
    assert not any(is_running(int(pid.read_text())) for pid in pids)
    assert leftovers() == []


def test_a_killed_run_carries_on_even_with_no_cache(here, serve):
    killed = threading.Event()
    model = serve(
        lambda request: Fail(400) if "Wait" in request.prompt and killed.wait(300) else WORKS(request)
    )
    make_skill(here, {"a": {}, "b": {"prompt": "Wait"}})
    process = start("--no-cache")
    wait_until(lambda: stored_trials() and "Wait" in model.requests[-1].prompt)
    started = [child.pid for child in psutil.Process(process.pid).children()]
    process.kill()
    process.wait()
    assert started
    wait_until(lambda: not any(map(is_running, started)))
    killed.set()
    model.script = WORKS
    results = run(no_cache=True, sandbox="off")
    assert [(trial.status, trial.reused) for trial in trials(results)] == [
        ("passed", True),
        ("passed", False),
    ]
    assert sum("Greet" in request.prompt for request in model.requests) == 2
    assert not any(trial.reused for trial in trials(run(no_cache=True, sandbox="off", case="a")))


def test_a_200_kb_prompt_runs(here, serve):
    model = serve(WORKS)
    make_skill(here, {"a": {"prompt": "word " * 40_000 + "THE-END"}})
    assert run().status == "passed"
    assert model.requests[0].prompt.endswith("THE-END")


def test_cases_with_awkward_or_equal_names_are_kept_apart(here, serve):
    serve(lambda request: play(load_skill(), "hello" if "Greet" in request.prompt else "no")(request))
    make_skill(
        here, {"a": {"name": "read/write", "id": "../x:y"}, "b": {"name": "read/write", "prompt": "Other"}}
    )
    assert [case.status for case in run().suites[0].cases] == ["passed", "failed"]
    assert len(stored_trials()) == 2


def test_with_a_subscription_login_the_judge_goes_through_the_cli(here, serve, monkeypatch):
    model = serve(WORKS)
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    login = json.dumps(
        {"claudeAiOauth": {"accessToken": "made-up-login", "expiresAt": (time.time() + 3600) * 1000}}
    )
    write(Path(os.environ["HOME"]), {".claude/.credentials.json": login})
    make_skill(here, {"a": JUDGED})
    assert run().status == "passed"
    assert {request.headers["authorization"] for request in model.requests} == {"Bearer made-up-login"}
    (judged,) = judge_requests(model)
    assert [tool["name"] for tool in judged.body["tools"]] == ["StructuredOutput"]


def test_agent_and_judge_use_the_key_and_the_models_asked_for(here, serve):
    model = serve(WORKS)
    make_skill(here, {"a": JUDGED})
    run(model="claude-haiku-4-5")
    assert all({KEY, f"Bearer {KEY}"} & {*request.headers.values()} for request in model.requests)
    assert agent_requests(model)[0].body["model"] == "claude-haiku-4-5"
    assert "sonnet" in judge_requests(model)[0].body["model"]
