"""Pairs a scenario with its skill, or with all the skills of its tile."""

import re
from collections.abc import Iterator
from pathlib import Path

from skill_eval.formats.tessl.scenario import read_scenario, stated_skill
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.format import Found
from skill_eval.loading.skill import read_skill
from skill_eval.models.base import Problem
from skill_eval.models.case import Variant
from skill_eval.models.document import source
from skill_eval.models.suite import WITH_SKILL, WITHOUT_SKILL, Suite

_HAS_RULES = re.compile(rb'"(steering|rules)"\s*:\s*[{\[]\s*["{]')


def read_suite(folder: Path) -> Found:
    """A suite of this one scenario. Discovery joins it with the others."""
    evals = next((each for each in folder.parents[:3] if each.name in skill_lookup.EVAL_FOLDERS), None)
    root = evals or folder.parent
    skills = _find_skills(folder, root)
    case = read_scenario(folder, skills[0] if len(skills) == 1 else None)
    suite = Suite(
        name=root.parent.name if evals else root.name,
        root=root,
        cases=(case,),
        private=(evals or folder,),
        problems=tuple(_warnings(root, skills)),
    )
    if len(skills) == 1:
        skill = read_skill(skills[0])
        suite = suite.model_copy(update={"name": skill.name, "skill": skill})
    elif skills:
        first, *others = map(read_skill, skills)
        tile = Variant(name=WITH_SKILL, skill=first, companions=tuple(others))
        variants = (Variant(name=WITHOUT_SKILL), tile)
        suite = suite.model_copy(update={"variants": variants, "subject": WITH_SKILL})
    return Found(suites=(suite,), claimed=(folder,), skills=tuple(skills))


def _find_skills(folder: Path, evals: Path) -> list[Path]:
    names = [stated_skill(folder), None if folder.parent == evals else folder.parent.name]
    for name in filter(None, names):
        if skill := skill_lookup.find(name, evals):
            return [skill]
    if skill := skill_lookup.skill_of(evals, None):
        return [skill]
    return skill_lookup.skills_beside(evals)


def _warnings(evals: Path, skills: list[Path]) -> Iterator[Problem]:
    tile = evals.parent / "tile.json"
    if not skills:
        message = (
            "no SKILL.md goes with these scenarios, so they run with no skill. Put them beside the skills."
        )
        yield Problem(source=source(evals), message=message, severity="warning")
    if mentions(tile, _HAS_RULES):
        message = "the tile's rules are not installed, so a criterion that rests on one may fail. Move it into a skill."
        yield Problem(source=source(tile), message=message, severity="warning")
