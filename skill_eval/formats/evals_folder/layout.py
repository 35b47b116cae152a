"""Which files in a folder hold cases, and the suite that they make."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from skill_eval.formats.evals_folder import resemblance, subfolders
from skill_eval.formats.evals_folder.case_file import CaseFile
from skill_eval.formats.evals_folder.folder_reader import read_folder
from skill_eval.formats.evals_folder.owners import SkillResolver, declared_skill_name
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
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.loading.skill import holds_skill, read_skill, skill_file
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import source
from skill_eval.models.suite import Suite
from skill_eval.system.label_files import is_label_file

_PROMPTS = re.compile(
    rb"(?i)\b(prompt|query|question|input|task|user_request|should_\w*trigger\w*)[\"']?\s*:"
)
_DECLARES_VARIANTS = re.compile(rb"(?m)^variants?:")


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
        beside = [folder.path / name for name in folder.files if _is_suite_beside_skill(folder.path / name)]
        return _read(_Files(folder.path, beside), context)
    if evals := _loose_evals_of(folder.path):
        return _read(_gather_loose(folder, evals, context), context)
    return _read(_gather(folder.path, folder.files, context), context)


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


def _gather_loose(folder: Folder, evals: Path, context: Context) -> _Files:
    """Only a file with the name of a suite is taken for one unseen."""
    own = _case_files(folder.path, folder.files)
    others = [folder.path / name for name in folder.files if folder.path / name not in own]
    nested = [path for path in others if subfolders.is_candidate(path, context)]
    is_separate = own or skill_lookup.named(folder.path.name, folder.path)
    return _Files(folder.path if is_separate else evals, own, nested)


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
    own = [path for path in _case_files(folder, names) if str(path) not in context.claimed]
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
    return [] if known and skill_lookup.is_skill_content(folder) else known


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
    return ".schema." not in path.name and _mentions_prompts(path) and not is_run_output(path)


def _mentions_prompts(path: Path) -> bool:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return resemblance.is_table_of_prompts(path)
    return mentions(path, _PROMPTS) or resemblance.mentions_cases_loosely(path)


def _read(files: _Files, context: Context, chosen: bool = False) -> Found | None:
    if not files.selected:
        return None
    folder = files.folder
    skill_name = declared_skill_name(files.own or files.nested)
    resolver = SkillResolver(folder, skill_lookup.skill_of(folder, skill_name))
    if resolver.default not in (folder, folder.parent) and not chosen:  # The folder may be another tool's.
        own = [path for path in files.own if EVAL_FILE.fullmatch(path.name) or _mentions_prompts(path)]
        files = replace(files, own=own)
    read = read_folder(folder, files.own, files.nested, resolver)
    if not _has_variants(folder, context):
        read |= {
            path: _without_skill(path) for path in files.nested if _is_stray(path, read.get(path), folder)
        }
    # Data that got no word here is left for the format that names what nobody has read.
    paths = tuple(path for path in files.selected if path not in read or not read[path].is_data)
    if not paths:
        return None
    cases, problems = _sort_by_skill({path: read[path] for path in paths if path in read}, resolver)
    shared = tuple(_unread_config_warnings(paths, folder))
    skills = tuple(filter(None, {**cases, **problems}))
    if None in cases and not _has_variants(folder, context):
        problems[None] = [_no_skill_problem(folder, skill_name), *problems.get(None, ())]
    log = Diagnostics()
    suites = []
    for skill, skill_cases in cases.items():
        with log.catching():
            own_problems = (*problems.pop(skill, ()), *shared)
            suites.append(_build_suite(folder, skill, skill_name, skill_cases, own_problems, bool(files.own)))
    for without_suite in problems.values():
        log.add(*without_suite)
    if not suites:
        log.add(*shared)
    has_own = any(read[path].cases for path in files.own if path in read and path not in files.unselected)
    is_whole = has_own and not chosen and folder != resolver.default
    reserved = tuple(_fixture_folders(folder, resolver.default)) if is_whole else ()
    used = _input_files([read[path] for path in paths if path in read], folder)
    return Found(
        tuple(suites), claimed=(*paths, *used), reserved=reserved, problems=log.problems, skills=skills
    )


def _input_files(files: Sequence[CaseFile], evals: Path) -> Iterator[Path]:
    for file in files:
        yield from (path for path in file.inputs if _is_input_file(path, evals))


def _is_input_file(path: Path, evals: Path) -> bool:
    """No other format may take a case's `prompt.md` or `task.json` for an eval file."""
    return (
        evals.name in skill_lookup.SUITE_FOLDERS
        and evals in path.parents
        and path.is_file()
        and not holds_skill([path.name])
    )


def _is_stray(path: Path, file: CaseFile | None, evals: Path) -> bool:
    """Cases that go with no skill are a template, or test something else, unless they are YAML under `evals/`."""
    is_native = _is_yaml(path) and "evals" in evals.parts
    return bool(file and file.cases and not file.skills and not is_native)


def _without_skill(path: Path) -> CaseFile:
    message = "no skill goes with this file, so it is not run. Name it after its skill, or move it there."
    return CaseFile((), (Problem(source=source(path), message=message, severity="warning"),))


def _sort_by_skill(
    read: Mapping[Path, CaseFile], resolver: SkillResolver
) -> tuple[dict[Path | None, list[Case]], dict[Path | None, list[Problem]]]:
    """A file's problems go to the skills that it is about, so that they stop no other."""
    cases: dict[Path | None, list[Case]] = {}
    problems: dict[Path | None, list[Problem]] = {}
    for path, file in read.items():
        for skill, case in file.cases:
            cases.setdefault(skill, []).append(case)
        if file.problems:
            for skill in dict.fromkeys(skill for skill, _ in file.cases) or [resolver.of_file(path)]:
                problems.setdefault(skill, []).extend(file.problems)
    return cases, problems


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
    has_suite_files: bool,
) -> Suite:
    skill = read_skill(skill_folder) if skill_folder else None
    root = folder / "evals" if folder == skill_folder else folder
    holds_only_evals = root.name in skill_lookup.EVAL_FOLDERS or root.parent.name == "evals"
    if root.name in ("eval", "evaluation") and not has_suite_files:
        holds_only_evals = False  # It may be a working part of the skill.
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
