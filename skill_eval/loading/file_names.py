"""The names that mark a file as part of the evals, wherever it is, or as their data or results."""

import os
import re
from pathlib import Path

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.skill import skill_file
from skill_eval.loading.skill_lookup import EVAL_FOLDERS, named, of_file_name

CONFIG_FILES = ("eval-config.yaml", "eval-config.yml")
TABLE_SUFFIXES = (".csv", ".tsv")
DATA_SUFFIXES = (".yaml", ".yml", ".json", ".jsonl", *TABLE_SUFFIXES)
EVAL_FILE = re.compile(
    r"(evals|triggers|triggering|eval[-_]queries|trigger[-_](evals?|queries|cases|tests))\.(json|jsonl|ya?ml)"
)

_FIXTURES = re.compile(
    r"(?i)fixtures|files|\..*|venv|node_modules|site-packages|__pycache__|__MACOSX|iteration-\d+"
)
_STORED_PATH = re.compile(
    r"(^|/)(run|results|calibration|coverage|improve|improve-history|(trials|history|earlier-runs)/.+)\.json$"
)
_STORED_START = re.compile(rb'\A\{\s*"format": ?\d+,')
"""Together they tell what skill-eval itself stores, since `--out` may be a folder of evals."""
_OUTPUT_NAME = re.compile(r"(?i)result|benchmark|grading|report|timing|history|feedback|metadata")
_SUITE_NAME = re.compile(r"(?i)(?!.*result).*(cases|evals|queries|prompts)\.\w+")
_OUTPUT_FOLDER = re.compile(r"(?i)(.*[_-])?(results?|runs?|workspace|logs|transcripts)|outputs|reports")
_OUTPUT_KEY = re.compile(
    rb"""(?i)\b(pass(ed|es|_rate)?|scores?|output|response|results?|verdict|triggered|trigger_rate|timestamp|runs
    |duration\w*|eval_name|eval_id)["']?\s*[:,]""",
    re.VERBOSE,
)


def holds_no_cases(folder: Path) -> bool:
    """Whether a folder below that of the evals is their data, or what a run left."""
    is_export = folder.name == "results" and folder.parent.name == "evals"
    is_fixture = skill_file(folder) is not None or os.path.lexists(folder / ".git")
    return is_export or is_fixture or _FIXTURES.fullmatch(folder.name) is not None


def is_in_fixture(folder: Path) -> bool:
    return any(map(holds_no_cases, _folders_below_evals(folder)))


def is_run_output(path: Path) -> bool:
    """Results repeat the prompts and assertions. A name alone cannot tell, as with a skill `weekly-report`."""
    if _STORED_PATH.search(path.as_posix()) and mentions(path, _STORED_START):
        return True
    for folder in _folders_below_evals(path.parent):
        if _OUTPUT_FOLDER.fullmatch(folder.name) and not named(folder.name, folder):
            return not _SUITE_NAME.fullmatch(path.name) or mentions(path, _OUTPUT_KEY)
    if not _OUTPUT_NAME.search(path.name) or _SUITE_NAME.fullmatch(path.name) or of_file_name(path):
        return False
    return path.suffix not in DATA_SUFFIXES or mentions(path, _OUTPUT_KEY)


def _folders_below_evals(folder: Path) -> list[Path]:
    """`folder` and those above it, up to the nearest folder of evals or tests. None if the repository has none."""
    passed: list[Path] = []
    for each in (folder, *folder.parents):
        if each.name in EVAL_FOLDERS:
            return passed
        if os.path.lexists(each / ".git"):
            break
        passed.append(each)
    return []
