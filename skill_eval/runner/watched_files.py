"""Which files `--watch` looks at, and which changes to them are not edits."""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from skill_eval.loading.discovery import NOT_SEARCHED
from skill_eval.loading.file_names import CONFIG_FILES
from skill_eval.loading.skill import SKILL_FILES
from skill_eval.models.base import FrozenModel
from skill_eval.models.suite import Catalog
from skill_eval.reports.watch import WAITING
from skill_eval.runner.cache import Cache
from skill_eval.runner.ownership import is_own_name
from skill_eval.runner.plan import Plan, merge_run_settings
from skill_eval.system.editor_files import is_editor_file
from skill_eval.system.git import repository_root
from skill_eval.workspace import copy

_LOG_TAIL_BYTES = 100_000


class WatchedFiles:
    """Every path in it is a real one. It only grows, so a file that is gone for a moment stays watched."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._given = set(map(_real, paths))
        self._inputs: set[Path] = set()
        self._definitions: set[Path] = set()
        self._outs: set[Path] = set()
        self._written: set[Path] = set()

    @property
    def roots(self) -> set[Path]:
        return self._given | self._inputs

    def add_catalog(self, catalog: Catalog) -> None:
        """Also one that does not load, since an edit may fix it."""
        definitions = [problem.source.file for problem in catalog.errors()]
        folders = []
        for suite in catalog.suites:
            top = repository_root(suite.root) or Path.cwd()
            definitions += [*suite.case_files, *(top / name for name in CONFIG_FILES)]
            definitions += [case.source.file for case in suite.cases]
            folders += [suite.root, *_paths_in(suite.skill)]
            self._outs.add(_real(suite.settings.out))
            self._written |= copy.written_paths(suite)
        settings = merge_run_settings(catalog.flags, catalog.suites)
        self._outs.add(_real(settings.out))
        if cache := Cache.open(settings).folder:
            self._written.add(_real(cache))
        self._definitions.update(map(_real, definitions))
        self._add_inputs([*definitions, *folders])

    def add_plan(self, plan: Plan, scratch: Path) -> None:
        """What its trials get and its scripts may read, wherever that lies, except the copies in `scratch`."""
        paths: set[Path] = set()
        for planned in plan.trials:
            if planned.index == 0:
                paths.update(
                    _paths_in((planned.config, planned.assertions, planned.settings.simulator_prompt))
                )
                paths.update(file for files in planned.script_files() for file in files.stamps)
        self._add_inputs(path for path in paths if not path.is_relative_to(scratch))

    def _add_inputs(self, paths: Iterable[Path]) -> None:
        """With the targets of the links in them, since skills share files that way."""
        pending, seen = list(set(map(_real, paths))), set()
        while pending:
            path = pending.pop()
            if path not in seen:
                seen.add(path)
                pending += map(_real, _links_in(path))
        self._inputs |= seen

    def is_input(self, path: Path) -> bool:
        return path in self._inputs or not self._inputs.isdisjoint(path.parents)

    def is_definition(self, path: Path) -> bool:
        """Whether only an author would write it: a skill's main file, a case or a settings file."""
        return path.name in SKILL_FILES + CONFIG_FILES or path in self._definitions

    def is_edit(self, path: Path) -> bool:
        if is_editor_file(path.name) or path.name == ".DS_Store" or path.name.endswith(".partial"):
            return False
        if path in self._definitions:
            return True
        return not (self._is_output(path) or self._is_in_a_tools_folder(path) or _is_our_log(path))

    def _is_output(self, path: Path) -> bool:
        for out in self._outs:
            if out in path.parents and is_own_name(path.relative_to(out).parts[0]):
                return True
        for folder in (*self._outs, *self._written, _real(Path(tempfile.gettempdir()))):
            # `--out .` holds the skills too.
            if path.is_relative_to(folder) and not any(root.is_relative_to(folder) for root in self.roots):
                return True
        return False

    def _is_in_a_tools_folder(self, path: Path) -> bool:
        """Such as `.git`. A skill may itself lie in one, so only the part below the nearest root counts."""
        roots = self.roots
        for part in (path, *path.parents):
            if part in roots:
                return False
            if NOT_SEARCHED.fullmatch(part.name):
                return True
        return False


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        if value.is_absolute():  # Any other is a place in the workspace.
            yield value
    elif isinstance(value, FrozenModel | dict):
        yield from _paths_in(list(dict(value).values()))
    elif isinstance(value, list | tuple):
        for entry in value:
            yield from _paths_in(entry)


def _links_in(root: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if not NOT_SEARCHED.fullmatch(name)]
        for name in (*folders, *files):
            path = Path(parent, name)
            if path.is_symlink() and not is_editor_file(name) and not _real(root).is_relative_to(_real(path)):
                yield path


def _is_our_log(path: Path) -> bool:
    """Whether our own output goes to it, by a redirection or through a program such as `tee`."""
    with contextlib.suppress(OSError):
        status = path.stat()
        if any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2)):
            return True
        if path.is_file():
            with path.open("rb") as file:
                file.seek(max(status.st_size - _LOG_TAIL_BYTES, 0))
                return WAITING.encode() in file.read()
    return False
