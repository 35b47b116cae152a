"""`summary.md`, the job summary and the pull request comment: the answer and what broke, with the rest folded."""

import bisect
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from urllib.parse import quote

from skill_eval.analysis.misses import Kind
from skill_eval.english import pluralize
from skill_eval.models.results import Results, SuiteResult
from skill_eval.reports import (
    eval_changes,
    findings,
    gfm,
    labels,
    routing,
    run_summary,
    sections,
    tables,
    wording,
)
from skill_eval.reports.headline import headline, verdict_against_base
from skill_eval.reports.names import LOCAL, VariantNames
from skill_eval.reports.run_summary import SuiteFailure
from skill_eval.reports.sections import SizeLimits
from skill_eval.reports.text import clip, start_of

_WORDS_BEFORE_FOLDS = 145
"""What a reviewer reads in twenty seconds. Failed assertions are listed until it is used up."""
_TABLE_LINES_READ = 4
"""The rest of a long table is only scanned, so its words do not count."""
_MOST_LISTED = 5
_MOST_PARAGRAPHS = 10
_MOST_WEAKENINGS = 3
_LONGEST_WEAKENING = 200
_LONGEST_LISTED_ASSERTION = 100
_LONGEST_SENTENCE = 1000
_KIND_TITLES: dict[Kind, str] = {
    "new": "Newly failing",
    "failing": "Failing",
    "old": "Failed before too",
    "flaky": "Flaky",
}

CaseNotes = Mapping[tuple[str, str], str]
"""By suite and case, a few words to put after the name of a case that failed."""


@dataclass(frozen=True)
class _Layout:
    limits: SizeLimits
    details: int = sys.maxsize
    """How many suites get their tables of cases and figures."""
    rows: int = sys.maxsize
    """In the table of skills."""


def render(
    results: Results,
    *,
    name: str = "",
    limit: int | None = None,
    artifact_url: str | None = None,
    names: VariantNames = LOCAL,
    case_notes: CaseNotes | None = None,
) -> str:
    """At most `limit` bytes of UTF-8. Parts are dropped whole, failures last, so it stays well-formed."""
    drafts = _drafts(_Summary(results, name, artifact_url, names, case_notes or {}), limit)
    return next((draft for draft in drafts if _fits(draft, limit)), "")


def render_file(results: Results) -> str:
    """With an invisible mark under the title, by which a later run knows that it may replace the file."""
    title, _, rest = render(results).partition("\n")
    return f"{title}\n<!--skill-eval-->\n{rest}"


def _fits(draft: str, limit: int | None) -> bool:
    return limit is None or len(draft.encode()) <= limit


def _drafts(summary: "_Summary", limit: int | None) -> Iterator[str]:
    """Versions of the document, from the whole of it down to its title."""

    def fullest(layouts: list[_Layout]) -> str:
        """The last that fits, of layouts that give ever longer drafts. The first, if none does."""
        fitting = bisect.bisect(layouts, False, key=lambda layout: not _fits(summary.write(layout), limit))
        return summary.write(layouts[max(fitting - 1, 0)])

    counts = range(len(summary.suites) + 1)
    yield summary.write(_Layout(SizeLimits()))
    yield fullest([_Layout(SizeLimits(characters=1000), details=n) for n in counts])
    yield summary.write(_Layout(SizeLimits(characters=400), details=0))
    tight = _Layout(SizeLimits(entries=1, characters=200), details=0)
    # No entry is under 20 bytes, so no longer list can fit.
    longest = (limit or 0) // 20 + 1
    yield fullest([replace(tight, limits=replace(tight.limits, entries=n)) for n in range(1, longest + 1)])
    yield fullest([replace(tight, rows=n) for n in counts])
    yield summary.title + "\n"


class _Summary:
    def __init__(
        self,
        results: Results,
        name: str,
        artifact_url: str | None,
        names: VariantNames,
        case_notes: CaseNotes,
    ) -> None:
        self.suites = run_summary.worst_first(results)
        self._results = results
        self._name = name
        self._artifact_url = artifact_url
        self._names = names
        self._case_notes = case_notes

    def write(self, layout: _Layout) -> str:
        limits, table = layout.limits, self._table(layout)
        compared = self._paragraphs(
            list(run_summary.describe_comparisons(self._results, self._names)), limits
        )
        notes = self._paragraphs(list(run_summary.describe_suites(self._results, self._names)), limits)
        opening = gfm.blocks(self.title, sections.caveats(self._results))
        reasons = self._paragraphs(self._reasons(), limits)
        closing = gfm.blocks(*self._closing(limits))

        def words_left(*more: str) -> int:
            read = [opening, *table.split("\n")[:_TABLE_LINES_READ], reasons, compared, notes, closing, *more]
            return _WORDS_BEFORE_FOLDS - len(" ".join(read).split())

        # Where words are short, the notes make room, and then the comparisons if there is worse news.
        shortest_list, put_aside = self._list_worst(words=0), ""
        if words_left(shortest_list) < 0:
            notes, put_aside = "", notes
        if words_left(shortest_list) < 0 and self._results.status == "failed":
            compared, put_aside = "", gfm.blocks(compared, put_aside)
        parts = [opening, table, compared, reasons, self._list_worst(words_left()), notes, closing]
        parts += self._folds(layout, put_aside)
        if layout != _Layout(SizeLimits()):
            parts.append("Shortened to fit, with failures first. `report.html` has everything.")
        return gfm.blocks(*parts) + "\n"

    @cached_property
    def title(self) -> str:
        line = headline(self._results, self._names)
        # Two steps can test one skill, say on two models. Their names tell their comments apart.
        if self._name and [self._name] != [suite.name for suite in self.suites]:
            line += f" · {clip(self._name, 60)}"
        status = self._results.status
        is_weakened_pass = status == "passed" and eval_changes.headline(self._results.eval_changes)
        if self._results.interrupted or is_weakened_pass:
            status = "inconclusive"
        return f"## {gfm.MARKS[status]} {gfm.text(line)}"

    def _table(self, layout: _Layout) -> str:
        table, others = run_summary.main_table(self._results, self._names), ""
        if routing.is_trigger_run(self._results):
            table, others = routing.table(self._results, self._names)
        shown = gfm.table(replace(table, rows=table.rows[: layout.rows]))
        left_out = len(table.rows[layout.rows :])
        more = f"*{left_out:,} more in the full report.*" if shown and left_out else ""
        return gfm.blocks(shown, more, gfm.text(others))

    @staticmethod
    def _paragraphs(sentences: list[str], limits: SizeLimits) -> str:
        few = SizeLimits(min(limits.entries, _MOST_PARAGRAPHS), min(limits.characters, _LONGEST_SENTENCE))
        return gfm.blocks(*few.take(sentences, few.text))

    def _reasons(self) -> list[str]:
        """Why each suite did not pass, where the title has not said so."""
        sentences = []
        not_passed = [suite for suite in self.suites if suite.status != "passed"]
        for suite in not_passed:
            if suite.triggers_only and suite.status == "failed":
                continue  # Its row says why.
            why = suite.headline
            if len(not_passed) == 1 and suite.reasons:
                why = why.removeprefix(suite.reasons[0]).strip()
            if why and verdict_against_base(suite) != "worse":
                sentences.append(f"{suite.name}: {self._names.reword(why, suite)}")
        return sentences

    @cached_property
    def _failures(self) -> dict[Kind, list[SuiteFailure]]:
        """For each kind of failed assertion, the cases that have one, with those assertions alone."""
        by_kind: dict[Kind, list[SuiteFailure]] = {kind: [] for kind in _KIND_TITLES}
        for suite, failure in run_summary.list_failures(self.suites):
            for kind in dict.fromkeys(assertion.kind for assertion in failure.assertions):
                by_kind[kind].append(SuiteFailure(suite, failure.only(kind)))
        return by_kind

    def _list_worst(self, words: int) -> str:
        """The failed assertions of the worst kind that occurs. In a pass, old and flaky ones are no news."""
        if routing.is_trigger_run(self._results):
            return self._list_wrong_prompts()
        kinds: list[Kind] = ["new", "failing"] if self._results.status == "passed" else list(_KIND_TITLES)
        kind = next((each for each in kinds if self._failures[each]), None)
        if kind is None:
            return ""
        of_cases = []
        for found in self._failures[kind]:
            of_cases.append([(found, assertion) for assertion in found.failure.assertions])
        entries = run_summary.take_turns(of_cases)
        words -= len(f"{_KIND_TITLES[kind]} - and 1 more".split())
        # However many words the table took, each suite that did not pass gets a line.
        least = len({found.suite.name for found, _ in entries if found.suite.status != "passed"}) or 1
        lines: list[str] = []
        for found, assertion in entries[:_MOST_LISTED]:
            text = start_of(assertion.text, _LONGEST_LISTED_ASSERTION)
            line = gfm.text(f"{self._label(found)}: {', '.join(filter(None, [text, assertion.how_often]))}")
            words -= len(line.split()) + 1
            if words < 0 and len(lines) >= least:
                break
            lines.append(line)
        if left_out := len(entries) - len(lines):
            lines.append(f"and {left_out:,} more")
        return gfm.blocks(f"**{_KIND_TITLES[kind]}**", gfm.bullets(lines))

    def _label(self, found: SuiteFailure) -> str:
        note = self._case_notes.get((found.suite.name, found.failure.case.id))
        return f"{found.label} ({note})" if note else found.label

    def _list_wrong_prompts(self) -> str:
        lines = run_summary.take_turns(routing.list_wrong_prompts(self.suites))
        listed = SizeLimits(_MOST_LISTED, _LONGEST_WEAKENING).bullets(lines)
        return gfm.blocks(f"**{routing.WRONG_TITLE}**", listed) if lines else ""

    def _closing(self, limits: SizeLimits) -> Iterator[str]:
        yield limits.text(eval_changes.summarise(self._results, self._names.branch))
        weakening = eval_changes.list_changes(self._results.eval_changes, only_weakening=True)
        yield SizeLimits(_MOST_WEAKENINGS, _LONGEST_WEAKENING).bullets(weakening)
        yield from limits.take(list(wording.run_notes(self._results)), limits.text)
        yield self._facts()

    def _facts(self) -> str:
        totals = self._results.totals
        facts = [
            clip(wording.models(*self.suites), 200),
            wording.cases_run(totals),
            pluralize(totals.trials, "trial"),
            *wording.price(self._results),
        ]
        line = gfm.text(" · ".join(filter(None, facts)))
        if self._artifact_url:
            line += f" · [full report]({quote(self._artifact_url, safe=':/?&=%#')})"
        return line

    def _folds(self, layout: _Layout, put_aside: str) -> Iterator[str]:
        limits, suites, place = layout.limits, self.suites, self._names.place
        for kind, found in self._failures.items():
            count = sum(len(each.failure.assertions) for each in found)
            cases = limits.take(found, lambda each: sections.failure(self._label(each), each.failure, limits))
            yield gfm.folded(f"<b>{_KIND_TITLES[kind]} ({count:,})</b>: the evidence", gfm.blocks(*cases))
        changes = eval_changes.list_changes(self._results.eval_changes)
        yield gfm.folded(f"{eval_changes.TITLE} ({len(changes)})", limits.bullets(changes))
        yield gfm.folded(
            "Why triggering was not tested", limits.bullets(eval_changes.explain_not_tested(self._results))
        )
        errors = findings.errors(*suites, name=place)
        yield gfm.folded(f"<b>Errors, not scored ({len(errors)})</b>", sections.errors(errors, limits))
        labelled = labels.list_labelled(*suites)
        yield gfm.folded(f"{labels.TITLE} ({len(labelled)})", limits.bullets(labelled))
        refusals = findings.refusals(*suites, name=place)
        yield gfm.folded(f"Refused tools ({len(refusals)})", sections.refusals(refusals, limits))
        skipped = run_summary.list_skipped(suites)
        yield gfm.folded(f"Skipped as invalid ({len(skipped)})", limits.bullets(skipped))
        notes = findings.trial_notes(*suites, name=place)
        yield gfm.folded(f"Notes on trials ({len(notes)})", limits.bullets(notes))
        yield gfm.folded("Notes on the run", put_aside)
        details = [self._details(suite, limits) for suite in suites[: layout.details]]
        yield gfm.folded("Cases and figures", gfm.blocks(*details))

    def _details(self, suite: SuiteResult, limits: SizeLimits) -> str:
        names = self._names
        lead = filter(None, [*wording.lead(suite), suite.ranking_sentence])
        return gfm.blocks(
            f"### {gfm.MARKS[suite.status]} {gfm.text(suite.name)}: {wording.verdict(suite)}",
            *(limits.text(names.reword(sentence, suite)) for sentence in lead),
            *map(limits.text, wording.triggering(suite) if len(self.suites) > 1 else ()),
            gfm.table(tables.cases(suite, names)),
            *map(gfm.titled_table, tables.details(suite, names)),
            sections.assertion_groups(suite, limits, names),
        )
