"""Checks on the files that the agent left."""

import os
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from skill_eval.checks import matching
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.specs import FileContains, FileExists, FileMatches, Unchanged
from skill_eval.english import join_names
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.system import documents, globs
from skill_eval.system.process import Clock
from skill_eval.system.text import decode_unless_binary

LARGEST_FILE_BYTES = 64 * 1024 * 1024
SEARCH_TIME_S = 30.0
_WILDCARD = re.compile(r"[*?\[{]")


class NotAFileError(Exception):
    """What the agent left at a path is not a file that can be read. That is its own doing, so a failure."""


class WorkspaceFiles:
    """Paths are relative and POSIX. A link is followed only as far as it stays inside."""

    def __init__(self, evidence: CheckContext) -> None:
        folder = evidence.live_site.workspace
        # The last part is left unresolved, in case the folder itself was swapped for a link.
        self._root = folder.parent.resolve() / folder.name
        self._ignore = evidence.spec.ignore

    def find(self, glob: str) -> list[str]:
        """Every file, folder and link that fits `glob`, or else the one that is spelled just like it."""
        path = PurePosixPath(glob)
        if path.is_absolute() or ".." in path.parts:
            raise BrokenCaseError(f"{glob} is outside the workspace. Give a path relative to it")
        glob = path.as_posix()
        if self.holds(path.parent.as_posix()) and os.path.lexists(self._root / glob):
            return [glob]
        if not _WILDCARD.search(glob):
            return []
        return [path for path in self._search(glob) if globs.matches(path, glob)]

    def holds(self, path: str) -> bool:
        """Whether `path` leads to something inside."""
        target = self._target(path)
        return target.is_relative_to(self._root) and os.path.exists(target)  # noqa: PTH110 (never raises)

    def is_folder(self, path: str) -> bool:
        return self.holds(path) and self._target(path).is_dir()

    def read(self, path: str) -> bytes:
        if not self.holds(path):
            raise NotAFileError(f"{path} is a link that leads nowhere in the workspace")
        try:
            if not self._target(path).is_file():  # Opening a named pipe would wait for a writer.
                raise NotAFileError(f"{path} is not a regular file")
            with self._target(path).open("rb") as file:
                content = file.read(LARGEST_FILE_BYTES + 1)
        except OSError as error:
            raise TrialError(f"{path} could not be read: {error.strerror}") from error
        if len(content) > LARGEST_FILE_BYTES:
            raise TrialError(
                f"{path} is over the {LARGEST_FILE_BYTES >> 20} MB limit. Check it with a command"
            )
        return content

    def _target(self, path: str) -> Path:
        return Path(os.path.realpath(self._root / path))

    def _search(self, glob: str) -> Iterator[str]:
        start = _WILDCARD.split(glob)[0].rpartition("/")[0]
        if not self.holds(start):
            return
        clock = Clock(SEARCH_TIME_S)
        for folder, folders, files in os.walk(self._root / start):
            if clock.expired:
                raise TrialError(
                    f"looking for {glob} took over {SEARCH_TIME_S:g} s. Name the folder to search"
                )
            parent = PurePosixPath(Path(folder).relative_to(self._root).as_posix())
            folders[:] = sorted(name for name in folders if self._is_searched(parent / name, glob))
            yield from (str(parent / name) for name in (*folders, *sorted(files)))
            if "**" not in glob and len(parent.parts) >= glob.count("/"):
                folders.clear()

    def _is_searched(self, folder: PurePosixPath, glob: str) -> bool:
        """`**/*.md` must not be met by the installed skill, or by something in `node_modules`."""
        if folder.name in glob.split("/"):
            return True
        ignored = globs.is_ignored(str(folder), self._ignore)
        return not ignored or globs.is_ignored(str(folder.parent), self._ignore)


def file_exists(check: FileExists, evidence: CheckContext) -> CheckResult:
    if check.created:
        found = [path for path in evidence.created if globs.matches(path, check.path)]
        reason = f"the agent created {join_names(found)}" if found else f"the agent created no {check.path}"
        return CheckResult(bool(found) == check.exists, reason)
    workspace = WorkspaceFiles(evidence)
    found = workspace.find(check.path)
    if not found:
        return CheckResult(not check.exists, _missing(check.path, evidence))
    if real := list(filter(workspace.holds, found)):
        return CheckResult(check.exists, f"found {join_names(real)}")
    return CheckResult(False, f"{found[0]} is a link that leads nowhere in the workspace")


def file_contains(check: FileContains, evidence: CheckContext) -> CheckResult:
    return in_files(
        check.path,
        evidence,
        lambda path, text: matching.contains(path, text, check.texts, evidence.redactor),
    )


def file_matches(check: FileMatches, evidence: CheckContext) -> CheckResult:
    def examine(path: str, text: str) -> CheckResult:
        return matching.matches(path, text, check, evidence.redactor)

    return in_files(check.path, evidence, examine, every=check.count == 0)


def unchanged(check: Unchanged, evidence: CheckContext) -> CheckResult:
    if unseen := [glob for glob in check.paths if globs.is_ignored(glob, evidence.spec.ignore)]:
        raise BrokenCaseError(
            f"changes in {join_names(unseen)} are ignored, so this cannot fail. Use a command check"
        )
    changes = [
        f"{change.kind} {change.path}"
        for change in evidence.attempt.changes
        # `tasks/**` takes in `tasks` itself, which may have become a link or a file.
        if any(globs.covers(glob.removesuffix("/**"), change.path) for glob in check.paths)
    ]
    if changes:
        return CheckResult(False, f"the agent {join_names(changes)}")
    return CheckResult(True, f"nothing changed in {join_names(check.paths)}")


def in_files(
    glob: str, evidence: CheckContext, examine: Callable[[str, str], CheckResult], every: bool = False
) -> CheckResult:
    """Holds `examine(path, text)` against the files that fit `glob`: one must pass, or `every` one."""
    workspace = WorkspaceFiles(evidence)
    found = workspace.find(glob)
    paths = [path for path in found if not workspace.is_folder(path)]
    if not paths:
        return CheckResult(
            False, f"{found[0]} is a folder, not a file" if found else _missing(glob, evidence)
        )
    findings = []
    for path in paths:
        findings.append(_examine_file(workspace, path, examine, every))
        if findings[-1].passed != every:
            return findings[-1]
    others = f", and so for {len(paths) - 1} more that fit {glob}" if paths[1:] else ""
    return CheckResult(every, findings[0].reason + others, findings[0].evidence)


def _examine_file(
    workspace: WorkspaceFiles, path: str, examine: Callable[[str, str], CheckResult], for_absence: bool
) -> CheckResult:
    try:
        content = workspace.read(path)
    except NotAFileError as error:
        return CheckResult(False, str(error))
    words = documents.words_in(path, content)
    if words is not None and ((finding := examine(path, words)).passed or for_absence):
        return finding
    # A binary file is searched as it is, so that `%PDF` can be found.
    return examine(path, decode_unless_binary(content) or content.decode("utf-8-sig", "replace"))


def _missing(glob: str, evidence: CheckContext) -> str:
    removed = [
        c.path for c in evidence.attempt.changes if c.kind == "removed" and globs.matches(c.path, glob)
    ]
    if removed:
        return f"the agent removed {join_names(removed)}"
    near = get_close_matches(glob, evidence.created[:1000], n=3)
    return f"there is no {glob}" + (f"; the agent created {join_names(near)}" if near else "")
