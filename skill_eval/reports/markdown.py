"""`summary.md`, the job summary and the pull request comment: a verdict in ten seconds, the rest folded."""

import bisect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from skill_eval.models.results import Results, SuiteResult
from skill_eval.reports import findings, gfm, sections, tables, wording
from skill_eval.reports.sections import Room
from skill_eval.reports.text import clip

_WORST_FIRST = ["failed", "inconclusive", "passed"]
_SENTENCE = 1000


@dataclass(frozen=True)
class _Layout:
    room: Room
    background: bool = True
    """Passed cases, the tables of detail and the sorted assertions."""
    case_table: bool = True
    suites: int = sys.maxsize


def render(
    results: Results, *, name: str = "", limit: int | None = None, artifact_url: str | None = None
) -> str:
    """At most `limit` bytes of UTF-8. Parts are dropped whole, failures last, so it stays well-formed."""
    drafts = _drafts(results, _title(results, name), limit, artifact_url)
    return next((draft for draft in drafts if _fits(draft, limit)), "")


def _fits(draft: str, limit: int | None) -> bool:
    return limit is None or len(draft.encode()) <= limit


def _drafts(results: Results, title: str, limit: int | None, artifact_url: str | None) -> Iterator[str]:
    """Ever shorter versions."""

    def draft(layout: _Layout) -> str:
        return _document(results, title, layout, artifact_url)

    def fullest(layouts: list[_Layout]) -> str:
        fitting = bisect.bisect(layouts, False, key=lambda layout: not _fits(draft(layout), limit))
        return draft(layouts[max(fitting - 1, 0)])

    yield draft(_Layout(Room()))
    yield draft(_Layout(Room(characters=1000), background=False))
    yield draft(_Layout(Room(characters=400), background=False, case_table=False))
    tight = _Layout(Room(entries=1, characters=200), background=False, case_table=False)
    # No entry is under 20 bytes, so no longer list can fit.
    longest = (limit or 0) // 20 + 1
    yield fullest([replace(tight, room=replace(tight.room, entries=n)) for n in range(1, longest + 1)])
    yield fullest([replace(tight, suites=n) for n in range(len(results.suites) + 1)])
    yield title + "\n"


def _document(results: Results, title: str, layout: _Layout, artifact_url: str | None) -> str:
    suites = sorted(results.suites, key=lambda suite: _WORST_FIRST.index(suite.status))
    several = len(suites) > 1
    described = [suite for suite in suites if not several or _has_news(suite)]
    quiet = [suite for suite in suites if several and layout.background and not _has_news(suite)]
    return (
        gfm.blocks(
            title,
            sections.caveats(results),
            *([] if several or not suites else _lead(suites[0])),
            gfm.text(" · ".join(wording.spending(results))),
            gfm.table(tables.suites(suites[: layout.suites])) if several else "",
            *(_suite(suite, layout, titled=several) for suite in described[: layout.suites]),
            gfm.folded(
                "Suites that passed", gfm.blocks(*(_suite(each, layout, titled=True) for each in quiet))
            ),
            layout.room.bullets(list(wording.run_notes(results))),
            _footer(layout, artifact_url),
        )
        + "\n"
    )


def _has_news(suite: SuiteResult) -> bool:
    outcomes = {suite.status, *(case.status for case in suite.cases)}
    has_errors = any(variant.errors for variant in suite.variants)
    return bool(suite.comparisons or suite.skipped) or has_errors or outcomes != {"passed"}


def _title(results: Results, name: str) -> str:
    """Two steps can test one skill, say on two models. Their names tell their comments apart."""
    names = dict.fromkeys(filter(None, [clip(name, 60), clip(wording.run_name(results), 60)]))
    return f"## {gfm.MARKS[results.status]} {gfm.text(' · '.join(names))}: {wording.verdict(results)}"


def _lead(suite: SuiteResult) -> list[str]:
    return [gfm.text(clip(sentence, _SENTENCE)) for sentence in wording.lead(suite)]


def _suite(suite: SuiteResult, layout: _Layout, *, titled: bool) -> str:
    title = f"### {gfm.MARKS[suite.status]} {gfm.text(suite.name)}: {wording.verdict(suite)}"
    cases = gfm.table(tables.cases(suite, with_passed=layout.background)) if layout.case_table else ""
    if titled or len(suite.cases) > 25:
        cases = gfm.folded("Cases", cases)
    return gfm.blocks(
        *([title, *_lead(suite)] if titled else []),
        cases,
        layout.room.bullets(list(wording.observations(suite))),
        *_problems(suite, layout.room),
        *(_background(suite, layout.room) if layout.background else []),
    )


def _problems(suite: SuiteResult, room: Room) -> Iterator[str]:
    failures, errors, refusals = findings.failures(suite), findings.errors(suite), findings.refusals(suite)
    yield gfm.folded(f"<b>Failures ({len(failures)})</b>", sections.failures(failures, room))
    yield gfm.folded(f"<b>Errors, not scored ({len(errors)})</b>", sections.errors(errors, room))
    yield gfm.folded(f"Refused tools ({len(refusals)})", sections.refusals(refusals, room))
    yield gfm.folded(f"Skipped as invalid ({len(suite.skipped)})", room.bullets(findings.skipped(suite)))
    notes = findings.trial_notes(suite)
    yield gfm.folded(f"Notes on trials ({len(notes)})", room.bullets(notes))


def _background(suite: SuiteResult, room: Room) -> Iterator[str]:
    yield gfm.folded("Figures in detail", gfm.blocks(*map(gfm.titled_table, tables.details(suite))))
    yield gfm.folded("Where each assertion passes", sections.sorted_assertions(suite, room))


def _footer(layout: _Layout, artifact_url: str | None) -> str:
    shortened = "" if layout.background else "Shortened to fit, with failures first. "
    if artifact_url:
        return f"{shortened}[Download the full report]({quote(artifact_url, safe=':/?&=%#')})"
    return shortened and f"{shortened}`report.html` has everything."
