"""Each message that a heading of the page quotes is still one that the code can print."""

import ast
import re

import pytest

from tests.support import ROOT

pytestmark = pytest.mark.slow

HEADINGS = re.findall(r"(?m)^### (.+)$", (ROOT / "docs/troubleshooting.md").read_text("utf-8"))


@pytest.fixture(scope="module")
def texts():
    """The source's strings, without docstrings. A line break stands for each field of an f-string."""
    found = []
    for path in (ROOT / "skill_eval").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.JoinedStr):
                parts = [part.value if isinstance(part, ast.Constant) else "\n" for part in node.values]
                found.append("".join(parts))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                found.append(node.value)
    return found


@pytest.mark.parametrize("heading", HEADINGS)
def test_the_quoted_words_are_in_the_source(heading, texts):
    quotes = re.findall(r"`([^`]+)`", heading)
    assert quotes
    for quote in quotes:
        pattern = re.compile(".+".join(map(re.escape, quote.split("..."))), re.DOTALL)
        assert any(map(pattern.search, texts)), quote
