"""The only HTML that the page takes from outside: structure, with no script, style, link or image."""

import functools
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nh3 import Cleaner

_BLOCKS = {"p", "div", "pre", "blockquote", "hr", "br", "h1", "h2", "h3", "h4", "h5", "h6"}
_SECTIONS = {"section", "article", "header", "footer", "nav", "aside", "address", "figure", "figcaption"}
_LISTS = {"ul", "ol", "li", "dl", "dt", "dd"}
_TABLES = {"table", "caption", "thead", "tbody", "tfoot", "tr", "th", "td"}
_PHRASES = {
    "code",
    "em",
    "strong",
    "b",
    "i",
    "u",
    "s",
    "del",
    "ins",
    "sup",
    "sub",
    "q",
    "small",
    "rt",
    "ruby",
}
# Only those without which a value would stand in the wrong place, or an item have the wrong number.
_ATTRIBUTES = {
    "*": {"dir"},
    "ol": {"start", "type", "reversed"},
    "li": {"value"},
    "th": {"colspan", "rowspan"},
    "td": {"colspan", "rowspan"},
}
_LOST_IN_PARSING = re.compile("[\0\x02\x03\ud800-\udfff]")


@functools.lru_cache(maxsize=64)
def from_markdown(text: str) -> str:
    """HTML that was written in the Markdown stays text."""
    from skill_eval.reports.page.markdown_html import render

    return from_html(render(_spell_out(text)))


def from_html(markup: str) -> str:
    return _cleaner().clean(_spell_out(markup))


def _spell_out(text: str) -> str:
    """The script spells out control characters, but these would never reach it."""
    return _LOST_IN_PARSING.sub(lambda found: ascii(found[0])[1:-1], text)


@functools.cache
def _cleaner() -> "Cleaner":
    from nh3 import Cleaner

    return Cleaner(
        tags=_BLOCKS | _SECTIONS | _LISTS | _TABLES | _PHRASES,
        clean_content_tags={"script", "style", "title"},
        attributes=_ATTRIBUTES,
    )
