"""The only HTML that the page takes from outside: structure, with no script, style, link or image."""

import functools
import html
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from nh3 import Cleaner

_BLOCKS = {"p", "div", "pre", "blockquote", "hr", "br", "ul", "ol", "li", "h1", "h2", "h3", "h4", "h5", "h6"}
_TABLES = {"table", "thead", "tbody", "tr", "th", "td"}
_PHRASES = {"code", "em", "strong", "b", "i", "s", "small"}


@functools.lru_cache(maxsize=64)
def from_markdown(text: str) -> str:
    """HTML that was written in the Markdown stays text."""
    return from_html(_parser().render(text))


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


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Without `reference`, a link definition is shown instead of swallowed.
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": 40}).disable(
        ["image", "reference", "autolink"]
    )
    parser.add_render_rule("link_close", _address)
    return parser


def _address(renderer: object, tokens: Sequence["Token"], index: int, *context: Any) -> str:
    """A link is shown with its address, and leads nowhere."""
    opening = next(tokens[i] for i in range(index, -1, -1) if tokens[i].type == "link_open")
    return f"</a> <small>({html.escape(str(opening.attrs['href']))})</small>"
