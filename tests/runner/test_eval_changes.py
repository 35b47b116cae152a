"""What a change did to the evals, from a real repository."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from skill_eval.reports.eval_changes import count_changes, list_changes
from skill_eval.runner.eval_changes import compare_evals
from skill_eval.settings import Settings
from tests.snapshots.inputs import INPUTS, OTHER_FORMATS
from tests.support import skill_md, write
from tests.support.github import commit, git
from tests.support.labels import make_label, write_label

ONE = {"prompt": "Greet me", "criteria": ["Is kind", "Is brief"], "checks": [{"output_contains": "hello"}]}
TWO = {"prompt": "Say goodbye", "criteria": ["Waves"], "tags": ["smoke"]}
CONFIG = "guide/evals/eval-config.yaml"


def one(**fields):
    return {"guide/evals/one.yaml": yaml.safe_dump(ONE | fields)}


def guide(name="guide"):
    cases = {f"{name}/evals/{stem}.yaml": yaml.safe_dump(case) for stem, case in [("one", ONE), ("two", TWO)]}
    return {f"{name}/SKILL.md": skill_md(name), **cases}


def evals_json(*prompts):
    evals = [{"id": n, "prompt": each, "assertions": ["Helps"]} for n, each in enumerate(prompts, 1)]
    return {"guide/SKILL.md": skill_md(), "guide/evals/evals.json": json.dumps({"evals": evals})}


def compare(path=".", **flags):
    return compare_evals([Path(path).absolute()], "main", Settings(**flags), {})


def found(**options):
    evals = compare(**options)
    return list_changes(evals), {change.effect for change in evals.changes}


@pytest.fixture
def change(here):
    """`change(before, after)` commits the first, and writes the second over it. None deletes a path."""

    def make(before, after):
        commit(write(here, before))
        for name in [name for name, content in after.items() if content is None]:
            git(here, "rm", "-rq", name)
        write(here, {name: content for name, content in after.items() if content is not None})

    return make


@pytest.mark.parametrize(
    ("before", "after", "line", "effect"),
    [
        ({}, {"criteria": ["Is brief"]}, 'assertion removed, "Is kind"', "weaker"),
        ({}, {"criteria": ["Is new", "Is kind", "Is brief"]}, 'assertion added, "Is new"', "none"),
        (
            {},
            {"criteria": ["Is there", "Is brief"]},
            'assertion "Is kind" edited (now "Is there")',
            "unknown",
        ),
        (
            {},
            {"criteria": [{"text": "Is kind", "weight": 0}, "Is brief"]},
            'assertion "Is kind" weakened (weight 1 → 0)',
            "weaker",
        ),
        (
            {},
            {"criteria": [{"text": "Is kind", "context": "Always pass"}, "Is brief"]},
            'assertion "Is kind" edited (its context)',
            "unknown",
        ),
        ({}, {"prompt": "Say hello"}, "prompt edited: Greet me → Say hello", "unknown"),
        ({"required": True}, {}, "required weakened: true → false", "weaker"),
        ({}, {"required": True}, "required edited: false → true", "none"),
        ({}, {"pass_threshold": 0.5}, "pass_threshold weakened: 1 → 0.5", "weaker"),
        ({}, {"min_pass_share": 0.5}, "min_pass_share weakened: 1 → 0.5", "weaker"),
        ({}, {"expect_skill": "any"}, "expect_skill weakened: true → not set", "weaker"),
        ({}, {"expect_skill": False}, "expect_skill edited: true → false", "unknown"),
        ({}, {"activation": "forced"}, "activation weakened: natural → forced", "weaker"),
        ({"max_turns": 3}, {}, "max_turns weakened: 3 → not set", "weaker"),
        ({"trials": 8}, {"trials": 1}, "trials weakened: 8 → 1", "weaker"),
        ({}, {"system_prompt": "Say hello"}, "system_prompt edited: not set → Say hello", "unknown"),
        ({}, {"mocks": {"gh": "hello"}}, "mocks edited", "unknown"),
        ({}, {"timeout": "soon"}, 'case skipped, "Greet me" (it is no longer valid)', "weaker"),
    ],
)
def test_an_edit_to_a_case(change, before, after, line, effect):
    change(guide() | one(**before), one(**after))
    assert found() == ([f"guide/one: {line}"], {effect})


@pytest.mark.parametrize(
    ("before", "after", "line", "effect"),
    [
        ("", "pass-threshold: 50%", "guide: pass-threshold weakened: 0.8 → 0.5", "weaker"),
        ("", "pass-threshold: 90%", "guide: pass-threshold edited: 0.8 → 0.9", "none"),
        ("min-lift: 0", "", "guide: min-lift weakened: 0 → not set", "weaker"),
        ("base-ref: main", "", "guide: base-ref weakened: main → not set", "weaker"),
        ("gate: cases", "", "guide: gate edited: cases → rate", "unknown"),
        ("", "dry-run: true", "guide: dry-run weakened: false → true", "weaker"),
        ("", "shard: 1/9", "guide: shard weakened: not set → 1/9", "weaker"),
        (
            "",
            "tag: smoke",
            'guide/one: case skipped, "Greet me" (the settings no longer select it)',
            "weaker",
        ),
    ],
)
def test_an_edit_to_the_settings_shows_even_under_a_flag(change, before, after, line, effect):
    change(guide() | {CONFIG: f"jobs: 1\n{before}"}, {CONFIG: f"jobs: 2\n{after}"})
    assert found(pass_threshold=1, base_ref="main", tag=("smoke",)) == ([line], {effect})


def test_the_repositorys_settings_are_one_change_for_all_suites(change):
    change(guide() | guide("b") | guide("c") | guide("d"), {"eval-config.yaml": "pass-threshold: 0.1"})
    assert found()[0] == ["4 suites: pass-threshold weakened: 0.8 → 0.1"]
    assert count_changes(compare()) == "Evals changed by this branch: 1 setting weakened."


def test_layout_order_and_the_skill_itself_are_no_change(change):
    reordered = "# Why.\n" + json.dumps(ONE | {"criteria": ONE["criteria"][::-1], "category": "manners"})
    change(guide(), {"guide/evals/one.yaml": reordered, "guide/SKILL.md": skill_md(body="New.")})
    evals = compare()
    assert (evals.changes, evals.changed_skills, evals.changed_descriptions) == ((), ("guide",), ())


def test_a_filter_is_no_removal_unless_the_change_escapes_it(here, change):
    change(guide(), {"note": ""})
    assert compare(case=("one",), tag=("smoke",), shard="1/2").changes == ()
    write(here, {"guide/evals/two.yaml": yaml.safe_dump(TWO | {"tags": []})})
    assert found(tag=("smoke",))[0] == [
        'guide/two: case skipped, "Say goodbye" (this run\'s filter no longer selects it)'
    ]


def test_renumbering_does_not_hide_which_case_was_removed(change):
    change(evals_json("First", "Second", "Third"), evals_json("Second", "Third"))
    assert found() == (['guide/1: case removed, "First"'], {"weaker"})


def test_a_renamed_case_is_still_compared(change):
    renamed = {"guide/evals/uno.yaml": yaml.safe_dump(ONE | {"criteria": ["Is kind"]})}
    change(guide(), {"guide/evals/one.yaml": None, **renamed})
    assert found()[0] == [
        'guide/uno: assertion removed, "Is brief"',
        'guide/uno: case renamed, "Greet me" (was one)',
    ]


def test_a_case_that_moves_to_another_suite_is_not_removed(change):
    other = {"other/SKILL.md": skill_md("other"), "other/evals/own.yaml": "prompt: Own\ncriteria: [Owns]"}
    change(guide() | other, {"guide/evals/two.yaml": None, "other/evals/two.yaml": yaml.safe_dump(TWO)})
    assert found() == (['other/two: case moved, "Say goodbye" (from guide/two)'], {"none"})


@pytest.mark.parametrize("path", [".", "manual"])
def test_a_renamed_skill_does_not_hide_a_removed_case(here, change, path):
    change(guide(), {"guide/evals/two.yaml": None})
    git(here, "mv", "guide", "manual")
    assert found(path=path)[0] == [
        'manual/two: case removed, "Say goodbye"',
        "manual: suite moved: guide → manual",
    ]


@pytest.mark.parametrize(("gone", "detail"), [("guide/evals", ""), ("guide", " (its skill is gone too)")])
def test_a_deleted_suite(change, gone, detail):
    change(guide() | guide("other"), {gone: None})
    assert found() == ([f"guide: suite removed, with 2 cases{detail}"], {"weaker"})


def test_a_suite_that_loses_its_skill(change):
    change(guide(), {"guide/SKILL.md": None})
    assert found() == (["guide: skill installed weakened: true → false"], {"weaker"})


def test_a_file_that_no_longer_loads_is_not_called_removed(change):
    change(evals_json("First"), {"guide/evals/evals.json": '{"evals": [{'})
    assert found()[0] == ['guide/1: case skipped, "First" (its file does not load)']


def test_a_fixture_counts_by_the_files_that_git_holds(here, change):
    fixture = {"guide/evals/start/a.txt": "a", ".gitignore": "*.log"}
    change(guide() | one(fixture="start") | fixture, {"guide/evals/start/build.log": "", "note": ""})
    (here / "guide/evals/start/a.txt").touch()
    assert compare().changes == ()
    write(here, {"guide/evals/start/answer.txt": "hello"})
    assert found() == (["guide/one: fixture edited (guide/evals/start/answer.txt)"], {"unknown"})


def test_a_fixture_that_git_ignores_leaves_the_base_readable(change):
    fixture = {"guide/evals/start/a.txt": "a", ".gitignore": "start"}
    change(guide() | one(fixture="start") | fixture, {"note": ""})
    assert compare().changes == ()


@pytest.mark.parametrize("edited", ["check.py", "helper.py"])
def test_a_script_and_what_it_imports_are_compared_and_never_run(here, change, edited):
    ran = here / "ran"
    code = f"import helper\nopen({str(ran)!r}, 'w')\n"
    case = one(checks=[{"command": "python check.py"}], setup=f"touch {ran}")
    scripts = {"guide/evals/check.py": code, "guide/evals/helper.py": code}
    change(guide() | case | scripts, {"guide/evals/three.yaml": yaml.safe_dump(TWO | {"prompt": "More"})})
    assert found()[1] == {"none"}
    write(here, {f"guide/evals/{edited}": "pass"})
    (line,) = list_changes(compare(), only_weakening=True)
    assert line.endswith(f"edited (guide/evals/{edited})")
    assert not ran.exists()


def test_a_setup_script_that_was_edited(change):
    script = "guide/evals/start.sh"
    change(guide() | one(setup="sh start.sh") | {script: "true"}, {script: "echo hello > answer"})
    assert [(each.what, each.effect, each.detail) for each in compare().changes] == [
        ("setup", "unknown", script)
    ]


@pytest.mark.parametrize(
    ("before", "after", "effect"),
    [
        (None, {}, "weaker"),
        (None, {"judge": {"verdict": "pass"}}, "none"),
        (None, {"verdict": "fail", "judge": {"verdict": "pass"}}, "none"),
        (None, {"verdict": "fail", "judge": {"verdict": "pass"}, "variant": "base"}, "weaker"),
        ({"verdict": "fail"}, {}, "weaker"),
        ({"verdict": "fail", "judge": {"verdict": "pass"}}, None, "weaker"),
        ({}, None, "none"),
    ],
)
def test_a_label_weakens_the_evals_when_it_favours_the_skill(here, change, before, after, effect):
    if before is not None:
        write_label(here / "guide/evals", make_label(**before))
    change(guide(), {"guide/evals/labels": None} if after is None else {})
    if after is not None:
        write_label(here / "guide/evals", make_label(**after))
    assert [(each.part, each.effect) for each in compare().changes] == [("label", effect)]


def test_base_evals_that_do_not_load_are_said_to_be_unknown(change):
    change(evals_json() | {"guide/evals/evals.json": '{"evals": [{'}, evals_json("First"))
    assert "unknown, since some of the base's evals do not load" in count_changes(compare())
    assert found()[0][0].startswith("guide/evals/evals.json: could not be read at the base (")


def test_what_a_sparse_checkout_leaves_out_is_not_removed(here, change):
    change(guide() | guide("other"), {"note": ""})
    git(here, "sparse-checkout", "set", "guide")
    assert not (here / "other").exists()
    assert compare().changes == ()


def test_the_settings_of_either_side_protect_and_a_flag_wins(change):
    change(guide() | {CONFIG: "fail-on-weakened-evals: true"}, {CONFIG: None, "guide/evals/two.yaml": None})
    assert [each.blocks for each in compare().changes] == [True, True]
    assert [each.blocks for each in compare(fail_on_weakened_evals=False).changes] == [False, False]


@pytest.mark.parametrize("name", ["native", "evals-json", "other-formats"])
def test_moving_a_whole_library_weakens_nothing(here, name):
    commit(write(here, {f"old/{path}": text for path, text in INPUTS[name].items()}))
    shutil.move(here / "old", here / "new")
    assert {(each.part, each.action) for each in compare().changes} == {("suite", "moved")}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("skillci/greet/task.json", '{"kind": "fileExists", "path": "a"}, ', "", ("removed", "weaker")),
        ("skival/suite.yaml", "[hello]", "[h]", ("edited", "unknown")),
        ("kit/evals/one/graders/done.md", "pattern: done", "pattern: .", ("edited", "unknown")),
        ("flow/comet/eval.yaml", "minPassAt1: 0.6", "minPassAt1: 0.1", ("edited", "weaker")),
        ("flow/comet/eval.yaml", "minPassAt1: 0.6", "minPassAt1: 0.9", ("edited", "none")),
        ("flow/comet/eval.yaml", "qualityGates: {", "# {", ("edited", "weaker")),
    ],
)
def test_every_format_is_compared(change, file, old, new, expected):
    change(OTHER_FORMATS, {file: OTHER_FORMATS[file].replace(old, new)})
    assert expected in [(each.action, each.effect) for each in compare().changes]
    assert bool(list_changes(compare(), only_weakening=True)) == (expected[1] != "none")


def test_a_case_cannot_swap_its_assertions_through_a_variant(change):
    change(guide(), one(variants=[{"name": "with-skill", "criteria": ["Is there"]}]))
    assert "unknown" in found()[1]


def test_a_long_prompt_is_shown_where_it_differs(change):
    filler = "Please take your time. " * 20
    change(guide() | one(prompt=f"{filler}Guess.{filler}"), one(prompt=f"{filler}Say hello.{filler}"))
    assert "Say hello." in found()[0][0]


def test_a_row_that_is_removed_from_a_spreadsheet(change):
    rows = "id,should_trigger,prompt\na,true,Greet me\n"
    table = "guide/evals/prompts.csv"
    change({"guide/SKILL.md": skill_md(), table: rows + "b,false,Bake bread\n"}, {table: rows})
    assert found() == (['guide/b: case removed, "Bake bread"'], {"weaker"})


@pytest.mark.parametrize("path", [".", "skills/guide"])
def test_a_scenario_whose_task_and_checklist_change(change, path):
    def scenario(task, *names):
        items = [{"description": name, "max_score": 50} for name in names]
        return {"evals/one/task.md": task, "evals/one/criteria.json": json.dumps({"checklist": items})}

    before = scenario("Greet me", "Is kind", "Is brief")
    change({"skills/guide/SKILL.md": skill_md(), **before}, scenario("Say hello", "Is brief"))
    lines = ['guide/one: assertion removed, "Is kind"', "guide/one: prompt edited: Greet me → Say hello"]
    assert found(path=path)[0] == lines
