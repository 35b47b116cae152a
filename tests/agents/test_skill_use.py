from pathlib import Path

import pytest

from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.models.skill import Skill
from skill_eval.models.transcript import ToolCall
from skill_eval.models.trial_config import TrialConfig
from tests.support.context import call


def command(text, **fields):
    return ToolCall(name="Bash", input={"command": text}, **fields)


@pytest.mark.parametrize(
    ("text", "loads", "hidden"),
    [
        ("cd .claude/skills/guide && sed -n 1,80p SKILL.md", True, True),
        ("cat .claude/skills/guide/references/a.md", False, True),
        ("ls .claude/skills/guide/SKILL.md", False, True),
        ("python .claude/skills/guide/scripts/fix.py", False, False),
        ("cat .claude/skills/guide/SKILL.md notes.txt", True, False),
    ],
)
def test_reading_a_skill_is_told_apart_from_working_with_it(text, loads, hidden):
    assert (
        skills_read(command(text), TrialConfig(prompt="", skill=Skill(name="guide"))) == ["guide"],
        is_about_skill(command(text)),
    ) == (
        loads,
        hidden,
    )


@pytest.mark.parametrize(
    ("path", "loaded"),
    [
        (".claude/skills/guide/SKILL.md", ["guide"]),
        ("/trial/workspace/.claude/skills/guide/SKILL.md", ["guide"]),
        (".github/skills/guide/SKILL.md", []),
        (".agents/skills/guide/SKILL.md", []),
        ("skills/guide/SKILL.md", []),
        (".claude/skills/other/SKILL.md", []),
    ],
)
def test_only_the_installed_skill_counts_as_loaded(path, loaded):
    folders = {"guide": Path("/trial/workspace/.claude/skills/guide")}
    config = TrialConfig(prompt="", skill=Skill(name="guide"), skill_folders=folders)
    assert skills_read(call("Read", file_path=path), config) == loaded
