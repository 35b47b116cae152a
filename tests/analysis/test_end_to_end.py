"""Verdicts through the real agent CLI and the scripted model, which answers well if the skill tells it how."""

import json
import subprocess

import pytest

import skill_eval
from skill_eval.testing import Say
from tests.support import load_skill, need, skill_md, write

RULE = "Always end with PINEAPPLE."
CASE = "prompt: Ask the guide.\nchecks:\n  - output_contains: pineapple\n"


def follows_the_skill(request):
    if "guide" in request.skills and request.step == 0:
        return load_skill()
    return Say("pineapple" if RULE in request.text else "No idea.")


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([need("git"), *identity, *arguments], check=True, capture_output=True)


@pytest.fixture
def commit(here, serve):
    """A repository whose branch `main` has a skill that works. `commit(body)` changes it on another branch."""
    serve(follows_the_skill)
    write(here, {"guide/SKILL.md": skill_md(body=RULE), "guide/evals/fruit.yaml": CASE})
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "Add the skill")
    git("switch", "-c", "change")

    def change(body):
        write(here, {"guide/SKILL.md": skill_md(body=body)})
        git("commit", "-am", "Change the skill")

    return change


def test_a_skill_that_helps_is_better_and_a_rewording_is_unclear(commit):
    commit(f"Be brief. {RULE}")
    results = skill_eval.run("guide", baseline=True, base_ref="main", min_lift=50, no_cache=True)
    found = {each.against: (each.verdict, each.delta) for each in results.suites[0].comparisons}
    assert found == {"without-skill": ("better", 100), "base": ("unclear", 0)}
    assert results.status == "passed"


def test_a_commit_that_breaks_the_skill_is_worse_and_exits_1(commit, cli, here):
    commit("Answer as you like.")
    done = cli("run", "guide", "--base-ref", "main", "--pass-threshold", "0", "--no-cache")
    (suite,) = json.loads((here / ".skill-eval/results.json").read_text(encoding="utf-8"))["suites"]
    assert (done.returncode, suite["comparisons"][0]["verdict"]) == (1, "worse")
    assert {each["cause"] for each in suite["cases"][0]["trials"]} == {"workflow", None}
    assert "This change is worse than main by 100 points" in done.stdout


def test_the_baseline_is_the_variant_declared_first_and_not_the_first_by_name(here, serve):
    serve(follows_the_skill)
    files = {
        "guide/SKILL.md": skill_md(body=RULE),
        "guide/evals/fruit.yaml": CASE,
        "guide/evals/eval-config.yaml": "variants:\n  - {name: old, skill: ../../before/guide}\n  - {name: new}\n",
        "before/guide/SKILL.md": skill_md(),
    }
    write(here, files)
    (suite,) = skill_eval.run("guide", trials=1, no_cache=True).suites
    assert [(each.subject, each.against, each.delta) for each in suite.comparisons] == [("new", "old", 100)]
    assert suite.status == "passed"
