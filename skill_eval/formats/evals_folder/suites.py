"""The suites that the files of one folder of evals make: one for each skill that they are about."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from skill_eval.formats.evals_folder.case_file import CaseFile
from skill_eval.formats.evals_folder.folder_reader import read_folder
from skill_eval.formats.evals_folder.layout import (
    EvalFiles,
    file_names,
    is_yaml,
    list_eval_files,
    mentions_prompts,
)
from skill_eval.formats.evals_folder.owners import SkillResolver, declared_skill_name
from skill_eval.loading import skill_lookup
from skill_eval.loading.documents.text import mentions
from skill_eval.loading.file_names import CONFIG_FILES, EVAL_FILE
from skill_eval.loading.format import Context, Folder, Found
from skill_eval.loading.skill import holds_skill, read_skill, skill_file
from skill_eval.models.base import Problem
from skill_eval.models.case import Case
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import source
from skill_eval.models.suite import Suite

_DECLARES_VARIANTS = re.compile(rb"(?m)^variants?:")


def find(folder: Folder, context: Context) -> Found | None:
    files = list_eval_files(folder, context)
    return _read(files, context, chosen=bool(folder.chosen)) if files.selected else None


def _read(files: EvalFiles, context: Context, *, chosen: bool) -> Found | None:
    folder = files.folder
    skill_name = declared_skill_name(files.own or files.nested)
    resolver = SkillResolver(folder, skill_lookup.skill_of(folder, skill_name))
    if resolver.default not in (folder, folder.parent) and not chosen:  # The folder may be another tool's.
        own = [path for path in files.own if EVAL_FILE.fullmatch(path.name) or mentions_prompts(path)]
        files = replace(files, own=own)
    read = read_folder(folder, files.own, files.nested, resolver)
    has_variants = _has_variants(folder, context)
    if not has_variants:
        read |= {
            path: _without_skill(path) for path in files.nested if _is_stray(path, read.get(path), folder)
        }
    # Data that got no word here is left for the format that names what nobody has read.
    paths = tuple(path for path in files.selected if path not in read or not read[path].is_data)
    if not paths:
        return None
    selected = {path: read[path] for path in paths if path in read}
    cases, problems = _sort_by_skill(selected, resolver)
    shared = tuple(_unread_config_warnings(paths, folder))
    skills = tuple(filter(None, {**cases, **problems}))
    if None in cases and not has_variants:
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
    used = _input_files(selected.values(), folder)
    return Found(
        tuple(suites), claimed=(*paths, *used), reserved=reserved, problems=log.problems, skills=skills
    )


def _input_files(files: Iterable[CaseFile], evals: Path) -> Iterator[Path]:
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
    is_native = is_yaml(path) and "evals" in evals.parts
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
        beside = (skill_folder / name for name in file_names(skill_folder) if EVAL_FILE.fullmatch(name))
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
