import json
import os
import re
from dataclasses import dataclass

import pytest

from skill_eval.github.action import main
from tests.support.github import TOKEN, MockGitHub, pull_request


@dataclass
class Step:
    exit_code: int
    outputs: dict
    summary: str
    log: str

    def annotations(self, level):
        return re.findall(f"^::{level} (.*)", self.log, re.MULTILINE)


@pytest.fixture
def github():
    with MockGitHub() as server:
        yield server


@pytest.fixture
def runner_files(tmp_path_factory):
    return tmp_path_factory.mktemp("runner")


@pytest.fixture
def step_environ(github, runner_files):
    """`step_environ(skill_path="guide")` gives the variables of a step on a pull request."""

    def build(event=None, env=None, **inputs):
        payload = pull_request() if event is None else event
        for name, text in {"event.json": json.dumps(payload), "output": "", "summary": ""}.items():
            (runner_files / name).write_text(text, encoding="utf-8")
        inputs = {"github_token": TOKEN, "retry_delay": 0, **inputs}
        return {
            **os.environ,
            "GITHUB_API_URL": github.url,
            "GITHUB_SERVER_URL": github.url,
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_RUN_ID": "42",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(runner_files / "event.json"),
            "GITHUB_OUTPUT": str(runner_files / "output"),
            "GITHUB_STEP_SUMMARY": str(runner_files / "summary"),
            "RUNNER_TEMP": str(runner_files),
            **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
            **(env or {}),
        }

    return build


@pytest.fixture
def action(here, step_environ, runner_files, capsys):
    """`action(skill_path="guide")` runs a step in this process."""

    def run(*arguments, **options):
        exit_code = main(arguments, step_environ(**options))
        outputs, summary = ((runner_files / name).read_text("utf-8") for name in ("output", "summary"))
        pairs = (line.split("=", 1) for line in outputs.splitlines())
        return Step(exit_code, dict(pairs), summary, capsys.readouterr().out)

    return run
