"""A repository's files at the base and today. Git says which count, so what it ignores is no change."""

import bisect
import os
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from skill_eval.loading.repository import CACHES
from skill_eval.system import git
from skill_eval.system.files import digest_file


class Trees:
    """Files go by their names from the repository's root, which are the same on both sides."""

    def __init__(self, top: Path, commit: str, scratch: Path) -> None:
        self.top = top
        self.export = scratch.resolve() / top.name
        self._commit = commit
        self.export.mkdir()
        git.export(top, commit, self.export)
        # Loading looks for it, to find the repository's settings and to stop searching upwards.
        (self.export / ".git").mkdir()
        self._digests: dict[Path, str | None] = {}
        self._known_names: dict[Path, str | None] = {}
        self.changed: set[str] = set()
        for name in git.changed_since(top, commit):
            if CACHES.isdisjoint(name.split("/")) and self._differs(name):
                self.changed.add(name)
        self._names = sorted(git.files_at(top, commit) | self.changed)

    def name_of(self, path: Path) -> str | None:
        """For a path on either side. None for one outside the repository."""
        if path not in self._known_names:
            real = Path(os.path.realpath(path))
            root = next(filter(real.is_relative_to, (self.export, self.top)), None)
            self._known_names[path] = real.relative_to(root).as_posix() if root else None
        return self._known_names[path]

    def names_under(self, name: str) -> Iterator[str]:
        """The file itself, or the files in the folder, of both sides."""
        if name == ".":
            yield from self._names
            return
        for start, end in ((name, name + "\0"), (name + "/", name + "0")):  # "0" follows "/".
            yield from self._names[
                bisect.bisect_left(self._names, start) : bisect.bisect_left(self._names, end)
            ]

    def content(self, name: str, *, at_base: bool) -> str | None:
        """Equal for equal files. None for one that is missing on that side."""
        if at_base or name not in self.changed:
            return self._digest(self.export / name)
        return "changed" if self._is_opaque(name) else self._digest(self.top / name)

    def path_at_base(self, path: Path) -> Path | None:
        """Where the file or folder was, even under another name."""
        name = self.name_of(path)
        if name is None:
            return None
        if (self.export / name).exists():
            return self.export / name
        earlier: Counter[str] = Counter()
        for new, old in git.renamed_since(self.top, self._commit).items():
            if PurePosixPath(new).is_relative_to(name) and old.endswith(inside := new.removeprefix(name)):
                earlier[old.removesuffix(inside)] += 1
        return self.export / earlier.most_common(1)[0][0] if earlier else None

    def is_checked_out(self, name: str) -> bool:
        """False for what a sparse checkout leaves out, which has not been deleted."""
        return name in self.changed or os.path.lexists(self.top / name)

    def _differs(self, name: str) -> bool:
        return self._is_opaque(name) or self._digest(self.top / name) != self._digest(self.export / name)

    def _is_opaque(self, name: str) -> bool:
        """Only git can tell whether a submodule has changed, or a file whose name is not UTF-8."""
        path = self.top / name
        return "\N{REPLACEMENT CHARACTER}" in name or (path.is_dir() and not path.is_symlink())

    def _digest(self, path: Path) -> str | None:
        if path not in self._digests:
            self._digests[path] = _describe(path)
        return self._digests[path]


def _describe(path: Path) -> str | None:
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return f"link {path.readlink()}"
        return digest_file(path) if stat.S_ISREG(mode) else "folder"
    except OSError:
        return None
