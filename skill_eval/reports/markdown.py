"""`summary.md`, the job summary and the pull request comment: a verdict in ten seconds, the rest folded."""

import bisect
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote

from skill_eval.models.results import Results, SuiteResult
from skill_eval.reports import findings, gfm, labels, sections, tables, wording
from skill_eval.reports.sections import SizeLimits
from skill_eval.reports.text import clip

_WORST_FIRST = ["failed", "inconclusive", "passed"]
_LONGEST_SENTENCE = 1000
_MOST_UNFOLDED_CASES = 25


@dataclass(frozen=True)
class _Layout:
    limits: SizeLimits
    background: bool = True
    """Passed cases, the tables of detail and the grouped assertions."""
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
    """Versions of the document, from the whole of it down to its title."""

    def draft(layout: _Layout) -> str:
        return _document(results, title, layout, artifact_url)

    def fullest(layouts: list[_Layout]) -> str:
        """The last that fits, of layouts that give ever longer drafts. The first, if none does."""
        fitting = bisect.bisect(layouts, False, key=lambda layout: not _fits(draft(layout), limit))
        return draft(layouts[max(fitting - 1, 0)])

    yield draft(_Layout(SizeLimits()))
    yield draft(_Layout(SizeLimits(characters=1000), background=False))
    yield draft(_Layout(SizeLimits(characters=400), background=False, case_table=False))
    tight = _Layout(SizeLimits(entries=1, characters=200), background=False, case_table=False)
    # No entry is under 20 bytes, so no longer list can fit.
    longest = (limit or 0) // 20 + 1
    yield fullest([replace(tight, limits=replace(tight.limits, entries=n)) for n in range(1, longest + 1)])
    yield fullest([replace(tight, suites=n) for n in range(len(results.suites) + 1)])
    yield title + "\n"


def _document(results: Results, title: str, layout: _Layout, artifact_url: str | None) -> str:
    suites = sorted(results.suites, key=lambda suite: _WORST_FIRST.index(suite.status))
    parts = [title, sections.caveats(results)]
    if len(suites) == 1:
        parts += _lead(suites[0])
    parts.append(gfm.text(" · ".join(wording.run_facts(results))))
    if len(suites) > 1:
        parts += _several_suites(suites, layout)
    else:
        parts += [_suite(suite, layout, titled=False) for suite in suites[: layout.suites]]
    parts.append(layout.limits.bullets(list(wording.run_notes(results))))
    parts.append(_footer(layout, artifact_url))
    return gfm.blocks(*parts) + "\n"


def _several_suites(suites: list[SuiteResult], layout: _Layout) -> Iterator[str]:
    yield gfm.table(tables.suites(suites[: layout.suites]))
    notable = [suite for suite in suites if _is_notable(suite)]
    for suite in notable[: layout.suites]:
        yield _suite(suite, layout, titled=True)
    if layout.background:
        others = [_suite(suite, layout, titled=True) for suite in suites if not _is_notable(suite)]
        yield gfm.folded("Suites that passed", gfm.blocks(*others))


def _is_notable(suite: SuiteResult) -> bool:
    """Whether there is more to say than that everything passed."""
    outcomes = {suite.status, *(case.status for case in suite.cases)}
    has_errors = any(variant.errors for variant in suite.variants)
    return (
        bool(suite.comparisons or suite.skipped or suite.totals.changed_by_labels)
        or has_errors
        or outcomes != {"passed"}
    )


def _title(results: Results, name: str) -> str:
    """Two steps can test one skill, say on two models. Their names tell their comments apart."""
    names = dict.fromkeys(filter(None, [clip(name, 60), clip(wording.run_name(results), 60)]))
    return f"## {gfm.MARKS[results.status]} {gfm.text(' · '.join(names))}: {wording.verdict(results)}"


def _lead(suite: SuiteResult) -> list[str]:
    return [gfm.text(clip(sentence, _LONGEST_SENTENCE)) for sentence in wording.lead(suite)]


def _suite(suite: SuiteResult, layout: _Layout, *, titled: bool) -> str:
    parts = []
    if titled:
        parts.append(f"### {gfm.MARKS[suite.status]} {gfm.text(suite.name)}: {wording.verdict(suite)}")
        parts += _lead(suite)
    if layout.case_table:
        cases = gfm.table(tables.cases(suite, with_passed=layout.background))
        is_folded = titled or len(suite.cases) > _MOST_UNFOLDED_CASES
        parts.append(gfm.folded("Cases", cases) if is_folded else cases)
    parts.append(layout.limits.bullets(list(wording.observations(suite))))
    parts += _problems(suite, layout.limits)
    if layout.background:
        parts += _background(suite, layout.limits)
    return gfm.blocks(*parts)


def _problems(suite: SuiteResult, limits: SizeLimits) -> Iterator[str]:
    failures, errors, refusals = findings.failures(suite), findings.errors(suite), findings.refusals(suite)
    yield gfm.folded(f"<b>Failures ({len(failures)})</b>", sections.failures(failures, limits))
    yield gfm.folded(f"<b>Errors, not scored ({len(errors)})</b>", sections.errors(errors, limits))
    labelled = labels.list_labelled(suite)
    yield gfm.folded(f"{labels.TITLE} ({len(labelled)})", limits.bullets(labelled))
    yield gfm.folded(f"Refused tools ({len(refusals)})", sections.refusals(refusals, limits))
    yield gfm.folded(f"Skipped as invalid ({len(suite.skipped)})", limits.bullets(findings.skipped(suite)))
    notes = findings.trial_notes(suite)
    yield gfm.folded(f"Notes on trials ({len(notes)})", limits.bullets(notes))


def _background(suite: SuiteResult, limits: SizeLimits) -> Iterator[str]:
    yield gfm.folded("Figures in detail", gfm.blocks(*map(gfm.titled_table, tables.details(suite))))
    yield gfm.folded("Where each assertion passes", sections.assertion_groups(suite, limits))


def _footer(layout: _Layout, artifact_url: str | None) -> str:
    shortened = "" if layout.background else "Shortened to fit, with failures first. "
    if artifact_url:
        return f"{shortened}[Download the full report]({quote(artifact_url, safe=':/?&=%#')})"
    return f"{shortened}`report.html` has everything." if shortened else ""
