"""What the debug log tells a maintainer about a run."""

import logging

from tests.support.runs import make_skill, run

SECRET = "made-up-0123456789abcdef"


def test_the_log_follows_a_trial_from_plan_to_outcome_without_secrets(here, caplog, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", SECRET)
    make_skill(here, {"a": {"setup": "true"}})
    agent = {"agent": "command", "agent_command": f"echo hello {SECRET}"}
    caplog.set_level(logging.DEBUG, "skill_eval")
    run(**agent)
    for line in (
        "planned 1 trials in 1 suites",
        "guide/a: cache miss",
        "installed skills ['guide']",
        "setup `true` exited with 0",
        "starting echo hello",
        "guide/a: the agent ended with completed",
        "guide/a: passed",
    ):
        assert line in caplog.text
    assert SECRET not in caplog.text

    caplog.clear()
    run(**agent)
    assert "guide/a: cache hit" in caplog.text
    assert "starting" not in caplog.text


def test_the_log_gives_each_retry_and_the_fault_that_ended_the_trial(here, caplog):
    make_skill(here, {"a": {}})
    caplog.set_level(logging.DEBUG, "skill_eval")
    run(agent="command", agent_command="sh -c 'kill -KILL $$'", max_retries=2)
    assert caplog.text.count("retrying in") == 1
    assert "guide/a: error: sh was ended by SIGKILL" in caplog.text
