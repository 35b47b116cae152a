"""What each command does to the history."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from skill_eval import runner
from skill_eval.cli import main
from skill_eval.reports.history import headline
from skill_eval.settings import Settings
from tests.support import load_skill, play, write
from tests.support.github import commit, git
from tests.support.history import obedient_skill, recorded, rewrite_skill, trends_of
from tests.support.runs import ECHO, make_skill, run, wait_until

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.slow]
OUT = Path(".skill-eval")


def differing(earlier, later):
    return {name for name in earlier if name.endswith("_digest") and earlier[name] != later[name]}


def test_history_names_the_commit_of_a_planted_regression(here):
    skill, commits = obedient_skill(here, cases=4), []
    for number in range(30):
        if number % 4 == 1:
            rewrite_skill(skill, f"Say {'hello' if number < 17 else 'nothing'}. Edit {number}.")
        commits.append(commit(write(here, {"README.md": str(number)})))
        run()
    runs = recorded()
    assert [(each["commit"], each["dirty"]) for each in runs] == [(sha, False) for sha in commits]
    (trend,) = trends_of(runs)
    assert sum(trend.new_trials) == 4 * 9
    assert headline([trend]) == f"guide dropped at {commits[17][:7]}: 100% → 0%"


def test_the_digests_tell_the_skill_from_its_cases(here):
    skill = make_skill(here, {"a": {"fixture": "data"}}, files={"evals/data/notes.txt": "1"})
    edits = [
        {"reference.md": "More."},
        {"evals/data/notes.txt": "2"},
        {"evals/a.yaml": (skill / "evals/a.yaml").read_text("utf-8").replace("hello", "bye")},
        {
            "evals/a.yaml": (skill / "evals/a.yaml").read_text("utf-8").replace("hello", "bye")
            + "# A comment\n"
        },
    ]
    run(**ECHO)
    for edit in edits:
        write(skill, edit)
        run(**ECHO, trials=2, baseline=True)
    runs = recorded()
    changes = list(map(differing, runs, runs[1:]))
    assert changes == [{"skill_digest"}, {"cases_digest"}, {"cases_digest"}, set()]
    assert (runs[0]["commit"], runs[0]["lift"], runs[1]["lift"]) == (None, None, 0)


def test_a_record_holds_no_text_of_the_run_and_no_path(here):
    make_skill(here, {"a": {}})
    run(**ECHO, model=str(here / "weights.gguf"))
    (text,) = (path.read_text("utf-8") for path in OUT.glob("history/*"))
    assert json.loads(text)["format"] == 1
    assert not any(word in text for word in ("hello", "Greet", str(here)))


def test_only_changes_to_the_skill_or_its_evals_are_dirty_and_the_index_is_left_alone(here):
    skill = make_skill(here, {"a": {}})
    commit(here)
    (skill / "SKILL.md").touch()
    index = (here / ".git/index").read_bytes()
    write(here, {"elsewhere.txt": ""})
    for _ in range(2):
        run(**ECHO, out="guide/results")
    write(skill, {"new.md": ""})
    run(**ECHO, out="guide/results")
    assert [each["dirty"] for each in recorded("guide/results")] == [False, False, True]
    assert (here / ".git/index").read_bytes() == index


def test_a_repository_with_no_commit_has_a_history_too(here):
    make_skill(here, {"a": {}})
    git(here, "init", "-q")
    run(**ECHO)
    assert recorded()[0]["commit"] is None


def test_filters_make_a_partial_run_and_errors_a_gap(here):
    make_skill(here, {"a": {"tags": ["x"]}, "b": {}})
    run(**ECHO)
    run(**ECHO, case="a")
    run(**ECHO, tag="x")
    run("guide/evals/a.yaml", **ECHO)
    run(agent="command", agent_command="false", max_retries=0)
    points = trends_of(recorded())[0].points
    assert [point.partial for point in points] == [None, "filtered", "filtered", "path", None]
    assert [point.rate for point in points] == [100, None, None, None, None]
    assert (points[-1].run["pass_rate"], points[-1].run["errors"]) == (None, 2)


def test_report_and_regrade_replace_the_runs_record_and_never_bring_it_back(here):
    skill = make_skill(here, {"a": {}})
    commit(here)
    run(**ECHO)
    (first,) = recorded()
    runner.report(OUT)
    runner.regrade(OUT, Settings(), {})
    assert recorded() == [first]
    write(skill, {"evals/a.yaml": "prompt: Greet me\nchecks: [output_contains: bye]"})
    runner.regrade(OUT, Settings(), {})
    (second,) = recorded()
    assert (second["pass_rate"], second["dirty"], differing(first, second)) == (0, True, {"cases_digest"})
    next(OUT.glob("history/*")).unlink()
    runner.report(OUT)
    assert recorded() == []


def test_shards_are_recorded_once_when_they_are_merged(here):
    make_skill(here, {"a": {}, "b": {}})
    shards = [Path("one"), Path("two")]
    for number, out in enumerate(shards, 1):
        run(**ECHO, shard=f"{number}/2", out=out)
        assert recorded(out) == []
    runner.merge(shards, OUT)
    runner.merge(shards[::-1], OUT)
    run(**ECHO)
    merged, whole = recorded()
    assert (merged["partial"], merged["cases"], differing(merged, whole)) == (None, 2, set())
    assert trends_of([merged, whole])[0].new_trials == (2, 0)


def test_a_history_that_cannot_be_written_costs_the_run_nothing(here):
    make_skill(here, {"a": {}})
    write(OUT, {"history": "mine"})
    assert run(**ECHO).status == "passed"
    assert (OUT / "history").read_text("utf-8") == "mine"


def test_with_a_real_agent_and_judge_each_kind_of_run_is_told_apart(here, serve):
    serve(play(load_skill(), "hello"))
    make_skill(here, {"a": {"criteria": ["Says hello"]}})
    run()
    run(judge_model="claude-haiku-4-5")
    runner.label("guide/a", "c1", "fail", "", OUT, {})
    run(triggers_only=True)
    run(trials=3, jobs=1, max_cost=0.000001)
    whole, triggers = trends_of(recorded())
    assert [(point.rate, point.changes, point.partial) for point in whole.points] == [
        (100, (), None),
        (50, ("judge",), None),
        (None, (), "budget"),
    ]
    assert (triggers.triggers_only, triggers.latest.run["recall"], triggers.latest.run["judge"]) == (
        True,
        100,
        None,
    )
    assert whole.latest.run["model"].startswith("claude-")


def test_a_rerun_of_the_failed_cases_is_partial(here):
    make_skill(here, {"a": {}, "b": {"checks": [{"output_contains": "bye"}]}})
    run(**ECHO)
    with pytest.raises(SystemExit):
        main(["run", "guide", "--failed", "--agent", "command", "--agent-command", "echo hello"])
    assert [each["partial"] for each in recorded()] == [None, "filtered"]


def test_a_run_that_ctrl_c_ended_is_partial(here):
    make_skill(here, {"a": {}})
    started = here / "started"
    agent = ["--agent", "command", "--agent-command", f"sh -c 'touch {started}; sleep 60'"]
    with subprocess.Popen([sys.executable, "-m", "skill_eval", "run", "guide", *agent]) as process:
        wait_until(started.exists)
        process.send_signal(signal.SIGINT)
    assert [(each["partial"], each["pass_rate"]) for each in recorded()] == [("interrupted", None)]


def test_a_run_of_the_demo_has_no_cost_and_is_said_to_be_scripted(cli):
    cli("demo", "--trials", "1")
    assert [each["cost_usd"] for each in recorded()] == [None]
    assert "These runs had scripted replies" in cli("history").stdout
    assert "These runs had scripted replies" in (OUT / "history.html").read_text("utf-8")
