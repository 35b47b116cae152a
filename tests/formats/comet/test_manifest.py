import textwrap

import pytest

from skill_eval.formats.comet.quality_gates import QualityGates
from tests.formats.comet.support import CHECK, MANIFEST_HEAD, SUITE, load, messages
from tests.support import skill_md, write


@pytest.fixture
def manifest(here):
    def build(text, files=None, path=".", head=MANIFEST_HEAD, **flags):
        write(here, {"guide/SKILL.md": skill_md(), "guide/comet/eval.yaml": head + textwrap.dedent(text)})
        write(here, files or {})
        return load(path, **flags)

    return build


def task(fields):
    return f"evaluation: {{tasks: [{{name: a, prompt: Go, {fields}}}]}}"


@pytest.mark.parametrize("path", [".", "guide", "guide/SKILL.md", "guide/comet", "guide/comet/eval.yaml"])
def test_inline_tasks_baselines_and_gates(manifest, here, path):
    text = """
        evaluation:
          baselineTreatments: [CONTROL, UNKNOWN]
          qualityGates: {minWeightedScore: 0.8, minPassAt1: 0.6, max_instability_gap: 0.4}
          required_skills: [guide]
          generatedNodeSkills: [guide-plan]
          tasks:
            - name: report
              prompt: Write {"a"} to /workspace/out.json
              workspace: start
              rubric: [Is tidy]
              expect:
                json: [{file: out.json, path: "$.a[0]", equals: null}]
                contains: {out.json: [a]}
                files: ["*.json"]
                commands: [{run: test -s out.json, timeout: 9}]
        interaction: {mode: auto_user, maxTurns: 3}
        execution: {agent: codex}
    """
    catalog = manifest(text, {"guide/start/in.txt": "", "guide-plan/SKILL.md": skill_md("guide-plan")}, path)

    (suite,) = catalog.suites
    (case,) = suite.cases
    assert not messages(catalog)
    assert '"UNKNOWN" is not defined' in messages(catalog, "warning")[0]
    assert [variant.name for variant in suite.variants] == ["CONTROL", "DYNAMIC_SKILL"]
    assert (suite.name, suite.subject, suite.settings.agent) == ("guide", "DYNAMIC_SKILL", "codex")
    assert suite.variants[1].companions[0].name == "guide-plan"
    assert suite.gates == (QualityGates(min_scorecard=0.8, min_pass_at_1=0.6, max_instability=0.4),)
    assert (case.prompt, case.user.max_turns, case.min_pass_share) == ('Write {"a"} to ./out.json', 3, 0.6)
    assert set(suite.private) == {here / "guide/comet/eval.yaml", case.fixture}
    assert [each.label for each in case.assertions] == [
        "`test -s out.json` exits 0",
        "*.json exists",
        'out.json contains "a"',
        "$.a[0] in out.json is None",
        "Is tidy",
        "The generic scorecard (skills: guide)",
    ]
    assert case.assertions[-1].required_skills == ("guide",)


def test_a_task_folder_is_the_manifests_and_no_suite_of_its_own(manifest):
    files = {
        "guide/evals/tasks/greet/task.toml": '[validation]\ntest_scripts = "check.py"',
        "guide/evals/tasks/greet/instruction.md": "Greet.",
        "guide/evals/tasks/greet/validation/check.py": CHECK,
    }
    text = "evaluation: {recommendedTasks: [other], tasks: [{source: evals/tasks/greet, name: hi}]}"
    catalog = manifest(text, files)
    assert not messages(catalog)
    assert [(case.id, case.prompt) for suite in catalog.suites for case in suite.cases] == [("hi", "Greet.")]


def test_recommended_tasks_and_baselines_come_from_the_suite_that_a_variable_names(manifest):
    text = "evaluation: {recommendedTasks: [generic-skill-smoke, greet], baselineTreatments: [GUIDED]}"
    alone = manifest(text, path="guide")
    assert [case.is_valid for case in alone.suites[0].cases] == [True, False]
    assert "Set BENCH_TASKS_DIR" in messages(alone)[0]

    (suite,) = manifest(text, SUITE, "guide", environ={"BENCH_SUITE_ROOT": "bench"}).suites
    assert all(case.is_valid for case in suite.cases)
    assert ([variant.name for variant in suite.variants], suite.subject) == (
        ["GUIDED", "DYNAMIC_SKILL"],
        "DYNAMIC_SKILL",
    )


def test_with_no_task_the_smoke_task_runs(manifest):
    catalog = manifest("")
    assert [case.id for case in catalog.suites[0].cases] == ["generic-skill-smoke"]
    assert "no task is listed" in messages(catalog, "warning")[0]


def test_quality_gates_do_not_hold_a_control(manifest):
    (suite,) = manifest("evaluation: {qualityGates: {min_pass_at_1: 1}}", treatment="CONTROL").suites
    assert (suite.gate.min_pass_at_1, suite.settings.pass_threshold) == (None, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (task("expect: {}"), '"expect" checks nothing'),
        (task("expect: {file: [a]}"), 'Did you mean "files"'),
        (task("expect: {files: [/etc/a]}"), "outside the workspace"),
        (task("expect: {contains: {../a: [b]}}"), "outside the workspace"),
        (task("expect: {contains: {a: []}}"), "the texts that the file must contain"),
        (task("expect: {json: [{file: a, path: $.b}]}"), '"equals" is missing'),
        (task("expect: {commands: [{run: ls, timeout: 0}]}"), "from 1 to 3600"),
        (task("workspace: .., expect: {files: a}"), "outside the skill"),
        ("evaluation: {tasks: [{source: comet}]}", "task.toml: the file cannot be read"),
        ("evaluation: {tasks: [generic-skill-smoke, generic-skill-smoke]}", "already named"),
        ("evaluation: {qualityGates: {minScore: 1}}", 'unknown field "minScore"'),
        ("evaluation: {qualityGates: {minPassAt1: high}}", "is not a share"),
        ("evaluation: {generatedNodeSkills: [gone]}", "no folder at gone"),
        ("execution: {agent: qoder}", "Choose one with --agent"),
        ("evaluation: [", "guide/comet/eval.yaml:"),
    ],
)
def test_a_problem_has_a_place_and_a_fix(manifest, text, message):
    assert message in "\n".join(messages(manifest(text)))


def test_every_problem_is_reported_at_once_and_the_rest_still_loads(manifest):
    text = """\
        execution: {agent: []}
        evaluation:
          baselineTreatments: [CONTROL, ""]
          tasks:
            - name: a
              prompt: Go
              expect:
                commands: [ls, {timeout: 5}]
                json:
                  - {file: ../a, path: $, equals: 1}
                  - {file: b, path: $, equals: 1}
    """
    catalog = manifest(text)
    (suite,) = catalog.suites
    assert sorted(problem.source.line for problem in catalog.all_problems()) == [5, 7, 12, 14]
    assert [variant.name for variant in suite.variants] == ["CONTROL", "DYNAMIC_SKILL"]
    assert [each.label for each in suite.cases[0].assertions[:-1]] == ["`ls` exits 0", "$ in b is 1"]


def test_a_value_that_is_overridden_need_not_be_usable(manifest):
    head = MANIFEST_HEAD.replace("name: guide", "name: team/guide").replace("{source", "{name: mine, source")
    catalog = manifest("execution: {agent: qoder}", head=head, agent="codex")
    assert not messages(catalog)
    assert catalog.suites[0].name == "mine"


def test_another_version_is_refused(manifest):
    catalog = manifest("", head=MANIFEST_HEAD.replace("v1alpha1", "v2"))
    assert "eval.yaml:1" in messages(catalog)[0]
