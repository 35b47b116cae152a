"""A catalog's cases, for `list`."""

import json
import os
from pathlib import Path

from skill_eval.english import pluralize
from skill_eval.models.case import Case
from skill_eval.models.suite import Catalog, Suite
from skill_eval.reports.names import case_title
from skill_eval.reports.text import one_line


def as_json(catalog: Catalog) -> str:
    cases = [
        {
            "suite": suite.name,
            "id": case.id,
            "name": case.name,
            "prompt": case.prompt,
            "source": case.source.file.as_posix(),
            "line": case.source.line,
            "tags": case.tags,
            "expect_skill": case.expect_skill,
            "assertions": [assertion.label for assertion in case.assertions],
            "problems": [str(problem) for problem in case.problems],
        }
        for suite in catalog.suites
        for case in suite.cases
    ]
    return json.dumps(cases, indent=2)


def as_matrix(catalog: Catalog) -> str:
    """On one line, as a step output wants it."""
    jobs: dict[str, str] = {}
    for suite in catalog.suites:
        if suite.cases:
            # Suites with the same path run in one job, which is named after the first.
            jobs.setdefault(_runnable_path(suite), suite.name)
    return json.dumps(
        {"include": [{"skill-name": name, "skill-path": path} for path, name in sorted(jobs.items())]}
    )


def as_text(catalog: Catalog) -> str:
    """Each line starts with the name that `--case` takes."""
    lines = []
    for suite in catalog.suites:
        names = [one_line(f"{suite.name}/{case.id}") for case in suite.cases]
        width = max(map(len, names), default=0)
        for name, case in zip(names, suite.cases, strict=True):
            lines.append(f"{name:<{width}}  {_summary(case)}")
            lines += [f"  {problem}" for problem in case.problems if problem.severity == "error"]
    lines += [f"{skill.name}: its evals are not read" for skill in catalog.unread]
    return "\n".join([*lines, *(f"{skill.name}: no evals" for skill in catalog.untested)])


def _summary(case: Case) -> str:
    facts = ["trigger only" if case.is_trigger_only else pluralize(len(case.assertions), "assertion")]
    if case.is_negative:
        facts.append("negative")
    if case.policy.required:
        facts.append("required")
    if not case.is_valid:
        facts = ["invalid"]
    title = case_title(case.id, "", case.prompt) if case.name == case.id else one_line(case.name)
    return f"{title} ({', '.join(facts)})".lstrip()


def _runnable_path(suite: Suite) -> str:
    """The skill's folder where the evals are inside it, and the evals' own otherwise."""
    skill = suite.skill.path if suite.skill else None
    folder = skill if skill and suite.root.is_relative_to(skill) else suite.root
    return Path(os.path.relpath(folder)).as_posix()
