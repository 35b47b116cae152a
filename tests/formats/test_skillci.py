import json
from pathlib import Path

import pytest

from skill_eval.loading import discover
from skill_eval.settings import Settings
from tests.support import write

EXISTS = {"kind": "fileExists", "path": "out.txt"}


def task(identifier="fix", **fields):
    usual = {
        "title": "Fix it",
        "agent": "claude-code",
        "fixtureDir": ".",
        "prompt": "Fix",
        "checks": [EXISTS],
    }
    return json.dumps({"id": identifier, **usual, **fields}, indent=2)


def load(path=".", **flags):
    return discover([Path(path)], Settings(**flags), {})


def only_case(here, flags=None, **fields):
    write(here, {"tasks/fix/task.json": task(**fields)})
    return load(**flags or {}).suites[0].cases[0]


def test_the_tasks_of_a_folder_and_its_sub_folders_are_one_suite_in_order_of_id(here):
    files = {"tasks/a/task.json": task("late"), "tasks/b/task.json": task("early"), "tasks/b/.git/HEAD": "x"}
    write(here, files)
    [suite] = load().suites
    assert (suite.name, [case.id for case in suite.cases]) == ("tasks", ["early", "late"])
    assert suite.gate.net_gain and not suite.skill and not suite.variants
    assert {here / "tasks/b/task.json", here / "tasks/b/.git"} <= set(suite.private)


@pytest.mark.parametrize("path", ["tasks/a", "tasks/a/task.json"])
def test_one_task_can_be_named(here, path):
    write(here, {"tasks/a/task.json": task("a"), "tasks/b/task.json": task("b")})
    assert [case.id for suite in load(path).suites for case in suite.cases] == ["a"]


def test_another_tools_task_file_is_passed_over(here):
    write(here, {"build/task.json": '{"id": "7f", "name": "Publish", "inputs": []}'})
    catalog = load()
    assert not catalog.suites and not catalog.problems


def test_a_task_keeps_its_agent_time_and_fixture(here):
    write(here, {"common/app.js": ""})
    case = only_case(here, agent="codex", timeoutMs=1500, fixtureDir="../../common")
    assert (case.agent, case.timeout, case.fixture, case.name) == ("codex", 1.5, here / "common", "Fix it")
    assert case.wants_shell and case.expect_skill is None and not case.problems


def test_the_agent_flag_drives_every_task(here):
    assert only_case(here, {"agent": "cursor"}, agent="codex").agent is None


def test_checks_share_six_tenths_and_the_judge_has_four(here):
    checks = [
        EXISTS,
        {"kind": "fileContains", "path": "./out.txt", "substring": " a "},
        {"kind": "testSuite", "cmd": "make test"},
        {"kind": "command", "cmd": "grep TODO out.txt", "expectExitZero": False},
    ]
    case = only_case(here, checks=checks, judgeRubric={"criteria": "Is it tidy?", "weight": 0.9})
    assert [(each.label, each.weight) for each in case.assertions] == [
        ("out.txt exists", 0.15),
        ('out.txt contains " a "', 0.15),
        ("`make test` exits 0", 0.15),
        ("`grep TODO out.txt` exits nonzero", 0.15),
        ("Is it tidy?", 0.4),
    ]
    assert case.assertions[-1].scaled and "Fix it" in case.assertions[-1].context


def test_with_no_checks_their_share_goes_to_a_run_that_ends(here):
    case = only_case(here, checks=[], judgeRubric={"criteria": "Is it tidy?"})
    assert [(each.type, each.weight) for each in case.assertions] == [
        ("agent_exits_ok", 0.6),
        ("criterion", 0.4),
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"checks": [{"kind": "regex"}]}, "one of: command, testSuite, fileExists, fileContains"),
        ({"checks": [EXISTS, {"kid": "command", "cmd": "make"}]}, 'Did you mean "kind"?'),
        ({"checks": [{"kind": "command"}]}, '"cmd" is missing'),
        ({"checks": [{"kind": "fileExists", "path": "../x"}]}, "outside the workspace"),
        ({"checks": [{"kind": "fileContains", "path": "x", "substring": ""}]}, '"substring" is empty'),
        ({"checks": ["make test"]}, "a mapping of fields"),
        ({"judgeRubrik": {"criteria": "x"}}, 'Did you mean "judgeRubric"?'),
        ({"judgeRubric": {"criteria": []}}, '"criteria" is an empty list'),
        ({"fixtureDir": "gone"}, "there is no folder at tasks/fix/gone"),
        ({"agent": "aider"}, "one of: claude-code, cursor, codex"),
        ({"timeoutMs": 0}, "a whole number from 1"),
    ],
)
def test_a_fault_is_a_problem_of_its_case(here, fields, message):
    case = only_case(here, **fields)
    assert not case.is_valid and message in str(case.problems[0])


def test_a_task_that_is_not_json_hides_no_other(here):
    write(here, {"tasks/a/task.json": task("a")[:-9], "tasks/b/task.json": task("b").encode("utf-16")})
    assert [(case.id, case.is_valid) for case in load().suites[0].cases] == [("a", False), ("b", True)]


def test_an_empty_task_beside_others_is_reported(here):
    write(here, {"tasks/a/task.json": "", "tasks/b/task.json": task("b")})
    assert [(case.id, case.is_valid) for case in load().suites[0].cases] == [("a", False), ("b", True)]
