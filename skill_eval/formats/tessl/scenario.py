"""One scenario's files, put into the native spelling of a case."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skill_eval.errors import InputError
from skill_eval.formats.evals_json.case import EVAL_DEFAULTS
from skill_eval.formats.tessl import CRITERIA_FILES, SETTINGS_FILE, TASK_FILE
from skill_eval.loading.documents import read_tree
from skill_eval.loading.documents.text import read_text
from skill_eval.loading.format import unreadable
from skill_eval.loading.native.case import read_case
from skill_eval.loading.native.context import ParseContext
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Document, Node, input_error
from skill_eval.models.file_fields import Many, Number, Text, Unparsed, Words, posix_path
from skill_eval.models.file_model import FileModel, require_mapping
from skill_eval.models.script import CASE_DIR

_INPUT_FOLDERS = ("inputs", "resources")
_SETUP_SCRIPT = "setup.sh"
_READ_HERE = ("include", "fixture", "fixtures", "setup", "description", "skill", "unit")
"""Any other field of `scenario.json` is read as a field of a native case."""


class Item(FileModel):
    ignored = ("category", "id")

    name: Words | None = None
    description: Text = ""
    max_score: Number = 1


class Checklist(FileModel):
    ignored = ("type", "metadata", "$schema")

    context: Text = ""
    checklist: Many[Unparsed]


def read_scenario(folder: Path, skill: Path | None) -> Case:
    """Never raises. With no one `skill` to force, the agent chooses among those of the tile."""
    file = next(filter(Path.is_file, (folder / name for name in CRITERIA_FILES)), folder / TASK_FILE)
    log = Diagnostics()
    try:
        if missing := _missing_file(folder, file):
            raise input_error(file, None, f'the scenario has no "{missing}". Add it, or remove the folder.')
        root, settings = read_tree(file), _read_settings(folder)
        task = Document(folder / TASK_FILE, read_text(folder / TASK_FILE))
    except InputError as error:
        return unreadable(folder.name, file, error.problems)

    fields = settings.without(*_READ_HERE).mapping | {
        "prompt": Node(task.text, task, 1, key="prompt"),
        "criteria": root.with_entries(*_read_criteria(root, log)),
    }
    with log.catching():
        fields["files"] = settings.with_entries(*_entries(settings, "files"), *_list_inputs(folder, settings))
    with log.catching():
        fields["setup"] = settings.with_entries(*_list_setup(folder, settings))
    fields.pop("type", None)
    if skill is None:
        fields["expect_skill"] = root.with_text("any")
    case = read_case(root.with_fields(**fields), folder.name, ParseContext(file, skill, log))
    defaults = EVAL_DEFAULTS
    if skill is None:
        defaults = defaults.model_copy(update={"activation": "natural", "baseline": False})
    return case.model_copy(update={"defaults": defaults, "wants_shell": "auto"})


def stated_skill(folder: Path) -> str | None:
    """The one skill that `scenario.json` names, as `guide` or `skills/guide`."""
    with contextlib.suppress(InputError):
        if node := _read_settings(folder).get("skill", "unit"):
            return PurePosixPath(node.text).name
    return None


def _missing_file(folder: Path, criteria: Path) -> str | None:
    if not (folder / TASK_FILE).is_file():
        return TASK_FILE
    return None if criteria.name in CRITERIA_FILES else CRITERIA_FILES[0]


def _read_settings(folder: Path) -> Node:
    path = folder / SETTINGS_FILE
    settings = read_tree(path) if path.exists() else Node({}, Document(path, ""), 0)
    require_mapping(settings)
    return settings


def _entries(mapping: Node, name: str) -> list[Node]:
    node = mapping.get(name)
    return node.entries if node else []


def _read_criteria(root: Node, log: Diagnostics) -> Iterator[Node]:
    checklist = Checklist.parse(root, log)
    if not checklist:
        return
    for node in checklist.checklist:
        if item := Item.parse(node, log):
            # A description often leans on its name, as in "No globals" with "Uses none".
            text = ": ".join(filter(None, (item.name, item.description.strip())))
            fields = {"text": text, "weight": str(item.max_score), "context": checklist.context.strip()}
            given = {name: node.with_text(value) for name, value in fields.items() if value or name == "text"}
            yield node.with_fields(**given)


def _list_inputs(folder: Path, settings: Node) -> Iterator[Node]:
    """Fixtures first, so that the scenario's own files are written over them."""
    fixtures = list(_entries(settings, "fixture"))
    if named := settings.get("fixtures"):
        fixtures += named.mapping.values() or named.entries
    for fixture in fixtures:
        path, kind = fixture.get("path"), fixture.get("type")
        if path is None or (kind and kind.text != "directory"):
            fix = 'Check it out beside the scenario, and write {"type": "directory", "path": ...}.'
            raise fixture.error(
                f"only a fixture that is a folder is supported, and this one changes the test. {fix}"
            )
        yield fixture.with_fields(
            **{"from": path, "path": fixture.get("install_path") or path.with_text(".")}
        )
    included = {PurePosixPath(posix_path(node)): node for node in _entries(settings, "include")}
    for name in _INPUT_FOLDERS:
        if (folder / name).is_dir() and not any(path.parts[:1] == (name,) for path in included):
            included[PurePosixPath(name)] = settings.with_text(name)
    for relative, node in included.items():
        if not (folder / relative).exists():
            raise node.error(f'"{relative}" is not in the folder of the scenario. Add it, or fix its name.')
        inside = relative.name if ".." in relative.parts else str(relative)
        yield node.with_fields(**{"from": node, "path": node.with_text(inside)})


def _list_setup(folder: Path, settings: Node) -> Iterator[Node]:
    scripts = _entries(settings, "setup")
    if not scripts and (folder / _SETUP_SCRIPT).is_file():
        scripts = [settings.with_text(_SETUP_SCRIPT)]
    for node in scripts:
        path = PurePosixPath(posix_path(node))
        if not (folder / path).is_file():
            raise node.error(
                f'the script "{path}" is not in the folder of the scenario. Add it, or fix its name.'
            )
        yield node.with_text(f'bash "${CASE_DIR}"/{shlex.quote(str(path))}')
