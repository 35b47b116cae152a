"""Names each file that looks like an eval file and that no format has read."""

import re
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents import read_tree
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import CONFIG_FILES, is_in_fixture, is_run_output
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.loading.skill import skill_file
from skill_eval.models.base import Problem
from skill_eval.models.document import input_error, source

_FORMAT_NAMES = ("suite.yaml", "suite.yml", "task.json", "task.toml", "case.yaml")
_DATA = re.compile(r"(?i)[^.~].*\.(ya?ml|json[lc5]?|toml)")
_DOCUMENT = re.compile(r"(?i)[^.~].*\.(md|txt|[ct]sv|xlsx?|ods)")
_NAMED_FOR_EVALS = re.compile(r"(?i)(.*[._-])?evals?([._-](cases|set|prompts|queries))?\.\w+")
_NAMED_FOR_CASES = re.compile(
    r"(?i)(.*[._-])?(evals?|cases|scenarios?|prompts?|queries|triggers?|tests)\.\w+|task\.md|(scenario|case|eval)[_-]?\d.*"
)
_NAMED_FOR_TRIGGERS = re.compile(r"(?i)^trigger(s|ing)?/|should[_-](not[_-])?trigger")
_KEY = rb"""(?im)(^[ -]*|["'{,] *)(%b)["']? *[:=]"""
_REQUEST_KEY = re.compile(
    _KEY
    % rb"(\w+_)?(prompts?|quer(y|ies)|question|request|instruction|utterance|task|input|message|scenario)"
)
_OUTCOME_KEY = re.compile(
    _KEY % rb"expect\w*|should_\w+|must_\w+|assert\w*|\w*criteria|rubric|checks|graders?"
)
_NOT_READ = (
    "this looks like an eval file, and it is not read. Write its cases as YAML or evals.json in the skill's "
    'evals folder. If it is data, move it into a "fixtures" folder.'
)


def find(folder: Folder, context: Context) -> Found | None:
    """Only warnings, since other tools use these names too."""
    if folder.chosen:
        return None
    problems: list[Problem] = []
    skills: list[Path] = []
    for name in folder.files:
        path = folder.path / name
        if name in _FORMAT_NAMES and (broken := _parse_errors(path)):
            problems += (each.model_copy(update={"severity": "warning"}) for each in broken)
        elif _looks_like_evals(path):
            problems.append(Problem(source=source(path), message=_NOT_READ, severity="warning"))
            skills += skill_lookup.likely_skills(path)
    return Found(problems=tuple(problems), skills=tuple(skills)) if problems else None


def _parse_errors(path: Path) -> tuple[Problem, ...]:
    """For a file that has a format's name and is too broken to be known by its keys."""
    try:
        if read_tree(path).value:
            return ()
    except InputError as error:
        return error.problems
    return input_error(path, None, "the file is empty, so it gives no case. Fill it, or remove it.").problems


def _looks_like_evals(path: Path) -> bool:
    name = path.name
    is_data = _DATA.fullmatch(name) is not None
    if not (is_data or _DOCUMENT.fullmatch(name)) or name in CONFIG_FILES or ".schema." in name:
        return False
    # A skill may be named `evaluation`.
    above = {
        each.name
        for each in path.parents[:3]
        if each.name in skill_lookup.EVAL_FOLDERS and not skill_file(each)
    }
    if above.isdisjoint(skill_lookup.SUITE_FOLDERS):
        if not (is_data and (_NAMED_FOR_CASES if above else _NAMED_FOR_EVALS).fullmatch(name)):
            return False
        # Any project has tests, and a skill may hand out a template.
        if skill_lookup.is_skill_content(path.parent) or not skill_lookup.likely_skills(path):
            return False
    return _may_hold_cases(path) and not is_in_fixture(path.parent) and not is_run_output(path)


def _may_hold_cases(path: Path) -> bool:
    if _NAMED_FOR_TRIGGERS.search(f"{path.parent.name}/{path.name}"):
        return not path.name.lower().startswith("readme")
    if _DATA.fullmatch(path.name):
        return mentions(path, _REQUEST_KEY, _OUTCOME_KEY)
    return _NAMED_FOR_CASES.fullmatch(path.name) is not None
