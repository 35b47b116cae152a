"""Labels are no cases, and no input of a trial."""

import shutil

import pytest

import skill_eval
from skill_eval.github.changes import only_touched
from skill_eval.system.label_files import labels_folder
from skill_eval.workspace import copy
from tests.support import ROOT, skill_md, write
from tests.support.labels import make_label, write_label
from tests.support.runs import make_skill

LOOKS_LIKE_A_CASE = make_label(note="prompt: Hi")


def add_label(suite):
    return write_label(labels_folder(suite.root).parent, LOOKS_LIKE_A_CASE)


def listed(path):
    catalog = skill_eval.load(path)
    return [(suite.name, suite.cases) for suite in catalog.suites], list(catalog.all_problems())


def test_labels_change_nothing_that_any_format_loads_or_copies(here):
    shutil.copytree(ROOT / "tests/stored/format-2", "all", ignore=shutil.ignore_patterns("out"))
    before = listed("all"), copy.digest(here / "all", fixture=True)
    paths = [add_label(suite) for suite in skill_eval.load("all").suites]
    assert {path.parents[2].name for path in paths} == {"guide", "tasks"}
    assert (listed("all"), copy.digest(here / "all", fixture=True)) == before
    for path in set(paths):
        path.unlink()
    assert copy.digest(here / "all", fixture=True) == before[1]


@pytest.mark.parametrize("beside", [{}, {"a": {}}])
def test_cases_and_data_in_a_folder_named_labels_stay(here, beside):
    files = {"evals/labels/bug.yaml": "prompt: Label it\ncriteria: [Labels it]", "evals/labels/x.json": "{}"}
    skill = make_skill(here, beside, files=files)
    before = listed("guide")
    assert len(before[0][0][1]) == len(beside) + 1
    write_label(skill / "evals", LOOKS_LIKE_A_CASE)
    assert listed("guide") == before
    copy.copy(skill / "evals", here / "copied", fixture=True)
    assert sorted(path.name for path in (here / "copied/labels").iterdir()) == ["bug.yaml", "x.json"]


def test_a_label_touches_its_own_suite_and_none_whose_fixture_holds_it(here):
    write(here, {"skills/other/SKILL.md": skill_md("other")})
    make_skill(here / "skills", {"a": {}})
    make_skill(here / "skills", {"a": {"fixture": "../.."}}, name="other")
    catalog = skill_eval.load("skills")
    changed = add_label(catalog.suites[0])
    assert [suite.name for suite in only_touched(catalog, [changed]).suites] == ["guide"]
    assert len(only_touched(catalog, [here / "skills/guide/SKILL.md"]).suites) == 2
