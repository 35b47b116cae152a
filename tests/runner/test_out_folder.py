"""Nothing in `--out`, or beside the evals, is lost or mixed."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from skill_eval import InputError, runner
from skill_eval.errors import SkillEvalError
from skill_eval.reports import writing
from skill_eval.runner.store import Store
from skill_eval.settings import Settings
from tests.support import ROOT, write
from tests.support.runs import ECHO, make_skill, run, wait_until

OUT = Path("out")
REPORTS = ["results.json", "summary.md", "report.html", "junit.xml"]
THEIRS = {
    "run.json": '{"mine": 1}',
    "results.json": '{"format": 1, "scores": []}',
    "summary.md": "## My notes: passed, mostly\n",
    "report.html": "<!doctype html><p>Coverage",
    "junit.xml": '<?xml version="1.0"?>\n<testsuites name="pytest tests"/>',
}
TRIAL = OUT / "trials/guide/a/with-skill-0.json"


@pytest.fixture(autouse=True)
def guide(here):
    return make_skill(here, {"a": {}, "b": {}})


def run_into(out=OUT, **settings):
    return run(**{**ECHO, "out": out, **settings})


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def run_shards():
    for number in (1, 2):
        run_into(f"shards/{number}", shard=f"{number}/2")


@pytest.mark.parametrize("name", [*THEIRS, "trials", "trials/a.csv"])
def test_a_folder_with_someone_elses_file_is_refused_and_left_as_it_was(here, name):
    before = contents(write(OUT, {name: THEIRS.get(name, "mine")}))
    with pytest.raises(InputError, match=f"{name.split('/')[0]} was not written by skill-eval"):
        run_into(agent_command=f"touch {here}/spent")
    assert contents(OUT) == before
    assert not (here / "spent").exists()


@pytest.mark.parametrize("name", THEIRS)
def test_someone_elses_file_in_place_of_ours_is_refused(name):
    run_into()
    write(OUT, {name: THEIRS[name]})
    with pytest.raises(InputError, match=f"{name} was not written"):
        run_into()


def test_report_does_not_replace_someone_elses_file():
    run_into()
    write(OUT, {"summary.md": "mine"})
    with pytest.raises(InputError, match=r"summary\.md was not written"):
        runner.report(OUT)


def test_merge_does_not_replace_someone_elses_file():
    run_shards()
    write(OUT, THEIRS)
    with pytest.raises(InputError, match="were not written"):
        runner.merge([Path("shards")], OUT)


def test_a_file_that_appears_during_the_run_is_kept(here):
    with pytest.raises(SkillEvalError, match=r"summary\.md was not written") as raised:
        run_into(agent_command=f"sh -c 'echo mine > {here}/out/summary.md'")
    assert raised.value.exit_code == 3
    assert (OUT / "summary.md").read_text() == "mine\n"


def test_files_added_to_our_folder_outlive_the_next_run():
    run_into()
    added = {
        "notes.md": "mine",
        "trials/notes.csv": "mine",
        "trials/_files/notes": "mine",
        "trials/guide/a/notes.json": "mine",
        "trials/guide/a/with-skill-7.json": "mine",
        "trials/guide/a/copy-0.json": TRIAL.read_bytes(),
    }
    write(OUT, added)
    assert runner.report(OUT).results.totals.trials == 2
    run_into(case="b")
    assert [name for name in added if not (OUT / name).exists()] == []
    assert not TRIAL.exists()


def test_the_last_runs_trials_leave_no_folder_behind():
    run_into()
    run_into(case="b")
    assert not TRIAL.parent.exists()


def test_someone_elses_file_where_a_trial_goes_is_refused():
    run_into(case="b")
    write(Path(), {TRIAL: '{"mine": 1}'})
    with pytest.raises(InputError, match=r"with-skill-0\.json was not written"):
        run_into()


def test_an_existing_gitignore_is_kept():
    write(Path(".skill-eval"), {".gitignore": "trials\n"})
    run_into(".skill-eval")
    assert Path(".skill-eval/.gitignore").read_text() == "trials\n"


@pytest.mark.parametrize("name", ["summary.md", "run.json", "trials", "trials/guide", "trials/_files"])
def test_nothing_is_written_through_a_link(here, name):
    run_into()
    (OUT / "trials/_files").mkdir(exist_ok=True)
    shutil.copytree(OUT, "kept")
    before = contents("kept")
    shutil.move(OUT / name, "moved")
    (OUT / name).symlink_to(here / "kept" / name)
    with pytest.raises(InputError, match=f"{name} was not written"):
        run_into()
    assert contents("kept") == before


def test_a_folder_of_the_released_version_is_ours():
    shutil.copytree(ROOT / "tests/stored/format-1/out", OUT)
    run_into()
    left = sorted(path.relative_to(OUT / "trials").as_posix() for path in contents(OUT / "trials"))
    assert left == ["guide/a/with-skill-0.json", "guide/b/with-skill-0.json"]


@pytest.mark.parametrize("damage", ["", "{", "\0\0\0", "{}", '{"format": 1}'])
def test_a_damaged_folder_is_still_ours(damage):
    run_into()
    (OUT / ".skill-eval.lock").unlink()
    write(Path(), dict.fromkeys([OUT / "run.json", OUT / "results.json", TRIAL], damage))
    assert run_into().status == "passed"


@pytest.mark.parametrize("agent", ["echo hello", "echo no", "false"])
def test_every_report_that_we_write_is_known_again(agent):
    run_into(agent_command=agent, max_retries=0)
    (OUT / ".skill-eval.lock").unlink()
    assert set(Store(OUT).own_files(Store(OUT).read_run())) >= {OUT / name for name in REPORTS}


def waiting_agent(here):
    script = f"touch {here}/started; until [ -e {here}/go ]; do sleep 0.05; done; echo hello"
    return f"sh -c '{script}'"


def test_a_second_thread_is_refused_while_the_first_runs(here):
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(run_into, agent_command=waiting_agent(here))
        try:
            wait_until((here / "started").exists)
            with pytest.raises(InputError, match="another skill-eval is using this folder"):
                run_into(agent_command="echo no")
        finally:
            (here / "go").touch()
    assert first.result().status == "passed"


def test_the_lock_ends_with_a_killed_run(here):
    arguments = ["guide", "--out=out", "--agent=command", f"--agent-command={waiting_agent(here)}"]
    with subprocess.Popen([sys.executable, "-m", "skill_eval", *arguments]) as first:
        try:
            wait_until((here / "started").exists)
            with pytest.raises(InputError, match="another skill-eval"):
                runner.report(OUT)
        finally:
            first.kill()
    try:
        assert run_into().status == "passed"
    finally:
        (here / "go").touch()


@pytest.mark.parametrize("busy", ["out", "shards/2"])
def test_merge_refuses_a_folder_that_is_in_use(busy):
    run_shards()
    with Store(Path(busy)).locked(), pytest.raises(InputError, match="another skill-eval"):
        runner.merge([Path("shards")], OUT)


def test_regrade_refuses_a_folder_that_is_in_use():
    run_into()
    with Store(OUT).locked(), pytest.raises(InputError, match="another skill-eval"):
        runner.regrade(OUT, Settings(), {})


def test_regrade_does_not_replace_someone_elses_file():
    run_into()
    write(Path(), {TRIAL: '{"mine": 1}'})
    with pytest.raises(InputError, match=r"with-skill-0\.json was not written"):
        runner.regrade(OUT, Settings(), {})


def test_a_read_only_run_can_be_reported(monkeypatch):
    results = run_into()
    real_open = os.open

    def refuse(*arguments, **options):
        raise OSError(30, "Read-only file system")

    # Permissions would not stop root.
    monkeypatch.setattr(writing, "write_atomically", refuse)
    monkeypatch.setattr(
        os,
        "open",
        lambda path, *rest, **options: (
            refuse() if ".lock" in str(path) else real_open(path, *rest, **options)
        ),
    )
    outcome = runner.report(OUT)
    assert outcome.results == results
    assert "could not be written again: Read-only file system" in outcome.messages[0]


@pytest.mark.parametrize("setting", ["out", "cache_dir"])
@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("guide", "is copied into trials"),
        ("guide/scripts", "would run without tool.py"),
        ("guide/evals/project", "is copied into trials"),
        ("guide/evals/project/src", "would run without main.py"),
        ("shared", "would run without style.md"),
    ],
)
def test_a_folder_that_would_hide_files_from_trials_is_refused(here, setting, folder, message):
    files = {"scripts/tool.py": "", "evals/project/src/main.py": ""}
    make_skill(here, {"a": {"fixture": "project"}}, files=files, body="See [the style](../shared/style.md).")
    write(here, {"shared/style.md": "Be brief."})
    subprocess.run(["git", "init", "-q"], check=True)
    with pytest.raises(InputError, match=f"--{setting.replace('_', '-')}: .*{message}"):
        run(**ECHO, **{setting: folder})


def test_a_folder_that_would_hide_a_plugins_files_is_refused(here):
    files = {".claude-plugin/plugin.json": '{"name": "team"}', "bin/tool": "#!/bin/sh\n"}
    make_skill(write(here / "team", files) / "skills", {"a": {}})
    with pytest.raises(InputError, match="would run without tool"):
        run("team/skills/guide", **ECHO, out="team/bin")


@pytest.mark.parametrize("folder", ["guide/runs", "guide/evals/runs", "guide/evals", "."])
def test_a_folder_that_hides_nothing_serves_again_and_again(folder):
    run_into(folder, cache_dir="guide/cache")
    assert run_into(folder, cache_dir="guide/cache").totals.reused == 2


@pytest.mark.parametrize(
    ("export", "name"),
    [("report", "REPORT.md"), ("report", "SUGGESTIONS.md"), ("evals-results", "results/summary.md")],
)
def test_an_export_over_someone_elses_file_is_refused_before_the_run(guide, export, name):
    write(guide / "evals", {name: "# Eval summary: guide\n\n2026-03-04, 2 evals\n"})
    with pytest.raises(InputError, match=f"{name}: it was not written by skill-eval"):
        run_into(export=export)
    assert not OUT.exists()


def test_an_export_replaces_an_earlier_export(guide):
    run_into(export="report,evals-results")
    run_into(export="report,evals-results", case="b")
    assert "1 of 2 cases" in (guide / "evals/REPORT.md").read_text("utf-8")
    assert sorted(path.name for path in guide.glob("evals/results/*/*.md")) == ["eval-b.md"]


def test_another_tools_results_in_the_same_layout_are_kept(guide):
    theirs = {
        "eval-a.md": "# Eval a — With Skill\n\n- Skill: guide\n",
        "eval-a-grading.json": json.dumps({"eval_id": "a", "run": "with-skill", "assertion_results": []}),
    }
    folder = write(guide / "evals/results/with-skill", theirs)
    run_into(export="evals-results")
    assert {name: (folder / name).read_text("utf-8") for name in theirs} == theirs
    assert (folder / "eval-a.run-2.md").exists()
