"""The files that the agent changed, each in the form in which the judge can best read it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.truncation import Priority, Section
from skill_eval.models.trial import FileChange
from skill_eval.system import documents
from skill_eval.system.documents import Document, OpaqueError, UnreadableError
from skill_eval.system.text import diff

MOST_FILES = 200
MOST_PICTURES = 30
"""Images and PDF pages in one request. Each takes up to about 3,000 tokens of the judge's window."""
MOST_ATTACHED_BYTES = 15 * 1024 * 1024
"""Encoded, this leaves room for the text under the API's 32 MB for a request."""
_NO_ROOM = f"a request holds {MOST_PICTURES} images or pages, and {MOST_ATTACHED_BYTES >> 20} MB of them"


@dataclass(frozen=True)
class UnreadFile:
    path: str
    why: str
    is_opaque: bool = False
    """Of a kind that has nothing to read, such as a compiled program."""

    def __str__(self) -> str:
        return f"{self.path} ({self.why})"


class Attachments:
    """The sections that show the changed files, and the files that could not be shown."""

    def __init__(self, context: CheckContext, wanted: str) -> None:
        self._read_blob = context.read_blob
        self._redactor = context.redactor
        self._pictures = self._attached_bytes = 0
        self._without_pages: list[str] = []
        self.sections: list[Section] = []
        self.unread: list[UnreadFile] = []

        changes = context.attempt.changes
        present = [change for change in changes if change.kind != "removed"]
        # Files that a criterion names come first, so that the limits reach them last.
        present.sort(key=lambda change: PurePosixPath(change.path).name not in wanted)
        listing = "\n".join(map(_describe_change, changes)) or "No file was added, modified or removed."
        self.sections.append(Section("list of changed files", listing, Priority.FILE_OR_CALL))
        files = [change for change in present if change.link is None]
        for change in files[:MOST_FILES]:
            self._add_file(change)
        if rest := files[MOST_FILES:]:
            self.unread += [
                UnreadFile(change.path, f"beyond the first {MOST_FILES} files") for change in rest
            ]
            self.sections.append(
                Section("note", f"The other {len(rest)} files were not read.", Priority.MESSAGE)
            )

    @property
    def notes(self) -> Iterator[str]:
        if self.unread:
            yield f"The judge could not read {join_names(map(str, self.unread))}."
        if self._without_pages:
            yield f"The judge got the text but not the pages of {join_names(self._without_pages)}: {_NO_ROOM}."

    def _add_file(self, change: FileChange) -> None:
        title = f"file {change.kind}: {change.path}"
        try:
            document = self._open(change.path, change.blob, change.not_kept)
            section = self._section(title, change.path, document)
        except UnreadableError as error:
            self.unread.append(UnreadFile(change.path, str(error), isinstance(error, OpaqueError)))
            self.sections.append(
                Section(f"{title} (not read)", f"{change.size} bytes; {error}", Priority.MESSAGE)
            )
            return
        self.sections.append(section)
        if change.kind == "modified" and document.text is not None:
            changed = self._diff(change, document.text)
            self.sections.append(Section(f"diff: {change.path}", changed, Priority.FILE_OR_CALL, change.path))

    def _open(self, path: str, digest: str | None, not_kept: str | None = None) -> Document:
        content = self._read_blob(digest) if digest else None
        if content is None:
            raise UnreadableError(f"not kept: {not_kept}" if not_kept else "its content is not in the store")
        document = documents.read(path, content)
        # An attempt that was stored before the secret was known may still hold it, in its pages too.
        if document.text and self._redactor.locate(document.text):
            return Document(self._redactor.text(document.text), document.form)
        return document

    def _section(self, title: str, path: str, document: Document) -> Section:
        if picture := document.picture:
            pictures, size = self._pictures + picture.pages, self._attached_bytes + len(picture.content)
            if pictures <= MOST_PICTURES and size <= MOST_ATTACHED_BYTES:
                self._pictures, self._attached_bytes = pictures, size
                text = f"{document.form}; attached next"
                return Section(title, text, Priority.MESSAGE, path, picture.block, document.text or "")
            if not (document.text or "").strip():
                raise UnreadableError(_NO_ROOM)
            self._without_pages.append(path)
        form = f" ({document.form}; as extracted text)" if document.form else ""
        return Section(title + form, document.text or "", Priority.FILE_OR_CALL, path)

    def _diff(self, change: FileChange, text: str) -> str:
        try:
            before = self._open(change.path, change.before).text or ""
        except UnreadableError as error:
            return f"The earlier version was not read: {error}."
        hunks = diff(before, text, context_lines=1)
        if hunks is None:
            return _rough_diff(before.splitlines(), text.splitlines())
        if not hunks:
            return "Its lines of text are as they were."
        return "\n".join(["--- before", "+++ after", *hunks])


def _describe_change(change: FileChange) -> str:
    if change.link is None:
        return f"{change.kind}: {change.path}"
    return f"{change.kind}: {change.path} (a link to {change.link})"


def _rough_diff(before: list[str], after: list[str]) -> str:
    """Lines lost and gained, without their places: aligning long files can take minutes."""
    old, new = Counter(before), Counter(after)
    lines = [
        *(f"-{line}" for line in (old - new).elements()),
        *(f"+{line}" for line in (new - old).elements()),
    ]
    return "\n".join(lines) or "It has the same lines, perhaps in another order."
