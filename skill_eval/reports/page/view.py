"""The shapes in which Python hands the page's script what to show. Text goes as it is: the script keeps it inert."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

from skill_eval.reports.tables import Table
from skill_eval.reports.trial_names import link

View = dict[str, object]
Line = str | Sequence[str | View]
"""A text, or the texts, links and asides of one."""


def link_to(text: str, *name: str | int) -> View:
    """A link to a suite, a case or a trial."""
    return {"text": text, "link": link(*name)}


def aside(text: str) -> View:
    """A part of a line that matters less than the rest."""
    return {"text": text}


def table(content: Table) -> View:
    return {**asdict(content), "numeric": content.numeric}


def section(title: str, kind: str, entries: Iterable[object]) -> View:
    """`kind` names the function of `SECTIONS`, in `sections.js`, that draws it. Without entries it is not shown."""
    return {"title": title, "kind": kind, "entries": list(entries)}


def list_section(title: str, lines: Iterable[Line]) -> View:
    return section(title, "list", lines)
