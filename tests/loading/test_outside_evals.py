"""Evals that are kept apart from their skill load alike from the repository's root and from the skill."""

import json

import pytest

from tests.support import skill_md
from tests.support.loading import load, messages

pytestmark = pytest.mark.usefixtures("here")
NAMES = ("weekly-report", "other")
SKILLS = {".git/HEAD": "", **{f"skills/{name}/SKILL.md": skill_md(name) for name in NAMES}}
EVALS = json.dumps({"evals": [{"id": 1, "prompt": "p", "expectations": ["Is kind"]}]})
QUERIES = json.dumps([{"query": "q", "should_trigger": True}])
OWN = {"skills/weekly-report/evals/evals.json": EVALS.replace('"p"', '"own"')}


def described(catalog):
    (suite,) = (suite for suite in catalog.suites if suite.name == "weekly-report")
    return suite.root, [(case.id, case.prompt, case.problems) for case in suite.cases]


@pytest.mark.parametrize("own", [{}, OWN], ids=["alone", "beside its own"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("evals/triggers/{}.json", QUERIES),
        ("evals/triggers/{}-triggers.json", QUERIES),
        ("evals/cases/{}.json", EVALS),
        ("evals/{}/evals.json", EVALS),
        ("evals/{}/first.json", EVALS),
        ("evals/{}.prompts.csv", "prompt,should_trigger\nq,true\n"),
        ("evals/prompt-sets/{}.csv", "prompt,should_trigger\nq,true\n"),
        ("evaluations/{}.json", EVALS),
        ("evaluations/{}/first.json", EVALS),
        ("tests/{}/evals.json", EVALS),
    ],
)
def test_the_root_and_the_skill_give_the_same_suite(name, content, own):
    files = SKILLS | own | {name.format(skill): content for skill in NAMES}
    whole, alone = load(files), load(files, "skills/weekly-report")
    assert described(whole) == described(alone)
    assert len(described(alone)[1]) == 1 + len(own)
    assert (len(whole.suites), len(alone.suites), [*whole.all_problems(), *alone.all_problems()]) == (
        2,
        1,
        [],
    )


@pytest.mark.parametrize(
    "data",
    [
        [{"skill": name, "queries": [f"for {name}"]} for name in NAMES],
        {name: [f"for {name}"] for name in NAMES},
        [{"prompt": f"for {name}", "expected_skills": [name]} for name in NAMES],
    ],
)
def test_queries_for_several_skills(data):
    groups = json.dumps(data)
    (suite,) = load(SKILLS | {"evals/trigger_cases.json": groups}, "skills/other").suites
    assert [(case.prompt, case.expect_skill) for case in suite.cases] == [("for other", True)]


def test_fixtures_are_found_from_a_sub_folder(here):
    files = {
        "evals/cases/other.json": EVALS.replace('"id": 1', '"files": ["shop"]'),
        "evals/fixtures/shop/a": "x",
    }
    (suite,) = load(SKILLS | files).suites
    assert suite.cases[0].files[0].origin == here / "evals/fixtures/shop"


def test_an_error_in_another_skills_file_does_not_stop_this_one():
    files = SKILLS | {
        "evals/other.json": EVALS,
        "evals/weekly-report.json": EVALS.replace("{", '{"timeot": 1, ', 1),
    }
    assert (len(load(files).errors()), load(files, "skills/other").errors()) == (1, [])


def test_a_shared_file_that_cannot_be_parsed_is_reported_for_each_skill_that_it_names():
    broken = json.dumps([{"skill": name, "prompt": "p"} for name in NAMES], indent=2)[:-1]
    catalog = load(SKILLS | {"evals/evals.json": broken}, "skills/other")
    assert ("evals/evals.json" in messages(catalog.errors()), catalog.untested) == (True, ())


@pytest.mark.parametrize("name", ["eval/dataset.json", "evals/_template/first.json"])
def test_cases_that_go_with_no_skill_are_named_and_not_run(name):
    catalog = load(SKILLS | {name: EVALS})
    assert (catalog.suites, f"{name}: warning" in messages(catalog.problems)) == ((), True)
