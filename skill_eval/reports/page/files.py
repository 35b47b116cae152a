"""The files that trials were given or produced: each content is embedded once, within a budget."""

import base64
import time
from collections.abc import Callable
from pathlib import PurePosixPath

from skill_eval.models.trial import FileChange, InputFile, ReadBlob
from skill_eval.reports.page import prose
from skill_eval.reports.page.view import View
from skill_eval.reports.text import as_text
from skill_eval.system import documents
from skill_eval.system.formatting import describe_formatting, has_formatting
from skill_eval.system.text import decode_unless_binary, diff

FILE_BUDGET = 20_000_000
"""Bytes of content, diffs and previews, over the whole run."""
LARGEST_FILE = 5_000_000
DOCUMENT_SECONDS = 20
"""Of processor time for reading Office files and PDFs, over the whole run."""
_LARGEST_PREVIEW = 200_000
_PREVIEWS: dict[str, Callable[[str], str]] = {
    ".md": prose.from_markdown,
    ".markdown": prose.from_markdown,
    ".html": prose.from_html,
    ".htm": prose.from_html,
}
_IMAGE_TYPES = {
    **{f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif", "bmp")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}


class EmbeddedFiles:
    """Describes files, and holds the contents that they refer to until the page takes them."""

    def __init__(self, read_blob: ReadBlob) -> None:
        self._read_blob = read_blob
        self._bytes_left = FILE_BUDGET
        self._seconds_left: float = DOCUMENT_SECONDS
        self._names: dict[str, str] = {}
        """By each content that is embedded, the name under which the script finds it."""
        self._new: list[tuple[str, object]] = []
        self._described: dict[tuple[str, str, str | None], View] = {}

    def take_new(self) -> list[tuple[str, object]]:
        new, self._new = self._new, []
        return new

    def describe_change(self, change: FileChange) -> View:
        view: View = {"path": change.path, "kind": change.kind}
        digest = change.before if change.kind == "removed" else change.blob
        if change.link is not None:
            return {**view, "notes": [f"A link to {change.link}, which was not followed."]}
        if digest is None:
            reason = f": {change.not_kept}" if change.not_kept else "."
            return {**view, "notes": [f"The content was not kept{reason}"]}
        before = change.before if change.kind == "modified" else None
        return view | self._describe_once(change.path, digest, before)

    def describe_input(self, file: InputFile) -> View | None:
        """None for one that was not kept, which the judge did not read either."""
        if file.blob is None:
            return None
        return {"path": file.path, "kind": "input", **self._describe_once(file.path, file.blob, None)}

    def _describe_once(self, path: str, digest: str, before: str | None) -> View:
        key = (_suffix(path), digest, before)
        if key not in self._described:
            self._described[key] = self._describe(path, digest, before)
        return self._described[key]

    def _describe(self, path: str, digest: str, before: str | None) -> View:
        content = self._read_blob(digest)
        if content is None:
            return {"notes": ["The content is no longer stored."]}
        notes: list[str] = []
        view: View = {"size": len(content), "notes": notes}
        is_document = has_formatting(path) or _suffix(path) == ".pdf"
        # A document's text says more than its bytes do, so it has the first claim on the budget.
        if is_document:
            view |= self._describe_document(path, content, before, notes)
        if len(content) > LARGEST_FILE:
            notes.append(f"The page embeds no file over {LARGEST_FILE / 1e6:g} MB.")
        elif name := self._add(base64.b64encode(content).decode(), notes, size=len(content)):
            view |= {"content": name, "imageType": _IMAGE_TYPES.get(_suffix(path))}
            if not is_document:
                view |= self._describe_text(path, content, before, notes)
        if "content" not in view:
            view["stored"] = digest
        return view

    def _describe_text(self, path: str, content: bytes, before: str | None, notes: list[str]) -> View:
        text = decode_unless_binary(content)
        if text is None:
            return {}
        if as_text(content) is None:
            notes.append("It is not valid Unicode. The bytes that cannot be read are shown as \ufffd.")
        # The script decodes UTF-8 itself. Only UTF-16 and UTF-32 text has zero bytes.
        view: View = {"text": self._add(text, notes)} if b"\0" in content else {"isUtf8": True}
        if before and (earlier := self._read_blob(before)) is not None:
            view["diff"] = self._add_diff(decode_unless_binary(earlier), text, notes)
        if render := _PREVIEWS.get(_suffix(path)):
            if len(text) > _LARGEST_PREVIEW:
                notes.append(f"A text of over {_LARGEST_PREVIEW:,} characters has no preview.")
            else:
                view["preview"] = self._add(render(text), notes)
        return view

    def _describe_document(self, path: str, content: bytes, before: str | None, notes: list[str]) -> View:
        if self._seconds_left <= 0:
            notes.append(f"Its text is not shown: the page's {DOCUMENT_SECONDS} s for documents are used up.")
            return {}
        started = time.thread_time()
        view: View = {}
        try:
            document = documents.read(path, content)
            text = document.text or ""
            view |= {"form": document.form, "text": self._add(text, notes)}
            if before and (earlier := self._read_blob(before)) is not None:
                view["diff"] = self._add_diff(documents.words_in(path, earlier), text, notes)
            if has_formatting(path) and not content.startswith(documents.WITHHELD):
                view["formatting"] = self._add(describe_formatting(path, content), notes)
        except documents.UnreadableError as error:
            notes.append(f"Its {'formatting' if view else 'text'} could not be read: {error}.")
        self._seconds_left -= time.thread_time() - started
        return view

    def _add_diff(self, old: str | None, new: str, notes: list[str]) -> str | None:
        hunks = None if old is None else diff(old, new)
        if hunks is None:
            return None
        return self._add("\n".join(hunks) or "@@ No line differs. @@", notes)

    def _add(self, content: str, notes: list[str], size: int | None = None) -> str | None:
        """The content's name in the page. If there is no room for it, `notes` is told."""
        if content not in self._names:
            size = len(content.encode("utf-8", "replace")) if size is None else size
            if size > self._bytes_left:
                if (used_up := f"The page's {FILE_BUDGET / 1e6:g} MB for files is used up.") not in notes:
                    notes.append(used_up)
                return None
            self._bytes_left -= size
            self._names[content] = f"file-{len(self._names)}"
            self._new.append((self._names[content], content))
        return self._names[content]


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
