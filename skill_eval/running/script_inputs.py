"""What a case's scripts may read. They run where they lie, so their files are watched for edits."""

# os.path answers False where pathlib raises for an odd name.
# ruff: noqa: PTH113

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from skill_eval.domain.assertion import CASE_DIR, Script
from skill_eval.domain.checks import Assertion, Command
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.suite import Case, Suite
from skill_eval.domain.validation import ValidationScripts
from skill_eval.running import sources
from skill_eval.running.plan import PREPARE_AUTO, case_folder
from skill_eval.system import git, references
from skill_eval.system.files import digest_bytes, digest_file

_NOT_READ = frozenset(
    {".git", ".skill-eval", ".venv", "node_modules", "__pycache__", ".DS_Store"}
    | {".pytest_cache", ".mypy_cache", ".ruff_cache"}
)
_SETTINGS_FILES = ("eval-config.yaml", "eval-config.yml")
_ABSOLUTE_PATH = re.compile(r"""(?<![\w$}./"'])["']?((?:/|[A-Za-z]:[\\/])[^\s;&|<>()`"']+)""")

Stamp = tuple[int, int, int] | None


@dataclass(frozen=True)
class Files:
    """A file, or the files of a folder, as they were when the run was planned."""

    digest: str
    stamps: Mapping[Path, Stamp]

    def were_edited(self) -> bool:
        """Also where the edit has been undone since."""
        return any(_stamp(path) != stamp for path, stamp in self.stamps.items())


class ScriptInputs:
    """For one suite. A script is taken to read everything beside it, except the files of cases that it never names."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._case_files = {*suite.case_files, *(case.source.file.absolute() for case in suite.cases)}
        self._case_files.add(suite.root / "README.md")  # Like them, it counts only where it is named.
        self._written = sources.written_paths(suite)
        self._files: dict[Path, Files] = {}
        self._texts: dict[Path, str] = {}
        self._words: dict[Path, frozenset[str]] = {}
        self._found: dict[tuple[Script, Path], list[Path]] = {}

    def of_attempt(self, spec: AttemptSpec, case: Case) -> list[Files]:
        paths = [path for script in spec.setup + spec.teardown for path in self._read_by(script, spec, case)]
        if spec.program:
            paths += self._with_imports(spec.program.sources)
        if spec.container:
            paths += [spec.container.dockerfile, spec.container.context]
        paths += self._read_by_prepare(spec)
        return [self._snapshot(path) for path in paths]

    def of_check(self, check: Assertion, spec: AttemptSpec, case: Case) -> list[Files]:
        paths: list[Path] = []
        if isinstance(check, Command):
            paths = self._read_by(check.script, spec, case)
        elif isinstance(check, ValidationScripts):
            paths = [path for path in (check.folder, check.data) if path]
        return [self._snapshot(path) for path in paths]

    def words_of_prepare(self, spec: AttemptSpec) -> set[str]:
        """Those of the command and of the scripts that it runs. Some are the names of variables."""
        words = set(re.findall(r"\w+", spec.prepare or ""))
        for file in self._prepare_scripts(spec):
            words |= self._words_in(file)
        return words

    def _read_by(self, script: Script, spec: AttemptSpec, case: Case) -> list[Path]:
        folder = case_folder(case)
        if (script, folder) not in self._found:
            self._found[script, folder] = self._beside(script.run, script.sources, folder)
        found = self._found[script, folder]
        # A script in the workspace is told the case's folder too.
        texts = [file.content or "" for file in spec.files]
        copied = [path for path in (spec.fixture, *(file.origin for file in spec.files)) if path]
        if any(CASE_DIR in text for text in texts) or any(CASE_DIR in self._words_in(p) for p in copied):
            return [*found, folder]
        return found

    def _beside(self, command: str, named: Iterable[Path], folder: Path) -> list[Path]:
        named = list(named)
        code = self._with_imports(named)
        paths = [*named, *(file.parent for file in code), *([folder] if named else [])]

        # A script that is named by its full path may lie anywhere, as in /usr/bin, so its folder is not taken.
        elsewhere = [Path(path) for path in _ABSOLUTE_PATH.findall(command) if os.path.isfile(path)]
        for file in self._with_imports(filter(references.is_script, elsewhere)):
            code.append(file)
            paths += [file, *(path for path in sorted(file.parent.iterdir()) if self._names(file, path))]

        for file in code:
            paths += (path for path in sorted(self._case_files) if self._names(file, path))
            paths += self._reached_from(file, folder)
        return list(dict.fromkeys(paths))

    def _reached_from(self, script: Path, case_dir: Path) -> Iterator[Path]:
        top = git.repository_root(case_dir) or case_dir.parent.parent
        for reference in references.find_upward(self._text(script)):
            target = reference.resolve(script.parent)
            if target and (target.is_relative_to(top) or target.is_file()):
                yield target.parent if references.is_script(target) else target

    def _read_by_prepare(self, spec: AttemptSpec) -> list[Path]:
        """It runs in a copy of the skill, which has a key of its own, with the evals put back in."""
        if spec.prepare in (None, PREPARE_AUTO):
            return []
        paths = self._beside(spec.prepare or "", (), self._suite.root)
        for folder in self._prepared_folders(spec):
            if "evals" in self.words_of_prepare(spec) | self._words_in(folder):
                paths.append(folder / "evals")
        if not (self._suite.skill or spec.skill or spec.plugins):
            paths.append(self._suite.root)
        return paths + self._prepare_scripts(spec)

    def _prepare_scripts(self, spec: AttemptSpec) -> list[Path]:
        words = re.findall(r"""[^\s;&|<>()`"']+""", spec.prepare or "")
        named = [folder / word for folder in self._prepared_folders(spec) for word in words]
        return self._with_imports(path for path in named if os.path.isfile(path))

    def _prepared_folders(self, spec: AttemptSpec) -> list[Path]:
        skills = [skill.path for skill in (self._suite.skill, spec.skill) if skill and skill.path]
        return [*skills, *spec.plugins] or [self._suite.root]

    def _with_imports(self, files: Iterable[Path]) -> list[Path]:
        """The files among `files`, and the scripts beside them that they name, at any remove."""
        found = [file for file in files if file.is_file()]
        for file in found:  # The list grows meanwhile.
            words = self._words_in(file)
            for path in sorted(file.parent.iterdir()) if references.is_script(file) else ():
                if set(re.findall(r"\w+", path.stem)) <= words and path.name not in _NOT_READ:
                    inside = (
                        self._walk(path) if (path / "__init__.py").exists() or path.name == "lib" else [path]
                    )
                    found += [
                        each
                        for each in inside
                        if each.suffix in references.SCRIPT_SUFFIXES and each not in found
                    ]
        return found

    def _names(self, script: Path, file: Path) -> bool:
        return file.name in self._text(script) and file.is_file()

    def _text(self, file: Path) -> str:
        if file not in self._texts:
            self._texts[file] = references.read_source(file)
        return self._texts[file]

    def _words_in(self, path: Path) -> frozenset[str]:
        """For a folder, only the words that matter here, and only those outside its evals."""
        if path not in self._words:
            if path.is_dir():
                files = (file for file in self._walk(path) if "evals" not in file.relative_to(path).parts)
                texts = map(references.read_source, files)
                words = {word for text in texts for word in (CASE_DIR, "evals") if word in text}
            else:
                words = set(re.findall(r"\w+", self._text(path)))
            self._words[path] = frozenset(words)
        return self._words[path]

    def _snapshot(self, path: Path) -> Files:
        if path not in self._files:
            files = list(self._walk(path)) if path.is_dir() else [path]
            # Stamped before they are read, so that an edit in between shows.
            stamps = {file: _stamp(file) for file in files}
            lines = [f"{file.relative_to(path).as_posix()} {_describe(file)}" for file in files]
            self._files[path] = Files(digest_bytes(os.fsencode("\0".join(lines))), stamps)
        return self._files[path]

    def _walk(self, root: Path) -> Iterator[Path]:
        visited = set()
        for parent, folders, names in os.walk(root, followlinks=True):
            real = Path(os.path.realpath(parent))
            if real in visited or real in self._written:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(set(folders) - _NOT_READ)
            for name in sorted(set(names) - _NOT_READ - set(_SETTINGS_FILES)):
                if Path(parent, name) not in self._case_files and real / name not in self._written:
                    yield Path(parent, name)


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
