import pytest
import regex

from tests.formats.comet.support import SUITE, TASK, load, messages
from tests.support import skill_md, write

TOML = "bench/tasks/greet/task.toml"
PROMPT = "bench/tasks/greet/instruction.md"
TREATMENTS = "bench/treatments/mine/all.yaml"


@pytest.fixture
def bench(here):
    def build(files=None, *paths, **flags):
        write(here, SUITE | (files or {}))
        return load(*(paths or ["."]), **flags)

    return build


def only_case(catalog):
    assert not messages(catalog)
    (suite,) = catalog.suites
    (case,) = suite.cases
    return case


def names(suite):
    return [variant.name for variant in suite.variants]


@pytest.mark.parametrize("path", [".", "bench", "bench/tasks", "bench/tasks/greet", TOML, PROMPT])
def test_a_task_is_found_from_any_path_above_it(bench, here, path):
    catalog = bench({}, path)
    case, suite = only_case(catalog), catalog.suites[0]
    assert (suite.name, names(suite), suite.subject) == ("bench", ["CONTROL", "GUIDED"], "GUIDED")
    assert (case.id, case.prompt, case.expect_skill) == ("greet", "Write greeting.txt.", None)
    assert (case.fixture, case.container) == (here / "bench/tasks/greet/environment", None)
    assert [(each.type, each.weight) for each in case.assertions] == [
        ("validation_scripts", 1),
        ("scorecard", 0),
    ]
    assert not catalog.untested


def test_a_suite_may_live_in_an_evals_folder_of_a_skill(here):
    write(here, {name.replace("bench/", "guide/evals/"): text for name, text in SUITE.items()})
    write(here, {"guide/SKILL.md": skill_md(), "guide/evals/tasks/index.yaml": "tasks: [{name: greet}]"})
    assert only_case(load(".")).id == "greet"


@pytest.mark.parametrize(
    ("stated", "flags", "limit"), [(900, {}, 1500), (2400, {}, 2400), (2400, {"timeout": 5}, 5)]
)
def test_the_time_limit(bench, stated, flags, limit):
    catalog = bench({TOML: f"{TASK}[environment]\ntimeout_sec = {stated}"}, **flags)
    settings = catalog.suites[0].settings_for(only_case(catalog))
    assert (settings.timeout, settings.permission_mode) == (limit, "acceptEdits")


@pytest.mark.parametrize(
    ("named", "used"), [("environment/Dockerfile", "Dockerfile"), ("Dockerfile.ci", "Dockerfile.ci")]
)
def test_the_dockerfile(bench, named, used):
    files = {f"bench/tasks/greet/environment/{name}": "FROM base" for name in ("Dockerfile", "Dockerfile.ci")}
    case = only_case(bench({TOML: f'{TASK}[environment]\ndockerfile = "{named}"', **files}))
    assert (case.container.dockerfile, case.container.context) == (case.fixture / used, case.fixture)


def test_variables_are_filled_in_the_same_way_each_time(bench):
    files = {TOML: TASK + '[setup.template_vars]\ndb = "db-{run_id}"', PROMPT: '{db} {run_id} {{"a": 1}}'}
    case = only_case(bench(files))
    run_id = case.assertions[0].context["run_id"]
    assert case.prompt == f'db-{run_id} {run_id} {{"a": 1}}'
    assert only_case(bench(files)) == case


def test_without_a_container_the_prompt_points_at_the_workspace(bench):
    assert only_case(bench({PROMPT: "Write /workspace/a."}, container="off")).prompt == "Write ./a."


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({PROMPT: "One\n{nme}"}, 'instruction.md:2: "{nme}" is not a variable'),
        ({PROMPT: "{run_id.__class__}"}, "is not a variable"),
        ({PROMPT: "a } b"}, "braces cannot be read"),
        ({PROMPT: " "}, "the file is empty"),
        (
            {TOML: TASK + '[template]\nrequired = ["db"]'},
            'task.toml: in "required": the variable "db" is required',
        ),
        ({TOML: TASK + "timeout = soon"}, "task.toml:6"),
        ({TOML: TASK + 'target_artifact = "a"'}, 'Did you mean "target_artifacts"'),
        ({TOML: TASK + 'target_artifacts = "../a"'}, "outside the workspace"),
        ({TOML: TASK.replace("check.py", "gone.py")}, "no file at bench/tasks/greet/validation/gone.py"),
        ({TOML: TASK + '[environment]\ndockerfile = "Dockerfile"'}, "pass --container off"),
        ({TOML: TASK + '[evaluation]\nprofile = "fancy"'}, "one of: generic"),
        ({TOML: TASK.replace("GUIDED", "GONE")}, 'the treatment "GONE" is not defined'),
        ({TOML: '[validation]\ntest_scripts = "check.py"'}, "pass --treatment with one of: GUIDED, CONTROL"),
        ({TOML: "[verifier]\ntimeout_sec = 9"}, "Harbor task"),
        ({TREATMENTS: "GUIDED: {skills: [{skill: gone}]}"}, "no SKILL.md in bench/skills/benchmarks/gone"),
        ({TREATMENTS: "GUIDED: {skills: [{pth: guide}]}"}, 'Did you mean "path"'),
        ({TREATMENTS: "GUIDED: {skills: [{source: path, path: gone}]}"}, 'no skill at "gone"'),
        ({TREATMENTS: "GUIDED: {skills: [{name: ../x, content: hi}]}"}, "with no slash"),
        ({TREATMENTS: "GUIDED: {skills: [{skill: guide, included_sections: [x]}]}"}, 'no section "x"'),
        (
            {TREATMENTS: "GUIDED: {skills: [{skill: guide, name: comet-native, profile: comet-workflow}]}"},
            "cannot score",
        ),
        ({TREATMENTS: "GUIDED: {claude_md: hi, noise_tasks: [api_docs]}"}, '"noise_tasks" is not supported'),
    ],
)
def test_a_fault_is_its_own_cases_problem(bench, files, message):
    other = {
        "bench/tasks/other/task.toml": '[metadata]\ndefault_treatments = "PLAIN"',
        "bench/tasks/other/instruction.md": "Hi",
        "bench/treatments/plain.yml": "PLAIN: {claude_md: Be brief.}",
    }
    catalog = bench(files | other)
    assert message.replace("GUIDED, ", "GUIDED, PLAIN, ") in "\n".join(messages(catalog))
    assert {case.id: case.is_valid for suite in catalog.suites for case in suite.cases} == {
        "greet": False,
        "other": True,
    }


def test_tasks_with_different_treatments_are_different_suites_under_any_path(bench):
    files = {
        "bench/tasks/other/task.toml": '[validation]\ntarget_artifacts = "/workspace/a"',
        "bench/tasks/other/instruction.md": "Hi",
        "bench/tasks/index.yaml": "tasks: [{name: other, default_treatments: [GUIDED]}, {name: gone}]",
    }
    catalog = bench(files)
    assert [suite.name for suite in catalog.suites] == ["bench-GUIDED+CONTROL", "bench-GUIDED"]
    assert catalog.suites[1].cases[0].assertions[0].label == "a exists"
    assert [text.split("warning: ")[1][:33] for text in messages(catalog, "warning")] == [
        'there is no task folder for "gone',
        'the task "greet" is not listed, a',
    ]
    assert bench(files, "bench/tasks/other").suites[0].name == "bench-GUIDED"


@pytest.mark.parametrize(
    ("chosen", "variants", "subject", "threshold"),
    [
        ("G*", ["GUIDED", "GUIDED_2"], "GUIDED_2", 1),
        ("GUIDED_2,GUIDED,CONTROL", ["CONTROL", "GUIDED_2", "GUIDED"], "GUIDED_2", 1),
        ("CONTROL", ["CONTROL"], "CONTROL", 0),
    ],
)
def test_treatments_are_chosen_by_flag_and_a_control_never_gates(bench, chosen, variants, subject, threshold):
    more = "_shared: &s {claude_md: Hi}\nGUIDED_2: *s\nUNUSED: {skills: [{skill: gone}]}"
    catalog = bench({"bench/treatments/x/y/more.yaml": more}, treatment=chosen)
    (suite,) = catalog.suites
    assert not messages(catalog)
    assert (names(suite), suite.subject, suite.settings.pass_threshold) == (variants, subject, threshold)


def test_a_flag_that_matches_no_treatment_lists_them(bench):
    assert "Choose from: GUIDED, CONTROL" in messages(bench(treatment="NOPE"))[0]


def test_folders_can_be_moved_by_variables(here):
    write(
        here,
        {name.replace("bench/tasks", "jobs").replace("bench/skills", "kit"): v for name, v in SUITE.items()},
    )
    environ = {"BENCH_TASKS_DIR": "jobs", "BENCH_SKILLS_DIR": "kit", "BENCH_TEST_RESULTS": "out.json"}
    assert only_case(load("bench", environ=environ)).assertions[0].results_file == "out.json"


def test_each_kind_of_skill_entry(bench, here):
    python = '---\ndescription: "D"\n---\n<related_skills>x</related_skills>Py.'
    treatment = """
        GUIDED:
          claude_md: Use the guide.
          skills:
            - {name: main, source: path, path: mine/SKILL.md}
            - {name: inline, content: Inline.}
            - {skill: two_ways, variant: py, suffix: true, extra_sections: [More.]}
            - {skill: parts, base: main, included_sections: [frontmatter, b], section_overrides: {b: New.}}
            - {skill: static, noise: true, include_related: true}
    """
    files = {
        TREATMENTS: treatment,
        "mine/SKILL.md": skill_md("mine"),
        "bench/skills/benchmarks/two_ways/skill_py.md": python,
        "bench/skills/main/parts/SKILL.md": "---\nname: parts\n---\n<a>A</a>\n<b>B</b>",
        "bench/skills/noise/static/SKILL.md": "<related_skills>x</related_skills>",
    }
    variant = only_case(bench(files)).variants[1]
    assert (variant.skill.name, variant.skill.path) == ("main", here / "mine")
    assert {skill.name: skill.text for skill in variant.companions} == {
        "inline": "Inline.",
        "two-ways": '---\ndescription: "D (Python)"\n---\nPy.\n\nMore.',
        "parts": "---\nname: parts\n---\n\nNew.",
        "static": None,
    }
    assert {file.path: file.content for file in variant.files} == dict.fromkeys(
        ("CLAUDE.md", ".claude/CLAUDE.md"), "Use the guide."
    )


@pytest.mark.parametrize(
    ("flag", "treatments", "own", "category", "profile"),
    [
        ("generic", "authoring-skill", "comet-workflow", "comet", "generic"),
        (None, "authoring-skill", "generic", "comet", "authoring-skill"),
        (None, None, "generic", "comet", "generic"),
        (None, None, None, "comet", "comet-workflow"),
        (None, None, None, "other", "generic"),
    ],
)
def test_the_order_in_which_a_profile_is_chosen(bench, flag, treatments, own, category, profile):
    task = TASK.replace("[metadata]", f'[metadata]\ncategory = "{category}"')
    files = {
        TOML: task + (f'[evaluation]\nprofile = "{own}"' if own else ""),
        TREATMENTS: f"GUIDED: {{skills: [{{skill: guide, profile: {treatments or 'null'}}}]}}",
    }
    assert only_case(bench(files, profile=flag)).assertions[-1].profile == profile


def test_the_workflow_is_asked_of_a_treatment_and_not_of_the_control(bench):
    case = only_case(bench(profile="comet-workflow"))
    control, guided = case.variants
    assert "/comet" in guided.prompt
    assert "/comet" in guided.files[0].content
    assert (control.prompt, control.files) == ("Write greeting.txt.", ())
    assert [bool(each.assertions[0].discarded) for each in case.variants] == [True, False]
    assert [each.assertions[-1].weight for each in case.variants] == [0, 1]
    assert case.user.max_turns == 12


def test_a_treatments_required_skills_replace_the_tasks_and_criteria_are_only_shown(bench):
    evaluation = (
        '[evaluation]\nrequired_skills = "a"\nrequire_skill_invocation = true\nrubric_criteria = ["Is kind"]'
    )
    case = only_case(
        bench(
            {TOML: TASK + evaluation, TREATMENTS: "GUIDED: {skills: [{skill: guide, required_skills: [b]}]}"}
        )
    )
    assert [(each.label, each.weight, each.compared) for each in case.assertions[1:]] == [
        ("Is kind", 0, True),
        ("The generic scorecard's binding rules hold (skills: b)", 1, False),
    ]


def test_a_task_with_no_check_is_decided_by_its_criteria_or_warned_of(bench):
    bare = TASK.partition("[validation]")[0]
    assert (
        only_case(bench({TOML: bare + '[evaluation]\nrubric_criteria = "Is kind"'})).assertions[0].weight == 1
    )
    assert "nothing is checked" in messages(bench({TOML: bare}), "warning")[0]


AUTO_USER = TASK + '[interaction]\nmode = "auto_user"\ndecision_patterns = ["empty (input)"]\n'


@pytest.mark.parametrize(
    ("said", "meaning"),
    [
        ("", "done"),
        ("The workflow is complete. Anything else?", "done"),
        ("Change archived to openspec/changes/archive.", "done"),
        ("The workflow is complete but has not been archived.", "goes on"),
        ("Ready to go on\uff1f", "asks"),
        ("Which one fits? I list them below.\n- a", "asks"),
        ("Design done. Please confirm the scope.", "asks"),
        ("Reply with approve to go on.", "asks"),
        ("Still unresolved:\nEmpty (input).", "asks"),
        ("I handled empty (input).", "goes on"),
        ("I will confirm the result next.", "goes on"),
    ],
)
def test_what_the_agents_words_mean_to_the_loop(bench, said, meaning):
    user = only_case(bench({TOML: AUTO_USER})).user

    def holds(patterns):
        return any(regex.search(pattern, said, regex.IGNORECASE) for pattern in patterns)

    done = holds(user.done_when) and not holds(user.not_done_when)
    assert ("done" if done else "asks" if holds(user.asks_when) else "goes on") == meaning


def test_the_order_in_which_the_simulators_instructions_are_chosen(bench):
    files = {TOML: AUTO_USER, "simulator-instruction.md": "stock", "named.md": "named"}
    own = files | {TOML: AUTO_USER + 'simulator_prompt = "own"'}
    assert only_case(bench(files)).user.instructions == "stock"
    assert only_case(bench(own)).user.instructions == "own"
    assert (
        only_case(bench(own, environ={"BENCH_SIMULATOR_PROMPT_FILE": "named.md"})).user.instructions
        == "named"
    )
    assert "names gone.md" in messages(bench(own, environ={"BENCH_SIMULATOR_PROMPT_FILE": "gone.md"}))[0]
