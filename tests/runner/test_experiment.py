"""Batches of trials under several texts of SKILL.md."""

import os
from pathlib import Path

import pytest

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.judge.request import Reply, StructuredRequest
from skill_eval.runner.experiment import Batch, open_experiment
from skill_eval.runner.progress import Silent
from skill_eval.settings import Settings
from skill_eval.testing import Say, answer
from tests.support import skill_md
from tests.support.runs import make_skill, run

READS_THE_SKILL = {"agent": "command", "agent_command": "sh -c 'cat .*/skills/guide/SKILL.md'"}
VERSIONS = {"greets": skill_md(body="hello"), "as-it-is": None}


def experiment(**settings):
    (suite,) = loading.load([Path("guide")], Settings(**settings), os.environ).suites
    return open_experiment(suite, os.environ, Silent())


def passes(scores):
    return {key: [trial.passed for trial in cell.scored] for key, cell in scores.cells.items()}


def test_each_version_is_installed_for_the_cases_and_indices_asked_for(here):
    make_skill(here, {"a": {"trials": 7}, "b": {}})
    with experiment(**READS_THE_SKILL) as opened:
        scores = opened.run(Batch(VERSIONS, ["a"], range(1, 3)))
    assert passes(scores) == {("a", "greets"): [True, True], ("a", "as-it-is"): [False, False]}
    assert scores.subject == "greets"
    assert {trial.index for trial in opened.trials} == {1, 2}


def test_trials_are_reused_within_their_series_only(here):
    make_skill(here, {"a": {}})
    with experiment(**READS_THE_SKILL) as opened:
        for series in ("", "first", "", "first", "second"):
            opened.run(Batch({"as-it-is": None}, ["a"], series=series))
    assert [trial.reused for trial in opened.trials] == [False, False, True, True, False]


def test_the_last_run_stays_and_its_trials_are_reused(here):
    make_skill(here, {"a": {}})
    run(**READS_THE_SKILL)
    before = {path: path.read_bytes() for path in Path(".skill-eval").rglob("*.*") if path.is_file()}
    with experiment(**READS_THE_SKILL) as opened:
        opened.run(Batch(VERSIONS, ["a"]))
    assert {path: path.read_bytes() for path in Path(".skill-eval").rglob("*.*") if path.is_file()} == before
    assert {trial.variant: trial.reused for trial in opened.trials} == {"greets": False, "as-it-is": True}


def test_the_suites_other_variants_and_comparisons_are_left_out(here):
    config = "baseline: true\ntrials: auto\nvariants: [{name: full}, {name: bare, skill: none}]\n"
    make_skill(here, {"a": {}}, files={"evals/eval-config.yaml": config})
    with experiment(**READS_THE_SKILL) as opened:
        scores = opened.run(Batch(VERSIONS, ["a"]))
    assert passes(scores) == {("a", "greets"): [True], ("a", "as-it-is"): [False]}


def test_a_suite_that_never_installs_its_skill_is_refused(here):
    make_skill(here, {"a": {}}, files={"evals/eval-config.yaml": "variants: [{name: bare, skill: none}]\n"})
    with pytest.raises(InputError, match="none of its variants installs"), experiment(**READS_THE_SKILL):
        pass


class Word(Reply):
    word: str


QUESTION = StructuredRequest(
    "claude-sonnet-5-6", "Say a word.", [{"type": "text", "text": "Now"}], Word, dict
)


def test_a_reply_is_reused_within_its_series_only(here, serve):
    model = serve(lambda request: answer(word=f"number {len(model.requests)}"))
    make_skill(here, {"a": {}})
    with experiment(**READS_THE_SKILL) as opened:
        first, again, other = (opened.ask(QUESTION, series) for series in ("one", "one", "two"))
    assert first == again != other
    assert (len(opened.spent_on_questions), len(opened.saved_on_questions)) == (2, 1)


def test_batches_share_one_cost_limit(here, serve):
    serve(lambda request: Say("hello"))
    make_skill(here, {"a": {}})
    with experiment() as opened:
        opened.run(Batch({"as-it-is": None}, ["a"]))
    with experiment(max_cost=opened.trials[0].spent.cost_usd * 1.3) as opened:
        for series in ("first", "second"):
            opened.run(Batch({"as-it-is": None}, ["a"], series=series))
    assert [bool(trial.fault and trial.fault.over_budget) for trial in opened.trials] == [False, True]
