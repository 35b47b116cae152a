"""The Markdown sections that the summary and the exported report are both made of."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from skill_eval.models.results import Refusal, Results, SuiteResult
from skill_eval.reports import findings, gfm, wording
from skill_eval.reports.text import clip

T = TypeVar("T")


@dataclass(frozen=True)
class Room:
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


def failures(found: Sequence[findings.Failure], room: Room) -> str:
    return gfm.blocks(*room.take(found, lambda each: _failure(each, room)))


def _failure(failure: findings.Failure, room: Room) -> str:
    label, source = room.text(wording.case_label(failure.case)), room.text(str(failure.case.source))
    misses = room.take(failure.misses, lambda miss: _miss(miss, room))
    return gfm.blocks(f"**Case {label}:** {failure.summary} · {source}", gfm.bullets(misses))


def _miss(miss: findings.Miss, room: Room) -> str:
    lines = [room.text(miss.title) + (f"<br>{room.text(miss.reason)}" if miss.reason.strip() else "")]
    if miss.evidence.strip():
        lines.append(gfm.quote(clip(miss.evidence, room.characters)))
        if not miss.verified:
            lines.append(f"\n*{wording.UNVERIFIED}*")
    return "\n".join(lines)


def errors(lines: Sequence[str], room: Room) -> str:
    return gfm.blocks(wording.NOT_SCORED, room.bullets(lines)) if lines else ""


def refusals(refused: Sequence[tuple[str, Refusal]], room: Room) -> str:
    return gfm.bullets(room.take(refused, lambda each: f"{room.text(each[0])}: {_refusal(each[1])}"))


def _refusal(refused: Refusal) -> str:
    return findings.refusal(refused, literal=gfm.code, prose=gfm.text)


def recommendations(suite: SuiteResult) -> str:
    return (
        gfm.bullets(gfm.text(wording.suggestion(each)) for each in suite.suggestions)
        or wording.NO_SUGGESTIONS
    )


def sorted_assertions(suite: SuiteResult, room: Room) -> str:
    return gfm.blocks(
        *(
            gfm.blocks(
                f"**Against {gfm.text(comparison.against)}. {gfm.text(title)}: {len(effects)}**",
                room.bullets([f"{effect.case}: {wording.effect(effect)}" for effect in effects]),
            )
            for comparison in suite.comparisons
            for title, effects in wording.sorted_assertions(comparison).items()
        )
    )
