"""Names and shapes that are read by a rule, and not from the table of spellings."""

import json

import pytest

from tests.support.loading import cases_of, labels, load, messages

pytestmark = pytest.mark.usefixtures("here")
NOT = "This does not happen: "


def eval_of(**fields):
    (case,) = cases_of(json.dumps({"evals": [{"prompt": "p", **fields}]}), "evals.json")
    return case


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"anti_expectations": ["Uses count", "Pins no version"]},
            [NOT + "Uses count", NOT + "Pins no version"],
        ),
        (
            {"anti_expectations": ["Does not lie", "The agent should NOT lie", "不撒谎"]},
            ["Does not lie", "The agent should NOT lie", "不撒谎"],
        ),
        (
            {"anti_expectations": [{"text": "Never lies"}, {"text": "Notes it"}]},
            ["Never lies", NOT + "Notes it"],
        ),
        ({"failure_conditions": ["Does not test it"]}, [NOT + "Does not test it"]),
        ({"anti_patterns": ["No tests"]}, [NOT + "No tests"]),
        (
            {"negative_assertions": ["Uses count"], "prohibitions": ["Do not push"]},
            [NOT + "Uses count", "Do not push"],
        ),
        (
            {"house_assertions": ["Uses a loop"], "acceptanceCriteria": ["Is short"]},
            ["Uses a loop", "Is short"],
        ),
        ({"expected_reply": ["Says done"], "expected_tree": ["Has main.tf"]}, ["Says done", "Has main.tf"]),
        ({"assertions": ["a"], "execution": {"expected_output": "x", "assertions": ["b"]}}, ["a", "b"]),
        (
            {"assertions": [{"text": "## Costs", "type": "contains_string"}]},
            ['The output contains "## Costs"'],
        ),
        ({"assertions": [{"text": "x", "type": "not_contains_string"}]}, ['The output does not contain "x"']),
        ({"assertions": [{"text": "A title is present", "type": "contains_string"}]}, ["A title is present"]),
        ({"assertions": [{"contains_any": ["a", "b"]}]}, ["The output matches /a|b/"]),
        ({"expected": {"contains_any": ["a", "b"]}}, ["The output matches /a|b/"]),
        ({"should_not_contain": ["a"]}, ['The output does not contain "a"']),
    ],
)
def test_assertions(fields, expected):
    case = eval_of(**fields)
    assert (labels(case), case.problems) == (expected, ())


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        ({"contains_any": ["a", "b"]}, ["The output matches /a|b/"]),
        ({"type": "regex", "pattern": "a"}, ["The output matches /a/"]),
        (
            {"contains": "a", "not_contains": ["b"]},
            ['The output contains "a"', 'The output does not contain "b"'],
        ),
        ({"regex": "a", "case_sensitive": False}, ["The output matches /(?i)a/"]),
    ],
)
def test_a_statement_with_a_check_is_that_check(check, expected):
    case = eval_of(assertions=[{"text": "Names it", "check": check}])
    assert [each.describe() for each in case.assertions] == expected
    assert (set(labels(case)), case.problems) == ({"Names it"}, ())


def test_the_judge_is_told_which_list_a_phrase_is_from():
    (criterion,) = eval_of(expected_sections=["Risk table"]).assertions
    assert '"expected_sections"' in criterion.context


@pytest.mark.parametrize(
    "fields",
    [
        {"expected_files": ["main.tf", "b.tf", "my notes.md"]},
        {"expected_without_skill": ["Uses count"]},
        {"optional_assertions": ["Adds a diagram"]},
        {"baseline": {"assertions": ["Uses count"]}},
    ],
)
def test_what_is_no_statement_about_this_run_is_said_to_be_ungraded(fields):
    case = eval_of(assertions=["a"], **fields)
    assert (labels(case), [each.ungraded for each in case.problems]) == (["a"], list(fields))


def test_files_under_setup_are_files():
    case = eval_of(assertions=["a"], setup={"files": [{"path": "a.tf", "content": "x"}]})
    assert ([file.path for file in case.files], case.problems) == (["a.tf"], ())


@pytest.mark.parametrize(
    "data",
    [
        {"should_trigger": [{"text": "a", "family": "f"}], "near_neighbor": [{"text": "b"}]},
        {"should_trigger_prompts": [{"prompt": "a"}], "should_not_trigger_prompts": [{"prompt": "b"}]},
        {"shouldActivate": ["a"], "hard_negatives": ["b"], "should_not_activate": []},
        {"trigger": {"positive": ["a"], "near_misses": ["b"]}},
        [{"text": "a", "expect_trigger": True}, {"text": "b", "should_invoke": False}],
        [{"skill": "guide", "should_trigger": ["a"], "should_not_trigger": ["b"]}],
        {
            "groups": [
                {"name": "g", "cases": [{"query": "a", "trigger": "yes"}, {"query": "b", "trigger": "no"}]}
            ]
        },
        {"cases": {"easy": [{"query": "a", "trigger": True}], "hard": [{"query": "b", "trigger": False}]}},
    ],
)
def test_trigger_sets(data):
    cases = cases_of(json.dumps(data), "evals.json")
    assert [(case.prompt, case.expect_skill, case.problems) for case in cases] == [
        ("a", True, ()),
        ("b", False, ()),
    ]


@pytest.mark.parametrize(
    ("data", "key"),
    [
        ({"should_trigger": ["a"], "negative_patterns": ["as pdf"]}, "negative_patterns"),
        ({"trigger": {"positive": ["a"], "ambiguous": ["Maybe this"]}}, "ambiguous"),
        ({"should_trigger": ["a"], "tests": [{"ask": "b"}]}, "tests"),
    ],
)
def test_a_list_that_gives_no_case_is_named(data, key):
    catalog = load({"guide/SKILL.md": "", "guide/evals/triggers.json": json.dumps(data)})
    (suite,) = catalog.suites
    assert ([case.prompt for case in suite.cases], f'"{key}"' in messages(suite.problems)) == (["a"], True)


@pytest.mark.parametrize("name", ["cases.json", "output/cases.jsonl", "report-cases.json", "benchmark.json"])
def test_a_file_of_cases_is_not_lost_for_its_name(name):
    (case,) = cases_of(json.dumps({"cases": [{"request": "p", "assertions": ["a"]}]}), name)
    assert (case.prompt, labels(case)) == ("p", ["a"])


def test_assertions_among_metadata_are_said_to_be_ungraded():
    (warning,) = eval_of(assertions=["a"], metadata={"rubric": ["b"]}).problems
    assert warning.ungraded == "rubric"


def test_a_file_that_a_case_reads_is_no_eval_file():
    files = {
        "evals/a.yaml": "prompt_file: a/prompt.md\ncriteria: x",
        "evals/a/prompt.md": "p",
        "SKILL.md": "",
    }
    assert list(load(files).all_problems()) == []
