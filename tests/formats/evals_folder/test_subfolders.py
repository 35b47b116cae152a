"""Cases in sub-folders of `evals/`."""

import pytest

from tests.support import skill_md
from tests.support.loading import load, messages

pytestmark = pytest.mark.usefixtures("here")
CASE = "prompt: p\ncriteria: Says hi\n"
SKILL = {"guide/SKILL.md": skill_md()}


def in_evals(files, *paths):
    return load(SKILL | {f"guide/evals/{name}": text for name, text in files.items()}, *paths)


def ids(catalog):
    return {suite.name: [case.id for case in suite.cases] for suite in catalog.suites}


@pytest.mark.parametrize("path", [".", "guide", "guide/evals"])
@pytest.mark.parametrize("top", [{}, {"a.yaml": CASE}, {"cases/a.yaml": CASE}])
def test_cases_at_any_depth_join_the_skills_suite(path, top):
    catalog = in_evals(
        top | {"smoke/b.yml": CASE, "x/" * 15 + "c.yaml": CASE, "cases/more/d.yaml": CASE}, path
    )
    assert sorted(ids(catalog)["guide"]) == ["a"] * len(top) + ["b", "c", "d"]
    assert messages(catalog.all_problems()) == ""


def test_an_id_that_is_taken_gets_its_folders_name():
    files = dict.fromkeys(["a.yaml", "a.yml", "cases/z.yaml", "b/c/a.yaml", "b/a-2.yaml", "b/z.yaml"], CASE)
    assert ids(in_evals(files)) == {"guide": ["a", "a-2", "z", "b-a-2", "b-z", "b-c-a"]}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("slow", ["slow-a", "c"]),
        ("slow/1/2/3/4/5", ["c"]),
        ("slow/1/2/3/4/5/c.yaml", ["c"]),
    ],
)
def test_a_sub_folder_or_a_file_in_it_can_be_the_path(here, path, expected):
    files = dict.fromkeys(["a.yaml", "quick/b.yaml", "slow/a.yaml", "slow/1/2/3/4/5/c.yaml"], CASE)
    catalog = in_evals(files, f"guide/evals/{path}")
    assert ids(catalog) == {"guide": expected}
    assert catalog.suites[0].root == here / "guide/evals"


def test_paths_are_relative_to_the_cases_own_file(here):
    catalog = in_evals({"sub/a.yaml": CASE + "fixture: project", "sub/project/x": "", "project/y": ""})
    assert catalog.suites[0].cases[0].fixture == here / "guide/evals/sub/project"


@pytest.mark.parametrize(
    "folder", ["fixtures", "files", "sub/fixtures/x", "results", ".old", "node_modules/x", "mock"]
)
def test_folders_that_hold_no_cases_are_passed_over(folder):
    files = {"a.yaml": CASE, f"{folder}/b.yaml": CASE, "mock/SKILL.md": skill_md("mock")}
    assert ids(in_evals(files)) == {"guide": ["a"]}


@pytest.mark.parametrize("path", ["guide", "guide/evals/z"])
@pytest.mark.parametrize(
    "use", ["fixture: ../data", "files: [{path: x, from: ../data/deep/b.yaml}]", "read_only_dirs: [../data]"]
)
def test_what_a_case_uses_is_no_case(use, path):
    assert ids(in_evals({"z/a.yaml": CASE + use, "data/deep/b.yaml": CASE}, path)) == {"guide": ["a"]}


def test_a_fixture_of_a_case_outside_the_path_is_no_case():
    files = {"a.yaml": CASE + "fixture: sub/data", "sub/b.yaml": CASE, "sub/data/c.yaml": CASE}
    assert ids(in_evals(files, "guide/evals/sub")) == {"guide": ["b"]}


@pytest.mark.parametrize(
    "text",
    [
        "",
        "- one\n- two",
        "kind: Pod\nspec: {input: 1}",
        "query: select 1",
        "checks:\n  - command: curl localhost",
        "{{ if .Values.on }}\ninput: [\n",
        b"task: \xff\xfe\xfd",
        "tests:\n  - name: a\n    script: b",
    ],
)
def test_other_yaml_is_data_and_gets_no_word(text):
    catalog = in_evals({"a.yaml": CASE, "data/b.yaml": text})
    assert ids(catalog) == {"guide": ["a"]}
    assert messages(catalog.all_problems()) == ""


@pytest.mark.parametrize("text", ["prompt: You are a bot\ntemperature: 0", "- {input: 1, expected: 2}"])
def test_yaml_that_may_be_either_is_data_and_gets_a_warning(text):
    catalog = in_evals({"a.yaml": CASE, "data/b.yaml": text})
    assert ids(catalog) == {"guide": ["a"]}
    assert "data/b.yaml:1: warning: this is taken as data" in messages(catalog.all_problems())


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("prompt: p\ncriteria:\n  - a\n - b: [", 4),
        ("prompt: p\ncritera: [x]", 2),
        ("promt: p\ncriteria: [x]", 1),
        ("checks:\n  - output_contains: x", 1),
        ("prompt: p\nchecks:\n  - output_contans: x", 3),
    ],
)
def test_a_broken_case_is_an_error_with_its_line(text, line):
    assert f"sub/b.yaml:{line}: " in messages(in_evals({"a.yaml": CASE, "sub/b.yaml": text}).errors())


def test_a_list_of_cases_and_a_trigger_set_load_there_too():
    files = {"sub/list.yaml": "cases:\n- {input: p, assertions: [x]}", "sub/t.yaml": "should_trigger: [a, b]"}
    assert ids(in_evals(files)) == {"guide": ["list", "t-1", "t-2"]}


def test_other_formats_keep_their_folders():
    files = {
        "a.yaml": CASE,
        "group/plugin/case.yaml": "schema_version: 1\nprompt: p\ncriteria: x",
        "group/skival/suite.yaml": "version: 1\nevals:\n- file: parts/one.yaml",
        "group/skival/parts/one.yaml": "id: one\nprompt: p\nchecks: x",
    }
    sources = [case.source.file.name for suite in in_evals(files).suites for case in suite.cases]
    assert sorted(sources) == ["a.yaml", "case.yaml", "suite.yaml"]


@pytest.mark.parametrize("top", [{}, {"evals/top.yaml": CASE + "skill: one"}])
def test_in_a_shared_folder_each_skill_keeps_its_own(top):
    skills = {f"skills/{name}/SKILL.md": skill_md(name) for name in ("one", "two")}
    files = {"evals/one/sub/a.yaml": CASE, "evals/two/b.yaml": CASE, "evals/nightly/two/c.yaml": CASE}
    found = {name: sorted(cases) for name, cases in ids(load(skills | files | top)).items()}
    assert found == {"one": ["a", *(["top"] if top else [])], "two": ["b", "c"]}


def test_evals_kept_apart_have_sub_folders_too():
    files = {"skills/one/SKILL.md": skill_md("one"), "evals/one/sub/a.yaml": CASE}
    assert ids(load(files, "skills/one")) == {"one": ["a"]}


@pytest.mark.parametrize("path", ["guide", "guide/evals/review"])
def test_a_topic_may_have_the_name_of_another_skill(path):
    files = {
        "review/SKILL.md": skill_md("review"),
        "guide/evals/a.yaml": CASE,
        "guide/evals/review/b.yaml": CASE,
    }
    assert ids(load(SKILL | files, path))["guide"][-1] == "b"


def test_a_link_that_leads_back_repeats_no_case(here):
    in_evals({"sub/a.yaml": CASE})
    for name, target in {"up": "..", "top": "../..", "same": "."}.items():
        (here / "guide/evals/sub" / name).symlink_to(target)
    assert ids(load({})) == {"guide": ["a"]}


def test_settings_in_a_sub_folder_are_said_to_have_no_effect():
    catalog = in_evals({"sub/a.yaml": CASE, "sub/eval-config.yaml": "trials: 3"})
    assert "settings in a sub-folder have no effect" in messages(catalog.all_problems())


@pytest.mark.parametrize("path", [".", "evals/billing", "evals/billing/evals.yaml"])
def test_a_sub_folder_with_a_suite_of_its_own_keeps_its_settings(path):
    files = {"evals/billing/evals.yaml": CASE, "evals/billing/eval-config.yaml": "trials: 3"}
    (suite,) = load(files, path).suites
    assert (suite.name, suite.settings.trials) == ("billing", 3)
