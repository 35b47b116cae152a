"""The program as a user meets it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import skill_eval
from skill_eval import Settings
from skill_eval.cli import main
from skill_eval.cli.commands import COMMANDS
from tests.support import ROOT, load_skill, need, play, write
from tests.support.runs import ECHO, make_skill, trials


@pytest.fixture
def call(here, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main(arguments)
        printed = capsys.readouterr()
        return ended.value.code, printed.out, printed.err

    return run


def test_one_case_of_twenty_with_emoji_under_the_c_locale(here, serve, cli):
    serve(play(load_skill(), "hello \N{WAVING HAND SIGN}"))
    cases = {
        f"c{number:02}": {"name": "Greets \N{SPARKLES}", "criteria": ["Says goodbye"]} for number in range(20)
    }
    make_skill(here, cases, body="Wave \N{WAVING HAND SIGN}")
    done = cli("guide", "--case", "c07", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert done.returncode == 1
    assert "Says goodbye" in done.stdout
    assert "1 of 20" in done.stdout
    assert "1 of 20" in Path(".skill-eval/summary.md").read_text("utf-8")
    assert Path(".skill-eval/.gitignore").read_text() == "*\n"


@pytest.mark.slow
def test_with_no_credentials_there_is_one_line_and_exit_2(here, call):
    make_skill(here, {"a": {}})
    code, _, error = call("guide")
    assert (code, len(error.splitlines())) == (2, 1)
    assert "ANTHROPIC_API_KEY" in error
    assert not Path(".skill-eval").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("guide", "--case", "nothing"), "0 of 1"),
        (("guide", "--timeout", "soon"), "--timeout"),
        (("guide", "--jobs", "0"), "--jobs"),
        (("guide", "--no-such-flag"), "--no-such-flag"),
        (("nowhere",), "nowhere"),
        (("report", "guide"), "no run.json"),
        (("merge", "guide"), "no run.json"),
        (("guide", "--agent=command", "--agent-command=true", "--out=guide/SKILL.md"), "--out"),
        (("guide", "--agent=command", "--agent-command=true", "--out=mine"), "not written by skill-eval"),
    ],
)
def test_bad_usage_exits_2_and_names_the_cause(here, call, arguments, message):
    make_skill(here, {"a": {}})
    write(here, {"mine/trials/notes.txt": "keep"})
    code, _, error = call(*arguments)
    assert code == 2
    assert message in error
    assert Path("mine/trials/notes.txt").exists()


def test_a_bug_does_not_exit_as_a_failed_gate(here, call, monkeypatch):
    make_skill(here, {"a": {}})
    monkeypatch.setattr("skill_eval.analysis.analyse", lambda *_: 1 / 0)
    code, _, error = call("guide", "--agent=command", "--agent-command=echo hello")
    assert (code, "skill-eval broke" in error) == (3, True)


def test_a_catalog_runs_with_the_settings_that_it_was_loaded_with(here):
    make_skill(here, {"a": {}})
    assert len(trials(skill_eval.run(skill_eval.load("guide", baseline=True, **ECHO)))) == 8
    with pytest.raises(skill_eval.InputError, match="dry_run"):
        skill_eval.run(skill_eval.load("guide", dry_run=True, **ECHO))


def test_a_stored_run_that_is_damaged_or_newer_is_named(here, call):
    make_skill(here, {"a": {}})
    assert call("guide", "--agent=command", "--agent-command=echo hello")[0] == 0
    assert call("report", ".skill-eval")[0] == 0
    (trial,) = Path(".skill-eval/trials").glob("*/*/*.json")
    for content, message in (("{", "damaged"), ('{"format": 99}', "Upgrade")):
        trial.write_text(content)
        code, _, error = call("report", ".skill-eval")
        assert (code, message in error, trial.name in error) == (2, True, True)


def test_list_needs_no_key_and_shows_an_invalid_case(here, call):
    make_skill(here, {"a": {"criteria": ["Says hello"]}, "b": {"critera": ["x"]}})
    code, printed, _ = call("list", ".", "--json")
    good, bad = json.loads(printed)
    assert (code, good["suite"], good["id"], good["source"]) == (0, "guide", "a", "guide/evals/a.yaml")
    assert (good["assertions"], good["problems"]) == (["Says hello", 'The output contains "hello"'], [])
    assert 'Did you mean "criteria"?' in bad["problems"][0]
    assert json.loads(call("list", "--matrix")[1]) == {
        "include": [{"skill-name": "guide", "skill-path": "guide"}]
    }
    assert "(invalid)" in call("list")[1]


@pytest.mark.slow
def test_help_names_every_command_and_every_setting(call):
    assert all(f"  {name} " in call("--help")[1] for name in COMMANDS)
    assert all(call(name, "--help")[0] == 0 for name in COMMANDS)
    flags = call("run", "--help")[1]
    assert all(f"--{name.replace('_', '-')} " in flags for name in Settings.model_fields)


def test_help_groups_the_commands_and_imports_nothing_slow(here):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "skill_eval", "--help"], capture_output=True, text=True
    )
    assert re.search(
        r"\nCheck, for free:\n  validate .*\n  list .*\n  prove .*\n\nMeasure:\n  run ", done.stdout
    )
    assert re.findall(r"\| +(pydantic|rich|yaml)$", done.stderr, re.MULTILINE) == []


def test_help_groups_many_flags_and_cuts_no_name_in_two(call):
    printed = call("run", "--help")[1]
    assert printed.startswith("Usage: skill-eval run [PATH...] [OPTIONS]\n")
    assert re.search(r"\nThe gate:\n  --pass-threshold SHARE ", printed)
    assert printed.isascii() and not re.search(r"\w-\n", printed)
    assert "\nOutput:" not in call("label", "--help")[1]


@pytest.mark.parametrize(("typed", "meant"), [("histroy", "history"), ("List", "list"), ("help", "--help")])
def test_a_mistyped_command_gets_a_suggestion(call, typed, meant):
    code, _, error = call(typed, "--json")
    assert code == 2
    assert error == f"{typed}: there is no such command, file or folder. Did you mean `skill-eval {meant}`?\n"


def test_a_folder_named_like_a_command_is_a_path(here, call):
    (here / "demos").mkdir()
    assert call("demos")[2].startswith("No eval cases were found in ")


def test_regrade_finds_the_run_as_report_does(here, call):
    make_skill(here, {"a": {}})
    assert call("regrade")[0] == 2
    assert call("guide", "--agent", "command", "--agent-command", "echo hello")[0] == 0
    assert call("regrade")[0] == 0
    (here / ".skill-eval").rename(here / "moved")
    assert call("regrade", "--out", "moved")[0] == call("regrade", "moved")[0] == 0
    assert "Give one of them" in call("regrade", "moved", "--out", "other")[2]


def test_version(call):
    assert call("--version")[:2] == (0, f"skill-eval {skill_eval.__version__}\n")


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_built_from_a_git_checkout(here):
    """Only what git tracks goes into the wheel, and only the wheel's copy of the package is imported."""
    tracked = subprocess.run(
        [need("git"), "ls-files"], cwd=ROOT, capture_output=True, text=True
    ).stdout.splitlines()
    if not tracked:
        pytest.skip("this is not a git checkout")
    write(here / "source", {name: (ROOT / name).read_bytes() for name in tracked if (ROOT / name).is_file()})
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target=site",
        "./source",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    env = {**os.environ, "PYTHONPATH": str(here / "site"), "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    done = subprocess.run(
        [here / "site/bin/skill-eval", "demo", "--out=out"], env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "scripted" in done.stdout
    assert "$" not in done.stdout
    assert len((done.stdout + done.stderr).splitlines()) <= 25
    assert "skill-eval show tf-guide/001-new-queues --out out" in done.stdout.partition("Try next")[2]
    (suite,) = json.loads(Path("out/results.json").read_text("utf-8"))["suites"]
    assert suite["comparisons"][0]["verdict"] == "better"
    assert suite["cases"][0]["source"]["file"].startswith("site/skill_eval/")
