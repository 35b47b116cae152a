"""Checks on the files that the agent left."""

from collections.abc import Callable
from difflib import get_close_matches

from skill_eval.domain import globs
from skill_eval.domain.checks import FileContains, FileExists, FileMatches, Unchanged
from skill_eval.domain.words import listed
from skill_eval.errors import BrokenCaseError
from skill_eval.grading import documents
from skill_eval.grading.checks import searching
from skill_eval.grading.checks.workspace import NotAFileError, Workspace
from skill_eval.grading.evidence import Evidence
from skill_eval.grading.finding import Finding
from skill_eval.grading.text import decode


def file_exists(check: FileExists, evidence: Evidence) -> Finding:
    if check.created:
        found = [path for path in evidence.created if globs.matches(path, check.path)]
        reason = f"the agent created {listed(found)}" if found else f"the agent created no {check.path}"
        return Finding(bool(found) == check.exists, reason)
    workspace = Workspace(evidence)
    found = workspace.find(check.path)
    if not found:
        return Finding(not check.exists, _missing(check.path, evidence))
    if real := list(filter(workspace.holds, found)):
        return Finding(check.exists, f"found {listed(real)}")
    return Finding(False, f"{found[0]} is a link that leads nowhere in the workspace")


def file_contains(check: FileContains, evidence: Evidence) -> Finding:
    return in_files(
        check.path,
        evidence,
        lambda path, text: searching.contains(path, text, check.texts, evidence.redactor),
    )


def file_matches(check: FileMatches, evidence: Evidence) -> Finding:
    def examine(path: str, text: str) -> Finding:
        return searching.matches(path, text, check, evidence.redactor)

    return in_files(check.path, evidence, examine, every=check.count == 0)


def unchanged(check: Unchanged, evidence: Evidence) -> Finding:
    if unseen := [glob for glob in check.paths if globs.is_ignored(glob, evidence.spec.ignore)]:
        raise BrokenCaseError(
            f"changes in {listed(unseen)} are ignored, so this cannot fail. Use a command check"
        )
    changes = [
        f"{change.kind} {change.path}"
        for change in evidence.attempt.changes
        # `tasks/**` takes in `tasks` itself, which may have become a link or a file.
        if any(globs.covers(glob.removesuffix("/**"), change.path) for glob in check.paths)
    ]
    if changes:
        return Finding(False, f"the agent {listed(changes)}")
    return Finding(True, f"nothing changed in {listed(check.paths)}")


def in_files(
    glob: str, evidence: Evidence, examine: Callable[[str, str], Finding], every: bool = False
) -> Finding:
    """Holds `examine(path, text)` against the files that fit `glob`: one must pass, or `every` one."""
    workspace = Workspace(evidence)
    found = workspace.find(glob)
    paths = [path for path in found if not workspace.is_folder(path)]
    if not paths:
        return Finding(False, f"{found[0]} is a folder, not a file" if found else _missing(glob, evidence))
    findings = []
    for path in paths:
        findings.append(_examine_file(workspace, path, examine, every))
        if findings[-1].passed != every:
            return findings[-1]
    others = f", and so for {len(paths) - 1} more that fit {glob}" if paths[1:] else ""
    return Finding(every, findings[0].reason + others, findings[0].evidence)


def _examine_file(
    workspace: Workspace, path: str, examine: Callable[[str, str], Finding], for_absence: bool
) -> Finding:
    try:
        content = workspace.read(path)
    except NotAFileError as error:
        return Finding(False, str(error))
    words = documents.words_in(path, content)
    if words is not None and ((finding := examine(path, words)).passed or for_absence):
        return finding
    # A binary file is searched as it is, so that `%PDF` can be found.
    return examine(path, decode(content) or content.decode("utf-8-sig", "replace"))


def _missing(glob: str, evidence: Evidence) -> str:
    removed = [
        c.path for c in evidence.attempt.changes if c.kind == "removed" and globs.matches(c.path, glob)
    ]
    if removed:
        return f"the agent removed {listed(removed)}"
    near = get_close_matches(glob, evidence.created[:1000], n=3)
    return f"there is no {glob}" + (f"; the agent created {listed(near)}" if near else "")
