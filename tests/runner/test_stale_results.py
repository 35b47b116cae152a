"""A reused result equals a fresh one, and an edit costs only what depends on it."""

import json
import os
import random
from pathlib import Path

import pytest
import yaml

from skill_eval import Settings, runner
from skill_eval.runner import planned_trial as job_module
from skill_eval.runner import preflight
from skill_eval.runner.key_variables import is_credential
from tests.support import play, skill_md, write
from tests.support.runs import ECHO, judge_requests, make_skill, only_trial, run, trials

TOKEN = "ghs_MadeUp7Qw3Er5Ty9Ui1Op2As"


def agent(script):
    write(Path.cwd(), {"agent/agent.sh": script})
    return {"agent": "command", "agent_command": "sh agent/agent.sh"}


def commands(*lines, **fields):
    return {"checks": [{"command": line} for line in lines], **fields}


def reused(results):
    return {case.id: case.trials[0].reused for case in results.suites[0].cases}


def mark_interrupted():
    record = Path(".skill-eval/run.json")
    record.write_text(json.dumps(json.loads(record.read_bytes()) | {"interrupted": True}), encoding="utf-8")


@pytest.mark.parametrize(
    ("case", "files", "edited"),
    [
        (
            commands("python3 grade.py"),
            {"evals/grade.py": "import rules", "evals/rules.py": "#"},
            "evals/rules.py",
        ),
        (
            commands("sh graders/grade.sh"),
            {"evals/graders/grade.sh": 'sh "$SKILL_EVAL_CASE_DIR"/data/*', "evals/data/x": "true"},
            "evals/data/x",
        ),
        (
            commands("sh grade.sh"),
            {
                "evals/grade.sh": 'sh "${0%/*}/../../tools/x.sh"',
                "../tools/x.sh": '. "${0%/*}/y"',
                "../tools/y": ":",
            },
            "../tools/y",
        ),
        (
            commands("sh check.sh", fixture="fixture"),
            {"evals/fixture/check.sh": 'sh "$SKILL_EVAL_CASE_DIR/x"', "evals/x": "true"},
            "evals/x",
        ),
        (
            commands("sh made", setup="sh setup.sh"),
            {"evals/setup.sh": 'cp "${0%/*}/x" made', "evals/x": "true"},
            "evals/x",
        ),
    ],
    ids=["an import", "data", "a tool elsewhere", "a script in the fixture", "setup"],
)
def test_what_a_script_may_read_ends_reuse(here, case, files, edited):
    make_skill(here, {"a": case}, files=files)
    assert [only_trial(run(**ECHO)).reused for _ in range(2)] == [False, True]
    write(here / "guide", {edited: "exit(1)" if edited.endswith(".py") else "exit 1"})
    assert only_trial(run(**ECHO)).status == "failed"


def test_a_script_that_is_named_by_its_full_path_counts(here):
    write(here, {"elsewhere/grade.sh": f"sh {here}/elsewhere/x.txt", "elsewhere/x.txt": "true"})
    make_skill(here, {"a": commands(f"sh {here}/elsewhere/grade.sh")})
    run(**ECHO)
    write(here, {"elsewhere/x.txt": "false"})
    assert only_trial(run(**ECHO)).status == "failed"


def test_a_file_that_a_check_reads_by_its_full_path_counts_and_one_that_it_writes_does_not(here):
    write(here, {"expected": "hello"})
    make_skill(here, {"a": commands(f"echo ran >> {here}/log; touch {here}/ran; grep hello {here}/expected")})
    assert [only_trial(run(**ECHO)).reused for _ in range(2)] == [False, True]
    write(here, {"expected": "bye"})
    assert only_trial(run(**ECHO)).status == "failed"


def test_what_the_agents_program_imports_counts(here):
    make_skill(here, {"a": {}})
    write(here, {"agent/main.py": "import words", "agent/words.py": "print('hello')"})
    program = {"agent": "command", "agent_command": "python3 -B agent/main.py"}
    run(**program)
    write(here, {"agent/words.py": "print('bye')"})
    assert only_trial(run(**program)).status == "failed"


def test_what_prepare_reads_ends_reuse(here, monkeypatch):
    files = {"evals/prepare.sh": "echo $(cat evals/first)$SECOND > built", "evals/first": "hel"}
    make_skill(here, {"a": {}}, files=files)
    settings = agent("cat .agents/skills/guide/built") | {"prepare": "sh evals/prepare.sh"}
    monkeypatch.setenv("SECOND", "lo")
    assert run(**settings).status == "passed"
    monkeypatch.setenv("SECOND", "p")
    assert run(**settings).status == "failed"
    monkeypatch.setenv("SECOND", "lo")
    write(here, {"guide/evals/first": "jel"})
    assert run(**settings).status == "failed"


@pytest.mark.parametrize("command", ["sh grade.sh", 'cd "$SKILL_EVAL_CASE_DIR" && sh grade.sh'])
def test_editing_adding_or_leaving_out_a_case_costs_only_that_case(here, command):
    case = commands(command, setup="sh grade.sh")
    make_skill(here, {"a": case, "b": case | {"prompt": "B"}}, files={"evals/grade.sh": "true"})
    run(**ECHO)
    make_skill(here, {"b": case | {"prompt": "Edited"}, "c": {}})
    assert reused(run(**ECHO)) == {"a": True, "b": False, "c": False}
    assert reused(run(case="a", **ECHO)) == {"a": True}


@pytest.mark.parametrize("edited", ["evals/second/notes", "evals/other.sh"])
@pytest.mark.parametrize(("grader", "is_reused"), [("true", True), ("# second other", False), ("ls", False)])
def test_another_cases_fixture_and_grader_count_only_if_they_may_be_read(here, edited, grader, is_reused):
    cases = {"a": commands("sh grade.sh"), "b": commands("sh other.sh", fixture="second")}
    make_skill(here, cases, files={"evals/grade.sh": grader, "evals/other.sh": "", "evals/second/notes": ""})
    run(**ECHO)
    write(here / "guide", {edited: "true"})
    assert reused(run(**ECHO)) == {"a": is_reused, "b": False}


def test_editing_the_skill_leaves_a_baseline_with_a_grader_alone(here):
    make_skill(here, {"a": commands("sh grade.sh")}, files={"evals/grade.sh": "true"})
    run(baseline=True, trials=1, **ECHO)
    write(here, {"guide/SKILL.md": skill_md(body="Edited")})
    assert [trial.reused for trial in trials(run(baseline=True, trials=1, **ECHO))] == [False, True]


@pytest.mark.parametrize(
    "edited", [["test -f built"], ["test -f built", "touch built"], ["true", "test -f built"]]
)
def test_a_command_check_depends_on_those_before_it(here, edited):
    make_skill(here, {"a": commands("touch built", "test -f built")})
    run(**ECHO)
    make_skill(here, {"a": commands("touch built")})
    assert only_trial(run(**ECHO)).reused
    make_skill(here, {"a": commands(*edited)})
    assert only_trial(run(**ECHO)).status == "failed"


def test_an_edit_during_the_run_reaches_no_trial(here):
    make_skill(here, {"a": {}, "b": {}}, files={"word": "hello"})
    results = run(jobs=1, **agent(f"echo bye > {here}/guide/word; cat .agents/skills/guide/word"))
    assert [trial.status for trial in trials(results)] == ["passed", "passed"]


def test_a_grader_that_was_edited_during_the_run_leaves_nothing_to_reuse(here):
    make_skill(here, {"a": commands("sh grade.sh")}, files={"evals/grade.sh": "false"})
    settings = agent(f"test -e {here}/once || echo true > {here}/guide/evals/grade.sh; touch {here}/once")
    assert "will not be reused" in only_trial(run(**settings)).notes[0]
    write(here, {"guide/evals/grade.sh": "false"})
    mark_interrupted()
    assert only_trial(run(**settings)).status == "failed"


@pytest.mark.parametrize(
    ("name", "value", "credential"),
    [
        ("GITHUB_TOKEN", "made-up-value", True),
        ("AWS_SECRET_ACCESS_KEY", "made/up+value", True),
        ("DB_PASSWORD", "correct horse", True),
        ("DEPLOY_TOKEN", TOKEN, True),
        ("MAX_TOKENS", "100000000", False),
        ("DESIGN_TOKEN", "color-primary-500", False),
        ("NEXT_PAGE_TOKEN", TOKEN, False),
        ("CACHE_KEY", "0f3a9c77d1e24b58a6c1", False),
        ("AUTH_MODE", "certificate", False),
        ("USE_API_KEY", "true", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/account-0123456789abcdef.json", False),
    ],
)
def test_a_name_alone_makes_no_credential(name, value, credential):
    assert is_credential(name, value) == credential


@pytest.mark.parametrize("name", ["MAX_TOKENS", "TZ", "PYTHONPATH"])
def test_a_changed_variable_ends_reuse(here, monkeypatch, name):
    make_skill(here, {"a": {}})
    settings = agent(f"echo ${name}") | {"pass_env": "MAX_TOKENS"}
    for value, status in (("hello", "passed"), ("other", "failed")):
        monkeypatch.setenv(name, value)
        assert run(**settings).status == status


def test_a_new_check_is_not_run_against_masked_text(here, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    settings = agent("echo hello $GITHUB_TOKEN") | {"pass_env": "GITHUB_TOKEN"}
    make_skill(here, {"a": {}})
    assert [only_trial(run(**settings)).reused for _ in range(2)] == [False, True]
    make_skill(here, {"a": {"checks": [{"output_not_matches": r"ghs_\w+"}]}})
    regraded = runner.regrade(Path(".skill-eval"), Settings(), os.environ).results
    assert "secrets were masked" in only_trial(regraded).error
    assert only_trial(run(**settings)).status == "failed"


@pytest.mark.parametrize("resuming", [False, True], ids=["the cache", "resuming"])
@pytest.mark.parametrize("slow", ["agent", "check"])
def test_nothing_that_timed_out_is_kept(here, slow, resuming):
    waits = f"test -e {here}/quick || sleep 60"
    if slow == "agent":
        make_skill(here, {"a": {"timeout": 2}})
    else:
        make_skill(here, {"a": {"checks": [{"command": {"run": waits, "timeout": 2}}]}})
    settings = agent(f"{waits}; echo hello" if slow == "agent" else "echo hello") | {"no_cache": resuming}
    assert only_trial(run(**settings)).status == "failed"
    write(here, {"quick": ""})
    if resuming:
        mark_interrupted()
    assert only_trial(run(**settings)).status == "passed"


def test_another_version_reuses_nothing(here, monkeypatch):
    make_skill(here, {"a": {}})
    run(**ECHO)
    monkeypatch.setattr(preflight, "__version__", "another")
    assert not only_trial(run(**ECHO)).reused


def test_a_scripts_run_bit_ends_reuse(here):
    make_skill(here, {"a": {}}, files={"greet": "#!/bin/sh\necho hello"})
    settings = agent(".agents/skills/guide/greet; true")
    assert run(**settings).status == "passed"
    Path("guide/greet").chmod(0o644)
    assert run(**settings).status == "failed"


@pytest.mark.parametrize("change", ["prompt", "pinned model"])
def test_another_judge_grades_again(here, serve, monkeypatch, change):
    model = serve(play("hello"))
    make_skill(here, {"a": {"criteria": ["Says hello"]}})
    run(**ECHO)
    if change == "prompt":
        monkeypatch.setattr(job_module, "JUDGE_PROMPT", "another")
    else:
        monkeypatch.setenv("ANTHROPIC_DEFAULT_SONNET_MODEL", "team-sonnet")
    assert only_trial(run(**ECHO)).reused
    assert len(judge_requests(model)) == 2


AGENT = """
skill=.agents/skills/guide
cat $skill/word $skill/../../shared/word fixture-word made-by-setup $skill/built 2>/dev/null
$skill/run 2>/dev/null
echo $SORT_KEY $TZ
"""
GRADER = """
import os, pathlib, sys
import rules
expected = pathlib.Path(__file__).with_name("data").joinpath("word").read_text()
sys.exit(sys.stdin.read().count(expected) % 2 != rules.REMAINDER)
"""
CHECKS = [
    {"output_matches": {"pattern": "red", "count": 4}},
    {"output_not_contains": "blue\nblue"},
    {"command": {"run": "python3 -B grade.py", "stdin": "output"}},
    {"command": "touch built"},
    {"command": "test -f built"},
    {"command": "grep red made-by-setup"},
]
WORDS = ("word", "../../shared/word", "evals/fixture/fixture-word", "evals/data/word", "evals/setup-word")


def make_random_edit(choose, skill, monkeypatch):
    colour = choose.choice(["red", "blue"])
    kind = choose.choice(["file", "file", "file", "case", "case", "rules", "variable", "run bit"])
    if kind == "file":
        write(skill, {choose.choice([*WORDS, "evals/prepare-word"]): f"{colour}\n"})
    elif kind == "case":
        write_random_case(choose, skill, choose.choice("ab"))
    elif kind == "rules":
        write(skill, {"evals/rules.py": f"REMAINDER = {choose.randrange(2)}"})
    elif kind == "variable":
        monkeypatch.setenv(choose.choice(["SORT_KEY", "TZ"]), colour)
    else:
        (skill / "run").chmod(choose.choice([0o644, 0o755]))


def write_random_case(choose, skill, name):
    case = {"prompt": name, "fixture": "fixture", "setup": "sh setup.sh", "checks": choose.sample(CHECKS, 4)}
    write(skill, {f"evals/{name}.yaml": yaml.safe_dump(case)})


@pytest.mark.parametrize("seed", range(4))
def test_after_any_series_of_edits_a_cached_run_agrees_with_a_fresh_one(here, monkeypatch, seed):
    choose = random.Random(seed)
    files = dict.fromkeys([*WORDS, "evals/prepare-word"], "red\n") | {
        "run": "#!/bin/sh\necho red",
        "evals/grade.py": GRADER,
        "evals/rules.py": "REMAINDER = 0",
        "evals/setup.sh": 'cp "${0%/*}/setup-word" made-by-setup',
    }
    skill = make_skill(here / "skills", {}, files=files, body="See ../../shared/word")
    for name in "ab":
        write_random_case(choose, skill, name)
    settings = agent(AGENT) | {"pass_env": "SORT_KEY", "prepare": "cp evals/prepare-word built"}

    def outcome(results):
        outputs = [json.loads(p.read_bytes())["attempt"]["transcript"]["events"] for p in trial_files()]
        return outputs, [[grade.passed for grade in trial.assertions] for trial in trials(results)]

    def trial_files():
        return sorted(Path(".skill-eval").glob("trials/*/*/*.json"))

    reuses = 0
    for _ in range(12):
        make_random_edit(choose, skill, monkeypatch)
        cached = run(skill, **settings)
        reuses += cached.totals.reused
        assert outcome(cached) == outcome(run(skill, no_cache=True, **settings))
    assert reuses
