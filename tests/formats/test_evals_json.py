import json

import pytest

from tests.support.loading import case_of, cases_of, labels, messages

pytestmark = pytest.mark.usefixtures("here")


def eval_of(beside=None, **fields):
    return case_of(json.dumps({"evals": [{"prompt": "p", **fields}]}), "evals.json", beside)


def test_an_eval_is_forced_compared_and_may_edit():
    case = eval_of(id=0, expected_output="A chart", assertions=["Has axes"])
    assert (case.id, labels(case), case.assertions[0].context) == ("0", ["Has axes"], "A chart")
    assert case.defaults.given() == {
        "activation": "forced",
        "baseline": True,
        "permission_mode": "acceptEdits",
        "timeout": 600,
    }


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"expected_output": "A chart", "assertions": []}, ["A chart"]),
        ({"assertions": ["a"], "expectations": ["a", "b"]}, ["a", "b"]),
        ({"ground_truth": "a", "expected_behavior": ["b"]}, ["a", "b"]),
        ({"failure_conditions": ["Lies"]}, ["This does not happen: Lies"]),
        ({"assertions": [{"text": "a", "passed": False, "evidence": ""}, {"check": "b"}]}, ["a", "b"]),
        ({"assertions": [{"type": "contains", "description": "a"}]}, ["a"]),
        ({"assertions": [{"type": "contains", "value": "a"}]}, ['The output contains "a"']),
        ({"assertions": [{"type": "content", "pattern": "a|b"}]}, ["The output matches /(?i)a|b/"]),
        ({"assertions": [{"type": "must_not", "pattern": "a"}]}, ["The output does not match /(?i)a/"]),
        ({"assertions": [{"type": "contains", "path": "f", "value": "a"}]}, ['f contains "a"']),
        ({"assertions": [{"type": "file_exists", "path": "t/", "pattern": None}]}, ["t exists"]),
        (
            {"must_include": ["a"], "must_not_have": "b"},
            ['The output contains "a"', "The output does not match /b/"],
        ),
        ({"assertions": [{"type": "contains_any", "values": ["a.", "b"]}]}, [r"The output matches /a\.|b/"]),
        (
            {"assertions": [{"type": "regex", "value": "a", "case_sensitive": False}]},
            ["The output matches /(?i)a/"],
        ),
        ({"assertions": ["a"], "name": "n", "title": "t", "category": "", "setup": ""}, ["a"]),
        ({"assert": {"response_min_length": 5}}, ["The output has at least 5 characters"]),
        ({"expect": [{"regex": "a"}, {"judge": "Is kind"}]}, ["The output matches /a/", "Is kind"]),
        ({"scorers": [{"type": "llm_judge", "criterion": "Is kind"}]}, ["Is kind"]),
        ({"must": ["a"], "must_avoid": ["b"]}, ["a", "This does not happen: b"]),
        ({"must_not_contain": [{"regex": "a|b"}]}, ["The output does not match /a|b/"]),
        ({"evaluation_criteria": {"name": "Is apt", "tone": "Is calm"}}, ["name: Is apt", "tone: Is calm"]),
        ({"expected": {"covers": ["a", "b"]}}, ["covers: a", "covers: b"]),
        ({"assertions": [{"type": "file_contains", "path": "f", "text": "a"}]}, ['f contains "a"']),
        ({"assertions": [{"type": "contains", "expected": "a"}]}, ['The output contains "a"']),
        ({"assertions": [{"type": "file_exists", "path": "f", "expected": False}]}, ["f does not exist"]),
        ({"assertions": [{"type": "contains", "text": "Is kind", "expected": True}]}, ["Is kind"]),
        ({"assertions": [{"type": "file_contains", "text": "Is kind"}]}, ["Is kind"]),
        ({"assertions": [{"pattern": "a", "negate": True}]}, ["The output does not match /a/"]),
        ({"assertions": [{"pattern": "a", "flags": "gi"}]}, ["The output matches /(?i)a/"]),
    ],
)
def test_assertion_shapes(fields, expected):
    case = eval_of(**fields)
    assert (labels(case), case.problems) == (expected, ())


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"expected_activation": False}, False),
        ({"expected_behavior": False}, False),
        ({"expected_skill": None}, False),
        ({"expected_skill": "guide"}, True),
        ({"expected_skill": "another"}, False),
        ({"expected_skills": ["another", "guide"]}, True),
        ({"expected_skills": []}, False),
        ({"expect_skill": "guide"}, True),
        ({"expect_skill": None}, False),
        ({"trigger": False}, False),
        ({"expected": {"should_trigger": False, "tone": "calm"}}, False),
    ],
)
def test_a_stated_trigger_is_tested_naturally(fields, expected):
    case = eval_of(assertions=["a"], **fields)
    assert (case.expect_skill, case.defaults.activation) == (expected, "natural")


@pytest.mark.parametrize(
    "data",
    [
        [{"query": "a", "should_trigger": True}, {"query": "b", "should_trigger": False}],
        {"should_trigger": ["a"], "should_not_trigger": ["b"]},
        {"triggers": {"should_trigger": [{"prompt": "a"}], "should_not_trigger": ["b"]}},
        {"positive": ["a"], "negative": [{"prompt": "b"}]},
        [{"prompt": "a", "expect": "trigger"}, {"prompt": "b", "expect": "no-trigger"}],
        [{"prompt": "a", "expect": "guide"}, {"prompt": "b", "expect": "none"}],
    ],
)
def test_trigger_sets(data):
    cases = cases_of(json.dumps(data), "trigger-eval.json")
    assert [(case.prompt, case.expect_skill, case.problems) for case in cases] == [
        ("a", True, ()),
        ("b", False, ()),
    ]
    assert {(case.defaults.trials, case.min_pass_share) for case in cases} == {(3, 0.5)}


def test_outside_a_trigger_set_a_list_named_negative_holds_no_prompts():
    data = {"scoring": {"negative": ["Rambles"]}, "evals": [{"prompt": "p", "expected": "42"}]}
    (case,) = cases_of(json.dumps(data), "evals.json")
    assert labels(case) == ["42"]


def test_the_judge_is_told_that_a_bare_phrase_must_be_absent():
    case = eval_of(expected_output="A chart", assertions=[{"type": "not_contains", "text": "sorry"}])
    absence, reference = case.assertions[0].context.split("\n")
    assert ("asks for an absence" in absence, reference) == (True, "A chart")


def test_copying_the_skill_into_the_baseline_is_pointed_out():
    assert "a run without the skill reads it too" in messages(
        eval_of(files=["SKILL.md"], expected="a").problems
    )


def test_a_second_list_keeps_its_cases_apart():
    one = [{"id": 1, "input": "a", "expected": "b"}]
    cases = cases_of(json.dumps({"timeout": 9, "evals": one, "pressure_tests": one}), "evals.json")
    assert [(case.id, case.timeout) for case in cases] == [("1", 9), ("pressure_tests-1", 9)]


@pytest.mark.parametrize("path", ["a.csv", "files/a.csv", "evals/files/a.csv", "guide/evals/files/a.csv"])
def test_files_are_found_from_any_usual_folder(here, path):
    (file,) = eval_of({"files/a.csv": "1"}, files=[path], assertions=["a"]).files
    assert (file.path, file.origin, file.named) == (path, here / "guide/evals/files/a.csv", True)


def test_user_replies_make_a_conversation():
    assert eval_of(user_replies=["yes"], assertions=["a"]).user.replies == ("yes",)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"files": ["gone.csv"]}, '"gone.csv" is not beside this file'),
        ({"should_trigger": "ture"}, "Write true or false"),
        ({"failure_conditions": [{"type": "contains", "value": "a"}]}, "takes sentences"),
        ({"live_only": True}, '"live_only" is not supported'),
        ({"setup": "cwd is a checkout"}, "reads as a description"),
        ({"prompt": ""}, "cannot start with no prompt"),
        ({"expectations": [{"type": "odd", "value": 1}]}, 'no check of type "odd"'),
    ],
)
def test_what_would_change_the_test_is_an_error(fields, message):
    case = eval_of(assertions=["a"], **fields)
    assert not case.is_valid
    assert message in messages(case.problems)


@pytest.mark.parametrize("trials", ["trials", "repeat", "runs"])
def test_a_threshold_that_changes_its_meaning_says_so(trials):
    alone = case_of("prompt: Hi\ncriteria: [a]\nthreshold: 50%")
    assert (alone.pass_threshold, alone.min_pass_share, alone.problems) == (0.5, 1, ())
    repeated = case_of(f"prompt: Hi\ncriteria: [a]\nthreshold: 50%\n{trials}: 3")
    assert (repeated.pass_threshold, repeated.min_pass_share) == (1, 0.5)
    (warning,) = repeated.problems
    assert str(warning).endswith('Write "min_pass_share" for the first, or "pass_threshold" for the second.')
    assert (warning.severity, warning.source.line) == ("warning", 3)


def test_a_statement_that_is_negated_twice_over_still_asks_for_its_absence():
    case = case_of("prompt: Hi\nmust_not:\n  - {type: must_not, description: Swears}")
    assert [each.label for each in case.assertions] == ["This does not happen: Swears"]
