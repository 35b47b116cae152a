"""One folder of evals for several skills."""

import json

import pytest

from tests.support import skill_md
from tests.support.loading import case_of, load, messages

pytestmark = pytest.mark.usefixtures("here")
SKILLS = {".git/HEAD": "", "skills/a/SKILL.md": skill_md("a"), "skills/b/SKILL.md": skill_md("b")}
LAYOUTS = {
    "a field of each case": {
        "evals.json": [{"skill": name, "prompt": f"for {name}", "assertions": ["x"]} for name in "ab"]
    },
    "a list of one skill": {
        "evals.json": [{"skills": [name], "query": f"for {name}", "expected_behavior": "x"} for name in "ab"]
    },
    "the expected skill": {
        "evals.json": [{"prompt": f"for {name}", "expected_skill": name} for name in "ab"]
    },
    "a field of each file": {
        f"{file}.json": {"skill_name": name, "should_trigger": [f"for {name}"]} for file, name in ("1a", "2b")
    },
    "each file's name": {f"{name}.eval.json": {"should_trigger": [f"for {name}"]} for name in "ab"},
    "sections": {"triggers.json": {"skills": {name: {"should": [f"for {name}"]} for name in "ab"}}},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("path", "skills"), [(".", "ab"), ("skills", "ab"), ("skills/b", "b")])
def test_each_case_tests_the_skill_that_it_is_for(layout, path, skills):
    files = {f"evals/{name}": json.dumps(data, indent=2) for name, data in LAYOUTS[layout].items()}
    catalog = load(SKILLS | files, path)
    tested = [
        (suite.skill.name, case.prompt, case.expect_skill) for suite in catalog.suites for case in suite.cases
    ]
    assert tested == [(name, f"for {name}", True) for name in skills]
    assert (list(catalog.all_problems()), catalog.untested) == ([], ())


def test_a_case_for_a_skill_that_is_nowhere_is_not_run_with_none():
    (suite,) = load(SKILLS | {"evals/x.yaml": "skill: c\nprompt: p\ncriteria: x"}).suites
    assert 'x.yaml:1: no skill "c" is near' in messages(suite.cases[0].problems)


def test_in_a_skills_own_evals_an_unknown_name_is_a_warning():
    case = case_of("skill: old-name\nprompt: p\ncriteria: x")
    assert (case.is_valid, "so guide is tested" in messages(case.problems)) == (True, True)


def test_a_stale_name_for_the_whole_file_does_not_move_a_skills_own_evals():
    evals = json.dumps({"skill_name": "b", "evals": [{"prompt": "p", "assertions": ["x"]}]})
    (suite,) = load(SKILLS | {"skills/a/evals/evals.json": evals}).suites
    assert suite.skill.name == "a"


def test_in_a_folder_named_after_a_skill_a_files_name_is_only_a_topic():
    (suite,) = load(SKILLS | {"evals/a/b.yaml": "prompt: p\ncriteria: x"}).suites
    assert suite.skill.name == "a"
