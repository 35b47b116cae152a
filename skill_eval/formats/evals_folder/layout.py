"""Which files in a folder hold cases, and the suite that they make."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skill_eval.formats.evals_folder import subfolders
from skill_eval.formats.evals_folder.folder_reader import read_folder
from skill_eval.formats.evals_folder.owners import (
    SkillResolver,
    declared_skill_name,
    find_external_evals,
    is_about,
    is_skill_content,
)
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import CONFIG_FILES, DATA_SUFFIXES, EVAL_FILE
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.loading.skill import holds_skill, read_skill, skill_file
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import source
from skill_eval.models.suite import Suite
from skill_eval.system.label_files import is_label_file

_PROMPTS = re.compile(rb"(?i)\b(prompt|query|question|input|task|user_request|should_trigger)[\"']?\s*:")
_DECLARES_VARIANTS = re.compile(rb"(?m)^variants?:")
_RESULTS = re.compile(r"(?i)result|benchmark|grading|report|timing|history|feedback|metadata")


@dataclass(frozen=True)
class _Files:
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


def find(folder: Folder, context: Context) -> Found | None:
    if folder.chosen:
        return _read_chosen_file(folder.path / folder.chosen, context)
    if holds_skill(folder.files):
        return _read_from_skill(folder, context)
    return _read(_gather(folder.path, folder.files, context), context)


def _read_chosen_file(path: Path, context: Context) -> Found | None:
    if not path.name.lower().endswith(DATA_SUFFIXES):
        return None
    evals = _evals_of(path.parent, [path])
    return _read(_Files(evals or path.parent, [path]), context, chosen=True)


def _gather(folder: Path, names: Sequence[str], context: Context) -> _Files:
    """The case files in `folder` and below.

    If it is a sub-folder, the other files of its evals folder come along unselected, so that a case gets the
    same id however it is reached.
    """
    own = _case_files(folder, names)
    evals = _evals_of(folder, own)
    if evals is None:
        return _Files(folder, own)
    nested = _nested_files(folder, evals, context)
    if not nested:
        return _Files(evals, own)
    all_own = list(dict.fromkeys([*_own_files(evals, context), *own]))
    if folder == evals:
        return _Files(evals, all_own, nested, frozenset(all_own).difference(own))
    all_nested = list(dict.fromkeys([*_nested_files(evals, evals, context), *nested]))
    all_own = [path for path in all_own if path not in all_nested]
    return _Files(evals, all_own, all_nested, frozenset([*all_own, *all_nested]).difference(own, nested))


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
    paths = _case_files(evals, _file_names(evals))
    if not paths:
        paths = _case_files(evals / "cases", _file_names(evals / "cases"))
    return [path for path in paths if str(path) not in context.claimed]


def _is_separate_suite(folder: Path) -> bool:
    """Whether a folder under `evals/` holds a suite of its own, and is no part of the one around it."""
    evals = next((parent for parent in folder.parents if parent.name == "evals"), None)
    if evals is None or folder == evals / "cases":
        return False
    if folder.parent == evals and skill_lookup.named(folder.name, folder):
        # Beside a skill's own cases the name is a topic, even if another skill has it too.
        return not (skill_file(evals.parent) and _data_files(evals, _file_names(evals)))
    has_suite = folder.name == "evals" or bool(_case_files(folder, _file_names(folder)))
    return has_suite and not _data_files(evals, _file_names(evals))


def _read_from_skill(folder: Folder, context: Context) -> Found | None:
    """The walk goes on to a skill's `evals/` by itself, but not to evals that are kept outside it."""
    if beside := [folder.path / name for name in folder.files if EVAL_FILE.fullmatch(name)]:
        return _read(_Files(folder.path, beside), context)
    if "evals" not in folder.folders and (external := find_external_evals(folder.path)):
        return _read_external(external, folder.path, context)
    return None


def _read_external(folder: Path, skill: Path, context: Context) -> Found | None:
    """Reads a skill's evals from outside its folder. Other skills' cases there are left unclaimed."""
    files = _gather(folder, _file_names(folder), context)
    is_shared = skill_lookup.skill_of(folder, declared_skill_name(files.own or files.nested)) != skill
    if is_shared:
        about = [path for path in files.own if is_about(path, skill)]
        files = replace(files, own=about)
    found = _read(files, context)
    if found is None:
        return None
    own = tuple(suite for suite in found.suites if suite.skill and suite.skill.path == skill)
    if is_shared or len(own) < len(found.suites):
        return Found(own)
    return found


def _case_files(folder: Path, names: Sequence[str]) -> list[Path]:
    if folder.name == "cases" and folder.parent.name == "evals":
        return _data_files(folder, names)
    if folder.name == "evals":
        files = _data_files(folder, names)
        more = _data_files(folder / "cases", _file_names(folder / "cases"))
        return files + more if files else []
    if folder.parent.name == "evals" and skill_lookup.named(folder.name, folder):
        return _data_files(folder, names)
    known = [folder / name for name in names if EVAL_FILE.fullmatch(name)]
    return [] if known and is_skill_content(folder) else known


def _file_names(folder: Path) -> list[str]:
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
        if _is_yaml(path) or EVAL_FILE.fullmatch(name) or _may_hold_cases(path):
            files.append(path)
    return files


def _is_yaml(path: Path) -> bool:
    return path.name.lower().endswith((".yaml", ".yml"))


def _may_hold_cases(path: Path) -> bool:
    return not _RESULTS.search(path.name) and mentions(path, _PROMPTS)


def _read(files: _Files, context: Context, chosen: bool = False) -> Found | None:
    if not files.selected:
        return None
    folder = files.folder
    skill_name = declared_skill_name(files.own or files.nested)
    resolver = SkillResolver(folder, skill_lookup.skill_of(folder, skill_name))
    if resolver.default not in (folder, folder.parent) and not chosen:  # The folder may be another tool's.
        own = [path for path in files.own if EVAL_FILE.fullmatch(path.name) or mentions(path, _PROMPTS)]
        files = replace(files, own=own)
    paths = files.selected
    log = Diagnostics()
    cases: dict[Path | None, list[Case]] = {}
    read = read_folder(folder, files.own, files.nested, resolver)
    for path in paths:
        if path not in read:
            continue
        log.add(*read[path].problems)
        for skill, case in read[path].cases:
            cases.setdefault(skill, []).append(case)
    log.add(*_unread_config_warnings(paths, folder))
    if not cases:
        return Found(claimed=paths, problems=log.problems) if paths else None
    no_skill = () if _has_variants(folder, context) else (_no_skill_problem(folder, skill_name),)
    with log.catching():
        suites = []
        for skill, skill_cases in cases.items():
            problems = log.problems if skill else (*no_skill, *log.problems)
            suites.append(_build_suite(folder, skill, skill_name, skill_cases, problems))
        has_own = any(read[path].cases for path in files.own if path in read and path not in files.unselected)
        is_whole = has_own and not chosen and folder != resolver.default
        reserved = tuple(_fixture_folders(folder, resolver.default)) if is_whole else ()
        return Found(tuple(suites), claimed=paths, reserved=reserved)
    return Found(claimed=paths, problems=log.problems)


def _unread_config_warnings(paths: Sequence[Path], evals: Path) -> Iterator[Problem]:
    message = "settings in a sub-folder have no effect. Move them to the evals folder, or into the cases."
    for folder in dict.fromkeys(path.parent for path in paths if path.parent != evals):
        for config in (folder / name for name in CONFIG_FILES):
            if config.is_file():
                yield Problem(source=source(config), message=message, severity="warning")


def _build_suite(
    folder: Path,
    skill_folder: Path | None,
    skill_name: str | None,
    cases: list[Case],
    problems: tuple[Problem, ...],
) -> Suite:
    skill = read_skill(skill_folder) if skill_folder else None
    root = folder / "evals" if folder == skill_folder else folder
    holds_only_evals = root.name in skill_lookup.EVAL_FOLDERS or root.parent.name == "evals"
    private = [root] if holds_only_evals else []
    if skill_folder:
        # All of the skill's evals are hidden from the agent, even when only one file was chosen.
        beside = (skill_folder / name for name in _file_names(skill_folder) if EVAL_FILE.fullmatch(name))
        private += [skill_folder / "evals", *beside]
    folder_name = root.parent.name if root.name == "evals" else root.name
    return Suite(
        name=skill.name if skill else skill_name or folder_name,
        root=root,
        skill=skill,
        cases=tuple(cases),
        private=tuple(private),
        problems=problems,
    )


def _fixture_folders(folder: Path, skill_folder: Path | None) -> Iterator[Path]:
    """Folders beside the cases. One that is named after another skill holds that skill's evals."""
    is_skills_own = folder.parent == skill_folder
    if is_skills_own or folder.name == "evals" or folder.parent.name == "evals":
        for path in folder.glob("*/"):
            if is_skills_own or skill_file(path) or not skill_lookup.named(path.name, path):
                yield path


def _has_variants(folder: Path, context: Context) -> bool:
    return bool(context.flags.variant) or any(
        mentions(folder / name, _DECLARES_VARIANTS) for name in CONFIG_FILES
    )


def _no_skill_problem(folder: Path, skill_name: str | None) -> Problem:
    fix = "Put them in the evals folder of the skill."
    if skill_name:
        return Problem(
            source=source(folder),
            message=f'these evals are for "{skill_name}", and no such skill is near. {fix}',
        )
    message = f"no SKILL.md goes with these evals, so they run with no skill installed. {fix}"
    return Problem(source=source(folder), message=message, severity="warning")
