import pytest

from skill_eval.agents.skill_use import is_about_skill
from skill_eval.judge.blinding import blind_call
from skill_eval.models.skill import Skill
from skill_eval.models.trial_config import TrialConfig
from tests.support import write
from tests.support.context import call

OWN = ".agents/skills/guide"
OTHER = ".agents/skills/draft/SKILL.md"


@pytest.fixture
def shown(tmp_path):
    """What the judge gets of a call: its input's values and its result."""
    write(tmp_path, {"SKILL.md": "---\nname: guide\n---\nBe brief.\n", "form.md": "# Title\n"})
    config = TrialConfig(prompt="", skill=Skill(name="guide", path=tmp_path))

    def show(made):
        left = blind_call(made.model_copy(update={"about_skill": is_about_skill(made)}), config)
        return left and (*left.input.values(), left.result)

    return show


@pytest.mark.parametrize(
    ("command", "result", "left"),
    [
        (f"cat {OWN}/SKILL.md && make", "---\nname: guide\n---\nBe brief.\nbuilt", ("make", "built")),
        (f"bash -c 'ls; cat {OWN}/SKILL.md; make'", "Be brief.\nbuilt", ("bash -c 'ls; make'", "built")),
        (f"make; sed -n '1,2p' {OWN}/SKILL.md | nl", "built", ("make", "built")),
        (f"grep -E 'a;b|name' {OWN}/SKILL.md && make", "name: guide\nbuilt", ("make", "built")),
        (f"head -2 {OWN}/SKILL.md\nmake", "---\nname: guide\nbuilt", ("make", "built")),
        (f"cat {OWN}/form.md; cat out.md", "# Title\n# Title\nText", ("cat out.md", "# Title\nText")),
        (f"cat {OWN}/absent.md || make", "built", ("make", "built")),
        (f"grep 'a.b' {OWN}/SKILL.md", "a-b", None),
        ("grep -r brief .", f"./{OWN}/SKILL.md:Be brief.\n./a:brief", ("grep -r brief .", "./a:brief")),
        (f"python {OWN}/run.py; ls;", "ran", (f"python {OWN}/run.py; ls;", "ran")),
    ],
)
def test_a_command_keeps_its_work_and_loses_the_skills_files(shown, command, result, left):
    assert shown(call("Bash", result, command=command)) == left


def test_a_listing_loses_the_skills_files(shown):
    listing = call("Glob", f"{OWN}/SKILL.md\n{OTHER}\na.md", pattern="**/*.md")
    assert shown(listing) == ("**/*.md", f"{OTHER}\na.md")


def test_another_skill_is_part_of_the_work_unless_it_could_not_be_read(shown):
    assert shown(call("Read", "A draft", file_path=OTHER)) == (OTHER, "A draft")
    assert shown(call("Skill", "Loaded", skill="draft")) == ("draft", "Loaded")
    assert shown(call("Skill", "Unknown", skill="draft", failed=True)) is None
    assert shown(call("Read", "Be brief.", file_path=f"{OWN}/SKILL.md")) is None
