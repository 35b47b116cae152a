"""The only HTML that the page takes from outside: structure, with no script, style, link or image."""

import functools
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nh3 import Cleaner

_BLOCKS = {"p", "div", "pre", "blockquote", "hr", "br", "ul", "ol", "li", "h1", "h2", "h3", "h4", "h5", "h6"}
_TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
_PHRASES = {"code", "em", "strong", "b", "i", "s", "small"}


@functools.lru_cache(maxsize=64)
def from_markdown(text: str) -> str:
    """HTML that was written in the Markdown stays text."""
    from skill_eval.reports.page.markdown_html import render

    return from_html(render(text))


def from_html(markup: str) -> str:
    return _cleaner().clean(markup)


@functools.cache
def _cleaner() -> "Cleaner":
    from nh3 import Cleaner

    return Cleaner(
        tags=_BLOCKS | _TABLES | _PHRASES,
        clean_content_tags={"script", "style", "title"},
        attributes={"*": set(), "ol": {"start"}},
    )
