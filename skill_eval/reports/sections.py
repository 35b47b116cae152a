"""The Markdown sections that the summary and the exported report are both made of."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from skill_eval.models.results import Refusal, Results, SuiteResult
from skill_eval.reports import findings, gfm, wording
from skill_eval.reports.names import VariantNames, case_label
from skill_eval.reports.text import clip

T = TypeVar("T")


@dataclass(frozen=True)
class SizeLimits:
    """How much a section may hold."""

    entries: int = sys.maxsize
    """In any one list."""
    characters: int = 4000
    """Of any one quote or message."""

    def text(self, raw: str) -> str:
        return gfm.text(clip(raw, self.characters))

    def take(self, items: Sequence[T], write: Callable[[T], str]) -> list[str]:
        shown = [write(item) for item in items[: self.entries]]
        left = len(items) - len(shown)
        return [*shown, f"*{left:,} more in the full report.*"] if left else shown

    def bullets(self, lines: Sequence[str]) -> str:
        return gfm.bullets(self.take(lines, self.text))


def caveats(results: Results) -> str:
    return gfm.blocks(*(f"> **Note:** {gfm.text(caveat)}" for caveat in wording.caveats(results)))


def provenance(suite: SuiteResult, results: Results) -> str:
    facts = [
        results.started_at[:10],
        clip(wording.models(suite), 200),
        wording.cases_run(suite.totals),
        f"skill-eval {results.version}".strip(),
    ]
    return gfm.blocks(gfm.text(" · ".join(filter(None, facts))), caveats(results))


def failures(found: Sequence[findings.Failure], limits: SizeLimits) -> str:
    return gfm.blocks(
        *limits.take(found, lambda each: failure(f"Case {case_label(each.case)}", each, limits))
    )


def failure(label: str, found: findings.Failure, limits: SizeLimits) -> str:
    assertions = limits.take(found.assertions, lambda assertion: _failed_assertion(assertion, limits))
    source = limits.text(str(found.case.source))
    return gfm.blocks(f"**{limits.text(label)}:** {found.summary} · {source}", gfm.bullets(assertions))


def _failed_assertion(assertion: findings.FailedAssertion, limits: SizeLimits) -> str:
    lines = [
        limits.text(assertion.title)
        + (f"<br>{limits.text(assertion.reason)}" if assertion.reason.strip() else "")
    ]
    if assertion.evidence.strip():
        lines.append(gfm.quote(clip(assertion.evidence, limits.characters)))
        if not assertion.verified:
            lines.append(f"\n*{wording.UNVERIFIED}*")
    return "\n".join(lines)


def errors(lines: Sequence[str], limits: SizeLimits) -> str:
    return gfm.blocks(wording.NOT_SCORED, limits.bullets(lines)) if lines else ""


def refusals(refused: Sequence[tuple[str, Refusal]], limits: SizeLimits) -> str:
    return gfm.bullets(limits.take(refused, lambda each: f"{limits.text(each[0])}: {_refusal(each[1])}"))


def _refusal(refused: Refusal) -> str:
    return findings.describe_refusal(refused, literal=gfm.code, prose=gfm.text)


def recommendations(suite: SuiteResult) -> str:
    return (
        gfm.bullets(gfm.text(wording.suggestion(each)) for each in suite.suggestions)
        or wording.NO_SUGGESTIONS
    )


def assertion_groups(suite: SuiteResult, limits: SizeLimits, names: VariantNames | None = None) -> str:
    parts = []
    for comparison in suite.comparisons:
        subject, against = comparison.subject, comparison.against
        if names:
            subject, against = names.in_sentence(subject, suite), names.in_sentence(against, suite)
        for title, effects in wording.group_assertions(comparison, subject, against).items():
            parts.append(f"**Against {gfm.text(against)}. {gfm.text(title)}: {len(effects)}**")
            parts.append(limits.bullets([f"{effect.case}: {wording.effect(effect)}" for effect in effects]))
    return gfm.blocks(*parts)
