"""What a run does early, or while it waits, to start and end sooner."""

import subprocess
import sys

import pytest

import skill_eval
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.runner import warm_up
from skill_eval.testing import Say
from tests.support.runs import make_skill


@pytest.mark.parametrize(
    ("case", "settings", "asked"),
    [
        ({}, {}, [None]),
        ({}, {"model": "haiku"}, ["haiku"]),
        ({"model": "opus"}, {"model": "haiku"}, ["opus"]),
        ({}, {"agent": "codex"}, []),
        ({"agent": "codex"}, {}, []),
        ({}, {"agent_path": "wrapper.sh"}, []),
        ({}, {"case": ("another",)}, []),
    ],
)
def test_only_the_bundled_claude_code_is_asked_early(here, monkeypatch, case, settings, asked):
    models = []
    monkeypatch.setattr(ClaudeCode, "model_for", lambda agent, config: models.append(config.model))
    monkeypatch.setattr(warm_up, "_TIME_TO_SPAWN_S", None)  # Waits for the thread to end.
    catalog = skill_eval.load(make_skill(here, {"a": case}))
    warm_up.start_model_lookup(catalog, skill_eval.Settings(**settings), {})
    assert models == asked


def test_planning_takes_the_early_answer_and_starts_no_second_lookup(here, serve, cli):
    serve(lambda request: Say("hello"))
    make_skill(here, {"a": {"expect_skill": "any"}, "b": {"expect_skill": "any"}})
    done = cli("run", "guide", "--debug")
    assert done.returncode == 0
    assert done.stderr.count('"--setting-sources="]') == 1


@pytest.mark.slow
def test_the_first_agent_does_not_wait_for_the_judge_or_the_reports_to_be_imported():
    program = "import sys, skill_eval.runner.execution; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "skill_eval.runner.trial_runner" in modules
    later = ("skill_eval.judge.grading", "skill_eval.reports.writing", "anthropic", "markdown", "numpy")
    assert [name for name in later if name in modules] == []
