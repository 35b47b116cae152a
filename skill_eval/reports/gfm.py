"""GitHub-flavoured Markdown. Whatever passes through here renders as the text it is, and pings nobody."""

import re
import textwrap
from collections.abc import Iterable

from skill_eval.reports.tables import RESULT, Table
from skill_eval.reports.text import escape_workflow_commands, one_line

MARKS = {"passed": "✅", "failed": "❌", "error": "⚠️", "inconclusive": "⚠️"}

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
# An underscore inside a word is no markup, and a price is no formula.
_MARKUP = re.compile(r"[&<>\\`*\[\]|~]|(?<![^\W_])_|_(?![^\W_])|\$(?!\d)|^[-+=#]|#$|(?<=\d)[.)](?= |$)")
# GitHub finds mentions, references, addresses and emoji after it has read the escapes, so these need a gap.
# Our own `pass@3` is none of them.
_AUTOLINK = re.compile(
    r"(?<=@)(?!(?<=pass@)(?:k|\d+)(?![\w.]))(?=\w)|(?<=#)(?=\d)|(?<=\bGH-)(?=\d)|(?<=:)(?=//)|(?<=www)(?=\.)"
    r"|(?<=:)(?<!\w:)(?=[\w+\\-]{1,40}:)",
    re.IGNORECASE,
)
_GAP = "\u200b"


def text(raw: str) -> str:
    """One line of prose, for anywhere outside an HTML tag."""
    return _AUTOLINK.sub(_GAP, _MARKUP.sub(_escape, one_line(raw)))


def _escape(found: re.Match[str]) -> str:
    if found[0] in ".)" and not found.string[: found.start()].isdecimal():
        return found[0]  # Only a number at the very start makes a list.
    return _ENTITIES.get(found[0], "\\" + found[0])


def code(raw: str) -> str:
    """A code span, for what a reader will copy. Not for table cells."""
    line = one_line(raw)
    ticks = _delimiter_for(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def fence(raw: str) -> str:
    body = escape_workflow_commands(raw).strip("\n")
    ticks = _delimiter_for(body, 3)
    return f"{ticks}text\n{body}\n{ticks}"


def _delimiter_for(body: str, least: int) -> str:
    """More backticks than any run of them in the body, which therefore cannot close it."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", body))])


def quote(raw: str) -> str:
    """A sentence wraps as a quotation. Several lines keep their layout."""
    return fence(raw) if "\n" in raw.strip() else f"> {text(raw)}"


def bullets(items: Iterable[str]) -> str:
    """A list of items that are already Markdown."""
    return "\n".join("- " + textwrap.indent(item, "  ").lstrip(" ") for item in items)


def table(content: Table) -> str:
    if not content.rows:
        return ""
    rule = "|".join("--:" if numeric else "---" for numeric in content.numeric)
    lines = [_row(map(text, content.columns)), f"|{rule}|"]
    lines += [_row(map(_cell, content.columns, row)) for row in content.rows]
    return "\n".join(lines)


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def titled_table(content: Table) -> str:
    return f"**{text(content.title)}**\n\n{table(content)}"


def _cell(column: str, value: str) -> str:
    if column == RESULT and value in MARKS:
        return f"{MARKS[value]} {value}"
    # A cell holds no blocks, so a leading sign needs no escape.
    return re.sub(r"^\\(?=[-+])", "", text(value))


def folded(summary: str, body: str) -> str:
    """`summary` is our own words: it sits in an HTML tag, where Markdown escapes do not work."""
    return f"<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def section(title: str, *parts: str) -> str:
    return blocks(f"## {title}", *parts) if any(parts) else ""


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
