"""Where else in a repository a skill's evals may be, for a search that starts at the skill."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import EVAL_FILE
from skill_eval.loading.format import Found
from skill_eval.loading.skill import skill_file
from skill_eval.loading.skill_lookup import EVAL_FOLDERS, SUITE_FOLDERS, named, surroundings
from skill_eval.models.base import Problem
from skill_eval.models.suite import Suite


def find_places(skills: Collection[Path]) -> Iterator[tuple[Path, bool]]:
    """Each folder to look in, and whether to look below it too. A folder comes before those inside it."""
    names = {skill.name for skill in skills}
    bases: set[Path] = set()
    for parent in {skill.parent for skill in skills}:
        bases.update(surroundings(parent))
    for base in sorted(bases):
        yield base, False
        for folder in filter(os.path.isdir, (base / name for name in EVAL_FOLDERS)):
            if folder.name in SUITE_FOLDERS:
                yield folder, True
                continue
            # A project's tests may be many, so only those that are named for a skill are searched.
            yield folder, False
            for each in sorted([*folder.glob("*/"), *folder.glob("*/*/")]):
                if each.name in names or each.name in SUITE_FOLDERS:
                    yield each, True
        if os.path.isdir(base / "skills"):  # noqa: PTH112 (never raises)
            yield from ((each, True) for each in sorted(base.glob("*/evals/")) if not skill_file(each.parent))


def find_folders_of_others(evals: Path, skills: Collection[Path]) -> Iterator[Path]:
    """Those in a shared folder of evals that are named after other skills, and need not be read."""
    names = {skill.name for skill in skills}
    for folder in evals.glob("*/"):
        if folder.name not in names and named(folder.name, folder):
            yield folder


def part_about(found: Found, skills: Collection[Path]) -> Found | None:
    """What of a folder that several skills may share is about these."""
    wanted = set(map(os.path.realpath, skills))
    own = [skill for skill in found.skills if os.path.realpath(skill) in wanted]
    suites = []
    problems: list[Problem] = []
    for suite in found.suites:
        if own and wanted.intersection(map(os.path.realpath, installed_skills(suite))):
            suites.append(suite)
            continue
        # A file that cannot be parsed goes to one skill at most, and may hold the cases of any that it names.
        for case in suite.cases:
            file = case.source.file
            is_unreadable = not case.prompt and case.expect_skill is None and EVAL_FILE.fullmatch(file.name)
            if is_unreadable and (mentioned := [skill for skill in skills if _is_about(file, skill)]):
                problems += case.problems
                own += mentioned
    for problem in found.problems:
        if set(own) >= set(found.skills) or any(_is_about(problem.source.file, skill) for skill in own):
            problems.append(problem)
    return Found(tuple(suites), problems=tuple(problems), skills=tuple(own)) if own else None


def installed_skills(suite: Suite) -> Iterator[Path]:
    skills = [suite.skill]
    for variant in suite.all_variants:
        skills += [variant.skill, *variant.companions]
    return (skill.path for skill in skills if skill and skill.path)


def _is_about(file: Path, skill: Path) -> bool:
    """Whether a file that several skills share may hold a case of this one."""
    if skill.name in (file.name.partition(".")[0], file.parent.name):
        return True
    name = re.escape(skill.name.encode(errors="replace"))
    as_value = rb"(skills?|skill_name|expect|expected)\W+([\w-]+:)?%b(?![\w-])" % name
    as_key = rb'["\s]%b"?\s*:' % name
    return mentions(file, re.compile(as_value + b"|" + as_key))
