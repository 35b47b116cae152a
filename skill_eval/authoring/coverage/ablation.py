"""`--ablate`: screens the sections of `SKILL.md`, and then compares the trimmed skill with the whole."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from skill_eval.analysis import screening
from skill_eval.analysis.comparison import compare
from skill_eval.analysis.screening import Allocation, Outcome, Row
from skill_eval.analysis.significance import Decision, run_tests
from skill_eval.analysis.statistics import points
from skill_eval.analysis.suite_scores import SuiteScores
from skill_eval.authoring.coverage.sections import Outline, Section
from skill_eval.models.coverage import SectionEffect, Trimmed
from skill_eval.runner.assumed_usage import count_tokens
from skill_eval.runner.experiment import Batch

RunBatch = Callable[[Batch], SuiteScores]

TRIMMED = "the trimmed skill"
WHOLE = "the whole skill"


@dataclass(frozen=True)
class Design:
    outline: Outline
    sections: Sequence[Section]
    """Fewer than the outline's, where the budget cannot carry each by itself."""
    cases: Sequence[str]
    """All that could be used, in the order in which the budget goes to them."""
    allocation: Allocation

    @property
    def screened_cases(self) -> list[str]:
        return sorted(self.cases[: len(self.allocation.blocks)])

    @property
    def confirming_cases(self) -> list[str]:
        """From the other end, so that they take in cases which the screening had no room for."""
        return sorted(self.cases[-self.allocation.confirming_cases :])

    def count_trials(self, case: str) -> int:
        """At most."""
        blocks = dict(zip(self.cases, self.allocation.blocks, strict=False)).get(case, 0)
        confirming = 2 * self.allocation.confirming_trials if case in self.confirming_cases else 0
        return blocks * self.allocation.rows + confirming


class Screening(NamedTuple):
    sections: list[SectionEffect]
    scored: int
    errors: list[str]
    """The message of each trial that has no score."""


def plan_design(outline: Outline, cases: Sequence[str], budget: int) -> Design | None:
    """None if the budget is too small for any verdict."""
    allocation = screening.allocate(budget, len(outline.sections), len(cases))
    if allocation is None:
        return None
    # Cases that are named alike tend to test alike, so the first few would be a poor sample.
    shuffled = sorted(cases, key=lambda case: random.Random(case).random())
    return Design(outline, outline.merge_into(allocation.factors), shuffled, allocation)


def screen_sections(design: Design, run: RunBatch) -> Screening:
    outcomes, errors = [], []
    for batch, rows in _plan_batches(design):
        for (case, version), cell in run(batch).cells.items():
            errors += [each.trial.fault.message for each in cell.trials if each.trial.fault]
            for trial in cell.scored:
                if trial.trial.triggered is not False:  # An agent that did not load it saw no section.
                    outcomes.append(Outcome(case, rows[version], trial.score, trial.timed_out))
    decisions = screening.screen(outcomes, len(design.sections))
    return Screening(list(map(_describe, design.sections, decisions)), len(outcomes), errors)


def _plan_batches(design: Design) -> Iterator[tuple[Batch, dict[str, Row]]]:
    """Blocks take the design and its mirror image in turn. Cases that need as many of one share a batch."""
    rows = screening.build_rows(len(design.sections))
    for side, own_rows in enumerate((rows, screening.mirror(rows))):
        named = {f"version {side * len(rows) + number}": row for number, row in enumerate(own_rows, 1)}
        versions = {name: _write_version(design, row) for name, row in named.items()}
        by_blocks: dict[int, list[str]] = defaultdict(list)
        for place, case, blocks in zip(count(), design.cases, design.allocation.blocks):
            by_blocks[sum((place + block) % 2 == side for block in range(blocks))].append(case)
        for blocks, cases in by_blocks.items():
            if blocks:
                # Batches can hold the same text and prompt, and must not take each other's trials from the cache.
                yield Batch(versions, cases, range(blocks), f"screening {side} {blocks}"), named


def _write_version(design: Design, row: Row) -> str:
    return design.outline.without(
        [section for section, kept in zip(design.sections, row, strict=True) if not kept]
    )


def _describe(section: Section, decision: Decision | None) -> SectionEffect:
    effect = SectionEffect(
        heading=section.headings[0],
        headings=section.headings,
        line=section.lines.start + 1,
        last_line=section.lines.stop,
        tokens=section.tokens,
        effect=None,
        verdict=None,
    )
    if decision is None:
        return effect
    measured = {
        "effect": points(decision.delta),
        "p_value": decision.p_value,
        "adjusted_p_value": decision.adjusted_p,
        "verdict": "not-detected" if decision.verdict == "unclear" else "matters",
    }
    return effect.model_copy(update=measured)


def compare_trimmed(design: Design, effects: Sequence[SectionEffect], run: RunBatch) -> Trimmed | None:
    """None if there is nothing to remove. A section that was not measured stays."""
    removed = []
    for section, effect in zip(design.sections, effects, strict=True):
        if effect.verdict == "not-detected" or effect.hurts:
            removed.append(section)
    if not removed:
        return None
    whole, trimmed = design.outline.text, design.outline.without(removed)
    # The trials that chose what to remove would flatter the choice, so none is used again.
    indices = range(design.allocation.confirming_trials)
    scores = run(Batch({TRIMMED: trimmed, WHOLE: whole}, design.confirming_cases, indices, "trimming"))
    (test,) = run_tests([scores])[scores.suite.name]
    comparison = compare(test)
    return Trimmed(
        removed=tuple(section.lines.start + 1 for section in removed),
        tokens_saved=count_tokens(whole) - count_tokens(trimmed),
        trials=design.allocation.confirming_total,
        errors=sum(cell.errors for cell in scores.cells.values()),
        comparison=comparison,
        largest_loss=None if comparison.low is None else max(0.0, -comparison.low),
    )
