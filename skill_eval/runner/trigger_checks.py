"""Trigger checks: suites that the action adds to an ordinary run, to compare triggering with the base."""

import re
from collections.abc import Mapping, Sequence

from skill_eval import loading
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog, Suite
from skill_eval.runner.library import Libraries
from skill_eval.settings import Settings
from skill_eval.system.scratch import scratch_folder

_NEAREST = 5
"""How many skills are checked for each new one. A whole library would cost too much to do unasked."""


def find_trigger_checks(
    catalog: Catalog, flags: Settings, changes: EvalChanges, environ: Mapping[str, str]
) -> tuple[Suite, ...]:
    """One for each skill whose description has changed, and for those whose prompts a new skill may take."""
    suites = []
    for suite in loading.select(catalog, flags).suites:
        cases = tuple(case for case in suite.cases if case.is_valid)
        if suite.skill and cases and not flags.over(suite.settings).triggers_only:
            suites.append(suite.model_copy(update={"cases": cases}))
    if not (suites and changes.commit and (changes.changed_skills or changes.changed_without_evals)):
        return ()

    chosen = set()
    for suite in suites:
        if suite.name in changes.changed_descriptions and not _compares_triggering(suite, flags):
            chosen.add(suite.name)
    with scratch_folder() as scratch:
        libraries = Libraries(catalog, scratch, environ)
        base = libraries.at(changes.commit, catalog.paths[0])
        new = [skill for skill in libraries.today.skills if base.version_of(skill) is None]
        older = [suite for suite in suites if suite.skill and base.version_of(suite.skill)]
    for skill in new:
        if skill.model_invocable:
            chosen.update(suite.name for suite in _nearest(skill, older))
    return tuple(_as_check(suite, changes.commit) for suite in suites if suite.name in chosen)


def _compares_triggering(suite: Suite, flags: Settings) -> bool:
    """Whether its own cases do so already."""
    for case in suite.cases:
        settings = flags.over(suite.settings_for(case))
        is_natural = case.is_trigger_only or (case.policy.activation or settings.activation) == "natural"
        if not settings.base_ref or case.expect_skill is None or not (is_natural or case.is_negative):
            return False
    return True


def _nearest(skill: Skill, suites: Sequence[Suite]) -> list[Suite]:
    """Those whose description and prompts share the most words with the skill's name and description."""
    words = _words(f"{skill.name} {skill.description}")

    def shared(suite: Suite) -> int:
        assert suite.skill
        return len(
            words & _words(" ".join([suite.skill.description, *(case.prompt for case in suite.cases)]))
        )

    return sorted(suites, key=shared, reverse=True)[:_NEAREST]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))


def _as_check(suite: Suite, commit: str) -> Suite:
    update = {
        "name": f"{suite.name} (triggers)",
        "trigger_check_of": suite.name,
        "cases": tuple(case.model_copy(update={"required": False, "trials": None}) for case in suite.cases),
        "settings": Settings(base_ref=commit).over(suite.settings),
    }
    return suite.model_copy(update=update)
