"""What the action says of a pull request's changes to the evals, and the command for a fork."""

import shlex
import shutil
import subprocess

import pytest
import yaml

from skill_eval.authoring.starters import workflow_text
from skill_eval.github.event import Event
from skill_eval.github.inputs import ActionInputs
from skill_eval.github.review_command import review_commands
from skill_eval.settings import Settings
from tests.support import ROOT, need, skill_md, write
from tests.support.github import commit, git, merge_for_pull_request, pull_request, shallow_checkout
from tests.support.steps import RECITE, case, skill

WORKFLOW = ".github/workflows/evals.yml"
RUNNING = {"GITHUB_WORKFLOW_REF": f"o/r/{WORKFLOW}@refs/pull/7/merge"}
REVIEW = (ROOT / "examples/workflows/reviewed-fork.yml").read_text("utf-8")
PROTECT = {"fail_on_weakened_evals": "true"}


@pytest.fixture
def pull(here, tmp_path_factory):
    """Checks out a pull request as actions/checkout does. None deletes a path."""

    def check_out(files, base=None, repository="o/r", ref="refs/pull/7/merge"):
        origin = tmp_path_factory.mktemp("origin")
        start = commit(write(origin, skill("guide") | skill("other", bye=case("hell")) | (base or {})))
        git(origin, "checkout", "-q", "-b", "topic")
        for name in [name for name, content in files.items() if content is None]:
            git(origin, "rm", "-rq", name)
        head = commit(write(origin, {name: text for name, text in files.items() if text is not None}))
        merge_for_pull_request(origin)
        shallow_checkout(origin, ref, here)
        return pull_request(repository, head_sha=head, base_sha=start)

    return check_out


def workflow(**inputs):
    step = {
        "uses": "o/skill-eval@v1",
        "with": {name.replace("_", "-"): text for name, text in inputs.items()},
    }
    return {WORKFLOW: yaml.safe_dump({"jobs": {"evals": {"steps": [{"run": "true"}, step]}}})}


def test_a_deleted_skill_is_named_when_nothing_is_left_to_run(action, pull, github):
    inputs = {"event": pull({"other": None}), "changed_only": "true"}
    step = action(**inputs)
    assert (step.exit_code, step.outputs["status"]) == (0, "not-run")
    assert "not run, and the evals were weakened" in github.comments[0]["body"]
    assert "other: suite removed, with 1 case" in step.summary
    step = action(**inputs, **PROTECT)
    assert (step.exit_code, step.outputs["status"]) == (1, "failed")


@pytest.mark.slow
def test_shards_with_nothing_to_run_leave_the_gate_to_the_merge(here, action, pull):
    step = action(event=pull({"other": None}), changed_only="true", shard="1/2", **PROTECT)
    assert step.exit_code == 0
    shutil.copytree(step.outputs["upload"], here / "shards/1")
    merged = action(merge="shards")
    assert (merged.exit_code, "other: suite removed" in merged.summary) == (1, True)


@pytest.mark.slow
def test_a_settings_file_cannot_choose_the_base_or_switch_off_the_check(action, pull):
    base = {"eval-config.yaml": "fail-on-weakened-evals: true"}
    step = action(event=pull({"eval-config.yaml": "base-ref: HEAD"}, base), **RECITE)
    assert (step.exit_code, step.outputs["pass-rate"]) == (1, "100.0")


def test_a_workflow_cannot_switch_off_its_own_check(action, pull):
    edited = workflow(pass_threshold="10%", jobs=2, anthropic_api_key="typed-in")
    step = action(event=pull(edited, workflow(**PROTECT)), env=RUNNING, changed_only="true")
    assert step.exit_code == 1
    assert [line for line in step.log.splitlines() if line.startswith(WORKFLOW)] == [
        f"{WORKFLOW}: fail-on-weakened-evals weakened: true → not set",
        f"{WORKFLOW}: pass-threshold weakened: not set → 10%",
    ]


def test_switching_the_check_on_passes(action, pull):
    event = pull(workflow(fail_on_weakened_evals="${{ !inputs.reviewed }}"), workflow())
    assert action(event=event, env=RUNNING, changed_only="true", **PROTECT).exit_code == 0


def test_a_base_that_cannot_be_fetched_stops_only_a_protected_run(here, action):
    commit(write(here, skill()))
    assert action(**RECITE).outputs["status"] == "passed"
    assert action(**RECITE, **PROTECT).outputs["status"] == "inconclusive"


@pytest.mark.slow
def test_a_fork_gets_the_command_for_the_repositorys_own_review_workflow(action, pull, github):
    event = pull({".github/workflows/a.yml": REVIEW}, {".github/workflows/by hand.yml": REVIEW}, "visitor/r")
    step = action(event=event)
    repository, sha = f"{github.url.removeprefix('http://')}/o/r", event["pull_request"]["head"]["sha"]
    assert (
        f"\ngh workflow run 'by hand.yml' --repo {repository} -f pr-number=7 -f commit={sha}\n"
        in step.summary
    )
    assert step.exit_code == 0


@pytest.mark.slow
def test_a_forks_weakened_evals_fail_without_a_key(action, pull):
    step = action(event=pull({"other": None}, repository="visitor/r"), **PROTECT)
    assert (step.outputs["status"], "gh workflow run" in step.summary) == ("failed", True)


def test_the_command_for_a_clone_runs_the_commit_with_the_steps_inputs(here, action, pull, cli):
    event = pull({"guide/SKILL.md": skill_md(body="broken")}, repository="visitor/r")
    inputs = {"base_ref": "auto", "ranking": "cost=1", "baseline": "false", "timeout": "2m"}
    summary = action(event=event, skill_path="guide", **inputs, case="greet\n$(c) d").summary
    (line,) = [line for line in summary.splitlines() if line.startswith("git fetch")]
    checkout, _, command = line.rpartition(" && ")
    subprocess.run(checkout, shell=True, check=True, cwd=here, capture_output=True)
    assert git(here, "rev-parse", "HEAD") == event["pull_request"]["head"]["sha"]
    assert "--case=$(c) d" in shlex.split(command)
    assert cli(*shlex.split(command)[1:], "--dry-run").returncode == 0


@pytest.mark.parametrize("sha", ["", "main", "1" * 40 + "; id", "1" * 40 + "\n"])
def test_only_a_full_commit_id_gets_a_command(sha):
    assert review_commands(Event(pull_number=7, head_sha=sha), ActionInputs(), Settings(), None, None) == ""


def step_inputs(text):
    given = yaml.safe_load(text)["jobs"]["evals"]["steps"][-1]["with"]
    return {name.replace("-", "_"): value for name, value in given.items() if "${{" not in str(value)}


@pytest.mark.slow
def test_the_workflow_of_init_finds_a_regression_in_a_shallow_checkout(action, pull):
    event = pull({"guide/SKILL.md": skill_md(body="broken")})
    step = action(event=event, **step_inputs(workflow_text(".")), **RECITE, pass_threshold=0)
    assert (step.exit_code, "worse" in step.summary) == (1, True)


@pytest.mark.slow
def test_the_review_workflow_finds_the_base_of_a_commit_checked_out_alone(action, pull):
    pull({"other": None, "guide/SKILL.md": skill_md(body="broken")}, ref="topic")
    inputs = step_inputs(REVIEW) | {"skill_path": ".", "pr_number": 7, "pass_threshold": 0, "max_cost": ""}
    event = {"repository": {"default_branch": "main"}}
    step = action(event=event, env={"GITHUB_EVENT_NAME": "workflow_dispatch"}, **inputs, **RECITE)
    assert (step.exit_code, "worse" in step.summary, "suite removed" in step.log) == (1, True, True)


def test_the_workflow_of_init_passes_actionlint(here):
    write(here, {"evals.yml": workflow_text("my skills")})
    done = subprocess.run([need("actionlint"), "evals.yml"], cwd=here, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
