"""Which of a skill's or a fixture's files a trial gets, and the run's own copies of them."""

import itertools
import os
import shutil
import stat
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal

from skill_eval.errors import BrokenCaseError
from skill_eval.models.suite import Suite
from skill_eval.settings import REPORTERS
from skill_eval.system.editor_files import is_editor_file
from skill_eval.system.files import digest_bytes, digest_file, is_inside
from skill_eval.system.label_files import is_only_labels

_NEVER_COPIED = frozenset({".git", ".skill-eval", "__pycache__", ".DS_Store"})
_EVALS = frozenset({"evals", "evals.json", "eval-config.yaml"})
_EXPORTS = ("REPORT.md", "SUGGESTIONS.md", "results")
_MOST_ENTRIES = 200_000


def private_paths(suite: Suite) -> frozenset[Path]:
    """What no trial may see: the eval's definition, and what earlier runs wrote."""
    definitions = {case.source.file for case in suite.cases}
    return frozenset(path.resolve() for path in (*suite.private, *definitions)) | written_paths(suite)


def written_paths(suite: Suite) -> frozenset[Path]:
    written = [suite.settings.out, *filter(None, [suite.settings.cache_dir])]
    if REPORTERS.built_in.keys() & suite.settings.export:
        written += [suite.root / name for name in _EXPORTS]
    return frozenset(path.resolve() for path in written)


def list_entries(root: Path, private: Collection[Path], *, fixture: bool) -> Iterator[tuple[Path, Path]]:
    """Each relative name with the real file, folder or link behind it, folders first.

    A skill's links are followed, since skills share files that way. A fixture's are kept, and must stay inside it.
    """
    root = root.resolve()
    if not root.is_dir():
        yield Path(), root
        return
    pending: list[tuple[Path, tuple[Path, ...]]] = [(Path(), (root,))]
    for _ in range(_MOST_ENTRIES):
        if not pending:
            return
        name, parents = pending.pop()
        for path in _children(parents[-1], private, fixture):
            if fixture and path.is_symlink():
                if not is_inside(path, root):
                    raise BrokenCaseError(
                        f"{path} is a link that leads outside the fixture. Copy its target in."
                    )
                yield name / path.name, path
                continue
            real = Path(os.path.realpath(path)) if path.is_symlink() else path
            # A link to one of its own parents would be followed for ever.
            if real in private or real in parents or not (real.is_file() or real.is_dir()):
                continue
            yield name / path.name, real
            if real.is_dir():
                pending.append((name / path.name, (*parents, real)))
    raise BrokenCaseError(f"{root} holds more than {_MOST_ENTRIES:,} folders. Name a smaller one.")


def _children(folder: Path, private: Collection[Path], fixture: bool) -> list[Path]:
    children = [child for child in sorted(folder.iterdir()) if not is_only_labels(child)]
    skipped = _NEVER_COPIED | {"node_modules"} if fixture else _NEVER_COPIED
    # A fixture may hold a skill with evals on purpose, to test a skill that works on skills.
    if not fixture and any(child.name.lower() == "skill.md" for child in children):
        skipped |= _EVALS
    if not fixture:  # Or having a skill open in an editor would change it.
        children = [child for child in children if not is_editor_file(child.name)]
    return [child for child in children if child.name not in skipped and child not in private]


def copy(root: Path, destination: Path, private: Collection[Path] = (), *, fixture: bool = False) -> None:
    """Copy a file or folder over `destination`. Modes are kept, and everything is writable by its owner."""
    folder = destination if root.is_dir() else destination.parent
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in list_entries(root, private, fixture=fixture):
        target = destination / name
        if target.is_symlink() or target.is_file():
            target.unlink()
        if source.is_symlink():
            target.symlink_to(_link_target(source), source.is_dir())
        elif source.is_dir():
            target.mkdir(exist_ok=True)
        else:
            shutil.copyfile(source, target)
            target.chmod(stat.S_IMODE(source.stat().st_mode) | stat.S_IWUSR)


def digest(root: Path, private: Collection[Path] = (), *, fixture: bool = False) -> str:
    """Equal for two paths whose copies would be equal."""
    if not root.exists():
        return "missing"
    lines = []
    for name, path in list_entries(root, private, fixture=fixture):
        # git keeps no empty folder, so one in a skill must not make it differ from its own commit.
        if fixture or path.is_file():
            lines.append(f"{name.as_posix()} {_describe(path)}")
    lines.sort()
    return digest_bytes(os.fsencode("\0".join(lines)))


def _link_target(link: Path) -> str:
    """Relative, so that the copy never leads back into the source."""
    return os.path.relpath(os.path.realpath(link), link.parent)


def _describe(path: Path) -> str:
    if path.is_symlink():
        return f"link {_link_target(path)}"
    if path.is_dir():
        return "folder"
    is_executable = bool(path.stat().st_mode & stat.S_IXUSR)
    return f"{is_executable} {digest_file(path)}"


Kind = Literal["skill", "fixture", "shared"]
"""A fixture keeps its links. What is shared has been picked file by file, so nothing in it is private."""


class InputCopies:
    """The run's own copies of its skills and fixtures. Each is made once, so a later edit reaches no trial."""

    def __init__(self, private: Collection[Path], folder: Path) -> None:
        self.private = private
        self._folder = folder
        self._copies: dict[tuple[Path, Kind], Path] = {}
        self._numbers = itertools.count()
        self._lock = threading.Lock()

    def copy_of(self, source: Path, kind: Kind = "skill") -> Path:
        """The copy of `source`, which does not exist if the source did not."""
        with self._lock:
            if (source, kind) not in self._copies:
                target = self._folder / str(next(self._numbers)) / source.name
                if source.exists():
                    private = () if kind == "shared" else self.private
                    copy(source, target, private, fixture=kind == "fixture")
                self._copies[source, kind] = target
            return self._copies[source, kind]

    def copy(self, source: Path, destination: Path, kind: Kind = "skill") -> None:
        copy(self.copy_of(source, kind), destination, fixture=kind == "fixture")
