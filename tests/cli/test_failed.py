"""`run --failed`: what failed or broke last time."""

import shutil
from pathlib import Path

import pytest

import skill_eval
from skill_eval.runner.store import Store
from tests.support import write
from tests.support.runs import ECHO, make_skill, run

AGENT = ("--agent=command", "--agent-command=echo hello")
FAILS = {"checks": [{"output_contains": "goodbye"}]}
BREAKS = {"setup": "exit 1"}


@pytest.fixture(autouse=True)
def guide(here):
    return make_skill(here, {"a": {}, "b": FAILS, "c": FAILS})


def cases_run(out=".skill-eval"):
    return [f"{suite.name}/{case.id}" for suite in skill_eval.read(out).suites for case in suite.cases]


def test_it_runs_what_failed_or_broke_until_nothing_is_left(call, here):
    make_skill(here, {"c": BREAKS})
    run(**ECHO, max_retries=0)
    text = call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide/b", "guide/c"]
    assert "1 failure was reused and not run again. For new attempts, run with --no-cache." in text

    make_skill(here, {"b": {}, "c": {}})
    text = call("run", "--failed", *AGENT)
    assert "Only 2 of 3 cases ran.\nReport: " in text
    assert "no verdict on a whole suite" in Path(".skill-eval/summary.md").read_text("utf-8")
    assert call("run", "--failed", *AGENT) == "Nothing to run: no case failed or broke last time.\n"


def test_a_partial_run_settles_only_its_own_cases(call, here):
    run(**ECHO)
    make_skill(here, {"b": {}})
    run(**ECHO, case="b")
    call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide/c"]


def test_the_comparison_is_taken_over_and_other_flags_are_named(call):
    run(**ECHO, baseline=True, trials=2, timeout=60)
    text = call("run", "--failed", *AGENT, code=1)
    assert skill_eval.read().totals.trials == 2 * 2 * 2
    assert "They are compared as they were last time, with --baseline and --trials." in text
    assert "warning: these cases last ran with --timeout, which you did not give now." in text
    call("run", "--failed", "--no-baseline", *AGENT, code=1)
    assert skill_eval.read().totals.trials == 2 * 2


def test_a_case_that_failed_on_one_model_runs_on_all(call):
    run(**ECHO, models="one,two", trials=1, case="b")
    call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide@one/b", "guide@two/b"]
    call("run", "--failed", "--model=three", *AGENT, code=1)
    assert cases_run() == ["guide/b"]


def test_a_forgotten_flag_is_named_even_if_the_run_cannot_start(call):
    run(**ECHO)
    assert "last ran with --agent and --agent-command" in call("run", "--failed", code=2)


def test_a_failed_run_is_not_one_of_triggers(call):
    run(**ECHO)
    assert "left for `skill-eval run --failed`: guide/b and guide/c." in call("triggers", "--failed", code=2)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["other"], ["other/x"]),
        (["--case=b", "--case=a"], ["guide/b"]),
        (["guide/evals/c.yaml"], ["guide/c"]),
    ],
)
def test_paths_and_filters_narrow_it(call, here, words, expected):
    make_skill(here, {"x": FAILS}, name="other")
    run(".", **ECHO)
    text = call("run", "--failed", *words, *AGENT, code=1)
    assert cases_run() == expected
    assert "left out by the paths or filters given" in text
    assert "deleted" not in text


def test_with_no_path_it_goes_where_the_failures_are(call, here, monkeypatch):
    monkeypatch.chdir(write(here / "elsewhere", {"broken/SKILL.md": "", "broken/evals/a.yaml": "prompt: ["}))
    run("../guide", **ECHO)
    call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide/b", "guide/c"]


def test_it_finds_the_folder_that_a_settings_file_names(call, guide):
    write(guide, {"evals/eval-config.yaml": "out: ../../results\n"})
    run(**ECHO)
    call("run", "--failed", *AGENT, code=1)
    assert cases_run("results") == ["guide/b", "guide/c"]


@pytest.mark.parametrize("name", ["a, b", "[ab]", "100%41", "*"])
def test_a_name_is_no_pattern(call, here, name):
    make_skill(here, {"b": {}, "c": {}, name: FAILS})
    run(**ECHO)
    call("run", "--failed", *AGENT, code=1)
    assert cases_run() == [f"guide/{name}"]


def test_a_case_that_is_gone_is_named(call, guide):
    run(**ECHO)
    (guide / "evals/b.yaml").rename(guide / "evals/new.yaml")
    assert "since renamed or deleted: guide/b." in call("run", "--failed", *AGENT, code=1)
    (guide / "evals/c.yaml").unlink()
    assert "since renamed or deleted: guide/c." in call("run", "--failed", *AGENT, code=2)
    (guide / "evals/new.yaml").unlink()
    run(**ECHO)
    assert call("run", "--failed", *AGENT).startswith("Nothing to run: no case failed")


def test_a_file_that_does_not_load_is_not_taken_for_a_deleted_one(call, guide):
    run(**ECHO)
    write(guide, {"evals/b.yaml": "prompt: ["})
    text = call("run", "--failed", *AGENT, code=2)
    assert "b.yaml:" in text
    assert "deleted" not in text


def test_a_run_from_another_machine_is_matched_by_name(call, here, monkeypatch):
    monkeypatch.chdir(make_skill(here / "ci", {"a": {}, "b": FAILS}).parent)
    run(**ECHO, out=here / "download")
    monkeypatch.chdir(here)
    shutil.rmtree("ci")
    call("run", "--failed", "--out=download", *AGENT, code=1)
    assert cases_run("download") == ["guide/b"]


def interrupt(*unreached):
    store = Store(Path(".skill-eval"))
    store.write_run(store.read_run().model_copy(update={"interrupted": True}))
    for case in unreached:
        shutil.rmtree(store.folder / "trials/guide" / case)


def test_cases_that_an_interrupted_run_did_not_reach_did_not_fail(call):
    run(**ECHO)
    interrupt("c")
    assert "The last run was interrupted" in call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide/b"]


def test_an_interrupted_run_with_no_failure_is_no_success(call):
    run(**ECHO)
    interrupt("b", "c")
    assert "Run without --failed to finish it." in call("run", "--failed", *AGENT, code=2)


def test_a_failed_gate_with_no_failed_case_is_no_success(call):
    run(**ECHO, case="a", min_lift=10, trials=1)
    assert "although the last run's result is" in call("run", "--failed", *AGENT, code=2)


def test_a_shard_gives_its_own_failures(call):
    run(**ECHO, shard="2/2")
    assert "Leave out --shard" in call("run", "--failed", "--shard=2/2", *AGENT, code=2)
    call("run", "--failed", *AGENT, code=1)
    assert cases_run() == ["guide/b"]


def test_no_last_run(call):
    assert ".skill-eval holds no run" in call("run", "--failed", *AGENT, code=2)


def test_a_dry_run_plans_only_the_failures(call):
    run(**ECHO)
    assert "only the 2 cases that failed" in call("run", "--failed", "--dry-run", *AGENT)
    assert len(cases_run()) == 3
