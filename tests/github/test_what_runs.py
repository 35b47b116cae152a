"""Changed skills, the base branch and shards, as whole steps."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import load_skill, play, skill_md, write
from tests.support.github import (
    REFUSAL,
    commit,
    git,
    merge_for_pull_request,
    pull_request,
    shallow_checkout,
)
from tests.support.steps import FORK, MARKER, RECITE, case, skill


@pytest.fixture
def pull(here, tmp_path_factory):
    """`pull(files)` checks out a pull request that changes these files in a repository of three skills."""

    def check_out(files):
        origin = tmp_path_factory.mktemp("origin")
        base = commit(write(origin, skill("guide") | skill("other") | {"bare/SKILL.md": skill_md("bare")}))
        git(origin, "checkout", "-q", "-b", "topic")
        head = commit(write(origin, files))
        merge_for_pull_request(origin)
        shallow_checkout(origin, "refs/pull/7/merge", here)
        return pull_request(head_sha=head, base_sha=base)

    return check_out


def results_of(step):
    return json.loads(Path(step.outputs["results-path"]).read_text("utf-8"))


@pytest.mark.slow
def test_a_changed_skill_is_compared_with_its_base_in_a_shallow_checkout(action, pull):
    event = pull({"guide/SKILL.md": skill_md(body="broken"), "bare/notes.md": ""})
    step = action(event=event, changed_only="true", base_ref="auto", pass_threshold=0, **RECITE)
    (suite,) = results_of(step)["suites"]
    assert (suite["name"], suite["comparisons"][0]["verdict"], step.exit_code) == ("guide", "worse", 1)
    assert results_of(step)["untested"] == ["bare"]
    assert step.summary.startswith("## ❌ This PR makes guide worse: 100% → 0%")
    assert "| main | this PR |" in step.summary


def test_no_changed_skill_is_not_run_and_only_replaces_a_comment(action, pull, github):
    inputs = {"event": pull({"bare/notes.md": ""}), "changed_only": "true", "skill_name": "guide"}
    step = action(**inputs)
    assert (step.exit_code, step.outputs["status"], github.comments) == (0, "not-run", [])
    assert "no evals: bare" in step.summary
    github.add_comment(f"{MARKER}\nfailed")
    action(**inputs)
    assert "not run" in github.comments[0]["body"]


def test_changed_only_asks_the_api_where_there_is_no_git(here, action, github):
    write(here, skill("guide") | skill("other"))
    github.files = [{"filename": "docs/moved.md", "previous_filename": "other/moved.md"}]
    assert [suite["name"] for suite in results_of(action(changed_only="true", **RECITE))["suites"]] == [
        "other"
    ]
    github.intercept = lambda call: REFUSAL
    assert action(changed_only="true", **RECITE).exit_code == 2


def test_changed_only_runs_everything_outside_a_pull_request(here, action, github):
    write(here, skill("guide") | skill("other"))
    assert action(event={}, changed_only="true", **RECITE).outputs["cases-run"] == "2"
    assert github.calls == []


def run_shards(action, here, numbers, **inputs):
    steps = [
        action(skill_path="guide", shard=f"{number}/2", out=f"out{number}", **inputs) for number in numbers
    ]
    for number, step in zip(numbers, steps, strict=True):
        shutil.copytree(step.outputs["upload"], here / "shards" / str(number))
    return steps


def test_shards_stay_quiet_and_the_merge_gives_one_verdict(here, action, github):
    write(here, skill(greet=case("hello"), part=case("farewell")))
    steps = run_shards(action, here, [1, 2], upload_viewer="false", **RECITE)
    assert ([step.exit_code for step in steps], github.calls) == ([0, 0], [])
    merged = action(skill_path="guide", merge="shards")
    assert (merged.exit_code, merged.outputs["pass-rate"], len(github.comments)) == (1, "50.0", 1)


@pytest.mark.parametrize("numbers", [[], [1]])
def test_a_merge_with_shards_missing_fails(here, action, numbers):
    write(here, skill(greet=case("hello"), again=case("hello")))
    run_shards(action, here, numbers, **RECITE)
    merged = action(skill_path="guide", merge="shards")
    assert merged.exit_code == 2
    assert "whether a shard's job failed" in merged.summary
    assert "Nothing was spent" not in merged.summary


def test_a_merge_of_shards_that_did_not_run_says_why(here, action):
    write(here, skill(greet=case("hello"), again=case("hello")))
    run_shards(action, here, [1, 2], event=FORK)
    merged = action(skill_path="guide", merge="shards", event=FORK)
    assert (merged.exit_code, merged.outputs["status"]) == (0, "not-run")
    assert "fork" in merged.summary


def test_a_filter_that_misses_only_the_changed_skills_is_not_run(action, pull):
    event = pull({"new/SKILL.md": skill_md("new"), "new/evals/other.yaml": case("hello")})
    inputs = {"event": event, "changed_only": "true", **RECITE}
    assert action(**inputs, case="greet").outputs["status"] == "not-run"
    assert action(**inputs, case="typo").outputs["status"] == "error"


def test_a_run_on_the_default_branch_pays_for_a_pull_requests_base(
    here, action, pull, serve, tmp_path_factory
):
    serve(play(load_skill(), "hello"))
    event = pull({"guide/SKILL.md": skill_md(body="reworded")})
    on_main = write(tmp_path_factory.mktemp("main"), skill())
    action(event={}, skill_path=on_main / "guide", trials=1, env={"GITHUB_RUN_ID": "41"})
    step = action(event=event, skill_path="guide", base_ref="auto", trials=1)
    trials = results_of(step)["suites"][0]["cases"][0]["trials"]
    assert {trial["variant"]: trial["reused"] for trial in trials} == {"with-skill": False, "base": True}
