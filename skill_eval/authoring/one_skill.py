"""Loads the one skill that a command is about, with all of its cases as one suite."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from skill_eval import loading
from skill_eval.authoring.plugin_cases import load_plugin_cases
from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading.assembly import unique
from skill_eval.loading.selection import only, refuse_invalid_cases
from skill_eval.models.case import Case
from skill_eval.models.document import shown
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Catalog, Suite
from skill_eval.runner.variants import with_own_skill_only
from skill_eval.settings import Settings


class OneSkill(NamedTuple):
    skill: Skill
    file: Path
    """Its `SKILL.md`."""
    suite: Suite
    """The selected cases, which may be none, with the flags in its settings."""
    notes: list[str]
    found: list[Suite]
    """Every suite that was loaded, those of the other skills of its plugin included."""


def load_one_skill(
    path: Path, flags: Settings, environ: Mapping[str, str], *, takes_the_rest: bool = True
) -> OneSkill:
    """`takes_the_rest` gives it the cases of its plugin that name no one skill. Raises `InputError`."""
    catalog = loading.load([path], flags, environ)
    skill, file = _find_skill(catalog, path)
    found = [*catalog.suites, *load_plugin_cases(skill, flags, environ, takes_the_rest=takes_the_rest)]
    catalog = catalog.model_copy(
        update={"suites": tuple(each for each in found if is_suite_of(each, [skill]))}
    )
    suites, notes = _without_invalid_cases(loading.select(catalog, flags), flags)
    notes += loading.unmatched_selectors(catalog, flags)
    suite = _join(suites) if suites else Suite(name=skill.name, skill=skill, settings=flags)
    return OneSkill(skill, file, suite, notes, found)


def _without_invalid_cases(catalog: Catalog, flags: Settings) -> tuple[list[Suite], list[str]]:
    refuse_invalid_cases(catalog, flags)
    suites, skipped = [], []
    for suite in catalog.suites:
        skipped += [case.id for case in suite.cases if not case.is_valid]
        valid = only(suite, lambda case: case.is_valid)
        suites.append(valid.model_copy(update={"settings": flags.over(suite.settings)}))
    return suites, [f"Skipped as invalid: {join_names(skipped, 5)}."] if skipped else []


def _find_skill(catalog: Catalog, path: Path) -> tuple[Skill, Path]:
    skills = [*(suite.skill for suite in catalog.suites if suite.skill), *catalog.without_suite]
    files = {file: skill for skill in skills if skill.path and (file := loading.skill_file(skill.path))}
    own = [file for file in files if file.parent.resolve() == path.resolve()] or list(files)
    if not own:
        missing = f"{path}: there is no skill here. Give the folder that holds its SKILL.md."
        raise InputError(*catalog.errors(), missing)
    if len(own) > 1:
        folders = join_names([shown(file.parent).as_posix() for file in own], 5)
        raise InputError(
            f"{path}: this command takes one skill, and there are {len(own)}. Give one of {folders}."
        )
    return files[own[0]], own[0]


def _join(suites: Sequence[Suite]) -> Suite:
    """A skill may have suites in several formats. Each case keeps its own suite's way to install the skill."""
    first, *others = map(with_own_skill_only, suites)
    cases = list(first.cases)
    for suite in others:
        for case in suite.cases:
            cases.append(case.model_copy(update={"variants": (case.under(suite.variants[0]),)}))
    return with_private_paths(with_cases(first, cases), others)


def is_suite_of(suite: Suite, skills: Sequence[Skill]) -> bool:
    return suite.skill is not None and any(suite.skill.path == skill.path for skill in skills)


def with_cases(suite: Suite, cases: Sequence[Case]) -> Suite:
    """Cases from several suites may share an id, so they are made unique."""
    ids = unique([case.id for case in cases])
    renamed = [case.model_copy(update={"id": id}) for case, id in zip(cases, ids, strict=True)]
    return suite.model_copy(update={"cases": tuple(renamed)})


def with_private_paths(suite: Suite, others: Sequence[Suite]) -> Suite:
    private = [path for each in (suite, *others) for path in each.private]
    return suite.model_copy(update={"private": tuple(dict.fromkeys(private))})
