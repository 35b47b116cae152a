"""Loads files of cases that a test writes."""

from pathlib import Path

from skill_eval.loading import discover
from skill_eval.settings import Settings
from tests.support import skill_md, write


def load(files, *paths, **flags):
    """The catalog of the current folder, once `files` are in it."""
    write(Path.cwd(), files)
    return discover([Path(path) for path in paths or ["."]], Settings(**flags), {})


def cases_of(content, name="case.yaml", beside=None):
    """The cases in one file of the skill `guide`. `beside` holds more files of its evals folder."""
    files = {f"guide/evals/{path}": data for path, data in {name: content, **(beside or {})}.items()}
    (suite,) = load({"guide/SKILL.md": skill_md(), **files}).suites
    return suite.cases


def case_of(content, name="case.yaml", beside=None):
    (case,) = cases_of(content, name, beside)
    return case


def labels(case):
    return [assertion.label for assertion in case.assertions]


def messages(problems):
    return "\n".join(map(str, problems))
