"""A file that has a format's name and is too broken to be known by its keys."""

from skill_eval.errors import InputError
from skill_eval.loading.documents import read_tree
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.models.base import Problem
from skill_eval.models.document import input_error

_NAMES = ("suite.yaml", "suite.yml", "task.json", "task.toml", "case.yaml")


def find(folder: Folder, context: Context) -> Found | None:
    """Only a warning, since other tools use these names too."""
    if folder.chosen:
        return None
    problems: list[Problem] = []
    for name in _NAMES:
        if name not in folder.files:
            continue
        path = folder.path / name
        try:
            if not read_tree(path).value:
                raise input_error(
                    path, None, "the file is empty, so it gives no case. Fill it, or remove it."
                )
        except InputError as error:
            problems += (each.model_copy(update={"severity": "warning"}) for each in error.problems)
    return Found(problems=tuple(problems)) if problems else None
