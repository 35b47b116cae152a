"""Renders an agent's Markdown with the `markdown` package, in bounded time.

Agents write GitHub's dialect, and the package reads the original one. `_GitHubDialect` bridges the two.
The package takes quadratic time or worse on some texts, which are shown as they were typed instead.
"""

import html
import re
import time
from collections import deque
from xml.etree.ElementTree import Element, SubElement

from markdown import Markdown
from markdown.blockprocessors import BlockProcessor
from markdown.extensions.nl2br import Nl2BrExtension
from markdown.extensions.sane_lists import SaneListExtension
from markdown.extensions.tables import TableExtension
from markdown.inlinepatterns import InlineProcessor, SimpleTagInlineProcessor
from markdown.preprocessors import Preprocessor
from markdown.treeprocessors import Treeprocessor
from markdown.util import AtomicString

_MAX_DEPTH = 20
_MAX_LINE_LENGTH = 20_000
_MAX_MARKS_IN_PARAGRAPH = 400
_CPU_SECONDS = 0.5
_CPU_SECONDS_PER_CHARACTER = 1e-5

_FENCE = re.compile(r"(`{3,})[^`]*$|(~{3,})")
_LIST_MARKER = re.compile(r"(?:[-*+]|(\d{1,9})[.)]) +")
_RULE = re.compile(r"([-*_])(?: *\1){2,} *$")
_HEADING = re.compile(r"#{1,6}(?: |$)")
_TABLE_DELIMITER = re.compile(r"(?=.*\|)(?=.*-)[-|: ]+$")
_INLINE_MARK = re.compile(r"[*_`~\[\\&\n]")
_LINK = r"\[([^\[\]\n]+)\]\(([^()\n]+)\)"
_INDENT = "    "

# With these, HTML would pass through and link definitions would vanish. `_Link` replaces the links.
_UNWANTED_PATTERNS = [
    "html",
    "autolink",
    "automail",
    "link",
    "reference",
    "short_reference",
    "image_link",
    "image_reference",
    "short_image_ref",
]


class _TooComplexError(Exception):
    pass


def render(text: str) -> str:
    """HTML that is not yet sanitised."""
    deadline = time.thread_time() + _CPU_SECONDS + _CPU_SECONDS_PER_CHARACTER * len(text)
    try:
        return _build_converter(deadline).convert(text)
    except Exception:  # Whatever the package makes of a text, it must not cost the run its report.
        return _preformatted(text)


def _build_converter(deadline: float) -> Markdown:
    converter = Markdown(extensions=[Nl2BrExtension(), SaneListExtension(), TableExtension()])
    converter.preprocessors.deregister("html_block")
    converter.parser.blockprocessors.deregister("reference")
    for name in _UNWANTED_PATTERNS:
        converter.inlinePatterns.deregister(name)

    # A higher number runs earlier. The package's own processors have 10 to 190.
    converter.preprocessors.register(_GitHubDialect(converter), "github", 25)
    converter.parser.blockprocessors.register(_BlockLimits(converter, deadline), "limits", 1000)
    converter.treeprocessors.register(_ParagraphLimit(converter), "limits", 1000)
    converter.inlinePatterns.register(_InlineDeadline(deadline), "limits", 1000)
    converter.inlinePatterns.register(_Link(_LINK), "link", 160)
    converter.inlinePatterns.register(SimpleTagInlineProcessor(r"(~~)(\S.*?)~~", "s"), "strikethrough", 65)
    return converter


def _preformatted(text: str) -> str:
    return f"<pre><code>{html.escape(text)}</code></pre>"


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


class _GitHubDialect(Preprocessor):
    """Gives each block the blank line before it, and the four spaces a list level, that the package needs."""

    def run(self, lines: list[str]) -> list[str]:
        return [*self._rewrite(deque(lines), depth=0), "", ""]  # An open fence takes the closing blank lines.

    def _rewrite(self, lines: deque[str], depth: int) -> list[str]:
        rewritten: list[str] = []
        open_items: list[range] = []  # The columns of each one's marker, outermost first.
        while lines:
            line = lines.popleft()
            column, text = _indentation(line), line.lstrip(" ")
            if not text:
                rewritten.append("")
                continue
            # Two spaces nest a line under any marker, since that is what agents mean by them.
            while open_items and column < open_items[-1].start + 2:
                open_items.pop()
                rewritten.append("")
            if depth + len(open_items) > _MAX_DEPTH:
                raise _TooComplexError

            margin = _INDENT * len(open_items)
            extra_indent = column - (open_items[-1].stop if open_items else 0)
            marker = _LIST_MARKER.match(text)
            if extra_indent >= len(_INDENT) and not open_items:
                rewritten.append(line)  # Indented code.
            elif marker and not _RULE.match(text):
                open_items.append(range(column, column + marker.end()))
                bullet = f"{marker[1]}. " if marker[1] else "- "
                first, *rest = self._rewrite_block(text[marker.end() :], open_items[-1].stop, lines, depth)
                if not first and rest:
                    first = rest.pop(0)  # The marker already starts a block.
                rewritten += ["", margin + bullet + first]
                rewritten += [margin + _INDENT + each if each else "" for each in rest]
            else:
                block = self._rewrite_block(" " * extra_indent + text, column, lines, depth)
                rewritten += [margin + each if each else "" for each in block]
        return rewritten

    def _rewrite_block(self, line: str, column: int, following: deque[str], depth: int) -> list[str]:
        """A line with no list marker. If it opens a fence or a quote, the rest is taken from `following`."""
        text = line.lstrip(" ")
        if fence := _FENCE.match(text):
            code = _take_code(fence[1] or fence[2], column, following)
            return ["", self.md.htmlStash.store(_preformatted(code)), ""]
        if len(text) > _MAX_LINE_LENGTH:
            return ["", self.md.htmlStash.store(f"<p>{html.escape(text)}</p>"), ""]
        if text.startswith(">"):
            quoted = "\n".join(self._rewrite(_take_quote(text, following), depth + 1)).strip("\n")
            return ["", *(f"> {each}" for each in quoted.split("\n")), ""]
        if _HEADING.match(text):
            return ["", re.sub(r"(?<=\w)#$", r"\\#", text), ""]  # The package would cut `C#` to `C`.
        if text.startswith("#"):
            return ["\\" + text]  # `#include` and `#12` are no headings.
        if following and "|" in text and _TABLE_DELIMITER.match(following[0]):
            return ["", text]
        return [line]


def _take_code(fence: str, column: int, lines: deque[str]) -> str:
    """The lines up to the closing fence, or to the end of a reply that was cut short."""
    code = []
    while lines:
        line = lines.popleft()
        indent, text = _indentation(line), line.strip()
        if text.startswith(fence) and not text.strip(fence[0]) and indent < column + len(_INDENT):
            break
        code.append(line[min(column, indent) :])
    return "\n".join(code).rstrip("\n") + "\n"


def _take_quote(first: str, lines: deque[str]) -> deque[str]:
    quote = [first]
    while lines and lines[0].lstrip(" ").startswith(">"):
        quote.append(lines.popleft().lstrip(" "))
    return deque(line[1:].removeprefix(" ") for line in quote)


class _Link(InlineProcessor):
    """A link is shown with its address, and leads nowhere."""

    def handleMatch(self, m: re.Match[str], data: str) -> tuple[Element, int, int]:  # type: ignore[override]  # noqa: N802
        link = Element("span")
        link.text = f"{m[1]} "
        SubElement(link, "small").text = AtomicString(f"({m[2]})")
        return link, m.start(), m.end()


class _BlockLimits(BlockProcessor):
    """Claims no block. It is offered each one first, and so can stop the conversion."""

    def __init__(self, converter: Markdown, deadline: float) -> None:
        super().__init__(converter.parser)
        self._deadline = deadline

    def test(self, parent: Element, block: str) -> bool:
        # A table's short rows are padded to the width of its header, so a small text can ask for millions of cells.
        cells = block.partition("\n")[0].count("|") * block.count("\n")
        if cells > len(block) or len(self.parser.state) > _MAX_DEPTH or time.thread_time() > self._deadline:
            raise _TooComplexError
        return False


class _ParagraphLimit(Treeprocessor):
    """Leaves a paragraph unformatted if it is so dense that one search in it could overrun the deadline."""

    def run(self, root: Element) -> None:
        for element in root.iter():
            if element.text and _is_too_dense(element.text):
                element.text = AtomicString(element.text)
            if element.tail and _is_too_dense(element.tail):
                element.tail = AtomicString(element.tail)


def _is_too_dense(text: str) -> bool:
    return len(_INLINE_MARK.findall(text)) > _MAX_MARKS_IN_PARAGRAPH


class _InlineDeadline(InlineProcessor):
    """Matches nothing. It is tried on each piece of text first, and so can stop the conversion."""

    def __init__(self, deadline: float) -> None:
        super().__init__(r"\A(?!)")
        self._deadline = deadline

    def getCompiledRegExp(self) -> re.Pattern[str]:  # noqa: N802
        if time.thread_time() > self._deadline:
            raise _TooComplexError
        return self.compiled_re
