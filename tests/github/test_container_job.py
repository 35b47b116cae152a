"""In a container job the checkout belongs to another user."""

import json
import os
from pathlib import Path

import pytest

from skill_eval.system import git
from tests.support import skill_md, write
from tests.support.github import commit, merge_for_pull_request, pull_request, shallow_checkout
from tests.support.github import git as run_git
from tests.support.steps import RECITE, skill


@pytest.fixture
def give_away(monkeypatch):
    """`give_away(folder)` makes git see another owner."""

    def change_owner(folder):
        if os.geteuid() != 0:
            monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
            return
        for path in (folder, *folder.rglob("*")):
            os.lchown(path, 1001, 1001)

    return change_owner


@pytest.fixture
def event(here, tmp_path_factory, monkeypatch, give_away):
    """A pull request that breaks one of two skills, checked out in a folder of the workspace."""
    origin = tmp_path_factory.mktemp("origin")
    base = commit(write(origin, skill("guide") | skill("other")))
    run_git(origin, "checkout", "-q", "-b", "topic")
    head = commit(write(origin, {"guide/SKILL.md": skill_md(body="broken")}))
    merge_for_pull_request(origin)
    checkout = shallow_checkout(origin, "refs/pull/7/merge", here / "checkout")
    # Only the checkout has another owner: the origin is a mock of GitHub's server.
    upload = "env -u GIT_TEST_ASSUME_DIFFERENT_OWNER git-upload-pack"
    run_git(checkout, "config", "remote.origin.uploadpack", upload)
    give_away(checkout)
    monkeypatch.setenv("GITHUB_WORKSPACE", str(here))
    return pull_request(head_sha=head, base_sha=base)


def suites_of(step):
    return json.loads(Path(step.outputs["results-path"]).read_text("utf-8"))["suites"]


@pytest.mark.slow
def test_base_ref_fetches_and_compares(action, event):
    step = action(event=event, skill_path="checkout/guide", base_ref="auto", **RECITE)
    assert suites_of(step)[0]["comparisons"][0]["verdict"] == "worse"


@pytest.mark.slow
def test_changed_only_asks_git(action, event):
    step = action(event=event, skill_path="checkout", changed_only="true", **RECITE)
    assert [suite["name"] for suite in suites_of(step)] == ["guide"]


def test_a_checkout_made_without_git_names_the_fix(here, action):
    write(here, skill())
    step = action(skill_path="guide", base_ref="auto", **RECITE)
    assert step.exit_code == 2
    assert "install git before" in step.summary


def test_the_users_git_config_is_left_alone(action, event):
    action(event=event, skill_path="checkout/guide", base_ref="auto", dry_run="true", **RECITE)
    assert not (Path.home() / ".gitconfig").exists()


@pytest.mark.parametrize("workspace", ["", "elsewhere", "repository/inside"])
def test_no_other_repository_is_trusted(here, monkeypatch, give_away, workspace):
    commit(write(here / "repository", {"inside/file": ""}))
    give_away(here / "repository")
    monkeypatch.setenv("GITHUB_WORKSPACE", workspace and str(here / workspace))
    with pytest.raises(git.GitError, match=r"safe\.directory"):
        git.merge_base(here / "repository/inside", "main")


@pytest.mark.parametrize(("folder", "expected"), [(".", ["a/1", "b/2"]), ("a", ["a/1"])])
def test_an_export_holds_the_folder_that_was_asked_for(here, monkeypatch, give_away, folder, expected):
    commit(write(here / "repository", {"a/1": "", "b/2": ""}))
    give_away(here / "repository")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(here / "repository"))
    exported = git.export(here / "repository" / folder, "HEAD", here / "export")
    assert exported == here / "export" / folder
    assert (
        sorted(path.relative_to(here / "export").as_posix() for path in here.glob("export/*/*")) == expected
    )
