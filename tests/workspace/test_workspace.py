"""Fixtures, set-up, and what counts as a change."""

import contextlib
import os
import sys
from pathlib import Path

import pytest

import skill_eval
from skill_eval.agents import AGENTS
from skill_eval.errors import BrokenCaseError
from skill_eval.models.case import Variant
from skill_eval.runner.resolve import resolve_config
from skill_eval.workspace import copy, snapshot
from skill_eval.workspace.factory import WorkspaceFactory
from tests.support import need, write
from tests.support.runs import ECHO, leftovers, make_skill, run, stored_trials, trials


@contextlib.contextmanager
def bench(**settings):
    (suite,) = skill_eval.load("guide", **settings).suites
    config = resolve_config(suite, suite.cases[0], Variant(name="with-skill", skill=suite.skill))
    with (
        WorkspaceFactory(os.environ) as workspaces,
        workspaces.open(suite, suite.cases[0], config, AGENTS["claude-code"]) as opened,
    ):
        yield opened


def test_a_fixture_keeps_dotfiles_modes_and_inner_links_and_is_never_changed(here):
    fixture = {".env": "A=1", "run.sh": "#!/bin/sh", ".git/HEAD": "x", "node_modules/a.js": "x"}
    folder = write(here / "guide/evals/fixture", fixture)
    (folder / "link").symlink_to(folder / ".env")
    make_skill(here, {"a": {"fixture": "fixture", "setup": "echo B=2 > link"}})
    with bench() as opened:
        workspace = opened.trial_env.workspace
        assert sorted(path.name for path in workspace.iterdir()) == [".claude", ".env", "link", "run.sh"]
        assert os.access(workspace / "run.sh", os.X_OK)
        assert ((workspace / ".env").read_text(), opened.changes()) == ("B=2\n", ())
    assert ((folder / ".env").read_text(), leftovers()) == ("A=1", [])


def test_a_fixture_link_that_leads_outside_is_refused(here):
    write(here, {"secret": "x", "fixture/a": "a"})
    Path("fixture/link").symlink_to("../secret")
    with pytest.raises(BrokenCaseError, match="leads outside"):
        copy.copy(Path("fixture"), Path("copy"), fixture=True)


def test_changes_are_kept_byte_for_byte_and_caches_skills_and_link_targets_are_not(here, monkeypatch):
    monkeypatch.setattr(snapshot, "KEPT_PER_FILE", 1000)
    write(here, {"outside/secret": "x"})
    files = [{"path": name, "content": "old"} for name in ("edited", "gone", "same")]
    make_skill(here, {"a": {"files": files}})
    with bench(ignore="*.log") as opened:
        workspace = opened.trial_env.workspace
        unseen = dict.fromkeys(
            ("a/__pycache__/x.pyc", ".terraform/x", "b/run.log", ".claude/skills/guide/new"), "x"
        )
        write(workspace, {"edited": "new", "image": bytes(range(256)), "huge": "x" * 1001, **unseen})
        (workspace / "gone").unlink()
        (workspace / "link").symlink_to(here / "outside")
        os.mkfifo(workspace / "pipe")
        found = {change.path: change for change in opened.changes()}
        assert {path: change.kind for path, change in found.items() if change.kind != "added"} == {
            "edited": "modified",
            "gone": "removed",
        }
        assert found.keys() == {"edited", "gone", "huge", "image", "link", "pipe"}
        assert opened.blobs.get(found["image"].blob) == bytes(range(256))
        assert (opened.blobs.get(found["edited"].before), opened.blobs.get(found["edited"].blob)) == (
            b"old",
            b"new",
        )
        assert (found["link"].blob, found["link"].link) == (None, str(here / "outside"))
        assert "larger than" in found["huge"].not_kept
        assert "not a regular file" in found["pipe"].not_kept


def test_a_failing_setup_is_the_task_s_error(here):
    make_skill(here, {"a": {"setup": "echo no database >&2; exit 3"}})
    (trial,) = trials(run(**ECHO))
    assert (trial.status, trial.cause) == ("error", "task")
    assert "exited with 3: no database" in trial.error


def test_prepare_runs_once_and_its_files_are_installed_but_not_left_in_the_source(here):
    check = {
        "checks": [{"command": "test -f .agents/skills/guide/built && test ! -e .agents/skills/guide/evals"}]
    }
    make_skill(here, {"a": check, "b": check})
    results = run(**ECHO, prepare=f"echo once >> {here}/count; touch built")
    assert (results.status, Path("count").read_text(), Path("guide/built").exists()) == (
        "passed",
        "once\n",
        False,
    )


def test_only_a_failed_trial_s_workspace_is_kept(here):
    make_skill(here, {"fails": {"checks": [{"file_exists": "x"}], "setup": "touch clue"}, "passes": {}})
    run(**ECHO, keep_workspace=True)
    failed, passed = stored_trials()
    assert (Path(failed["workspace"], "clue").exists(), passed["workspace"], len(leftovers())) == (
        True,
        None,
        1,
    )


def test_cases_run_side_by_side_and_a_serial_one_runs_alone(here):
    agent = f"""
        import pathlib, sys, time
        name, here = sys.stdin.read().split()[-1], pathlib.Path({str(here)!r})
        (here / f"{{name}}.began").touch()
        while name != "s" and not all((here / f"{{other}}.began").exists() for other in "ab"):
            time.sleep(0.01)
        alone = all((here / f"{{other}}.ended").exists() for other in "ab")
        (here / f"{{name}}.ended").touch()
        print("hello" if alone or name != "s" else "crowded")
        """
    write(here, {"agent.py": agent})
    make_skill(here, {"0": {"prompt": "s", "serial": True}, "a": {"prompt": "a"}, "b": {"prompt": "b"}})
    assert (
        run(agent="command", agent_command=f"{sys.executable} agent.py", pass_threshold=100).status
        == "passed"
    )


def test_git_has_an_author_and_does_not_see_the_installed_skill(here):
    need("git")
    setup = "git init -q && git add . && git commit -qm start"
    make_skill(here, {"a": {"files": [{"path": "a.txt", "content": "a"}], "setup": setup}})
    with bench() as opened:
        assert opened.trial_env.run("git ls-files; git status --short", timeout_s=60).stdout == "a.txt\n"
