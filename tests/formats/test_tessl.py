import json
from pathlib import Path

import pytest

from skill_eval.github.changes import only_touched
from skill_eval.loading.convert import convert
from skill_eval.testing import answer
from tests.support import skill_md, write
from tests.support.loading import labels, load, messages
from tests.support.runs import run, trials

pytestmark = pytest.mark.usefixtures("here")
ITEMS = [
    {"name": "Loops", "description": "Uses for_each", "max_score": 70, "category": "INTENT"},
    {"name": "Pins", "description": "Pins a version", "max_score": 30},
]
CRITERIA = json.dumps({"context": "About queues", "type": "weighted_checklist", "checklist": ITEMS})
TILE = {".git/HEAD": "", "skills/guide/SKILL.md": skill_md()}


def scenario(folder="evals/scenario-1", **changes):
    files = {"task.md": "Add three queues.\n", "criteria.json": CRITERIA, "capability.txt": "Loops"}
    files |= {name.replace("_", "."): content for name, content in changes.items()}
    return {f"{folder}/{name}": content for name, content in files.items() if content is not None}


@pytest.mark.parametrize(
    "path", [".", "skills/guide", "evals", "evals/scenario-1", "evals/scenario-1/task.md"]
)
def test_a_scenario_is_one_case_of_weighted_criteria(here, path):
    catalog = load(TILE | scenario() | {"evals/summary.json": '{"total_scenarios": 1}'}, path)
    (suite,) = catalog.suites
    (case,) = suite.cases
    assert (suite.skill.name, case.id, case.prompt.strip()) == ("guide", "scenario-1", "Add three queues.")
    assert labels(case) == ["Loops: Uses for_each", "Pins: Pins a version"]
    assert [(each.weight, each.context) for each in case.assertions] == [
        (70, "About queues"),
        (30, "About queues"),
    ]
    assert (list(catalog.all_problems()), suite.private) == ([], (here / "evals",))


def test_scenarios_join_the_skills_other_evals():
    own = {"skills/guide/evals/a.yaml": "prompt: p\ncriteria: x"}
    (suite,) = load(TILE | own | scenario("skills/guide/evals/one") | scenario()).suites
    assert sorted(case.id for case in suite.cases) == ["a", "one", "scenario-1"]


def test_a_changed_task_touches_the_suite_that_it_joins(here):
    catalog = load(TILE | {"skills/guide/evals/a.yaml": "prompt: p\ncriteria: x"} | scenario())
    assert only_touched(catalog, [here / "evals/scenario-1/task.md"]).suites == catalog.suites


@pytest.mark.parametrize("path", [".", "skills/other"])
def test_a_tile_of_several_skills_is_installed_whole(path):
    catalog = load(TILE | {"skills/other/SKILL.md": skill_md("other")} | scenario(), path)
    (suite,) = catalog.suites
    bare, tile = suite.variants
    assert (bare.is_bare, tile.skill.name, tile.companions[0].name) == (True, "guide", "other")
    assert (suite.cases[0].expect_skill, suite.cases[0].defaults.activation, catalog.untested) == (
        None,
        "natural",
        (),
    )


def test_a_scenario_may_name_its_skill_and_give_native_fields():
    settings = json.dumps({"description": "d", "skill": "other", "pass_threshold": 0.7})
    (suite,) = load(
        TILE | {"skills/other/SKILL.md": skill_md("other")} | scenario(scenario_json=settings)
    ).suites
    assert (suite.skill.name, suite.cases[0].pass_threshold, suite.cases[0].problems) == ("other", 0.7, ())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task_md": None}, 'the scenario has no "task.md"'),
        ({"criteria_json": None}, 'the scenario has no "criteria.json"'),
        ({"criteria_json": "{"}, "criteria.json:1: "),
        ({"criteria_json": '{"checklist": []}'}, "nothing to grade"),
        ({"criteria_json": CRITERIA.replace("70", '"most"')}, '"max_score" is "most"'),
        (
            {"scenario_json": '{"fixture": {"type": "commit", "ref": "abc"}}'},
            "only a fixture that is a folder",
        ),
        ({"scenario_json": '{"include": ["./gone"]}'}, '"gone" is not in the folder of the scenario'),
    ],
)
def test_a_broken_scenario_is_an_invalid_case(changes, message):
    (suite,) = load(TILE | scenario() | scenario("evals/scenario-2", **changes)).suites
    sound, broken = suite.cases
    assert (sound.is_valid, broken.is_valid) == (True, False)
    assert message in messages(broken.problems)


def test_rules_that_are_not_installed_are_pointed_out():
    (suite,) = load(TILE | scenario() | {"tile.json": '{"steering": {"style": {"rules": "r.md"}}}'}).suites
    assert "the tile's rules are not installed" in messages(suite.problems)


def with_inputs(**settings):
    fixtures = {"code": {"type": "directory", "path": "../repo", "installPath": "."}}
    given = json.dumps({"include": ["./inputs"], "fixtures": fixtures, **settings})
    more = {"evals/scenario-1/inputs/a.tf": "input\n", "evals/repo/b.tf": "fixture\n"}
    return TILE | more | scenario(scenario_json=given, setup_sh="echo prepared > c.tf\n")


def judge_passing_the_first(request):
    verdicts = [
        {"id": each, "evidence": "input", "reason": "Seen", "passed": each == "c1"}
        for each in request.criteria
    ]
    return answer(verdicts=verdicts)


@pytest.mark.slow
@pytest.mark.parametrize("more_skills", [{}, {"skills/other/SKILL.md": skill_md("other")}])
def test_a_run_gives_the_inputs_and_weighs_the_items(here, serve, more_skills):
    serve(judge_passing_the_first)
    write(here, with_inputs() | more_skills)
    results = run(".", agent="command", agent_command="sh -c 'cat inputs/a.tf b.tf c.tf; ls -R'")
    scores = {trial.variant: trial.score for trial in trials(results)}
    assert scores == {"with-skill": 0.7, "without-skill": 0.7}, trials(results)[0].error
    output = trials(results)[-1].output
    assert (output.split()[:3], "criteria.json" in output) == (["input", "fixture", "prepared"], False)


def test_converting_loses_nothing(here):
    write(here, with_inputs())
    assert convert(Path(), Path("converted"), {}) == ["guide: wrote 1 of 1 cases to converted/guide/evals"]
