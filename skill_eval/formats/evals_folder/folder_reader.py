"""Reads the files of one folder of evals together, since one may use another, or repeat its ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from skill_eval.formats.evals_folder import subfolders
from skill_eval.formats.evals_folder.case_file import CaseFile, read_case_file
from skill_eval.formats.evals_folder.owners import SkillResolver
from skill_eval.loading import skill_lookup
from skill_eval.loading.skill import skill_file


def read_folder(
    evals: Path, own_paths: Sequence[Path], nested_paths: Sequence[Path], resolver: SkillResolver
) -> dict[Path, CaseFile]:
    """Leaves out the files that another case copies or reads. Those are data, whatever they hold."""
    resolver_for = cache(partial(_resolver_for, evals=evals, default=resolver))
    own = {path: read_case_file(path, resolver_for(path.parent)) for path in own_paths}
    nested = {
        path: read_case_file(path, resolver_for(path.parent), may_be_data=True) for path in nested_paths
    }
    used_files: set[Path] = set()
    used_folders: set[Path] = set()
    for path, file in (own | nested).items():
        used_files |= file.inputs - {path}
        used_folders.update(subfolders.folders_used((case for _, case in file.cases), path))
    read = {path: file for path, file in own.items() if path not in used_files}
    ids = _UsedIds(read.values())
    for path, file in nested.items():
        if path not in used_files and not subfolders.is_within(path, used_folders):
            read[path] = ids.prefix_duplicates(
                file, "-".join(path.parent.relative_to(evals).parts) or path.stem
            )
    return read


def _resolver_for(folder: Path, evals: Path, default: SkillResolver) -> SkillResolver:
    """Where skills share `evals/`, a sub-folder with the name of one is that skill's, at any depth."""
    if evals.name == "evals" and not skill_file(evals.parent):
        for each in (folder, *folder.parents):
            if evals not in each.parent.parents:
                break
            if skill := skill_lookup.find(each.name, evals):
                return SkillResolver(each, skill)
    return default


class _UsedIds:
    """The ids in use for each skill. A case in a sub-folder never takes one from a case before it."""

    def __init__(self, files: Iterable[CaseFile]) -> None:
        self._taken: set[tuple[Path | None, str]] = set()
        for file in files:
            self._add(file)

    def prefix_duplicates(self, file: CaseFile, prefix: str) -> CaseFile:
        cases = []
        for skill, case in file.cases:
            if (skill, case.id.casefold()) in self._taken:
                cases.append((skill, case.model_copy(update={"id": f"{prefix}-{case.id}"})))
            else:
                cases.append((skill, case))
        file = replace(file, cases=tuple(cases))
        self._add(file)
        return file

    def _add(self, file: CaseFile) -> None:
        for skill, case in file.cases:
            # A repeated id is later given a number, which is then in use as well.
            name, number = case.id.casefold(), 1
            while (skill, name) in self._taken:
                number += 1
                name = f"{case.id}-{number}".casefold()
            self._taken.add((skill, name))
