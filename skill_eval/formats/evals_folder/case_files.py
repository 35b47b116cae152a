"""Reads the files of one folder of evals together, since one may use another, or repeat its ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

from skill_eval.formats.evals_folder import subfolders
from skill_eval.formats.evals_folder.case_file import CaseFile, read_case_file
from skill_eval.formats.evals_folder.owners import Owners
from skill_eval.loading import skill_lookup
from skill_eval.loading.skill import skill_file


def read_together(
    evals: Path, own_paths: Sequence[Path], nested_paths: Sequence[Path], owners: Owners
) -> dict[Path, CaseFile]:
    """Without the files that another case copies or reads. Those are data, whatever they hold."""
    owners_in = cache(partial(_owners_in, evals=evals, usual=owners))
    own = {path: read_case_file(path, owners_in(path.parent)) for path in own_paths}
    nested = {path: read_case_file(path, owners_in(path.parent), may_be_data=True) for path in nested_paths}
    used_files: set[Path] = set()
    used_folders: set[Path] = set()
    for path, file in (own | nested).items():
        used_files |= file.inputs - {path}
        used_folders.update(subfolders.folders_used((case for _, case in file.cases), path))
    read = {path: file for path, file in own.items() if path not in used_files}
    ids = _Ids(read.values())
    for path, file in nested.items():
        if path not in used_files and not subfolders.is_among(path, used_folders):
            read[path] = ids.set_apart(file, "-".join(path.parent.relative_to(evals).parts))
    return read


def _owners_in(folder: Path, evals: Path, usual: Owners) -> Owners:
    """Where skills share `evals/`, a sub-folder with the name of one is that skill's, at any depth."""
    if evals.name == "evals" and not skill_file(evals.parent):
        for each in (folder, *folder.parents):
            if evals not in each.parent.parents:
                break
            if skill := skill_lookup.find(each.name, evals):
                return Owners(each, skill)
    return usual


class _Ids:
    """The ids in use for each skill. A case in a sub-folder never takes one from a case before it."""

    def __init__(self, files: Iterable[CaseFile]) -> None:
        self._taken: set[tuple[Path | None, str]] = set()
        for file in files:
            self._add(file)

    def set_apart(self, file: CaseFile, prefix: str) -> CaseFile:
        cases = []
        for skill, case in file.cases:
            is_taken = (skill, case.id.casefold()) in self._taken
            cases.append((skill, case.model_copy(update={"id": f"{prefix}-{case.id}"}) if is_taken else case))
        file = replace(file, cases=tuple(cases))
        self._add(file)
        return file

    def _add(self, file: CaseFile) -> None:
        for skill, case in file.cases:
            # A repeated id is later given a number, which is then in use as well.
            names = (f"{case.id}-{number}" if number > 1 else case.id for number in count(1))
            free = next(name for name in map(str.casefold, names) if (skill, name) not in self._taken)
            self._taken.add((skill, free))
