import base64
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from skill_eval.github.data_branch import DataBranch
from skill_eval.system.history_files import list_records
from tests.support import write
from tests.support.github import TOKEN, commit, git, pull_request
from tests.support.history import GOOD, recorded, series, store
from tests.support.runs import ECHO, make_skill

pytestmark = pytest.mark.slow
BRANCH = "skill-eval-history"
PUSH = {"repository": {"default_branch": "main"}}
ON_MAIN = {"GITHUB_EVENT_NAME": "push", "GITHUB_REF": "refs/heads/main"}


@pytest.fixture
def remote(here, tmp_path_factory):
    bare = tmp_path_factory.mktemp("remote")
    git(bare, "init", "-q", "--bare")
    make_skill(here, {"a": {}})
    commit(here)
    git(here, "remote", "add", "origin", str(bare))
    git(here, "push", "-q", "origin", "main")
    return bare


@pytest.fixture
def step(action, remote, tmp_path_factory):
    def run(event=PUSH, env=ON_MAIN, **inputs):
        usual = {
            **ECHO,
            "skill_path": "guide",
            "history_branch": BRANCH,
            "out": tmp_path_factory.mktemp("out"),
        }
        return action(event=event, env=env, **usual | inputs)

    return run


def files_on(remote):
    return git(remote, "ls-tree", "-r", "--name-only", BRANCH).splitlines()


def records_on(remote):
    return [name for name in files_on(remote) if name.startswith("history/")]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_each_push_adds_a_record_and_leaves_the_checkout_alone(step, remote, here, tmp_path_factory):
    before = snapshot(here)
    steps = [step(), step()]
    assert [each.annotations("warning") for each in steps] == [[], []]
    assert snapshot(here) == before
    assert set(files_on(remote)) - set(records_on(remote)) == {
        ".nojekyll",
        "index.html",
        "skill-eval-history.json",
    }
    clone = tmp_path_factory.mktemp("clone")
    git(clone, "clone", "-q", "-b", BRANCH, str(remote), ".")
    assert [each["commit"] for each in recorded(clone)] == [git(here, "rev-parse", "HEAD")] * 2
    everything = git(remote, "log", "-p", BRANCH) + steps[0].log
    assert TOKEN not in everything
    assert base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode() not in everything


@pytest.mark.parametrize(
    ("name", "ref", "event", "inputs"),
    [
        ("push", "refs/heads/main", PUSH, {"history_branch": ""}),
        ("push", "refs/heads/main", PUSH, {"pr_number": 7}),
        ("push", "refs/heads/main", PUSH, {"shard": "1/1"}),
        ("push", "refs/heads/main", PUSH, {"dry_run": True}),
        ("push", "refs/heads/topic", PUSH, {}),
        ("push", "refs/tags/main", PUSH, {}),
        ("pull_request", "refs/heads/main", pull_request(), {}),
        ("pull_request_target", "refs/heads/main", pull_request(), {}),
        ("issue_comment", "refs/heads/main", PUSH, {}),
        ("workflow_run", "refs/heads/main", PUSH, {}),
        ("workflow_dispatch", "refs/heads/main", PUSH, {}),  # It has checked out another commit.
    ],
)
def test_nothing_else_writes(step, remote, name, ref, event, inputs):
    done = step(event, {"GITHUB_EVENT_NAME": name, "GITHUB_REF": ref, "GITHUB_SHA": "3" * 40}, **inputs)
    assert done.exit_code == 0
    assert git(remote, "for-each-ref", "--format=%(refname)") == "refs/heads/main"


def test_a_scheduled_run_writes(step, remote, here):
    step({}, {"GITHUB_EVENT_NAME": "schedule", "GITHUB_SHA": git(here, "rev-parse", "HEAD")})
    assert len(records_on(remote)) == 1


@pytest.mark.parametrize(("branch", "words"), [("main", "is left alone"), ("two words", "no valid name")])
def test_a_branch_that_is_not_ours_is_left_alone(step, remote, branch, words):
    before = git(remote, "for-each-ref")
    done = step(history_branch=branch)
    (warning,) = done.annotations("warning")
    assert words in warning
    assert (done.exit_code, git(remote, "for-each-ref")) == (0, before)


def test_a_refused_push_is_a_warning(step, remote, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    write(remote, {"hooks/pre-receive": "#!/bin/sh\necho protected branch >&2\nexit 1\n"})
    done = step()
    (warning,) = done.annotations("warning")
    assert "protected branch" in warning
    assert "contents: write" in warning
    assert (done.exit_code, done.outputs["status"]) == (0, "passed")


def test_a_missing_remote_is_a_warning(step, here):
    git(here, "remote", "set-url", "origin", str(here / "gone"))
    done = step()
    assert done.exit_code == 0
    assert "could not be updated" in done.annotations("warning")[-1]


def test_a_writer_that_is_overtaken_adds_to_what_the_other_left(remote, here, monkeypatch):
    store(series(GOOD, GOOD, GOOD, GOOD), here / "out")
    records, branch, real_run = (
        list_records(here / "out"),
        DataBranch(str(remote), BRANCH, {}),
        subprocess.run,
    )
    rivals = []

    def run_after_the_rival(command, **options):
        if "push" in command and rivals:
            branch.add(rivals.pop())
        return real_run(command, **options)

    monkeypatch.setattr(subprocess, "run", run_after_the_rival)
    for own, rival in (records[:2], records[2:]):  # First with no branch yet, and then with one.
        rivals.append(rival)
        branch.add(own)
    assert records_on(remote) == [f"history/{record.name}" for record in records]
    assert git(remote, "rev-list", "--count", BRANCH) == "4"
    assert "4 runs" in git(remote, "show", f"{BRANCH}:index.html")


def test_writers_at_once_lose_nothing(remote, here):
    store(series(*[GOOD] * 4), here / "out")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(DataBranch(str(remote), BRANCH, {}).add, list_records(here / "out")))
    assert len(records_on(remote)) == 4


def test_the_comment_marks_a_case_that_is_flaky_on_main(step, remote, here, github, tmp_path_factory):
    answer = tmp_path_factory.mktemp("agent") / "answer"
    make_skill(here, {"a": {}, "b": {"checks": [{"output_contains": "never"}]}})
    agent = {"agent_command": f"sh -c 'cat {answer}'", "no_cache": True}
    for text in ("hello", "bye", "hello"):
        answer.write_text(text, encoding="utf-8")
        step(**agent)
    answer.write_text("bye", encoding="utf-8")
    done = step(pull_request(), {}, **agent)
    lines = [line for line in github.comments[0]["body"].splitlines() if line.startswith("- guide/")]
    assert ["(flaky on main: passed 2 of 3)" in line for line in lines] == [True, False]
    assert (done.exit_code, len(records_on(remote))) == (1, 3)


def test_with_no_origin_the_token_goes_to_the_server_and_is_never_shown(step, here, github):
    git(here, "remote", "remove", "origin")
    done = step()
    login = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert github.calls[0].path.startswith("/o/r/info/refs")
    assert github.calls[0].headers["AUTHORIZATION"] == f"basic {login}"
    assert (done.exit_code, bool(done.annotations("warning"))) == (0, True)
    assert not any(secret in done.log + done.summary for secret in (TOKEN, login))
