"""Checks on the files that the agent left."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated

from pydantic import Field

from skill_eval.checks import matching
from skill_eval.checks.base import Check
from skill_eval.checks.context import CheckContext, CheckResult
from skill_eval.checks.matching import PatternCheck
from skill_eval.checks.workspace_files import NotAFileError, WorkspaceFiles
from skill_eval.english import join_names
from skill_eval.errors import BrokenCaseError
from skill_eval.models.file_fields import SearchText, Some, WorkspacePath, escape_pattern
from skill_eval.models.file_model import InFile
from skill_eval.system import documents, globs
from skill_eval.system.text import decode_unless_binary


class FileExists(Check):
    """The check passes if a file or folder matches the path.

    Example: file_exists: src/*.ts
    """

    needs_workspace = True
    one_per = "path"

    path: WorkspacePath = Field(
        description="Look for this path or glob. A list makes one check for each entry."
    )
    exists: bool = Field(
        True, description="Write `false` to require that nothing matches, as `file_not_exists` does."
    )
    created: bool = Field(False, description="Count only files that the agent added.")

    def describe(self) -> str:
        if self.created:
            return f"{self.path} is created" if self.exists else f"{self.path} is not created"
        return f"{self.path} exists" if self.exists else f"{self.path} does not exist"

    def evaluate(self, context: CheckContext) -> CheckResult:
        if self.created:
            found = [path for path in context.created if globs.matches(path, self.path)]
            if found:
                return CheckResult(self.exists, f"the agent created {join_names(found)}")
            return CheckResult(not self.exists, f"the agent created no {self.path}")
        workspace = WorkspaceFiles(context)
        found = workspace.find(self.path)
        if not found:
            return CheckResult(not self.exists, _missing_reason(self.path, context))
        if real := list(filter(workspace.is_inside, found)):
            return CheckResult(self.exists, f"found {join_names(real)}")
        return CheckResult(False, f"{found[0]} is a link that leads nowhere in the workspace")


class FileNotExists(FileExists):
    """The check passes if no file or folder matches the path.

    Example: file_not_exists: {path: '**/*.bak', created: true}
    """

    exists: Annotated[bool, InFile.NEVER] = False

    def expand(self) -> tuple[Check, ...]:
        return (FileExists(**self.stated() | {"exists": False}),)


class FileContains(Check):
    """The check passes if a file that matches the path contains every one of the texts.

    Example: file_contains: {path: README.md, text: library}
    """

    needs_workspace = True
    shorthand = "text"

    path: WorkspacePath = Field(description="Search the files that match this path or glob.")
    texts: Some[SearchText] = Field(
        alias="text", description="Look for this text, or for each text of a list."
    )
    ignore_case: bool = Field(False, description="Treat upper and lower case as the same.")

    def describe(self) -> str:
        return f"{self.path} contains {matching.quote_all(self.texts)}"

    def expand(self) -> tuple[Check, ...]:
        return self._as_patterns(count=None) if self.ignore_case else (self,)

    def evaluate(self, context: CheckContext) -> CheckResult:
        def examine(path: str, text: str) -> CheckResult:
            return matching.contains(path, text, self.texts, context.redactor)

        return examine_files(self.path, context, examine)

    def _as_patterns(self, count: int | None) -> tuple[Check, ...]:
        flags = "(?i)" if self.ignore_case else ""
        return tuple(
            FileMatches(**self.labels(), path=self.path, pattern=flags + escape_pattern(text), count=count)
            for text in self.texts
        )


class FileNotContains(FileContains):
    """The check passes if at least one file matches the path, and none of them contains any of the texts.

    Example: file_not_contains: {path: '*.tf', text: 'count ='}
    """

    def expand(self) -> tuple[Check, ...]:
        return self._as_patterns(count=0)


class FileMatches(PatternCheck):
    r"""The check passes if the pattern is found in a file that matches the path.

    Example: file_matches: {path: VERSION, pattern: '^2\.'}
    """

    needs_workspace = True

    path: WorkspacePath = Field(description="Search the files that match this path or glob.")

    def describe(self) -> str:
        return self.describe_match(self.path)

    def evaluate(self, context: CheckContext) -> CheckResult:
        def examine(path: str, text: str) -> CheckResult:
            return matching.matches(path, text, self, context.redactor)

        return examine_files(self.path, context, examine, every=self.count == 0)


class FileNotMatches(FileMatches):
    r"""The check passes if at least one file matches the path, and the pattern is found in none of them.

    Example: file_not_matches: {path: 'src/**/*.py', pattern: '\bprint\('}
    """

    count: Annotated[int | None, InFile.NEVER] = 0

    def expand(self) -> tuple[Check, ...]:
        return FileMatches(**self.stated() | {"count": 0}).expand()


class Unchanged(Check):
    """The check passes if the agent added, changed and removed no file or link under the paths.

    A change of the executable bit counts, and an empty folder does not. It is an error to name a path whose
    changes are ignored.

    Example: unchanged: [docs, '*.lock']
    """

    paths: Some[WorkspacePath] = Field(
        alias="path", description="Watch this path or glob, or each one of a list."
    )

    def describe(self) -> str:
        return f"Nothing changes in {', '.join(self.paths)}"

    def evaluate(self, context: CheckContext) -> CheckResult:
        if unseen := [glob for glob in self.paths if globs.is_ignored(glob, context.config.ignore)]:
            raise BrokenCaseError(
                f"changes in {join_names(unseen)} are ignored, so this cannot fail. Use a command check"
            )
        changes = [
            f"{change.kind} {change.path}"
            for change in context.attempt.changes
            # `tasks/**` includes `tasks` itself, which may have become a link or a file.
            if any(globs.covers(glob.removesuffix("/**"), change.path) for glob in self.paths)
        ]
        if changes:
            return CheckResult(False, f"the agent {join_names(changes)}")
        return CheckResult(True, f"nothing changed in {join_names(self.paths)}")


def examine_files(
    glob: str, context: CheckContext, examine: Callable[[str, str], CheckResult], every: bool = False
) -> CheckResult:
    """Applies `examine(path, text)` to the files that fit `glob`: one must pass, or `every` one."""
    workspace = WorkspaceFiles(context)
    found = workspace.find(glob)
    paths = [path for path in found if not workspace.is_folder(path)]
    if not paths:
        return CheckResult(
            False, f"{found[0]} is a folder, not a file" if found else _missing_reason(glob, context)
        )
    results = []
    for path in paths:
        result = _examine_file(workspace, path, examine, every)
        if result.passed != every:  # One failure decides for `every`, and one pass otherwise.
            return result
        results.append(result)
    others = f", and so for {len(paths) - 1} more that fit {glob}" if len(paths) > 1 else ""
    return CheckResult(every, results[0].reason + others, results[0].evidence)


def _examine_file(
    workspace: WorkspaceFiles, path: str, examine: Callable[[str, str], CheckResult], for_absence: bool
) -> CheckResult:
    try:
        content = workspace.read(path)
    except NotAFileError as error:
        return CheckResult(False, str(error))
    words = documents.words_in(path, content)
    if words is not None:
        result = examine(path, words)
        if result.passed or for_absence:
            return result
    # A binary file is searched as it is, so that `%PDF` can be found.
    return examine(path, decode_unless_binary(content) or content.decode("utf-8-sig", "replace"))


def _missing_reason(glob: str, context: CheckContext) -> str:
    removed = [c.path for c in context.attempt.changes if c.kind == "removed" and globs.matches(c.path, glob)]
    if removed:
        return f"the agent removed {join_names(removed)}"
    near = get_close_matches(glob, context.created[:1000], n=3)
    return f"there is no {glob}" + (f"; the agent created {join_names(near)}" if near else "")
