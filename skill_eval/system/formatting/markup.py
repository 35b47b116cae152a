"""What the three Office formats have in common: XML elements, and runs of text."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from skill_eval.system.text import shorten

OFF = ("0", "false", "off", "none")
_LONGEST_QUOTE = 80


def tag_of(element: Any) -> str:
    """Without its XML namespace."""
    return str(element.tag).rpartition("}")[2]


def attributes_of(element: Any) -> dict[str, str]:
    """Without their XML namespaces. Empty for None."""
    if element is None:
        return {}
    return {name.rpartition("}")[2]: value for name, value in element.attrib.items()}


def quote(text: str) -> str:
    return f'"{shorten(" ".join(text.split()), _LONGEST_QUOTE, inline=True)}"'


def describe_paragraph(own: Iterable[str], runs: Iterable[tuple[str, str]]) -> Iterator[str]:
    """One line, or none if nothing is formatted. `runs` gives each run's text and its formatting."""
    # Editors split a phrase into many runs that look alike.
    spans = []
    for formatting, alike in groupby((run for run in runs if run[0]), key=lambda run: run[1]):
        spans.append(("".join(text for text, _ in alike), formatting))
    parts = list(own)
    for text, formatting in spans:
        if formatting and text.strip():
            parts.append(f"all {formatting}" if len(spans) == 1 else f"{quote(text)} is {formatting}")
    if parts:
        yield f"Paragraph {quote(''.join(text for text, _ in spans))}: {'; '.join(parts)}"
