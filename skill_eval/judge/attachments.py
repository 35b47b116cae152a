"""The files that the agent changed and the input files that a criterion names, each as the judge can best read it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skill_eval.checks.context import CheckContext
from skill_eval.english import join_names
from skill_eval.judge.pictures import Pictures
from skill_eval.judge.truncation import InputSection, Share
from skill_eval.models.trial import WITHHELD_INPUT, FileChange, InputFile, Inputs
from skill_eval.system import documents
from skill_eval.system.documents import DocumentContent, OpaqueError, UnreadableError
from skill_eval.system.file_names import find_file_names, is_named
from skill_eval.system.formatting import describe_formatting, has_formatting
from skill_eval.system.secret_files import withhold_secrets
from skill_eval.system.text import diff

MOST_FILES = 200
_INPUT = "input file, as it was before the agent started (not the agent's work)"
_REMOVED = "file removed, as it was before"


@dataclass(frozen=True)
class UnreadFile:
    path: str
    why: str
    is_opaque: bool = False
    """Of a kind that has nothing to read, such as a compiled program."""
    is_cut: bool = False
    """Only its middle is missing."""

    def __str__(self) -> str:
        return f"{self.path} ({self.why})"


@dataclass(frozen=True)
class _File:
    """One version of a file that is to be shown."""

    kind: str
    path: str
    is_named: bool
    size: int | None
    blob: str | None
    not_kept: str | None
    change: FileChange | None = None
    """Only for what the agent wrote."""

    @property
    def share(self) -> Share:
        return Share.NAMED if self.is_named else Share.UNNAMED


class Attachments:
    """The sections that show files, and the files that could not be shown."""

    def __init__(self, context: CheckContext, wanted: str) -> None:
        self._read_blob = context.read_blob
        self._redactor = context.redactor
        self._pictures = Pictures()
        self._without_pages: dict[str, list[str]] = {}
        """By the reason, the PDFs of which only the text is shown."""
        self._not_read: list[UnreadFile] = []
        self.sections: list[InputSection] = []
        self.unread: list[UnreadFile] = []
        """Those of the files not read that the agent wrote or a criterion names."""
        self.written_texts: dict[str, str] = {}
        """By path."""

        changes, inputs = context.attempt.changes, context.attempt.inputs
        listing = "\n".join(map(_describe_change, changes)) or "No file was added, modified or removed."
        self.sections.append(InputSection("list of changed files", listing, Share.UNNAMED))
        files = _files_to_show(changes, inputs.files if inputs else (), wanted)
        for file in files[:MOST_FILES]:
            self._add_file(file)
        if rest := files[MOST_FILES:]:
            for file in rest:
                self._note_unread(file, UnreadableError(f"beyond the first {MOST_FILES} files"))
            self.sections.append(
                InputSection("note", f"The other {len(rest)} files were not read.", Share.MESSAGES)
            )
        self._unknown = _unknown_files(changes, inputs, wanted)
        if self._unknown:
            text = (
                "This run's input files were not all recorded. If any of these was one, it is not shown: "
                f"{', '.join(self._unknown)}. The list of changed files is complete."
            )
            self.sections.append(InputSection("input files (not read)", text, Share.MESSAGES))
        self.sections = self._pictures.with_frames(self.sections)

    @property
    def notes(self) -> Iterator[str]:
        if self._not_read:
            yield f"The judge could not read {join_names(map(str, self._not_read))}."
        for why, paths in self._without_pages.items():
            yield f"The judge got the text but not the pages of {join_names(paths)}: {why}."
        if self._unknown:
            yield (
                "This attempt's input files were not all recorded, so the judge got no input file for "
                f"{join_names(self._unknown)}. If it needs one, run the case again with --no-cache."
            )
        yield from self._pictures.notes

    def _note_unread(self, file: _File, error: UnreadableError) -> None:
        unread = UnreadFile(file.path, str(error), isinstance(error, OpaqueError))
        self._not_read.append(unread)
        if file.change or file.is_named:
            self.unread.append(unread)

    def _add_file(self, file: _File) -> None:
        try:
            content = self._load(file.blob, file.not_kept)
            document = self._open(file.path, content)
            self.sections.append(self._section(file, document, content))
        except UnreadableError as error:
            self._note_unread(file, error)
            why = str(error) if file.size is None else f"{file.size} bytes; {error}"
            self.sections.append(InputSection(f"{file.kind}: {file.path} (not read)", why, Share.MESSAGES))
            return
        self._add_formatting(file, content)
        if file.change and document.text is not None:
            if not document.picture:
                self.written_texts[file.path] = document.text
            if file.change.kind == "modified":
                changed = self._diff(file.change, content, document.text)
                self.sections.append(InputSection(f"diff: {file.path}", changed, file.share, file.path))

    def _load(self, digest: str | None, not_kept: str | None = None) -> bytes:
        content = self._read_blob(digest) if digest else None
        if content is None:
            raise UnreadableError(f"not kept: {not_kept}" if not_kept else "its content is not in the store")
        return content

    def _open(self, path: str, content: bytes) -> DocumentContent:
        document = documents.read(path, content)
        # An attempt that was stored before the secret was known may still hold it, in its pages too.
        if document.text and self._redactor.locate(document.text):
            return DocumentContent(self._redactor.text(document.text), document.form)
        return document

    def _section(self, file: _File, document: DocumentContent, content: bytes) -> InputSection:
        title = f"{file.kind}: {file.path}"
        form = f" ({document.form}; as extracted text)" if document.form else ""
        if document.picture:
            text = f"{document.form}; attached next"
            section = InputSection(title, text, Share.MESSAGES, file.path, attached_text=document.text or "")
            try:
                self._pictures.attach(section, document.picture)
            except UnreadableError as error:
                if not (document.text or "").strip():
                    raise
                self._without_pages.setdefault(str(error), []).append(file.path)
                form = f" ({document.form}; as extracted text, and its pages are not shown)"
            else:
                if document.frames > 1:
                    self._pictures.add_animation(section, document, content)
                return section
        return InputSection(title + form, document.text or "", file.share, file.path)

    def _add_formatting(self, file: _File, content: bytes) -> None:
        title = (
            f"formatting: {file.path}" if file.change else f"formatting before the agent started: {file.path}"
        )
        try:
            if text := self._formatting(file.path, content):
                self.sections.append(InputSection(title, text, file.share, file.path))
        except UnreadableError as error:
            self._not_read.append(UnreadFile(f"the formatting of {file.path}", str(error)))
            self.sections.append(InputSection(f"{title} (not read)", str(error), Share.MESSAGES))

    def _formatting(self, path: str, content: bytes) -> str | None:
        if not has_formatting(path):
            return None
        # It quotes pieces of the text, in which part of a secret would not be recognized.
        if withhold_secrets(path, content, self._redactor.data).startswith(documents.WITHHELD):
            raise UnreadableError("it held a secret")
        return describe_formatting(path, content)

    def _diff(self, change: FileChange, content: bytes, text: str) -> str:
        try:
            earlier = self._load(change.before)
            before = self._open(change.path, earlier).text or ""
        except UnreadableError as error:
            return f"The earlier version was not read: {error}."
        changed = _describe_diff(before, text) or "Its lines of text are as they were."
        try:
            old, new = self._formatting(change.path, earlier), self._formatting(change.path, content)
        except UnreadableError as error:
            return f"{changed}\nIts formatting was not compared: {error}."
        if old and new:
            changed += f"\nIts formatting, as far as it is shown:\n{_describe_diff(old, new) or 'unchanged'}"
        return changed


def _files_to_show(changes: Sequence[FileChange], inputs: Sequence[InputFile], wanted: str) -> list[_File]:
    """The limits reach the last of them first: the unnamed before the named, and the old before the agent's work."""
    files = []
    unshown = {file.path: file for file in inputs}
    for change in changes:
        named = is_named(change.path, wanted)
        if change.kind == "removed":
            files.append(_removed_file(change, unshown.pop(change.path, None), named))
        elif change.link is None:
            kind = f"file {change.kind}"
            files.append(_File(kind, change.path, named, change.size, change.blob, change.not_kept, change))
    for file in unshown.values():
        if is_named(file.path, wanted):
            files.append(_File(_INPUT, file.path, True, file.size, file.blob, file.not_kept))
    return sorted(files, key=lambda file: (not file.is_named, file.change is None))


def _removed_file(change: FileChange, original: InputFile | None, named: bool) -> _File:
    if original is None:
        return _File(_REMOVED, change.path, named, None, change.before, "its earlier content was not stored")
    blob = None if original.not_kept == WITHHELD_INPUT else original.blob or change.before
    return _File(_REMOVED, change.path, named, original.size, blob, original.not_kept)


def _unknown_files(changes: Sequence[FileChange], inputs: Inputs | None, wanted: str) -> list[str]:
    """The names in `wanted` that may be those of input files of which the attempt has no record."""
    if inputs and not inputs.unlisted:
        return []
    known = [change.path for change in changes]
    if inputs:
        known += [file.path for file in inputs.files]
    return [name for name in find_file_names(wanted) if not any(is_named(path, name) for path in known)]


def _describe_diff(before: str, after: str) -> str:
    """Empty if they have the same lines."""
    hunks = diff(before, after, context_lines=1)
    if hunks is None:
        return _rough_diff(before.splitlines(), after.splitlines())
    return "\n".join(["--- before", "+++ after", *hunks]) if hunks else ""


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
