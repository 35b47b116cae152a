"""docs/results.md has one row for each field of results.json, and names each value that a field can take."""

import json
import re

import pytest

from tests.support import ROOT

SCHEMA = json.loads((ROOT / "schemas/results.json").read_text("utf-8"))
OBJECTS = {"Results": SCHEMA, **SCHEMA["$defs"]}
PAGE = (ROOT / "docs/results.md").read_text("utf-8")
HEADINGS = {
    "AssertionEffect": "An effect",
    "CaseResult": "A case",
    "Category": "A category",
    "Comparison": "A comparison",
    "Dimension": "A dimension",
    "EvalChange": "A change",
    "EvalChanges": "Changes to the evals",
    "Grade": "An assertion",
    "GradeLabel": "A label",
    "Lift": "A lift",
    "NotTested": "Something not tested",
    "Part": "A part",
    "Problem": "A problem",
    "Rank": "A rank",
    "Refusal": "A refusal",
    "Results": "The run",
    "Scorecard": "A scorecard",
    "SkillOnTarget": "A skill on a target",
    "SkillRouting": "Routing",
    "SkippedCase": "A skipped case",
    "Source": "A place",
    "Suggestion": "A suggestion",
    "SuiteResult": "A suite",
    "TargetResult": "A target",
    "Totals": "Totals",
    "TrialResult": "A trial",
    "Triggering": "Triggering",
    "VariantResult": "A variant",
}
VALUES_EXPLAINED_ELSEWHERE = {"cause", "finding", "previous_status"}


def fields(name):
    return OBJECTS[name]["properties"]


def rows(name):
    section = PAGE.partition(f"\n### {HEADINGS[name]}\n")[2].partition("\n#")[0]
    return re.findall(r"^\| `(\w+)` \| (.+) \|$", section, re.MULTILINE)


def test_each_object_has_a_table():
    assert set(OBJECTS) == {*HEADINGS, "Routing", "Choices"}
    # The section "Routing" covers these two in words.
    assert set(fields("Routing")) == {"skills"}
    assert set(fields("Choices")) == set(fields("SkillRouting")) - {"name", "suites", "base"}


@pytest.mark.parametrize("name", HEADINGS)
def test_each_field_has_one_row(name):
    assert sorted(field for field, _ in rows(name)) == sorted(fields(name))


@pytest.mark.parametrize("name", HEADINGS)
def test_each_value_is_named(name):
    for field, meaning in rows(name):
        if field not in VALUES_EXPLAINED_ELSEWHERE:
            schema = fields(name)[field]
            for choice in schema.get("anyOf", [schema]):
                assert set(choice.get("enum", [])) <= set(re.findall(r"`(.+?)`", meaning)), field
