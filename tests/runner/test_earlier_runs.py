"""The runs before the latest stay readable, share their files, and are pruned without loss."""

import json
import re
import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval import InputError, runner
from skill_eval.runner import earlier_runs, store
from skill_eval.runner.store import Store
from tests.support import ROOT, write
from tests.support.runs import ECHO, make_skill, run

OUT = Path(".skill-eval")
EARLIER = OUT / "earlier-runs"


@pytest.fixture(autouse=True)
def guide(here, monkeypatch):
    monkeypatch.setattr(earlier_runs, "RUNS_KEPT", 3)
    return make_skill(here, {"a": {}, "b": {}})


def run_writing(text, **settings):
    """The agent writes one file that every run has, and one with `text`."""
    command = f"sh -c 'echo same > same.txt; echo {text} > own.txt; echo hello'"
    return run(agent="command", agent_command=command, **{"case": "a", **settings})


def numbers():
    return [each.number for each in earlier_runs.list_earlier_runs(OUT)]


def files_of(folder):
    stored = Store(folder)
    changes = stored.read_trials()[0].attempt.changes
    return [stored.blobs.get(change.blob).decode().strip() for change in changes]


def blobs():
    return sorted(path.read_text().strip() for path in OUT.rglob("_files/*"))


def test_running_one_case_leaves_the_whole_run_to_report_on():
    whole = run(**ECHO)
    run(**ECHO, case="a")
    latest = (OUT / "report.html").read_bytes()
    assert runner.report(earlier_runs.find_run(OUT, 1)).results == whole
    assert (EARLIER / "1/report.html").is_file()
    assert (OUT / "report.html").read_bytes() == latest
    assert skill_eval.read().totals.cases_run == 1


def test_old_runs_go_with_the_files_that_only_they_use():
    for text in "vwxy":
        run_writing(text)
        for number in numbers():
            runner.report(EARLIER / str(number))
    assert sorted(path.name for path in EARLIER.iterdir()) == ["2", "3", "_files"]
    assert [files_of(EARLIER / "2"), files_of(EARLIER / "3")] == [["w", "same"], ["x", "same"]]
    assert blobs() == ["same", "w", "x", "y"]
    assert sorted(path.read_text() for path in OUT.glob("trials/_files/*")) == ["same\n", "y\n"]


def test_an_earlier_runs_page_names_the_folders_that_hold_its_files():
    for text in "xy":
        run_writing(text)
    runner.report(EARLIER / "1")
    page = (EARLIER / "1/report.html").read_text("utf-8")
    folders = json.loads(re.search(r'"blobFolders": ?(\[.*?\])', page)[1])
    found = {path.read_text().strip() for folder in folders for path in (EARLIER / "1" / folder).iterdir()}
    assert found >= {"same", "x"}


def test_reruns_that_reuse_everything_push_no_run_out():
    for text in "vwxxxx":
        run_writing(text)
    assert numbers() == [3, 2, 1]
    run_writing("y")
    assert numbers() == [3, 2]


def test_a_run_that_a_later_one_repeats_goes_first():
    for text in "vwxwxw":
        run_writing(text)
    assert [files_of(EARLIER / str(number))[0] for number in numbers()] == ["x", "v"]


def test_pruning_leaves_other_peoples_files_and_runs():
    run_writing("v", out=EARLIER / "2")
    run_writing("v")
    run_writing("w")
    theirs = {"1/notes.md": "mine", "1/trials/notes.md": "mine", "_files/notes": "mine", "notes": "mine"}
    write(EARLIER, theirs)
    run_writing("x")
    run_writing("y")
    assert numbers() == [4, 3]
    assert all((EARLIER / name).is_file() for name in theirs)
    assert not (EARLIER / "1/run.json").exists()
    assert files_of(EARLIER / "2") == ["v", "same"]


@pytest.mark.parametrize("change", ["renamed", "newer"])
def test_a_run_that_cannot_be_listed_keeps_its_files(change):
    run_writing("v")
    run_writing("w")
    folder = EARLIER / "1"
    if change == "renamed":
        folder = folder.rename(EARLIER / "before-the-rewrite")
    else:
        write(folder, {"overview.json": '{"format": 99}'})
    for text in "xyz":
        run_writing(text)
    assert files_of(folder) == ["v", "same"]


class Killed(BaseException):
    pass


@pytest.mark.slow
@pytest.mark.parametrize("step", range(1, 14))
def test_a_kill_at_any_step_loses_no_run_and_leaves_nothing_behind(monkeypatch, step):
    for text in "vwx":
        run_writing(text)
    steps = iter(range(1, 1000))

    def deadly(real):
        def call(path, *arguments, **options):
            if "earlier-runs" in f"{path}{arguments[:1]}" and next(steps) == step:
                raise Killed
            return real(path, *arguments, **options)

        return call

    with monkeypatch.context() as patch, pytest.raises(Killed):
        for module in (store, earlier_runs):
            patch.setattr(module, "write_atomically", deadly(module.write_atomically))
        for name in ("unlink", "replace"):
            patch.setattr(Path, name, deadly(getattr(Path, name)))
        run_writing("y")
    assert all(files_of(EARLIER / str(number))[1] == "same" for number in numbers())
    run_writing("y")
    run_writing("z")
    assert [files_of(EARLIER / str(number))[0] for number in numbers()] == ["y", "x"]
    assert len(list(EARLIER.glob("*/overview.json"))) == 2
    assert blobs() == ["same", "x", "y", "z"]


def test_a_released_run_is_kept_byte_for_byte():
    released = ROOT / "tests/stored/format-1/out"
    shutil.copytree(released, OUT)
    run(**ECHO)
    assert (EARLIER / "1/run.json").read_bytes() == (released / "run.json").read_bytes()
    assert skill_eval.read(EARLIER / "1") == skill_eval.read(released)
    assert files_of(EARLIER / "1")


def test_secrets_stay_masked(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "sesame-1234567890")
    run_writing("$MY_TOKEN", pass_env="MY_TOKEN")
    run_writing("w")
    runner.report(EARLIER / "1")
    assert numbers() == [1]
    assert not [path for path in OUT.rglob("*") if path.is_file() and b"sesame" in path.read_bytes()]


def test_merge_takes_each_shards_latest_run_and_keeps_its_own_last():
    run(**ECHO)
    for command in ("echo no", "echo hello"):
        for number in (1, 2):
            run(agent="command", agent_command=command, out=f"shards/{number}", shard=f"{number}/2")
    assert runner.merge([Path("shards")], OUT).results.status == "passed"
    assert numbers() == [1]


@pytest.mark.parametrize("out", ["guide/runs", "guide/evals", "guide/evals/runs", "."])
def test_earlier_runs_are_taken_for_neither_cases_nor_a_skills_files(out):
    assert [run(**ECHO, out=out).totals.reused for _ in range(3)] == [0, 2, 2]
    assert list(skill_eval.load("guide").all_problems()) == []


def test_an_earlier_run_is_not_written_over():
    run_writing("v")
    run_writing("w")
    with pytest.raises(InputError, match="holds an earlier run"):
        run_writing("x", out=EARLIER / "1")
    assert files_of(EARLIER / "1") == ["v", "same"]


def test_nothing_is_kept_through_a_link(here):
    run_writing("v")
    (here / "elsewhere").mkdir()
    EARLIER.symlink_to(here / "elsewhere")
    with pytest.raises(InputError, match="earlier-runs was not written by skill-eval"):
        run_writing("w")


def test_an_unknown_number_lists_the_known_ones():
    for text in "vwx":
        run_writing(text)
    with pytest.raises(InputError, match=r"has no run 7\. Choose from 2 and 1, or leave out --run"):
        earlier_runs.find_run(OUT, 7)
