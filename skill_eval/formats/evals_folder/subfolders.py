"""The files in sub-folders of `evals/` that may hold cases."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.formats.evals_folder import resemblance
from skill_eval.loading.file_names import CONFIG_FILES, DATA_SUFFIXES, holds_no_cases, is_run_output
from skill_eval.loading.format import Context, Folder, ask_format, specific_formats
from skill_eval.loading.skill import skill_file
from skill_eval.models.case import Case
from skill_eval.system.files import overlap
from skill_eval.system.label_files import is_label_file


def enclosing_evals(folder: Path, is_separate_suite: Callable[[Path], bool]) -> Path | None:
    """The folder of evals that `folder` is, or is part of. None where it is a fixture, or outside any."""
    if "evals" in folder.parts:
        for each in (folder, *folder.parents):
            if each.name == "evals" and not skill_file(each):
                return each
            if holds_no_cases(each):
                return None
            if is_separate_suite(each):
                return each
    return None


def find_files(
    top: Path, without: Sequence[Path], is_separate_suite: Callable[[Path], bool], context: Context
) -> list[Path]:
    """The candidate files in `top` and below, each folder's own first. Separate suites are left to the walk.

    `without` names folders whose own files are known already.
    """
    found: list[Path] = []
    claimed: set[Path] = set()
    seen: set[str] = set()
    for name, folders, files in os.walk(top, followlinks=True):
        folder = Path(name)
        seen.add(os.path.realpath(folder))
        if folder != top:
            claimed.update(_claimed_by_other_formats(Folder(folder, tuple(sorted(files)), ()), context))
        if folder in claimed:
            folders.clear()
            continue
        if folder not in without:
            found += [folder / file for file in sorted(files) if is_candidate(folder / file, context)]
        searched = []
        for child in (folder / each for each in sorted(folders)):
            if str(child) in context.claimed or holds_no_cases(child) or _leads_back(child, top, seen):
                continue
            if not is_separate_suite(child):
                searched.append(child.name)
        folders[:] = searched
    return [path for path in found if not is_within(path, claimed)]


def is_within(path: Path, files_and_folders: set[Path]) -> bool:
    return bool(files_and_folders) and not files_and_folders.isdisjoint((path, *path.parents))


def folders_used(cases: Iterable[Case], file: Path) -> Iterator[Path]:
    """What these cases of `file` give the agent. A folder that holds the file itself is more than a fixture."""
    for case in cases:
        paths = [*case.workspace.read_only_dirs, *(variant.overlay for variant in case.variants)]
        for each in (case, *case.variants):
            paths += each.copied_paths + each.agent_folders
        yield from (path for path in paths if path and not file.is_relative_to(path))


def _leads_back(folder: Path, top: Path, seen: set[str]) -> bool:
    """Whether it is a link to a folder that the search reaches anyway, or to one above it."""
    if not folder.is_symlink():
        return False
    target, start = Path(os.path.realpath(folder)), Path(os.path.realpath(top))
    return str(target) in seen or overlap(target, start)


def is_candidate(path: Path, context: Context) -> bool:
    name = path.name
    if not name.lower().endswith(DATA_SUFFIXES) or name.startswith((".", "~$")) or name in CONFIG_FILES:
        return False
    if (
        ".schema." in name
        or str(path) in context.claimed
        or is_label_file(path)
        or not resemblance.mentions_case_field(path)
    ):
        return False
    return name.lower().endswith((".yaml", ".yml")) or not is_run_output(path)


def _claimed_by_other_formats(folder: Folder, context: Context) -> Iterator[Path]:
    """What other formats will claim in `folder`. They are asked now, since the walk has not reached it yet."""
    for name in specific_formats():
        try:
            found = ask_format(name, folder, context)
        except InputError:
            yield folder.path
            continue
        if found:
            yield from found.claimed
            for suite in found.suites:
                yield from folders_used(suite.cases, folder.path)
