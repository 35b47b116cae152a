"""Markdown as agents write it, on the page."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skill_eval.reports.page import markdown_html, prose

as_github = MarkdownIt("js-default", {"breaks": True}).render


def outline(markup):
    """Without paragraph tags and the space between tags, in which renderers may differ."""
    return re.sub(r"\s*(<[^>]+>)\s*", r"\1", re.sub("</?p>", " ", markup)).strip()


@pytest.mark.parametrize(
    "text",
    [
        "Steps:\n- one\n- two",
        "Steps:\n\n3) three\n4) four",
        "- a\n  - b\n    - c\n  - d\n- e",
        "- a\n    - b\n        - c",
        "1. a\n   - b\n   - c\n2. d\n\n- e",
        "1. Run:\n   ```sh\n   if a < b; then\n\n     x\n   ```\n   Then wait.\n2. Done",
        "- ```\n  code\n  ```\n- > quote",
        "Code:\n```py\n# no heading\n- no list\n```\nAfter",
        "````md\n```\ninner\n```\n````",
        "~~~\na\n~~~",
        "```\ncut short\n",
        "Sizes:\n| a | b |\n|---|--:|\n| `x` | ~~y~~ |\n\nAfter",
        "- Sizes:\n  | a | b |\n  |---|---|\n  | 1 | 2 |",
        "> Note:\n> - a\n>\n> ```\n> b\n> ```",
        "## C#\n#12 and snake_case_name\n\n* * *\n\n    indented code",
        "**bold** *em* <b onclick=x>tag</b> &amp; a < b\nnext line",
    ],
)
def test_it_has_the_structure_that_github_would_give_it(text):
    assert outline(prose.from_markdown(text)) == outline(prose.from_html(as_github(text)))


def test_code_keeps_its_own_indentation_inside_a_list():
    assert "<code>if a:\n    b\n</code>" in prose.from_markdown("1. Do:\n   ```\n   if a:\n       b\n   ```")


def test_links_show_their_address_and_lead_nowhere():
    markup = prose.from_markdown("[the `docs`](http://a/_b_) ![pic](c.png) <http://d>\n\n[e]: http://f")
    assert markup == (
        "<p>the <code>docs</code> <small>(http://a/_b_)</small> !pic <small>(c.png)</small> &lt;http://d&gt;</p>\n"
        "<p>[e]: http://f</p>"
    )


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("> " * 5000 + "a", id="quotes"),
        pytest.param("- " * 5000 + "a", id="lists"),
        pytest.param("|a" * 999 + "\n" + "|-" * 999 + "\nb" * 9999, id="table"),
        pytest.param("*a `b [c " * 999 + "d", id="marks"),
        pytest.param("#" * 50_000 + "<a>", id="line"),
    ],
)
def test_what_would_take_too_long_is_shown_as_typed(text):
    assert html.unescape(re.sub("</?(p|pre|code)>", "", prose.from_markdown(text))) == text


def test_a_text_that_overruns_its_time_is_shown_as_typed(monkeypatch):
    monkeypatch.setattr(markdown_html, "_CPU_SECONDS", -1)
    assert markdown_html.render("# <a>") == "<pre><code># &lt;a&gt;</code></pre>"


PIECES = [
    "\n",
    "\n\n",
    " ",
    "  ",
    "- ",
    "1. ",
    "> ",
    "# ",
    "`",
    "*",
    "_",
    "~~word",
    "[",
    "](",
    ")",
    "\\",
    "<i>",
    "word",
]


@given(st.lists(st.sampled_from([*PIECES, "\n```\n"]), max_size=40).map("".join))
def test_no_word_is_lost_and_no_tag_gets_through(text):
    markup = prose.from_markdown(text)
    assert markup.count("word") == text.count("word")
    assert "<i>" not in markup and "\x02" not in markup
