import json

import pytest

from skill_eval.formats.comet.conventions import WORKFLOW_RESULTS, WORKSPACE_MENTION
from skill_eval.formats.comet.validation import ValidationScripts
from skill_eval.formats.comet.validation.kit.scaffold.python import validation as core
from skill_eval.formats.comet.validation.report import find_report, read_results
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import ToolCall, Usage
from skill_eval.system.files import walk
from tests.formats.comet.support import CHECK, call, grade
from tests.support import write

PASSES = """print('{"passed": ["fine"]}')"""


@pytest.fixture
def scripts(tmp_path):
    def build(*sources, **fields):
        files = {f"check{n}.py": source for n, source in enumerate(sources)}
        return ValidationScripts(folder=write(tmp_path / "validation", files), scripts=tuple(files), **fields)

    return build


def verdicts(parts):
    return [(part.text, part.passed) for part in parts]


@pytest.mark.parametrize(("text", "passed"), [("hello", True), ("goodbye", False)])
def test_a_script_that_spells_out_the_containers_path_runs_without_one(scripts, trial_env, text, passed):
    write(trial_env.workspace, {"greeting.txt": text})
    assert verdicts(grade(scripts(CHECK), trial_env).parts) == [
        ("greets" if passed else "Missing: greets", passed)
    ]


def test_only_the_containers_own_path_is_a_mention():
    text = "/workspace '/workspace/a' in /workspace. ./workspace x/workspace {d}/workspace /workspaces /workspace.json"
    assert WORKSPACE_MENTION.sub("W", text).split()[:5] == ["W", "'W/a'", "in", "W.", "./workspace"]
    assert len(WORKSPACE_MENTION.findall(text)) == 3


@pytest.mark.parametrize(
    ("file", "stdout", "expected"),
    [
        ('{"passed": ["a"], "failed": ["b"]}', '{"passed": ["c"]}', [("a", True), ("b", False)]),
        ("half a {", '{\n "passed": ["a"]\n}', [("a", True)]),
        ("", '{"failed": ["old"]}\n{"passed": ["a"]}\n{"log": 1}\nbye', [("a", True)]),
        (
            '{"checks": [{"name": "a", "status": "OK"}, {"check": "b", "status": "skipped"}]}',
            "",
            [("a", True)],
        ),
        (
            '{"passed": 0, "checks": [{"check": "a", "status": "Error", "reason": "r"}]}',
            "",
            [("a: r", False)],
        ),
        ('{"error": "no module"}', "", [("no module", False)]),
        ('{"error": "noise", "passed": ["a"]}', "", [("a", True)]),
    ],
)
def test_each_shape_of_report(file, stdout, expected):
    assert verdicts(read_results(find_report(file, stdout))) == expected


def test_results_add_up_whatever_the_exit_code_and_a_stale_file_is_not_read(scripts, trial_env):
    write(trial_env.workspace, {"_test_results.json": '{"passed": ["planted"]}'})
    writes = """open("_test_results.json", "w").write('{"failed": ["wrong"]}')"""
    found = grade(scripts(PASSES, writes, f"{PASSES}; raise SystemExit(1)"), trial_env)
    assert verdicts(found.parts) == [("fine", True), ("wrong", False), ("fine", True)]
    assert (found.passed, found.reason) == (False, "2 of 3 results passed. Failed: wrong")


def test_a_script_that_a_signal_ended_is_an_error_whatever_it_reported(scripts, trial_env):
    source = """import os; print('{"failed": ["half"]}', flush=True); os.kill(os.getpid(), 9)"""
    assert "ended by SIGKILL" in grade(scripts(source), trial_env).error


@pytest.mark.slow
def test_a_report_from_a_script_that_ran_out_of_time_says_so(scripts, trial_env):
    source = """import time; print('{"failed": ["half"]}', flush=True); time.sleep(60)"""
    assert grade(scripts(source, timeout=1), trial_env).timed_out


@pytest.mark.parametrize(
    ("source", "fields", "cause"),
    [
        ("import nowhere", {}, "No module named 'nowhere'"),
        ("""print('{"passed": [], "failed": []}')""", {}, "reported no result"),
        ("import time; time.sleep(60)", {"timeout": 0.2}, "reported nothing in 0.2 s"),
        ("""print('{"failed": ["tests: No module named pytest"]}')""", {}, "needs pytest"),
    ],
)
def test_a_script_that_measures_nothing_is_an_error(scripts, trial_env, source, fields, cause):
    found = grade(scripts(source, **fields), trial_env)
    assert (found.passed, found.error_cause) == (None, "task")
    assert cause in found.error


def test_a_missing_interpreter_is_an_error_but_python_is_always_there(scripts, trial_env, tmp_path):
    trial_env.env["PATH"] = str(tmp_path)
    assert grade(scripts(PASSES), trial_env).passed
    check = ValidationScripts(folder=write(tmp_path / "js", {"check.js": ""}), scripts=("check.js",))
    assert "node is not installed" in grade(check, trial_env).error


def test_no_script_runs_while_an_artifact_is_missing(scripts, trial_env):
    write(trial_env.workspace, {"src/a.py": ""})
    found = grade(scripts("import nowhere", artifacts=("src/*.py", "out.md")), trial_env)
    assert verdicts(found.parts) == [("Artifact not found: out.md", False)]


def test_scripts_get_the_context_the_data_the_skill_and_the_workspaces_modules(scripts, trial_env, tmp_path):
    source = """
        import json, pathlib, answer
        from scaffold.python.validation.core import load_test_context
        context = load_test_context()
        skill = pathlib.Path(context["skill_package_path"], "SKILL.md").read_text()
        print(json.dumps({"passed": [json.dumps(context), answer.TEXT, open("data/rows.csv").read(), skill]}))
    """
    write(trial_env.workspace, {"answer.py": "TEXT = 'mine'"})
    data, skill = write(tmp_path / "d", {"rows.csv": "1,2"}), write(tmp_path / "s", {"SKILL.md": "body"})
    calls = (
        call("Read", file_path=".claude/skills/extra/notes.md"),
        call("Write", file_path="answer.py"),
        call("Bash", command="ls"),
        ToolCall(name="Bash", input={"command": "reboot"}, refused=True),
    )
    check = scripts(source, data=data, context={"run_id": "7"}, context_file="told.json")
    config = {"skill": Skill(name="guide", path=skill)}

    found = grade(
        check,
        trial_env,
        *calls,
        config=config,
        skills_loaded=("guide",),
        usage=Usage(input_tokens=5, output_tokens=2),
    )

    context = json.loads(found.parts[0].text)
    assert [part.text for part in found.parts[1:]] == ["mine", "1,2", "body"]
    assert (context["run_id"], context["treatment_name"]) == ("7", "GUIDED")
    events = context["events"]
    assert events["skills_invoked"] == ["guide", "extra"]
    assert (events["files_created"], events["commands_run"], events["total_tokens"]) == (
        ["answer.py"],
        ["ls"],
        7,
    )


def test_the_workspace_is_left_as_it_was_and_no_link_is_written_through(scripts, trial_env, tmp_path):
    outside = write(tmp_path / "outside", {"kept": "kept"})
    write(trial_env.workspace, {"greeting.txt": "hello", "scaffold/__init__.py": "the project's own"})
    (trial_env.workspace / "validation").symlink_to(outside)
    (trial_env.workspace / "comet_checks.py").symlink_to(outside / "kept")
    before = list(walk(trial_env.workspace))

    assert grade(scripts(CHECK), trial_env).passed

    assert list(walk(trial_env.workspace)) == before
    assert (trial_env.workspace / "scaffold/__init__.py").read_text() == "the project's own"
    assert [path.read_text() for path in outside.iterdir()] == ["kept"]


def test_workflow_checks_read_the_change_and_can_be_discarded(scripts, trial_env):
    source = """
        from comet_checks import WORKSPACE, _failed, _passed, run_comet_checks, write_results
        write_results([*run_comet_checks(), _passed("goal", "met")])
    """
    check = scripts(source, "")
    (check.folder / "check1.py").rename(check.folder / "test_mine.py").write_text("assert True")
    check = check.model_copy(update={"scripts": ("check0.py",)})
    assert [part.passed for part in grade(check, trial_env).parts] == [False, False, False, False, True]
    discarding = check.model_copy(update={"discarded": WORKFLOW_RESULTS})
    assert verdicts(grade(discarding, trial_env).parts) == [("goal: met", True)]

    change = dict.fromkeys(("proposal.md", "tasks.md", "design.md", "plan.md"), "") | {
        ".comet.yaml": "phase: archive"
    }
    write(trial_env.workspace / "openspec/changes/archive/add", change)
    write(trial_env.workspace, {"test_add.py": "assert 1"})
    assert grade(check, trial_env).passed


def test_the_building_blocks(tmp_path):
    write(tmp_path, {"a.txt": "TODO"})
    outputs = {"events": {"skills_invoked": ["guide"]}}
    validator = core.compose_validators(
        lambda folder, _: core.check_file_exists(folder, "a.txt"),
        lambda folder, _: core.check_file_exists(folder, "b.txt"),
        lambda folder, _: core.check_no_pattern(folder / "a.txt", "TODO", "to-do"),
        lambda folder, _: core.check_no_pattern(folder / "a.txt", "FIXME", "fix-me"),
        lambda folder, _: core.check_no_pattern(folder / "b.txt", "x", "x"),
        lambda _, told: core.check_skill_invoked(told, "guide"),
        lambda _, told: core.check_skill_invoked(told, "other"),
        lambda _, told: core.check_skill_invoked(told, "other", required=True),
    )
    assert validator(tmp_path, outputs) == (
        ["File exists: a.txt", "No fix-me", "Invoked guide skill", "Note: did not invoke other"],
        [
            "File missing: b.txt",
            "Unexpected: to-do",
            "x: file not found (b.txt)",
            "Did NOT invoke other skill",
        ],
    )
    assert core.load_test_context(tmp_path / "a.txt") == {}
    assert core.check_starter_skill_first(outputs)[1] == ["Starter skill not invoked first: guide"]
    assert core.check_noise_outputs(["api_docs"], tmp_path) == ([], ["File missing: openapi.yaml"])


def test_a_skill_that_the_agent_cannot_show_is_not_held_against_it(scripts, trial_env):
    check = scripts("""print('{"failed": ["Did NOT invoke guide skill"]}')""")
    assert grade(check, trial_env).passed is False
    assert "cannot show which skills" in grade(check, trial_env, skills_loaded=None).error
