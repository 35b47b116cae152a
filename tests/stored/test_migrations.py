"""The parts of format 1 that the stored runs do not have. The labels are those that version 1.0 gave."""

import json
from pathlib import Path

import pytest

from skill_eval.models.run import Run
from skill_eval.runner.migrations import migrate_run

STORED = Path(__file__).with_name("format-1-every-check") / "out" / "run.json"
TOOL = {"rule": "Bash", "input_match": "rm", "input_breaks": {}}
LABELS = [
    ("criterion", {"name": "Polite"}, "Polite"),
    ("output_matches", {"count": 0, "target": "mock_calls"}, r"The list of mock calls does not match /T-\d/"),
    (
        "output_matches",
        {"count": 2, "target": "created_paths"},
        r"The list of created files matches /T-\d/ 2 times",
    ),
    ("output_set", {"equals": []}, r"The output names nothing and no other /T-\d/"),
    ("output_length", {"max": None}, "The output has at least 3 characters"),
    ("file_exists", {"exists": False}, "out.json does not exist"),
    ("file_exists", {"created": True}, "out.json is created"),
    ("file_exists", {"created": True, "exists": False}, "out.json is not created"),
    ("json_schema", {"path": None}, "The output is JSON that fits the schema"),
    ("json_value", {"equals": {"a": [None, "b"]}}, "$.id in out.json is {'a': [None, 'b']}"),
    ("command", {"script": {"run": "ls"}, "exit": "any", "stdout_contains": "a"}, '`ls` runs and prints "a"'),
    ("tool_used", {"min": 2}, "Write is used at least 2 times"),
    ("tool_used", {"tool": TOOL, "max": 3}, "Bash with /rm/ with unexpected input is used 1 to 3 times"),
    ("http", {"status": None, "body_contains": "a"}, 'POST http://127.0.0.1:8765/ answers with "a"'),
    ("validation_scripts", {"artifacts": ["a", "b"]}, "Validation passes: check.py, with a, b present"),
    (
        "scorecard",
        {"required_skills": [], "expected_artifacts": ["a"]},
        "The generic scorecard (artifacts: a)",
    ),
    (
        "scorecard",
        {"profile": "comet-workflow", "control": True},
        "The comet-workflow scorecard (skills: guide)",
    ),
    (
        "scorecard",
        {"profile": "authoring-skill", "required_skills": []},
        "The authoring-skill scorecard's binding rules hold",
    ),
]


@pytest.fixture
def run():
    return json.loads(STORED.read_bytes())


@pytest.fixture
def suite(run):
    return run["suites"][0]["suite"]


def migrated(run):
    return Run.model_validate(migrate_run(run)).suites[0]


@pytest.mark.parametrize(("kind", "fields", "label"), LABELS)
def test_a_label_is_worded_as_it_was(run, suite, kind, fields, label):
    case = suite["cases"][0]
    case["assertions"] = [next(each for each in case["assertions"] if each["type"] == kind) | fields]
    assert migrated(run).cases[0].assertions[0].label == label


def test_quality_gates_become_a_rule(run, suite):
    suite["gate"]["max_instability"] = 0
    (rule,) = migrated(run).gates
    assert rule.type == "quality_gates"
    assert rule.options == {"min_scorecard": None, "min_pass_at_1": None, "max_instability": 0}


def test_a_cases_own_version_of_a_variant_is_kept(run, suite):
    first, second = suite["cases"]
    bare = suite["variants"][0] | {"name": "bare", "skill": None}
    suite["variants"].append(bare)
    first["variants"] = [bare | {"model": "haiku", "prompt": "Hi", "assertions": first["assertions"][:1]}]
    second["left_out"] = ["bare"]

    record = migrated(run)
    assert [(each.has_skill, each.is_bare) for each in record.variants] == [(True, False), (False, True)]
    first, second = record.cases
    assert [each.label for each in first.assertions_under("bare")] == ["Says hello"]
    assert (first.configs["bare"].prompt, first.configs["bare"].skill) == ("Hi", None)
    assert len(set(first.requested_models.values())) == 2
    assert len(set(second.requested_models.values())) == 1
    assert list(second.configs) == ["with-skill"]
