"""Tessl's scenarios: a folder for each, with a `task.md` and a weighted checklist."""

import re
from pathlib import Path

from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import is_in_fixture
from skill_eval.loading.format import Context, Folder, Found

TASK_FILE = "task.md"
CRITERIA_FILES = ("criteria.json", "rubric.json")
SETTINGS_FILE = "scenario.json"
_OWN_KEYS = re.compile(rb"weighted_checklist|\bchecklist\W[\s\S]*\bmax_?[sS]core\b")


def find(folder: Folder, context: Context) -> Found | None:
    if {TASK_FILE, SETTINGS_FILE, *CRITERIA_FILES}.isdisjoint(folder.files) or not _is_scenario(folder.path):
        return None
    if is_in_fixture(folder.path) and not folder.chosen:
        return None
    # Imported late, since every format looks at every folder and few find anything.
    from skill_eval.formats.tessl.suite import read_suite

    return read_suite(folder.path)


def _is_scenario(folder: Path) -> bool:
    """Other tools have these files too. Beside a certain scenario, one that lacks a file is a broken one."""
    if _has_checklist(folder):
        return (folder / TASK_FILE).is_file() or "evals" in folder.parts
    if "evals" not in folder.parts[-3:-1] or not (folder / TASK_FILE).is_file():
        return False
    return any(map(_has_checklist, folder.parent.glob("*/")))


def _has_checklist(folder: Path) -> bool:
    return any(mentions(folder / name, _OWN_KEYS) for name in CRITERIA_FILES)
