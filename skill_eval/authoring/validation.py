"""Everything that can be known about skills and their evals without running them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval import loading
from skill_eval.authoring.requirements_lint import lint_requirements
from skill_eval.authoring.skill_lint import lint_skill
from skill_eval.authoring.suite_lint import lint_suite, lint_untested
from skill_eval.english import pluralize
from skill_eval.errors import InputError
from skill_eval.loading.skill import SKILL_FILES
from skill_eval.models.base import Problem
from skill_eval.models.document import absolute
from skill_eval.models.suite import Catalog
from skill_eval.settings import Settings
from skill_eval.system.label_files import is_label_file, is_labels_folder, labels_folder


@dataclass(frozen=True)
class Review:
    catalog: Catalog
    problems: list[Problem]
    labels: int = 0

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def summary(self) -> str:
        cases = pluralize(sum(len(suite.cases) for suite in self.catalog.suites), "case")
        suites = pluralize(len(self.catalog.suites), "suite")
        warnings = pluralize(len(self.problems) - self.errors, "warning")
        labels = f", and {pluralize(self.labels, 'label')}" if self.labels else ""
        return f"Checked {cases} in {suites}{labels}: {pluralize(self.errors, 'error')}, {warnings}."


def validate(paths: Sequence[Path], environ: Mapping[str, str]) -> Review:
    catalog = loading.discover(paths, Settings(), environ)
    labels, label_problems = _check_labels(paths, catalog)
    if not (catalog.suites or catalog.without_suite or catalog.problems or labels or label_problems):
        places = ", ".join(map(str, paths))
        raise InputError(f"{places}: no skill and no evals were found. Name a folder with a SKILL.md in it.")
    # Naming a case's file loads only that part of its suite.
    whole_suites = not any(path.is_file() and path.name not in SKILL_FILES for path in paths)
    problems = dict.fromkeys(
        [*catalog.all_problems(), *label_problems, *_lint(catalog, whole_suites, environ)]
    )
    in_order = sorted(problems, key=lambda each: (str(each.source.file), each.source.line or 0))
    return Review(catalog, in_order, labels)


def _check_labels(paths: Sequence[Path], catalog: Catalog) -> tuple[int, tuple[Problem, ...]]:
    """How many labels could be read, and what is wrong with any."""
    places = [path for path in map(absolute, paths) if is_labels_folder(path) or is_label_file(path)]
    roots = [*map(absolute, paths), *(suite.root for suite in catalog.suites)]
    roots += [skill.path for skill in catalog.without_suite if skill.path]
    places = list(filter(os.path.lexists, dict.fromkeys([*places, *map(labels_folder, roots)])))
    if not places:
        return 0, ()
    from skill_eval.judge.labels import read_labels  # The judge is slow to import.

    found = read_labels(places)
    return len(found.by_path), found.problems


def _lint(catalog: Catalog, whole_suites: bool, environ: Mapping[str, str]) -> Iterator[Problem]:
    skills = [*catalog.without_suite, *(suite.skill for suite in catalog.suites if suite.skill)]
    for folder in {skill.path for skill in skills if skill.path}:
        yield from lint_skill(folder)
    for skill in catalog.untested:
        yield from lint_untested(skill)
    for suite in catalog.suites:
        yield from lint_suite(suite, whole=whole_suites)
        yield from lint_requirements(suite, environ)
