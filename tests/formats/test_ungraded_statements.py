"""A field of statements that is not read is named wherever the run is reported."""

import json
import os
from pathlib import Path

import pytest

import skill_eval
from skill_eval import runner
from skill_eval.settings import Settings
from tests.support import write
from tests.support.loading import case_of
from tests.support.runs import ECHO, HELLO, make_skill, run

pytestmark = pytest.mark.usefixtures("here")
EXTRA = {"also_verify": ["Pins a version"]}
REPORTS = ("results.json", "summary.md", "report.html", "junit.xml")


def gaps(results):
    return [(gap.suite, gap.field, gap.cases) for gap in results.not_tested if gap.what == "statements"]


def regrade():
    return runner.regrade(Path(".skill-eval"), Settings(), os.environ).results


@pytest.mark.parametrize(
    ("field", "is_ungraded"),
    [
        ("also_verify: [Pins a version]", True),
        ("also_verify: [{text: Pins a version}]", True),
        ("also_verify: [固定了版本]", True),
        ("review: {points: [Pins a version]}", True),
        ("expected_files: [main.tf]", True),
        ("expected_files: []", False),
        ("references: [rules.md]", False),
        ("author: Some body", False),
    ],
)
def test_what_counts_as_ungraded(field, is_ungraded):
    (warning,) = case_of(f"prompt: p\ncriteria: [a]\n{field}").problems
    assert warning.ungraded == (field.partition(":")[0] if is_ungraded else None)


@pytest.mark.slow
def test_every_report_names_the_field(here):
    make_skill(here, {"a": EXTRA, "b": EXTRA, "c": {}})
    results = run(export=["report", "evals-results"], **ECHO)
    assert gaps(results) == [("guide", "also_verify", 2)]
    exported = [here / "guide/evals" / name for name in ("REPORT.md", "results/summary.md")]
    for path in (*(here / ".skill-eval" / name for name in REPORTS), *exported):
        assert "also_verify" in path.read_text("utf-8").replace("\\", ""), path


@pytest.mark.slow
def test_a_list_beside_the_cases_counts_for_those_of_its_file(here):
    shared = json.dumps({"house_rules": ["Pins a version"], "cases": [HELLO, HELLO]})
    make_skill(here, {"a": {}}, files={"evals/more.yaml": shared})
    assert gaps(run(**ECHO)) == [("guide", "house_rules", 2)]


@pytest.mark.slow
def test_shards_and_their_merge_name_it(here):
    make_skill(here, {"a": EXTRA, "b": EXTRA})
    for number in (1, 2):
        assert gaps(run(shard=f"{number}/2", out=f"s{number}", **ECHO)) == [("guide", "also_verify", 1)]
    runner.merge([Path("s1"), Path("s2")], Path("whole"))
    assert gaps(skill_eval.read("whole")) == [("guide", "also_verify", 2)]


@pytest.mark.slow
def test_regrade_names_it_until_the_file_is_fixed(here):
    make_skill(here, {"a": EXTRA})
    run(**ECHO)
    assert gaps(regrade()) == [("guide", "also_verify", 1)]
    write(here, {"guide/evals/a.yaml": json.dumps(HELLO)})
    assert gaps(regrade()) == []
