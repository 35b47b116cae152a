"""Files of the repository that a skill links to are in its trials, and count as its own."""

import os
import subprocess
from pathlib import Path

import pytest

import skill_eval
from skill_eval.authoring.validation import validate
from skill_eval.github.changes import only_touched
from skill_eval.loading import Packager
from skill_eval.testing import Use
from tests.support import load_skill, play, skill_md, write
from tests.support.runs import ECHO, judge_requests, make_skill, only_trial, run, trials

SKILL = "repository/skills/guide"
RECITES = {"agent": "command", "agent_command": "sh -c 'cat \"$SKILL_EVAL_SKILL_DIR/../../shared/rules.md\"'"}
LINK = "Follow [the rules](../../shared/rules.md)."


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", "-C", "repository", *identity, *arguments], check=True, capture_output=True)


def make_repository(body, files, own=None, case=None):
    write(Path("repository"), files)
    make_skill(Path("repository/skills"), {"a": case or {}}, body=body, files=own)
    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "first")


def linked():
    (suite,) = skill_eval.load(SKILL).suites
    return [file.place for file in Packager(suite).package(suite.skill).skill.linked]


@pytest.mark.parametrize(
    ("body", "place"),
    [
        ("[x](../../shared/rules.md#part)", "shared/rules.md"),
        ("See ../../shared/rules.md, and then answer.", "shared/rules.md"),
        ("Read ../nothing.md or ../../shared/rules.md.", "shared/rules.md"),
        ("`${CLAUDE_SKILL_DIR}/../../shared/rules.md`", "shared/rules.md"),
        ("[x]: ..\\..\\shared\\rules.md\r\n", "shared/rules.md"),
        ("[x](../../shared/two%20words.md)", "shared/two words.md"),
        ("[x](<../../shared/two words.md>)", "shared/two words.md"),
        ("`../../shared/{language}.md`", "shared"),
        ("`../../shared/*.md`", "shared"),
        ("Run `python ../../tools/run.py`", "tools"),
    ],
)
def test_a_link_is_found_however_it_is_written(here, body, place):
    names = ("shared/rules.md", "shared/two words.md", "tools/run.py", "tools/helper.py", "unrelated.md")
    make_repository(body, dict.fromkeys(names, "x"))
    assert linked() == [f"../../{place}"]


@pytest.mark.parametrize(
    "script",
    [
        'sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "lib"))',
        'sys.path.append(os.path.join(os.path.dirname(__file__), "..", "..", "..", "lib"))',
        'const util = require("../../../lib/util");',
        '. "$(dirname "$0")/../../../lib/util.js"',
    ],
)
def test_a_script_brings_what_it_imports(here, script):
    make_repository("Run it.", {"lib/util.js": "", "lib/more.js": ""}, own={"scripts/run.py": script})
    assert linked() == ["../../lib"]


def test_links_are_followed_at_any_remove_but_not_through_a_readme(here):
    files = {
        "shared/rules.md": "[more](more.md) and [about](../README.md)",
        "shared/more.md": "[back](rules.md)",
        "README.md": "[everything](docs/all.md)",
        "docs/all.md": "",
        "LICENSE.md": "",
    }
    make_repository(LINK, files, own={"README.md": "[licence](../../LICENSE.md)"})
    assert linked() == ["../../README.md", "../../shared/more.md", "../../shared/rules.md"]


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("../other/evals/answers.md", "is part of the evals"),
        ("../../.env", "may hold secrets"),
        ("../../build/out.md", "is ignored by git"),
        ("../../settings.json", "would become the agent's own settings"),
        ("../../../outside.md", "is outside the repository"),
    ],
)
def test_what_cannot_be_given_is_named_by_validate(here, target, reason):
    make_repository(
        f"Intro.\nRead `{target}`.", {".gitignore": "build/\n", "skills/other/SKILL.md": skill_md()}
    )
    write(Path(SKILL), {target: "{}"})
    assert linked() == []
    messages = [str(problem) for problem in validate([Path(SKILL)], os.environ).problems]
    assert any(f'SKILL.md:6: warning: "{target}" {reason}' in message for message in messages)


def test_the_agent_reads_a_linked_file_and_the_judge_does_not(here, serve):
    model = serve(play(load_skill(), Use("Read", {"file_path": ".claude/shared/rules.md"}), "hello"))
    case = {"criteria": ["Says hello"], "checks": [{"unchanged": "**"}]}
    make_repository(LINK, {"shared/rules.md": "THE-RULES"}, case=case)
    assert only_trial(run(SKILL)).status == "passed"
    assert "THE-RULES" in model.requests[2].tool_results[-1]
    assert "THE-RULES" not in judge_requests(model)[0].text


def test_a_file_far_above_the_skill_can_be_read(here, serve):
    path = ".claude/skills/guide/../../../../rules.md"
    model = serve(play(load_skill(), Use("Read", {"file_path": path}), "hello"))
    write(here, {"repository/rules.md": "THE-RULES"})
    run(make_skill(here / "repository/a/b/skills", {"a": {}}, body="[x](../../../../rules.md)"))
    assert "THE-RULES" in model.requests[-1].tool_results[-1]


def test_a_linked_skill_or_memory_file_is_only_a_file(here, serve):
    model = serve(play(load_skill(), Use("Read", {"file_path": ".claude/skills/other/SKILL.md"}), "hello"))
    files = {"skills/other/SKILL.md": skill_md("other", "OTHERS-BODY"), "CLAUDE.md": "THE-MEMORY"}
    make_repository("See ../other/SKILL.md and ../../CLAUDE.md", files)
    run(SKILL)
    assert "other" not in model.requests[0].skills
    assert "THE-MEMORY" not in model.requests[-1].text
    assert "OTHERS-BODY" in model.requests[-1].text


def test_a_neighbour_does_not_carry_the_skill_into_the_baseline(here):
    make_repository("hello", {"skills/other/SKILL.md": skill_md("other", "See ../guide/SKILL.md")})
    agent = {"agent": "command", "agent_command": "sh -c 'cat .agents/skills/guide/SKILL.md; true'"}
    results = run(SKILL, siblings=True, baseline=True, trials=1, **agent)
    assert [trial.status for trial in trials(results)] == ["passed", "failed"]


def test_an_edit_of_a_linked_file_ends_reuse_and_no_other_does(here):
    make_repository(LINK, {"shared/rules.md": "hello", "shared/other.md": ""})
    run(SKILL, **RECITES)
    write(here, {"repository/shared/other.md": "edited"})
    assert only_trial(run(SKILL, **RECITES)).reused
    write(here, {"repository/shared/rules.md": "goodbye"})
    assert only_trial(run(SKILL, **RECITES)).status == "failed"


@pytest.mark.parametrize("in_plugin", [False, True])
def test_the_base_has_the_linked_file_as_it_was(here, in_plugin):
    manifest = {".claude-plugin/plugin.json": '{"name": "infra"}'} if in_plugin else {}
    make_repository(LINK, {"shared/rules.md": "hello", "README.md": "", **manifest})
    write(here, {"repository/README.md": "edited"})
    assert "is unchanged since main" in run(SKILL, base_ref="main", trials=1, **RECITES).suites[0].notes[0]
    write(here, {"repository/shared/rules.md": "goodbye"})
    statuses = {
        trial.variant: trial.status for trial in trials(run(SKILL, base_ref="main", trials=1, **RECITES))
    }
    assert statuses == {"with-skill": "failed", "base": "passed"}


def test_the_base_reuses_what_the_main_branch_ran(here):
    make_repository(LINK, {"shared/rules.md": "hello", ".claude-plugin/plugin.json": '{"name": "infra"}'})
    run(SKILL, **ECHO)
    write(here, {"repository/shared/rules.md": "goodbye"})
    reused = {trial.variant: trial.reused for trial in trials(run(SKILL, base_ref="main", trials=1, **ECHO))}
    assert reused == {"with-skill": False, "base": True}


@pytest.mark.parametrize(
    ("changed", "runs"),
    [
        ("shared/rules.md", True),
        ("shared/gone.md", True),
        (".claude-plugin/plugin.json", True),
        ("README.md", False),
        ("skills/other/SKILL.md", False),
    ],
)
def test_changed_only_runs_a_skill_for_the_files_that_it_gets(here, changed, runs):
    files = {"shared/rules.md": "", "README.md": "", "skills/other/SKILL.md": skill_md("other")}
    make_repository(LINK, files | {".claude-plugin/plugin.json": '{"name": "infra"}'})
    touched = only_touched(skill_eval.load("repository"), [here / "repository" / changed])
    assert bool(touched.suites) == runs
