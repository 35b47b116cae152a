"""Paying once: reuse, regrading, budgets and shards."""

import json
import os
import shutil
from pathlib import Path

import pytest

from skill_eval import InputError, Settings, dry_run, loading, runner
from skill_eval.reports.figures import dollars
from skill_eval.testing import Fail, Use, answer
from tests.support import bash, load_skill, play, skill_md, write
from tests.support.runs import ECHO, agent_requests, judge_requests, make_skill, only_trial, run, trials

WORKS = play(load_skill(), Use("Write", {"file_path": "made.txt", "content": "made"}), "hello there")
CASE = {"criteria": ["Says hello", "Says there"], "permission_mode": "acceptEdits"}


def requests_of(model, action):
    """What `action` gives, with how many requests the agent and the judge made for it."""
    model.requests.clear()
    result = action()
    return result, (len(agent_requests(model)), len(judge_requests(model)))


def regrade(**flags):
    return runner.regrade(Path(".skill-eval"), Settings(**flags), os.environ).results


def preview(**flags):
    return dry_run.preview(
        loading.load([Path("guide")], Settings(**flags), os.environ), Settings(**flags), os.environ
    )


def test_each_edit_costs_only_what_it_changes(here, serve):
    model = serve(WORKS)
    make_skill(here, {"a": CASE})
    first, made = requests_of(model, run)
    assert made == (3, 1)

    make_skill(here, {"a": CASE | {"name": "Renamed", "tags": ["new"]}})
    again, made = requests_of(model, lambda: run(out="elsewhere"))
    assert (made, only_trial(again).reused, again.totals.cost_usd) == ((0, 0), True, 0)
    assert again.totals.saved_usd == pytest.approx(first.totals.cost_usd)
    assert [path.read_text() for path in Path("elsewhere/trials/_files").iterdir()] == ["made"]

    make_skill(
        here,
        {"a": CASE | {"criteria": ["Says goodbye", "Says hello"], "checks": [{"output_matches": "th.re"}]}},
    )
    edited, made = requests_of(model, run)
    assert (made, list(model.requests[0].criteria.values())) == ((0, 1), ["Says goodbye"])
    assert [(grade.id, grade.passed) for grade in only_trial(edited).assertions] == [
        ("c1", False),
        ("c2", True),
        ("k1", True),
    ]
    assert edited.suites[0].cases[0].previous_status == "passed"

    assert requests_of(model, lambda: run(judge_model="claude-haiku-4-5"))[1] == (0, 1)
    make_skill(here, {"a": CASE | {"checks": [{"file_exists": "made.txt"}]}})
    assert requests_of(model, run)[1] == (3, 1)


def test_an_edited_skill_reruns_only_its_own_variant(here, serve):
    serve(play("hello"))
    make_skill(here, {"a": {}})
    run(baseline=True, trials=1)
    write(here, {"guide/SKILL.md": skill_md(body="Edited")})
    reused = {trial.variant: trial.reused for trial in trials(run(baseline=True, trials=1))}
    assert reused == {"with-skill": False, "without-skill": True}


def test_a_judge_error_keeps_the_attempt(here, serve):
    model = serve(lambda request: Fail(500) if request.schema else WORKS(request))
    make_skill(here, {"a": CASE})
    assert only_trial(run()).status == "error"
    model.script = WORKS
    results, made = requests_of(model, run)
    assert (results.status, made) == ("passed", (0, 1))


def test_an_attempt_that_reached_outside_is_not_reused(here, serve):
    write(here, {"outside.txt": "x"})
    serve(play(load_skill(), bash(f"cat {here}/outside.txt"), "hello"))
    make_skill(here, {"a": {"allowed_tools": "Bash"}})
    assert [only_trial(run(sandbox="off")).reused for _ in range(2)] == [False, False]


def test_an_attempt_stopped_early_serves_no_other_assertion(here, serve):
    serve(WORKS)
    make_skill(here, {"a": {"checks": [], "expect_skill": True}})
    assert [only_trial(run()).reused for _ in range(2)] == [False, True]
    make_skill(here, {"a": {}})
    trial = only_trial(run())
    assert (trial.reused, trial.status) == (False, "passed")


def test_regrade_and_report_need_no_agent_and_no_eval_files(here, serve):
    model = serve(WORKS)
    checks = [{"command": "./grade.sh"}]
    make_skill(
        here, {"a": CASE | {"checks": checks}}, files={"evals/grade.sh": "#!/bin/sh\ntest -f made.txt"}
    )
    run(no_cache=True)

    make_skill(here, {"a": CASE | {"criteria": ["Says goodbye"], "checks": checks}})
    results, made = requests_of(model, regrade)
    assert (results.status, made) == ("failed", (0, 1))

    shutil.move("guide", "moved")
    assert runner.report(Path(".skill-eval")).results == results
    results, made = requests_of(model, lambda: regrade(no_cache=True, pass_threshold=50))
    assert (results.status, made) == ("passed", (0, 1))

    shutil.move("moved", "guide")
    write(here, {"guide/evals/grade.sh": "#!/bin/sh\nexit 1"})
    results = regrade()
    assert results.status == "inconclusive"
    assert "needs the live workspace" in results.notes[0]


def test_regrade_reads_a_variant_s_own_checks_from_any_folder(here, monkeypatch):
    def expecting(word):
        make_skill(here, {"a": {"variants": [{"name": "with-skill", "checks": [{"output_contains": word}]}]}})

    expecting("hello")
    run(**ECHO, baseline=True, trials=1)
    expecting("goodbye")
    monkeypatch.chdir("guide")
    results = runner.regrade(here / ".skill-eval", Settings(), os.environ).results
    assert [trial.status for trial in trials(results)] == ["failed", "failed"]


def test_regrade_says_what_it_could_not_take_from_today_s_files(here):
    make_skill(here, {"a": {}})
    run(**ECHO)
    make_skill(here, {"a": {"prompt": "Leave", "checks": [{"output_contains": "goodbye"}]}})
    results = regrade()
    assert (results.status, "its prompt has changed" in results.notes[0]) == ("passed", True)
    write(here, {"guide/evals/eval-config.yaml": "pass_threshold: high"})
    with pytest.raises(InputError, match="pass_threshold"):
        regrade()


def test_a_simulated_users_cost_stops_the_trial_too(here, serve):
    model = serve(play("Which one?", judge=lambda request: answer(task_complete=False, reply="Go on")))
    make_skill(here, {"a": {"activation": "forced", "user": {"persona": "Busy"}}})
    trial = only_trial(run(max_cost=0.03, model="claude-haiku-5-5", judge_model="claude-fable-5"))
    assert ("--max-cost" in trial.error, len(judge_requests(model))) == (True, 2)


def test_a_dry_run_spends_nothing_and_gives_its_basis(here, serve):
    model = serve(WORKS)
    make_skill(here, {"a": CASE})
    assert "1 to run, 0 to regrade, 0 to reuse" in preview()
    assert "Assumed: " in preview()
    assert (model.requests, Path(".skill-eval").exists()) == ([], False)
    cost = run().totals.cost_usd
    assert "2 to run, 0 to regrade, 1 to reuse" in preview(trials=3)
    assert f"about {dollars(2 * cost)}" in preview(trials=3)


def test_what_the_budget_leaves_unrun_is_unscored(here, serve):
    serve(WORKS)
    make_skill(here, {f"c{number}": CASE for number in range(8)})
    results = run(max_cost=0.055)
    statuses = [trial.status for trial in trials(results)]
    assert (results.status, statuses.count("passed"), statuses.count("error")) == ("inconclusive", 2, 6)
    assert all("--max-cost" in trial.error for trial in trials(results) if trial.error)
    one_request = 0.006
    assert results.totals.cost_usd <= 0.055 + one_request


def test_merged_shards_equal_one_run(here, serve):
    serve(lambda request: (WORKS if "Greet" in request.prompt else play("no"))(request))
    make_skill(here, {"a": CASE, "b": {"prompt": "Other"}, "c": {"prompt": "Another"}})
    shards = [run(shard=f"{number}/4", out=f"shards/{number}") for number in (1, 2, 3, 4)]
    assert [shard.totals.cases_run for shard in shards] == [1, 1, 1, 0]
    runner.merge([Path("shards")], Path("merged"))
    run(out="whole")

    def measured(folder):
        paid = {"reused", "totals", "started_at"}
        text = Path(folder, "results.json").read_text("utf-8")
        return json.loads(text, object_hook=lambda o: {k: v for k, v in o.items() if k not in paid}) | {
            "duration_s": 0
        }

    assert measured("merged") == measured("whole")
    assert [path.read_text() for path in Path("merged/trials/_files").iterdir()] == ["made"]

    with pytest.raises(InputError, match="shard 2/4, 4/4"):
        runner.merge([Path("shards/1"), Path("shards/3")], Path("merged"))
    with pytest.raises(InputError, match="Give it once"):
        runner.merge([Path("shards"), Path("shards/1")], Path("merged"))
    run(shard="4/4", out="shards/4", model="claude-haiku-4-5")
    with pytest.raises(InputError, match="not from the same run"):
        runner.merge([Path("shards")], Path("merged"))
