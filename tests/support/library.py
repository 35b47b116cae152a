"""Libraries of skills, and an agent in this process that chooses among them as the scripted model does."""

import pytest
import yaml

from skill_eval.agents import AGENTS
from skill_eval.agents.base import Agent, Capability
from skill_eval.loading import read_skill
from tests.support.descriptions import closest

CHOOSER = {"agent": "chooser"}


class Chooser(Agent):
    capabilities = frozenset({Capability.SHOW_TRIGGER, Capability.SHOW_COST, Capability.ENFORCE_GRANTS})

    def run(self, prompt, context):
        descriptions = {name: read_skill(folder).description for name, folder in context.skills.items()}
        context.record_usage(cost_usd=0.01)
        if skill := closest(prompt, descriptions):
            context.record_skill_loaded(skill)
        return "hello"


@pytest.fixture(autouse=True)
def chooser(monkeypatch):
    monkeypatch.setitem(AGENTS.built_in, "chooser", f"{__name__}:Chooser")


def skill(name, description, *cases, body="Do it.", folder="skills", frontmatter=""):
    """Its files. A case is a prompt, or its fields."""
    files = {
        f"{folder}/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n{frontmatter}---\n{body}\n"
    }
    for number, case in enumerate(cases, 1):
        fields = {"prompt": case} if isinstance(case, str) else case
        fields = {"checks": [{"output_contains": "hello"}], **fields}
        files[f"{folder}/{name}/evals/{number}.yaml"] = yaml.safe_dump(fields)
    return files


MAPS = skill("maps", "Draws route maps", "Draw route maps for hikers", "Print route maps for hikers")
TAXES = skill("taxes", "Files income taxes", "Work out my income taxes")
THIEF = skill("hiking", "Route maps for hikers")
"""It has no evals, and takes both prompts of `MAPS`."""
