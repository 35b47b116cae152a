import pytest

from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.models.transcript import ToolCall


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
    assert (skills_read(command(text), ["guide"]) == ["guide"], is_about_skill(command(text))) == (
        loads,
        hidden,
    )
