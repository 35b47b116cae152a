"""Gives the cases that test a whole plugin to the skills that they are about."""

from collections import defaultdict
from collections.abc import Mapping

from skill_eval import loading
from skill_eval.models.case import Case, Variant
from skill_eval.models.skill import Skill
from skill_eval.models.suite import WITH_SKILL, Suite
from skill_eval.runner.library import Library
from skill_eval.runner.trigger_cases import find_owner
from skill_eval.runner.variants import with_subject
from skill_eval.settings import Settings


def load_plugin_cases(
    skill: Skill, flags: Settings, environ: Mapping[str, str], *, takes_the_rest: bool
) -> list[Suite]:
    """A suite for each skill of its plugin that has any. `takes_the_rest` gives it those that name no one skill."""
    library = Library([skill])
    root = library.plugin_root(skill)
    if root is None:
        return []
    skills = library.in_plugins([root])
    stubs = list(map(library.stub, skills))
    suites = []
    whole = [suite for suite in loading.load([root], flags, environ).suites if not suite.skill]
    for suite in map(with_subject, whole):
        subject = next(variant for variant in suite.variants if variant.name == suite.subject)
        by_owner: dict[Skill, list[Case]] = defaultdict(list)
        for case in suite.cases:
            variant = case.under(subject)
            plugins = variant.agent_config.plugins or case.agent_config.plugins or ()
            named = find_owner(case, stubs)
            owner = skills[stubs.index(named)] if named else None
            if root in (folder.resolve() for folder in plugins) and (owner or takes_the_rest):
                owner = owner or skill
                own = variant.model_copy(update={"name": WITH_SKILL, "skill": owner, "plugins": plugins})
                by_owner[owner].append(case.model_copy(update={"variants": (own,)}))
        suites += [_as_suite_of(owner, suite, cases) for owner, cases in by_owner.items()]
    return suites


def _as_suite_of(skill: Skill, suite: Suite, cases: list[Case]) -> Suite:
    update = {
        "name": skill.name,
        "skill": skill,
        "cases": tuple(cases),
        "variants": (Variant(name=WITH_SKILL, skill=skill),),
        "subject": WITH_SKILL,
    }
    return suite.model_copy(update=update)
