import re

import pytest

from skill_eval.agents import AGENTS
from skill_eval.github.inputs import ActionInputs
from tests.support import skill_md, write

CASE = "prompt: Hi\ncriteria: [Says hello]\n"


def test_two_uses_share_a_store_and_nothing_else(action):
    first, second = (action("prepare", skill_path="skills/guide").outputs for _ in range(2))
    assert {name for name in first if first[name] != second[name]} == {"out", "cache-key", "artifact-name"}
    assert first["out"] == ""
    assert second["cache-key"].startswith(first["cache-prefix"])


@pytest.mark.parametrize(
    "difference", [{"skill_path": "b"}, {"shard": "1/2"}, {"model": "other"}, {"models": "a"}]
)
def test_jobs_that_run_other_trials_keep_other_stores(action, difference):
    assert (
        action("prepare").outputs["cache-prefix"] != action("prepare", **difference).outputs["cache-prefix"]
    )


def test_adding_a_model_keeps_the_store(action):
    before, after = (action("prepare", models=models, shard="1/2").outputs for models in ("a", "a,b"))
    assert before["cache-prefix"] == after["cache-prefix"]
    assert before["artifact-name"] != after["artifact-name"]


def test_the_default_branch_and_a_pull_request_share_a_store(action):
    on_main = action("prepare", event={}, trials=4).outputs
    on_pull = action("prepare", changed_only="true", base_ref="auto").outputs
    assert (on_main["cache-prefix"], on_main["store"]) == (on_pull["cache-prefix"], on_pull["store"])


@pytest.mark.parametrize("inputs", [{"no_cache": "true"}, {"merge": "shards"}])
def test_no_store_is_kept_when_none_is_used(action, inputs):
    assert action("prepare", **inputs).outputs["store"] == ""


def test_a_shard_that_is_run_again_keeps_its_artifacts_name(action):
    first, again = (action("prepare", skill_name='a/b: "c"', shard="2/4").outputs for _ in range(2))
    assert first["artifact-name"] == again["artifact-name"]
    assert re.fullmatch(r"skill-eval-a-b-c-+shard-2-of-4-\w+", first["artifact-name"])


@pytest.mark.parametrize(
    ("inputs", "files", "wanted"),
    [
        ({}, {}, ""),
        ({"agent": "codex"}, {}, "true"),
        ({"agents": "claude-code,codex=gpt-5"}, {}, "true"),
        ({}, {"guide/evals/a.yaml": CASE + "agent: codex"}, "true"),
        ({}, {"guide/evals/eval-config.yaml": "agent: codex"}, "true"),
        ({}, {"guide/evals/eval-config.yaml": "variants:\n  a: {}\n  b: {agent: codex}"}, "true"),
    ],
)
def test_codex_is_installed_wherever_it_is_asked_for(here, action, inputs, files, wanted):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": CASE} | files)
    assert action("prepare", skill_path="guide", **inputs).outputs["codex"] == wanted


@pytest.mark.parametrize(
    ("inputs", "packages", "ripgrep"),
    [
        ({}, [], ""),
        ({"agent": "copilot"}, ["copilot"], ""),
        ({"agents": "codex,opencode,copilot"}, ["copilot", "opencode"], "true"),
        ({"agent": "opencode", "agent_path": "bin/opencode"}, [], "true"),
    ],
)
def test_the_agents_from_npm_are_installed_at_their_pinned_versions(here, action, inputs, packages, ripgrep):
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/a.yaml": CASE})
    outputs = action("prepare", skill_path="guide", **inputs).outputs
    assert outputs["npm-packages"].split() == [AGENTS[name].package for name in packages]
    assert outputs["ripgrep"] == ripgrep


def test_copilot_is_found_where_it_was_installed_and_gets_only_its_own_token(tmp_path):
    installed = write(tmp_path / "skill-eval/npm/node_modules/.bin", {"copilot": "#!/bin/sh\n"})
    job = {"RUNNER_TEMP": str(tmp_path), "INPUT_GITHUB_TOKEN": "job", "INPUT_ANTHROPIC_API_KEY": "key"}

    def copilot(environ):
        return AGENTS["copilot"](ActionInputs.read(environ).trial_environ(environ), None)

    assert copilot(job).program() == installed / "copilot"
    assert copilot(job).describe_login().startswith("ANTHROPIC_API_KEY")
    asked = job | {"INPUT_COPILOT_GITHUB_TOKEN": "plan"}
    assert copilot(asked).describe_login().startswith("COPILOT_GITHUB_TOKEN")


def test_a_bad_input_is_left_for_the_main_step(action):
    step = action("prepare", shard="9/2")
    assert (step.exit_code, step.outputs) == (0, {})
