import base64

import pytest

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.github.changes import only_touched
from skill_eval.github.event import Event
from skill_eval.github.merge_base import CommitHistory
from skill_eval.settings import Settings
from skill_eval.system.git import merge_base
from tests.support import skill_md, write
from tests.support.github import TOKEN, commit, git, merge_for_pull_request, shallow_checkout


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Since topic left main, it has had 60 commits and main has had one."""
    folder = write(tmp_path_factory.mktemp("origin"), {"old name.txt": "text", "theirs.txt": "1"})
    commit(folder)
    git(folder, "tag", "fork-point")
    git(folder, "checkout", "-q", "-b", "topic")
    git(folder, "mv", "old name.txt", "né.txt")
    for _ in range(60):
        git(folder, "commit", "-q", "--allow-empty", "-m", "step")
    git(folder, "checkout", "-q", "main")
    commit(write(folder, {"theirs.txt": "2"}))
    merge_for_pull_request(folder)
    return folder


def history(origin, checkout, base="main"):
    event = Event(head_sha=git(origin, "rev-parse", "topic"), base=git(origin, "rev-parse", base))
    return CommitHistory(checkout, event, "", {})


@pytest.mark.parametrize(
    ("checked_out", "expected"), [("refs/pull/7/merge", "main"), ("topic", "fork-point")]
)
@pytest.mark.parametrize("ref", ["auto", "main", "origin/main"])
def test_a_shallow_checkout_gets_the_merge_base(origin, tmp_path, checked_out, expected, ref):
    checkout = shallow_checkout(origin, checked_out, tmp_path)
    refs = git(checkout, "for-each-ref")
    found = history(origin, checkout).base_commit(ref)
    assert merge_base(checkout, found) == found == git(origin, "rev-parse", expected)
    assert (git(checkout, "status", "--porcelain"), git(checkout, "for-each-ref")) == ("", refs)


@pytest.mark.parametrize("checked_out", ["refs/pull/7/merge", "topic"])
def test_changed_files_are_the_pull_requests_own_even_with_a_stale_base(origin, tmp_path, checked_out):
    checkout = shallow_checkout(origin, checked_out, tmp_path)
    assert history(origin, checkout, base="fork-point").changed_files() == ["né.txt", "old name.txt"]


def test_a_full_clone_stays_full(origin, tmp_path):
    git(tmp_path, "clone", "-q", "--single-branch", "--branch=topic", origin.as_uri(), ".")
    assert history(origin, tmp_path).base_commit() == git(origin, "rev-parse", "fork-point")
    assert git(tmp_path, "rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize("ref", ["no-such-branch", "--upload-pack=false"])
def test_an_unknown_ref_names_the_input_and_the_mend(origin, tmp_path, ref):
    with pytest.raises(InputError, match=r"(?s)input base-ref.*fetch-depth: 0"):
        history(origin, shallow_checkout(origin, "topic", tmp_path)).base_commit(ref)


def test_a_fetch_sends_the_token_and_leaves_it_in_no_file(origin, tmp_path, github):
    checkout = shallow_checkout(origin, "topic", tmp_path)
    git(checkout, "remote", "set-url", "origin", f"{github.url}/o/r")
    git(checkout, "config", f"http.{github.url}/.extraheader", "X-Left-By-Checkout: 1")
    with pytest.raises(InputError):
        CommitHistory(checkout, Event(server_url=github.url, base="main"), TOKEN, {}).base_commit()
    basic = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
    assert github.calls[0].headers["AUTHORIZATION"] == f"basic {basic}"
    assert "X-Left-By-Checkout" not in github.calls[0].headers
    assert basic not in (checkout / ".git/config").read_text()


@pytest.mark.parametrize(
    ("changed", "touched"),
    [
        ("skills/tf/SKILL.md", ["tf"]),
        ("skills/tf-guide/references/deleted.md", ["tf-guide"]),
        ("common/rules.md", ["tf"]),
        ("fixtures/app/main.py", ["tf-guide"]),
        ("skills", ["tf", "tf-guide"]),
        ("skills/README.md", []),
    ],
)
def test_a_change_touches_the_skills_that_hold_or_use_it(here, changed, touched):
    case = "prompt: Hi\ncriteria: [Says hello]\n"
    files = {f"skills/{name}/SKILL.md": skill_md(name) for name in ("tf", "tf-guide")}
    files |= {"skills/tf/evals/a.yaml": case, "common/rules.md": "", "fixtures/app/main.py": ""}
    write(here, files | {"skills/tf-guide/evals/a.yaml": case + "fixture: ../../../fixtures/app"})
    commit(here)
    (here / "skills/tf/shared").symlink_to("../../common")
    catalog = only_touched(loading.discover([here / "skills"], Settings(), {}), [here / changed])
    assert [suite.name for suite in catalog.suites] == touched
