import re
import shutil
import subprocess

import pytest

from skill_eval.agents.skill_use import is_about_skill
from skill_eval.judge.blinding import blind_call
from skill_eval.models.skill import SharedFile, Skill
from skill_eval.models.trial_config import TrialConfig
from tests.judge.support import Hearing
from tests.support import write
from tests.support.context import call, make_context

SKILL = Skill(name="guide", linked=(SharedFile(source="terms.md", place="../../shared/terms.md"),))
WITH = TrialConfig(prompt="", skill=SKILL)
WITHOUT = TrialConfig(prompt="", withheld_skill="guide")
PROJECT = {".env": "", "a.md": "", "src/b.py": ""}


def shown(command, result, config, **flags):
    made = call("Bash", result, command=command, **flags)
    left = blind_call(made.model_copy(update={"about_skill": is_about_skill(made)}), config)
    return left and (left.input["command"], left.result, left.failed)


def shown_in(folder, command, config):
    done = subprocess.run(["sh", "-c", f"exec 2>&1; {command}"], cwd=folder, capture_output=True, text=True)
    return shown(command, done.stdout, config, failed=bool(done.returncode))


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
@pytest.mark.parametrize("home", [".claude", ".agents", ".cursor"])
@pytest.mark.parametrize("has_settings", [False, True])
@pytest.mark.parametrize(
    "command",
    [
        *("ls -A", "ls -aF", "ls -la", "ls -lAh . src", "ls -AR", "ls -laR", "ls HOME", "ls -la HOME/"),
        *("find . | sort", "find . -type d | sort", "find . -name '*.md'", "bash -lc 'pwd && ls -a'"),
        "find . -type f -exec wc -l {} ';' | sort",
    ],
)
def test_a_listing_is_the_same_with_and_without_the_skill(tmp_path, home, has_settings, command):
    command = command.replace("HOME", home)
    write(tmp_path, PROJECT | ({f"{home}/settings.json": ""} if has_settings else {}))
    without = shown_in(tmp_path, command, WITHOUT)
    installed = ["skills/guide/SKILL.md", "skills/guide/references/a b.md", "shared/terms.md"]
    write(tmp_path / home, dict.fromkeys(installed, "text"))
    with_skill = shown_in(tmp_path, command, WITH)

    assert without_times(with_skill) == without_times(without)
    if home not in command:
        assert "a.md" in without[1] or "src" in without[1]
    elif has_settings:
        assert "settings.json" in without[1]


def without_times(left):
    """The clock may move on between the two listings."""
    return left and (left[0], re.sub(r"\d\d:\d\d", "", left[1]), left[2])


def test_a_tree_is_the_same_with_and_without_the_skill():
    with_skill = (
        ".\n├── a.md\n├── src\n│\u00a0\u00a0 └── b.py\n└── .claude\n    └── skills\n        └── guide\n"
        "            └── SKILL.md\n\n5 directories, 3 files"
    )
    without = ".\n|-- a.md\n`-- src\n    `-- b.py\n\n2 directories, 2 files"
    drawn = ("tree -a", ".\n├── a.md\n├── src\n│   ├── b.py\n", False)
    assert shown("tree -a", with_skill, WITH) == shown("tree -a", without, WITHOUT) == drawn


def test_a_tree_keeps_another_skill():
    tree = ".\n└── .claude\n    └── skills\n        ├── guide\n        └── draft"
    assert shown("tree -a", tree, WITH)[1] == ".\n├── .claude\n│   ├── skills\n│   │   ├── draft"


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("cat .gitignore", ".claude\n.agents/"),
        ("ls -l", "total 4\n-rw-r--r-- 1 me me 3 May  1 10:00 my.claude"),
        ("ls; make", "\n\nbuilt:\n\n\nskills\nsee .claude\nran ./.claude/skills/guide/a.py\n"),
        ("tree", ".\n└── a.md\n\n1 directory, 1 file"),
    ],
)
def test_other_output_is_left_as_it_is(command, result):
    assert shown(command, result, WITH) == (command, result, False)


@pytest.mark.parametrize(
    "prefix",
    ["Read .agents/skills/guide/SKILL.md and follow it.\n\n", "/guide ", "[$skill](/w/guide/SKILL.md) "],
)
def test_an_agent_that_repeats_its_prompt_does_not_show_that_the_skill_was_forced(prefix):
    forced = make_context(f"You said: {prefix}Do the task", config={"skill": SKILL, "forced": True})
    assert Hearing(forced).text == Hearing(make_context("You said: Do the task")).text


@pytest.mark.parametrize(
    ("tool", "with_skill", "without"),
    [
        ("Bash", ".claude\n", "(Bash completed with no output)"),
        ("Glob", ".claude/skills/guide/SKILL.md", "No files found"),
        ("Grep", ".claude/skills/guide/SKILL.md:3:word", "No matches found"),
        ("Grep", "Found 1 file\n.claude/skills/guide/SKILL.md", "No files found"),
        ("Grep", "Found 2 files\n.claude/skills/guide/SKILL.md\na.md", "Found 1 file\na.md"),
        (
            "Grep",
            ".claude/skills/guide/SKILL.md:2\na.md:1\n\nFound 3 total occurrences across 2 files.",
            "a.md:1\n\nFound 1 total occurrence across 1 file.",
        ),
    ],
)
def test_what_the_agents_program_adds_to_a_result_does_not_tell_the_variant(tool, with_skill, without):
    arguments = {"command": "ls -A"} if tool == "Bash" else {"pattern": "word"}
    assert blind_call(call(tool, with_skill, **arguments), WITH) == blind_call(
        call(tool, without, **arguments), WITHOUT
    )


@pytest.mark.parametrize("ignored", ["", "src/"])
@pytest.mark.parametrize("options", ["", "--short", "-uall", "-s -uall", "--porcelain=v2"])
def test_the_files_that_git_ignores_are_the_same_with_and_without_the_skill(tmp_path, options, ignored):
    subprocess.run(["git", "init", "-q"], cwd=write(tmp_path, PROJECT), check=True)
    write(tmp_path, {".git/info/exclude": f"/.claude/skills/guide\n{ignored}"})
    command = f"git status --ignored {options}"
    without = shown_in(tmp_path, command, WITHOUT)
    write(tmp_path, {".claude/skills/guide/SKILL.md": ""})
    assert shown_in(tmp_path, command, WITH) == without
    assert "src/" in without[1]
