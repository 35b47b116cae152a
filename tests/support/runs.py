"""Shorthand for end-to-end tests."""

import json
import os
import time
from pathlib import Path

import psutil
import yaml

import skill_eval
from tests.support import skill_md, write

HELLO = {"prompt": "Greet me", "checks": [{"output_contains": "hello"}]}
ECHO = {"agent": "command", "agent_command": "echo hello"}
"""A quick agent that passes `HELLO`."""


def make_skill(root, cases, *, name="guide", files=None, **skill):
    """A skill with one eval file for each of `cases`. Each case is `HELLO` unless it says otherwise."""
    evals = {f"evals/{stem}.yaml": yaml.safe_dump(HELLO | case) for stem, case in cases.items()}
    return write(root / name, {"SKILL.md": skill_md(name, **skill), **evals, **(files or {})})


def run(path="guide", **settings):
    return skill_eval.run(path, **{"retry_delay": 0, **settings})


def trials(results):
    return [trial for suite in results.suites for case in suite.cases for trial in case.trials]


def only_trial(results):
    (trial,) = trials(results)
    return trial


def stored_trials(out=".skill-eval"):
    return [json.loads(path.read_text("utf-8")) for path in sorted(Path(out).glob("trials/*/*/*.json"))]


def agent_requests(model):
    return [request for request in model.requests if not request.schema]


def judge_requests(model):
    return [request for request in model.requests if request.schema]


def leftovers():
    return sorted(path.name for path in Path(os.environ["TMPDIR"]).iterdir())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
