"""Whole steps. The agent is a small shell script unless the test is about the real one."""

import json
import os
import re
import subprocess
import sys

import pytest

from skill_eval import loading, runner
from skill_eval.testing import Say
from skill_eval.testing.server import KEY
from tests.support import ROOT, load_skill, play, write
from tests.support.github import (
    REFUSAL,
    TOKEN,
    commit,
    pull_request,
)
from tests.support.steps import FORK, MARKER, RECITE, case, skill


def test_a_failed_gate_still_gives_outputs_summary_annotation_and_comment(here, action, github):
    write(here, skill(greet=case("hello"), part=case("farewell")))
    step = action(skill_path="guide", node_version=22, **RECITE)
    assert step.exit_code == 1
    assert step.outputs == {
        "status": "failed",
        "pass-rate": "50.0",
        "passed": "1",
        "total": "2",
        "cases-run": "2",
        "results-path": str(here / ".skill-eval/results.json"),
        "upload": str(here / ".skill-eval"),
    }
    assert re.search(r"file=guide/evals/part.yaml,line=1::.*farewell", step.annotations("error")[0])
    assert f"{github.url}/o/r/actions/runs/42" in step.summary
    assert [comment["body"] for comment in github.comments] == [f"{MARKER}\n{step.summary}"]


def test_a_scheduled_run_on_two_models_has_their_table_in_the_summary(here, action):
    write(here, skill(greet=case("hello")))
    step = action(
        skill_path="guide", models="a\nb", event={}, env={"GITHUB_EVENT_NAME": "schedule"}, **RECITE
    )
    assert (step.exit_code, step.outputs["cases-run"]) == (0, "1")
    assert "| Skill | a | b |" in step.summary


def test_an_empty_input_leaves_the_skills_own_setting_and_a_given_one_wins(here, action):
    write(here, skill(greet=case("hello"), part=case("farewell"), **{"eval-config": "pass-threshold: 50"}))
    lenient = action(skill_path="guide", pass_threshold="", **RECITE)
    assert (lenient.exit_code, lenient.annotations("error")) == (0, [])
    assert "part failed" in lenient.annotations("warning")[0]
    assert action(skill_path="guide", pass_threshold=80, **RECITE).exit_code == 1


def test_prepare_gets_the_jobs_installers_and_their_settings(here, action):
    write(here, skill())
    write(here, {"bin/npm": '#!/bin/sh\necho "hello $PIP_INDEX_URL $NPM_CONFIG_REGISTRY" > SKILL.md\n'})
    write(here, {"guide/evals/greet.yaml": case("hello for-pip for-npm")})
    env = {
        "PATH": f"{here / 'bin'}{os.pathsep}{os.environ['PATH']}",
        "PIP_INDEX_URL": "for-pip",
        "NPM_CONFIG_REGISTRY": "for-npm",
    }
    assert action(skill_path="guide", prepare="npm ci", env=env, **RECITE).outputs["status"] == "passed"


def test_the_comment_and_the_artifact_can_be_turned_off(here, action, github):
    write(here, skill())
    step = action(skill_path="guide", post_comment="false", upload_viewer="False", **RECITE)
    assert (step.outputs["status"], step.outputs["upload"], github.calls) == ("passed", "", [])
    assert "actions/runs" not in step.summary


def test_a_refused_comment_is_a_warning_and_the_verdict_stands(here, action, github):
    write(here, skill())
    github.intercept = lambda call: REFUSAL if call.method == "POST" else None
    step = action(skill_path="guide", **RECITE)
    assert (step.exit_code, step.outputs["status"]) == (0, "passed")
    assert "pull-requests: write" in step.annotations("warning")[0]


def test_what_the_model_and_the_author_wrote_stays_text(here, action, github, serve):
    hostile = "</script> a|b @someone\n::error::forged\n  ::add-mask::x ##[error]forged 100%0A"

    def judge(request):
        verdict = {"id": "c1", "evidence": hostile, "reason": hostile, "passed": False}
        return Say(json.dumps({"verdicts": [verdict]}))

    serve(play(load_skill(), hostile, judge=judge))
    write(here, skill(greet=json.dumps({"name": hostile, "prompt": "Hi", "criteria": [hostile]})))
    step = action(skill_path="guide")
    assert step.outputs["status"] == "failed"
    commands = re.findall(r"^\s*::([\w-]+)(.*)", step.log, re.MULTILINE)
    assert [(name, rest[:7]) for name, rest in commands] == [("error", " title=")] * 2
    assert "##[" not in step.log
    assert "100%250A" in commands[0][1]
    outside_code = re.sub(r"(?ms)^ *```.*?^ *```", "", github.comments[0]["body"])
    assert not re.search(r"</script>|@someone|a\|b", outside_code)
    assert "</script> a|b" not in (here / ".skill-eval/report.html").read_text("utf-8")


def test_200_failures_that_github_refuses_give_a_shorter_comment(here, action, github, monkeypatch):
    write(here, skill(greet=case("é" * 900)))
    real_run = runner.run

    def run_200_times_over(*arguments, **options):
        outcome = real_run(*arguments, **options)
        (suite,) = outcome.results.suites
        cases = tuple(suite.cases[0].model_copy(update={"id": f"c{n}", "name": f"c{n}"}) for n in range(200))
        results = outcome.results.model_copy(update={"suites": (suite.model_copy(update={"cases": cases}),)})
        return runner.RunOutput(results, outcome.out)

    monkeypatch.setattr(runner, "run", run_200_times_over)
    github.intercept = lambda call: (422, {}, {}) if len(call.body.get("body", "")) > 10_000 else None
    step = action(skill_path="guide", **RECITE)
    (body,) = (comment["body"] for comment in github.comments)
    assert len(github.writes) > 1
    assert len(github.writes[0].body["body"].encode()) <= 65_536
    assert body.startswith(MARKER)
    assert body.count("<details>") == body.count("</details>") > 0
    assert len(step.annotations("error")) <= 10
    assert "192 more" in step.annotations("notice")[0]


def test_a_fork_with_no_key_is_not_run(here, action, github):
    write(here, skill())
    github.intercept = lambda call: REFUSAL if call.method == "POST" else None
    step = action(skill_path="guide", event=FORK)
    assert (step.exit_code, step.outputs["status"], step.outputs["pass-rate"]) == (0, "not-run", "")
    assert "not run" in step.summary
    assert "fork gets no secrets" in step.summary
    assert step.annotations("error") == []


@pytest.mark.parametrize("event", [FORK, pull_request()])
def test_invalid_cases_are_annotated_on_their_lines(here, action, event):
    write(here / "nested", skill(greet="prompt: Hi\ncritera: [Says hello]\n"))
    commit(here / "nested")
    step = action(skill_path="nested/guide", event=event)
    assert (step.exit_code, step.outputs["status"]) == (2, "error")
    assert any("file=guide/evals/greet.yaml,line=2::" in each for each in step.annotations("error"))


@pytest.mark.parametrize(
    ("event", "name"), [(pull_request(), "pull_request"), (FORK, "pull_request_target"), ({}, "push")]
)
def test_a_missing_key_anywhere_else_fails(here, action, event, name):
    write(here, skill())
    step = action(skill_path="guide", event=event, env={"GITHUB_EVENT_NAME": name})
    assert (step.exit_code, step.outputs["status"]) == (2, "error")
    assert "anthropic-api-key" in step.annotations("error")[0]


@pytest.mark.parametrize("name", ["pass_threshold", "post_comment", "pr_number", "skill_path"])
def test_a_bad_input_is_quoted_and_fails(here, action, name):
    write(here, skill())
    step = action(**{"skill_path": "guide", "changed_only": name == "skill_path", name: "nonsense"})
    assert (step.exit_code, step.outputs["status"]) == (2, "error")
    assert "nonsense" in step.summary


@pytest.mark.slow
def test_an_error_replaces_an_earlier_pass_within_the_limit(here, action, github):
    write(here, skill(greet="".join(f"---\nprompt: Hi\ncritera: {n}\n" for n in range(1000))))
    github.add_comment(f"{MARKER}\npassed")
    action(skill_path="guide")
    (write_,) = github.writes
    assert "could not run" in github.comments[0]["body"] == write_.body["body"]


def test_a_crash_is_not_a_failed_gate(here, action, monkeypatch):
    monkeypatch.setattr(loading, "load", lambda *arguments: 1 / 0)
    step = action()
    assert (step.exit_code, step.outputs["status"]) == (3, "error")


def test_a_dry_run_shows_the_plan(here, action):
    write(here, skill())
    step = action(skill_path="guide", dry_run="true", **RECITE)
    assert (step.exit_code, step.outputs["status"]) == (0, "not-run")
    assert "trial" in step.summary


def test_a_dry_run_of_triggers_shows_the_listing(here, action):
    write(here, skill())
    step = action(skill_path="guide", dry_run="true", triggers_only="true")
    assert (step.exit_code, step.outputs["status"]) == (0, "not-run")
    assert "the whole description of guide." in step.summary and "1 to run" in step.summary


def test_the_pipeline_gets_the_keys_and_the_jobs_own_variables_and_no_input(here, action, monkeypatch):
    seen = {}
    monkeypatch.setattr(loading, "load", lambda paths, flags, environ: seen.update(environ) or 1 / 0)
    action(anthropic_api_key=f"{KEY}\n", openai_api_key="codex", cursor_api_key="", env={"GH_TOKEN": "job's"})
    assert (seen["ANTHROPIC_API_KEY"], seen["OPENAI_API_KEY"], seen["GH_TOKEN"]) == (KEY, "codex", "job's")
    assert not [name for name in seen if name.startswith("INPUT_") or name == "CURSOR_API_KEY"]
    assert TOKEN not in seen.values()


def test_the_entry_point_holds_no_secret_in_its_own_environment(here, step_environ, github):
    reader = "import psutil; print('hello', psutil.Process().parent().environ())"
    write(here, skill() | {"parent.py": reader})
    agent = {"agent": "command", "agent_command": f"{sys.executable} {here / 'parent.py'}"}
    environ = step_environ(skill_path="guide", cursor_api_key="made-up-key", **agent)
    done = subprocess.run(
        [sys.executable, ROOT / "entrypoint.py"], env=environ, capture_output=True, text=True
    )
    assert (done.returncode, len(github.comments)) == (0, 1), done.stdout + done.stderr
    stored = "".join(path.read_text("utf-8") for path in (here / ".skill-eval").rglob("*.json"))
    assert "GITHUB_RUN_ID" in stored
    assert not re.search(f"INPUT_|{TOKEN}|made-up-key", stored)
