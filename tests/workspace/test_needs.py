"""A shell, time and packages: what real skills need in order to work."""

import json
import os
import subprocess
import zipfile
from pathlib import Path

import pytest

import skill_eval
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.runner.missing_packages import find_missing
from skill_eval.runner.resolve import wants_sandbox
from tests.support import bash, load_skill, need, play, skill_md, write
from tests.support.runs import ECHO, make_skill, only_trial, run, trials

SCRIPTS = ".claude/skills/guide/scripts"
MAKES = {"id": 1, "prompt": "Make it", "checks": [{"file_exists": "made"}]}


def make_evals_json(here, case=None, frontmatter=""):
    files = {"SKILL.md": skill_md(frontmatter=frontmatter), "scripts/make.sh": "echo > made"}
    return write(here / "guide", files | {"evals/evals.json": json.dumps({"evals": [MAKES | (case or {})]})})


def make_wheel(folder, version="1.0"):
    """The package `greeting`, as a file that pip installs with no index."""
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"greeting-{version}-py3-none-any.whl", "w") as wheel:
        info = f"greeting-{version}.dist-info"
        wheel.writestr("greeting.py", f"WORD = 'hello {version}'")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: greeting\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def test_evals_json_gets_a_shell_that_the_sandbox_holds(here, serve):
    need("bwrap"), need("socat")
    serve(play(bash(f"sh {SCRIPTS}/make.sh; touch {here}/escaped"), "done"))
    make_evals_json(here)
    assert only_trial(run(baseline=False)).status == "passed"
    assert not (here / "escaped").exists()


def test_with_no_sandbox_it_still_runs_and_a_refused_command_is_no_failure(here, serve):
    model = serve(play(bash(f"sh {SCRIPTS}/make.sh"), "done"))
    make_evals_json(here)
    assert "--allowed-tools Bash" in only_trial(run(baseline=False, sandbox="off")).error
    assert only_trial(run(baseline=False, sandbox="off", allowed_tools="Bash")).status == "passed"
    model.script = play("I did nothing")
    assert only_trial(run(baseline=False, sandbox="off", no_cache=True)).status == "failed"


@pytest.mark.parametrize(
    ("case", "flags", "frontmatter", "gets_shell"),
    [
        ({}, {}, "", True),
        ({}, {}, "allowed-tools: Bash(python3:*)\n", True),
        ({}, {}, "allowed-tools: Bash(gh:*)\n", False),
        ({"allowed_tools": []}, {}, "", False),
        ({"wants_shell": False}, {}, "", False),
        ({"checks": [{"tcp": 8000}]}, {}, "", False),
        ({}, {"allowed_tools": "Bash(git:*)"}, "", False),
        ({}, {"disallowed_tools": "Bash"}, "", False),
        ({}, {"permission_mode": "plan"}, "", False),
    ],
)
def test_the_shell_is_given_only_where_nothing_is_said_of_tools(here, case, flags, frontmatter, gets_shell):
    (suite,) = skill_eval.load(make_evals_json(here, case, frontmatter), **flags).suites
    assert wants_sandbox(suite, suite.cases[0]) == gets_shell


def test_formats_with_no_time_limit_get_ten_minutes_and_native_cases_two(here):
    make_evals_json(here)
    make_skill(
        here, {"native": {}}, files={"evals/triggers.json": '[{"query": "Hi", "should_trigger": true}]'}
    )
    (suite,) = skill_eval.load("guide").suites
    limits = {case.source.file.name: suite.settings_for(case).timeout for case in suite.cases}
    assert limits == {"evals.json": 600, "triggers.json": 600, "native.yaml": 120}


@pytest.mark.parametrize(
    ("name", "script", "command", "missing"),
    [
        ("a.py", "import no_such_package.part", f"python3 {SCRIPTS}/a.py | tail -1", "no_such_package"),
        ("a.py", "import no_such_package", f"cd {SCRIPTS} && python3 a.py", "no_such_package"),
        ("a.py", "import no_such_package", f"PYTHONPATH={SCRIPTS} python3 -c 'import a'", "no_such_package"),
        ("a.py", "exit('Run: pip install no-such-package')", f"python3 {SCRIPTS}/a.py", "no-such-package"),
        ("a.py", "import subprocess; subprocess.run(['no-such'])", f"python3 {SCRIPTS}/a.py", "no-such"),
        ("a.js", "require('no-such-package')", f"node {SCRIPTS}/a.js", "no-such-package"),
        ("a.mjs", "import x from '@no/such'", f"node {SCRIPTS}/a.mjs", "@no/such"),
        ("a.sh", "no-such --flag", f"bash {SCRIPTS}/a.sh", "no-such"),
        ("a.sh", "no-such --flag", f"sh {SCRIPTS}/a.sh", "no-such"),
        ("a", "#!/usr/bin/env no-such\n", f"{SCRIPTS}/a", "no-such"),
        ("a.x", "", f"no-such {SCRIPTS}/a.x", "no-such"),
        ("a.js", "require('./its-own-file')", f"node {SCRIPTS}/a.js", None),
        ("a.py", "raise ValueError('its own bug')", f"python3 {SCRIPTS}/a.py", None),
        ("a.py", "print(1)", f"python3 {SCRIPTS}/a.py; no-such", None),
        ("a.py", "", "python3 -c 'import the_agents_own_idea'", None),
        ("a.md", "ModuleNotFoundError: No module named 'x'", f"cat {SCRIPTS}/a.md", None),
    ],
)
def test_a_missing_package_or_program_is_told_from_other_failures(here, name, script, command, missing):
    need("node")
    write(here, {f"{SCRIPTS}/{name}": script})
    done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
    call = ToolCall(
        name="Bash",
        input={"command": command},
        result=done.stdout + done.stderr,
        failed=bool(done.returncode),
    )
    found = find_missing(Transcript(events=(call,)), Skill(name="guide"))
    assert (found and found.name) == missing


def test_a_missing_package_is_an_error_that_is_never_reused(here, serve):
    model = serve(play(load_skill(), bash(f"python3 {SCRIPTS}/a.py"), "hello"))
    make_skill(here, {"a": {"allowed_tools": "Bash(python3:*)"}}, files={"scripts/a.py": "import greeting"})
    trial = only_trial(run())
    assert 'a.py needs "greeting"' in trial.error
    assert "--prepare auto" in trial.error
    assert not only_trial(run()).reused

    steps = [bash(f"python3 {SCRIPTS}/a.py"), bash(f"python3 -c \"open('{SCRIPTS}/greeting.py', 'w')\"")]
    model.script = play(load_skill(), *steps, steps[0], "hello")
    assert only_trial(run()).status == "passed"


@pytest.mark.parametrize(
    "declared",
    [
        {"guide/requirements.txt": "-r base-requirements.txt", "guide/base-requirements.txt": "greeting"},
        {"guide/requirements.txt": "greeting\r\n".encode("utf-16")},
        {"guide/scripts/requirements.txt": "greeting"},
        {"guide/pyproject.toml": '[project]\nname = "guide"\ndependencies = ["greeting>=1"]'},
    ],
    ids=["requirements.txt", "from PowerShell", "among the scripts", "pyproject.toml"],
)
def test_prepare_auto_installs_python_packages_for_every_variant(here, monkeypatch, declared):
    make_wheel(here / "wheels")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(here / "wheels"))
    make_skill(here, {"a": {}}, files={"assets/requirements.txt": "no-such-package"})
    write(here, declared)
    agent = {"agent": "command", "agent_command": "python3 -c 'import greeting; print(greeting.WORD)'"}
    assert [each.status for each in trials(run(prepare="auto", baseline=True, trials=1, **agent))] == [
        "passed"
    ] * 2
    assert subprocess.run(["python3", "-c", "import greeting"], capture_output=True).returncode == 1


def test_prepare_auto_installs_node_packages_outside_the_skill(here):
    need("npm")
    files = {
        "package.json": '{"dependencies": {"greeting": "file:vendor/greeting"}}',
        "vendor/greeting/package.json": '{"name": "greeting", "version": "1.0.0"}',
        "vendor/greeting/index.js": "module.exports = 'hello'",
        "scripts/a.mjs": "import word from 'greeting'; console.log(word)",
        ".npmrc": "offline=true\nupdate-notifier=false",
    }
    make_skill(here, {"a": {}}, files=files)
    agent = {"agent": "command", "agent_command": "node .agents/skills/guide/scripts/a.mjs"}
    assert only_trial(run(prepare="auto", **agent)).status == "passed"
    assert not Path("guide/node_modules").exists()


def test_a_package_that_cannot_be_installed_is_an_error(here, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    make_skill(here, {"a": {}}, files={"requirements.txt": "no-such-package"})
    assert "no-such-package" in only_trial(run(prepare="auto", **ECHO)).error
    assert os.listdir(os.environ["TMPDIR"]) == []  # noqa: PTH208


@pytest.mark.slow
def test_prepare_auto_with_nothing_declared_does_nothing(here):
    make_skill(here, {"a": {}})
    assert run(prepare="auto", **ECHO).status == "passed"
