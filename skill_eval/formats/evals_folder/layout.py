"""Which files in a folder hold cases."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skill_eval.formats.evals_folder import resemblance, subfolders
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import (
    CONFIG_FILES,
    DATA_SUFFIXES,
    EVAL_FILE,
    TABLE_SUFFIXES,
    holds_no_cases,
    is_run_output,
)
from skill_eval.loading.format import Context, Folder
from skill_eval.loading.skill import holds_skill, skill_file
from skill_eval.system.label_files import is_label_file

_PROMPTS = re.compile(
    rb"(?i)\b(prompt|query|question|input|task|user_request|should_\w*trigger\w*)[\"']?\s*:"
)


@dataclass(frozen=True)
class EvalFiles:
    """The files of one folder of evals."""

    folder: Path
    own: Sequence[Path]
    """Those that are cases because of where they are."""
    nested: Sequence[Path] = ()
    """Those in its sub-folders, which may be cases or data."""
    unselected: frozenset[Path] = frozenset()
    """Those of either kind that are read only for their ids, and for the files that they use."""

    @property
    def selected(self) -> tuple[Path, ...]:
        return tuple(path for path in (*self.own, *self.nested) if path not in self.unselected)


def list_eval_files(folder: Folder, context: Context) -> EvalFiles:
    if folder.chosen:
        return _gather_chosen(folder.path / folder.chosen)
    if holds_skill(folder.files):
        beside = [folder.path / name for name in folder.files if _is_suite_beside_skill(folder.path / name)]
        return EvalFiles(folder.path, beside)
    if evals := _loose_evals_of(folder.path):
        return _gather_loose(folder, evals, context)
    return _gather(folder.path, folder.files, context)


def _is_suite_beside_skill(path: Path) -> bool:
    """A `prompts.csv` there may as well be the skill's own data."""
    if path.name == "prompts.csv":
        return resemblance.has_trigger_column(path)
    return EVAL_FILE.fullmatch(path.name) is not None


def _loose_evals_of(folder: Path) -> Path | None:
    """A folder such as `evaluations/`, which this one is or is in. Other projects use those names for other things."""
    for each in (folder, folder.parent):
        if each.name == "evals" or (each == folder and holds_no_cases(each)):
            return None
        if each.name in skill_lookup.SUITE_FOLDERS and not skill_file(each):
            return None if "evals" in (above.name for above in each.parents[:2]) else each
    return None


def _gather_loose(folder: Folder, evals: Path, context: Context) -> EvalFiles:
    """Only a file with the name of a suite is taken for one unseen."""
    own = _case_files(folder.path, folder.files)
    others = [folder.path / name for name in folder.files if folder.path / name not in own]
    nested = [path for path in others if subfolders.is_candidate(path, context)]
    is_separate = own or skill_lookup.named(folder.path.name, folder.path)
    return EvalFiles(folder.path if is_separate else evals, own, nested)


def _gather_chosen(path: Path) -> EvalFiles:
    if not path.name.lower().endswith(DATA_SUFFIXES):
        return EvalFiles(path.parent, [])
    return EvalFiles(_evals_of(path.parent, [path]) or path.parent, [path])


def _gather(folder: Path, names: Sequence[str], context: Context) -> EvalFiles:
    """The case files in `folder` and below.

    If it is a sub-folder, the other files of its evals folder come along unselected, so that a case gets the
    same id however it is reached.
    """
    own = [path for path in _case_files(folder, names) if str(path) not in context.claimed]
    evals = _evals_of(folder, own)
    if evals is None:
        return EvalFiles(folder, own)
    nested = _nested_files(folder, evals, context)
    if not nested:
        return EvalFiles(evals, own)
    all_own = list(dict.fromkeys([*_own_files(evals, context), *own]))
    if folder == evals:
        return EvalFiles(evals, all_own, nested, frozenset(all_own).difference(own))
    all_nested = list(dict.fromkeys([*_nested_files(evals, evals, context), *nested]))
    all_own = [path for path in all_own if path not in all_nested]
    return EvalFiles(evals, all_own, all_nested, frozenset([*all_own, *all_nested]).difference(own, nested))


def _evals_of(folder: Path, own: Sequence[Path]) -> Path | None:
    """The folder of evals that these files of `folder` belong to, if they are under an `evals/`."""
    evals = subfolders.enclosing_evals(folder, _is_separate_suite)
    if evals is None or not own or folder == evals / "cases":
        return evals
    has_config = any((folder / name).is_file() for name in CONFIG_FILES)
    has_eval_file = any(EVAL_FILE.fullmatch(path.name) for path in own)
    return folder if has_config or has_eval_file else evals


def _nested_files(folder: Path, evals: Path, context: Context) -> list[Path]:
    own_folders = (evals, evals / "cases") if evals.name == "evals" else (evals,)
    return subfolders.find_files(folder, own_folders, _is_separate_suite, context)


def _own_files(evals: Path, context: Context) -> list[Path]:
    paths = _case_files(evals, file_names(evals))
    if not paths:
        paths = _case_files(evals / "cases", file_names(evals / "cases"))
    return [path for path in paths if str(path) not in context.claimed]


def _is_separate_suite(folder: Path) -> bool:
    """Whether a folder under `evals/` holds a suite of its own, and is no part of the one around it."""
    evals = next((parent for parent in folder.parents if parent.name == "evals"), None)
    if evals is None or folder == evals / "cases":
        return False
    if folder.parent == evals and skill_lookup.named(folder.name, folder):
        # Beside a skill's own cases the name is a topic, even if another skill has it too.
        return not (skill_file(evals.parent) and _data_files(evals, file_names(evals)))
    has_suite = folder.name == "evals" or bool(_case_files(folder, file_names(folder)))
    return has_suite and not _data_files(evals, file_names(evals))


def _case_files(folder: Path, names: Sequence[str]) -> list[Path]:
    if folder.name == "cases" and folder.parent.name == "evals":
        return _data_files(folder, names)
    if folder.name == "evals":
        files = _data_files(folder, names)
        more = _data_files(folder / "cases", file_names(folder / "cases"))
        return files + more if files else []
    if folder.parent.name == "evals" and skill_lookup.named(folder.name, folder):
        return _data_files(folder, names)
    known = [folder / name for name in names if EVAL_FILE.fullmatch(name)]
    return [] if known and skill_lookup.is_skill_content(folder) else known


def file_names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("*") if not path.is_dir())


def _data_files(folder: Path, names: Sequence[str]) -> list[Path]:
    """The files among `names` that may hold cases, judged by their name and a quick look."""
    files = []
    for name in names:
        is_hidden = name.startswith((".", "~$"))  # `~$` starts an editor's lock file.
        if is_hidden or name in CONFIG_FILES or not name.lower().endswith(DATA_SUFFIXES):
            continue
        path = folder / name
        if is_label_file(path):
            continue
        if is_yaml(path) or EVAL_FILE.fullmatch(name) or _may_hold_cases(path):
            files.append(path)
    return files


def is_yaml(path: Path) -> bool:
    return path.name.lower().endswith((".yaml", ".yml"))


def _may_hold_cases(path: Path) -> bool:
    return ".schema." not in path.name and mentions_prompts(path) and not is_run_output(path)


def mentions_prompts(path: Path) -> bool:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return resemblance.is_table_of_prompts(path)
    return mentions(path, _PROMPTS) or resemblance.mentions_cases_loosely(path)
