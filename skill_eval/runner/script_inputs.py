"""What a case's scripts may read. They run in place, so their files are watched for edits.

A script is taken to read everything beside it, except what belongs to a case and is never named: that
case's file, its fixture and its own scripts. So editing one case does not rerun the others.
"""

# os.path answers False where pathlib raises for an odd name.
# ruff: noqa: PTH113, PTH117

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from skill_eval.checks.base import Check
from skill_eval.models.case import Case
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.models.suite import Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import PREPARE_AUTO
from skill_eval.system import git, references, shell
from skill_eval.system.editor_files import is_editor_file
from skill_eval.system.files import digest_bytes, digest_file
from skill_eval.system.label_files import is_only_labels
from skill_eval.workspace import copy

_NOT_READ = frozenset(
    {".git", ".skill-eval", ".venv", "node_modules", "__pycache__", ".DS_Store"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache", "eval-config.yaml", "eval-config.yml"}
)
_LISTS_A_FOLDER = re.compile(
    r"glob|walk|listdir|iterdir|scandir|readdir|\b(?:find|ls|pytest|discover)\b|/\*(?!\})"
)
_WRITE_ONLY_COMMANDS = ("touch", "tee", "mkdir", "rm")

Stamp = tuple[int, int, int] | None
"""A file's size, modification time and change time. None if it cannot be read."""


@dataclass(frozen=True)
class Files:
    """A file, or the files of a folder, as they were when the run was planned."""

    digest: str
    stamps: Mapping[Path, Stamp]

    def were_edited(self) -> bool:
        """True even if the edit has since been undone."""
        return any(_stamp(path) != stamp for path, stamp in self.stamps.items())


class ScriptInputs:
    """For one suite. Each file is read once."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        own_files = (case.source.file.absolute() for case in suite.cases)
        self._definitions = {*suite.case_files, *own_files, suite.root / "README.md"}
        self._case_inputs = set(suite.case_inputs)
        self._written = copy.written_paths(suite)
        self._snapshot = cache(self._take_snapshot)
        self._read_by_command = cache(self._find_read_by_command)
        self._text = cache(references.read_source)
        self._mentions = cache(self._contains_word)

    def of_attempt(self, config: TrialConfig, case: Case) -> list[Files]:
        paths: list[Path] = []
        for script in config.setup + config.teardown:
            paths += self._read_by(script, config, case)
        if config.program:
            paths += self._with_imports(config.program.sources)
        if config.container:
            paths += [config.container.dockerfile, *self._with_case_inputs(config.container.context)]
        paths += self._read_by_prepare(config)
        return [self._snapshot(path) for path in paths]

    def of_check(self, check: Check, config: TrialConfig, case: Case) -> list[Files]:
        paths: list[Path] = []
        for script in check.commands:
            paths += self._read_by(script, config, case)
        for folder in check.folders_read:
            paths += self._with_case_inputs(folder)
        return [self._snapshot(path) for path in paths]

    def words_of_prepare(self, config: TrialConfig) -> set[str]:
        """The words of the `prepare` command and of the scripts that it runs. Some are the names of variables."""
        return _words("\n".join([config.prepare or "", *map(self._text, self._prepare_scripts(config))]))

    def _read_by(self, script: Script, config: TrialConfig, case: Case) -> list[Path]:
        folder = case.folder
        paths = self._read_by_command(script, folder)
        # A script in the workspace is told the case's folder too.
        copied = [config.fixture] if config.fixture else []
        copied += [file.origin for file in config.files if file.origin]
        is_written_out = any(CASE_DIR in (file.content or "") for file in config.files)
        if is_written_out or any(self._mentions(path, CASE_DIR) for path in copied):
            return [*paths, *self._with_case_inputs(folder)]
        return paths

    def _find_read_by_command(self, script: Script, folder: Path) -> list[Path]:
        code = self._with_imports(script.sources)
        paths = [path for source in script.sources for path in self._with_case_inputs(source)]
        paths += [file.parent for file in code]
        if script.sources or CASE_DIR in script.run:
            paths.append(folder)

        # A file that is named by its full path may lie anywhere, as in /usr/bin, so its folder is not taken.
        elsewhere = _full_paths_in(script.run)
        for file in self._with_imports(elsewhere):
            paths += [
                file,
                *(path for path in sorted(file.parent.iterdir()) if self._script_names_file(file, path)),
            ]
        for file in (*code, *elsewhere):
            paths += self._referenced_by(file, folder)

        # A data file may name a fixture as well as a script may.
        files = dict.fromkeys(file for path in paths for file in self._snapshot(path).stamps)
        if files:
            text = "\n".join([script.run, *map(self._text, code)])
            paths += (path for path in sorted(self._definitions) if path.name in text)
            paths += self._inputs_named("\n".join([text, *map(self._text, files)]))
        return list(dict.fromkeys(paths))

    def _inputs_named(self, text: str) -> Iterator[Path]:
        words, lists_folders = _words(text), _LISTS_A_FOLDER.search(text)
        for path in sorted(self._case_inputs):
            names = path.with_suffix("").relative_to(self._suite.root).parts
            if lists_folders or any(_words(name) <= words for name in names):
                yield from self._with_case_inputs(path)

    def _referenced_by(self, script: Path, case_dir: Path) -> Iterator[Path]:
        top = git.repository_root(case_dir) or case_dir.parent.parent
        for reference in references.find_upward(self._text(script)):
            target = reference.resolve(script.parent)
            if target and (target.is_relative_to(top) or target.is_file()):
                yield from self._with_case_inputs(target.parent if references.is_script(target) else target)

    def _read_by_prepare(self, config: TrialConfig) -> list[Path]:
        """It runs in a copy of the skill, which has a key of its own, with the evals put back in."""
        if not config.prepare or config.prepare == PREPARE_AUTO:
            return []
        scripts = tuple(self._prepare_scripts(config))
        among_evals = tuple(path for path in scripts if "evals" in path.parts)
        paths = [
            *scripts,
            *self._read_by_command(Script(run=config.prepare, sources=among_evals), self._suite.root),
        ]
        for folder in self._prepared_folders(config):
            if folder == self._suite.root:
                paths += self._with_case_inputs(folder)
            elif not among_evals and ("evals" in config.prepare or self._mentions(folder, "evals")):
                paths += self._with_case_inputs(folder / "evals")
        return paths

    def _prepare_scripts(self, config: TrialConfig) -> list[Path]:
        words = [word for command in shell.parse(config.prepare or "").commands for word in command]
        named = [folder / word for folder in self._prepared_folders(config) for word in words]
        return self._with_imports(path for path in named if os.path.isfile(path))

    def _prepared_folders(self, config: TrialConfig) -> list[Path]:
        skills = [skill.path for skill in (self._suite.skill, config.skill) if skill and skill.path]
        return list(dict.fromkeys([*skills, *config.plugins])) or [self._suite.root]

    def _with_imports(self, files: Iterable[Path]) -> list[Path]:
        """The files among `files`, and the scripts beside them that they name, directly or indirectly."""
        found = [file for file in dict.fromkeys(files) if file.is_file()]
        for file in found:  # The list grows meanwhile.
            if not references.is_script(file):
                continue
            words = _words(self._text(file))
            for path in sorted(file.parent.iterdir()):
                if path.name in _NOT_READ or not _words(path.stem) <= words:
                    continue
                is_package = path.name == "lib" or (path / "__init__.py").exists()
                candidates = self._walk(path) if is_package else [path]
                for each in candidates:
                    if each.suffix in references.SCRIPT_SUFFIXES and each not in found:
                        found.append(each)
        return found

    def _script_names_file(self, script: Path, file: Path) -> bool:
        return references.is_script(script) and file.name in self._text(script) and file.is_file()

    def _contains_word(self, path: Path, word: str) -> bool:
        """Whether the file, or a file of the folder outside its evals, holds the word."""
        if path.is_file():
            files = [path]
        else:
            files = [file for part in self._with_case_inputs(path) for file in self._walk(part)]
        outside_evals = (file for file in files if "evals" not in file.relative_to(path).parts)
        return any(word in references.read_source(file) for file in outside_evals)

    def _with_case_inputs(self, path: Path) -> list[Path]:
        """`path`, and the cases' inputs in it, which its own snapshot leaves out."""
        if not path.is_dir():
            return [path]
        return [path, *sorted(each for each in self._case_inputs if path in each.parents)]

    def _take_snapshot(self, path: Path) -> Files:
        files = list(self._walk(path))
        # Stamped before they are read, so that an edit in between shows.
        stamps = {file: _stamp(file) for file in files}
        lines = [f"{file.relative_to(path).as_posix()} {_describe(file)}" for file in files]
        return Files(digest_bytes(os.fsencode("\0".join(lines))), stamps)

    def _walk(self, root: Path) -> Iterator[Path]:
        """The file, or the files in the folder that belong to no case."""
        if not root.is_dir() or is_only_labels(root):
            yield root  # A folder that was made for a label counts as it did while it was missing.
            return
        visited = set()
        for parent, folders, names in os.walk(root, followlinks=True):
            real = Path(os.path.realpath(parent))
            if real in visited or real in self._written:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if self._is_shared(Path(parent, name)))
            for name in sorted(names):
                if self._is_shared(Path(parent, name)) and real / name not in self._written:
                    yield Path(parent, name)

    def _is_shared(self, path: Path) -> bool:
        if path.name in _NOT_READ or is_editor_file(path.name) or is_only_labels(path):
            return False
        return path not in self._definitions and path not in self._case_inputs


def _full_paths_in(command: str) -> list[Path]:
    paths = []
    for words in shell.parse(command).commands:
        if words[0] not in _WRITE_ONLY_COMMANDS:
            paths += [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
    return paths


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text))


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _describe(file: Path) -> str:
    try:
        return f"{os.access(file, os.X_OK)} {digest_file(file)}" if file.is_file() else "no file"
    except OSError:
        return "unreadable"
