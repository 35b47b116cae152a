"""The files that trials produced: each content is embedded once, within a budget."""

import base64
from collections.abc import Callable
from pathlib import PurePosixPath

from skill_eval.models.trial import FileChange, ReadBlob
from skill_eval.reports.page import prose
from skill_eval.reports.page.overview import View
from skill_eval.reports.text import as_text, escape_controls
from skill_eval.system.text import diff

FILE_BUDGET = 20_000_000
"""Bytes of content, diffs and previews, over the whole run."""
LARGEST_FILE = 5_000_000
_LARGEST_PREVIEW = 200_000
_PREVIEWS: dict[str, Callable[[str], str]] = {
    ".md": prose.from_markdown,
    ".markdown": prose.from_markdown,
    ".html": prose.from_html,
    ".htm": prose.from_html,
}
_IN_THE_STORE = "It is with the stored trial."


class EmbeddedFiles:
    """Describes changes, and holds the contents that they refer to until the page takes them."""

    def __init__(self, read_blob: ReadBlob) -> None:
        self._read_blob = read_blob
        self._bytes_left = FILE_BUDGET
        self._embedded: set[str] = set()
        self._new: list[tuple[str, object]] = []

    def take_new(self) -> list[tuple[str, object]]:
        new, self._new = self._new, []
        return new

    def describe(self, change: FileChange) -> View:
        view: View = {"path": escape_controls(change.path), "kind": change.kind, "size": change.size}
        digest = change.before if change.kind == "removed" else change.blob
        if change.link is not None:
            return {**view, "note": f"A link to {escape_controls(change.link)}, which was not followed."}
        if digest is None:
            reason = f": {change.not_kept}" if change.not_kept else "."
            return {**view, "note": f"The content was not kept{reason}"}
        if why_not := self._embed(digest, change.size):
            return {**view, "note": why_not}
        text = f"{digest}-text" if f"{digest}-text" in self._embedded else None
        diff = preview = None
        if change.kind == "modified" and change.before:
            diff = self._diff(change.before, digest)
        if change.kind != "removed":
            preview = self._preview(change.path, digest)
        return {**view, "content": digest, "text": text, "diff": diff, "preview": preview}

    def _embed(self, digest: str, size: int) -> str | None:
        """Put the content in the page, or return the reason why it cannot be."""
        if digest in self._embedded:
            return None
        if size > LARGEST_FILE:
            return f"The page embeds no file over {LARGEST_FILE / 1e6:g} MB. {_IN_THE_STORE}"
        if size <= self._bytes_left:
            if (content := self._read_blob(digest)) is None:
                return "The content is no longer stored."
            if self._add(digest, base64.b64encode(content).decode(), len(content)):
                # The page decodes UTF-8 itself. Only UTF-16 and UTF-32 text has zero bytes.
                if b"\0" in content and (text := as_text(content)):
                    self._add(f"{digest}-text", escape_controls(text), len(text))
                return None
        return f"The page's {FILE_BUDGET / 1e6:g} MB for files is used up. {_IN_THE_STORE}"

    def _add(self, name: str, content: str, size: int) -> str | None:
        if size > self._bytes_left:
            return None
        self._bytes_left -= size
        self._embedded.add(name)
        self._new.append((name, content))
        return name

    def _diff(self, before: str, after: str) -> str | None:
        if (name := f"{before}-{after}") in self._embedded:
            return name
        old, new = as_text(self._read_blob(before)), as_text(self._read_blob(after))
        if old is None or new is None:
            return None
        hunks = diff(old, new)
        if hunks is None:
            return None
        shown = escape_controls("\n".join(hunks)) or "@@ No line differs. @@"
        return self._add(name, shown, len(shown))

    def _preview(self, path: str, digest: str) -> str | None:
        suffix = PurePosixPath(path).suffix.lower()
        if (name := digest + suffix) in self._embedded:
            return name
        text = as_text(self._read_blob(digest)) if suffix in _PREVIEWS else None
        if not text or len(text) > _LARGEST_PREVIEW:
            return None
        markup = _PREVIEWS[suffix](escape_controls(text))
        return self._add(name, markup, len(markup))
