"""The plan of `--dry-run`: a row for each suite, then the total and what could be saved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from rich.cells import cell_len

from skill_eval.english import join_names, pluralize
from skill_eval.models.estimate import (
    Basis,
    Charge,
    Estimate,
    Origin,
    SmallComparisons,
    SuiteEstimate,
    known_usd,
    total_usd,
)
from skill_eval.models.trial_config import TURNS_TO_CHOOSE
from skill_eval.reports.figures import dollars
from skill_eval.reports.folding import fold_notes
from skill_eval.reports.text import one_line

_MOST_NOTES = 5
_BASES: dict[Basis, str] = {
    "stored": "its stored trials",
    "repriced": "its trials, repriced",
    "assumed": "assumed",
}
_HOW_TO_SAVE: dict[Origin, str] = {
    "baseline": "give --no-baseline",
    "base-ref": "leave out --base-ref",
    "variant": "leave out --variant",
    "suite": "run one of the declared variants with --treatment",
}
_ASSUMPTION = (
    "Assumed: 8 steps and 200,000 mostly cached tokens a task, plus the skill's text, at list price. "
    "Real tasks vary severalfold."
)
_ASSUMPTION_FOR_TRIGGERS = (
    f"Assumed: one request for a prompt that should load a skill and {TURNS_TO_CHOOSE} for one that should not, "
    "of 25,000 mostly cached tokens and the descriptions, at list price. An agent that looks around first costs more."
)


@dataclass(frozen=True)
class Preview:
    estimate: Estimate
    small_comparisons: SmallComparisons | None
    notes: Sequence[str]
    suite_notes: Mapping[str, Sequence[str]]
    has_warnings: bool
    untested: Sequence[str]
    max_cost: float | None
    shard: str | None


def render(preview: Preview, *, verbose: bool = False) -> str:
    estimate = preview.estimate
    blocks = [
        _trial_rows(estimate) if verbose else [],
        _suite_rows(estimate, preview.small_comparisons),
        list(_notes(preview, verbose)),
        [_describe_counts(estimate), *_describe_cost(estimate, preview.max_cost)],
        list(_describe_small(preview.small_comparisons)) if preview.small_comparisons else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _trial_rows(estimate: Estimate) -> list[str]:
    rows = []
    for trial in estimate.trials:
        price = dollars(total_usd(trial.charges)) if trial.charges else ""
        rows.append([f"{trial.action:<7} {one_line(trial.label)}", price])
    return align(rows, right={1})


def _suite_rows(estimate: Estimate, small: SmallComparisons | None) -> list[str]:
    columns = {
        "Suite": [one_line(suite.name) for suite in estimate.suites],
        "Cases": [f"{len({trial.id.case for trial in suite.trials}):,}" for suite in estimate.suites],
    }
    for action in ("run", "regrade", "reuse"):
        counts = [sum(trial.action == action for trial in suite.trials) for suite in estimate.suites]
        if any(counts):
            columns[action.capitalize()] = [f"{count:,}" for count in counts]
    columns["Cost"] = [dollars(total_usd(suite.charges)) for suite in estimate.suites]
    figures = set(range(1, len(columns)))
    columns["Model"] = [_models(suite) for suite in estimate.suites]
    columns["Basis"] = [_basis(suite) for suite in estimate.suites]
    if small:
        needs = [small.by_suite.get(suite.name, {}) for suite in estimate.suites]
        columns["Too small against (trials needed)"] = list(map(_describe_needs, needs))
    return align([list(columns), *zip(*columns.values(), strict=True)], right=figures)


def _describe_needs(needs: Mapping[str, int | None]) -> str:
    names = [f"{one_line(against)} ({trials or 'no case to compare'})" for against, trials in needs.items()]
    return join_names(names, 2)


def _models(suite: SuiteEstimate) -> str:
    charges = [charge for trial in suite.trials for charge in trial.fresh_charges]
    return one_line(join_names(dict.fromkeys(each.model for each in charges if each.payee == "agent"), 2))


def _basis(suite: SuiteEstimate) -> str:
    """That of the agent's part, where there is one, since that is most of the cost."""
    charges = [each for each in suite.charges if each.payee == "agent"] or suite.charges
    bases = dict.fromkeys(_BASES[each.basis] for each in charges if each.usd is not None)
    return "; ".join(bases)


def align(rows: Sequence[Sequence[str]], right: set[int]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for number, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if number in right else cell + padding)
        lines.append("  ".join(cells).rstrip())
    return lines


def _notes(preview: Preview, verbose: bool) -> Iterator[str]:
    if preview.shard:
        yield f"The counts and prices are those of shard {preview.shard} alone."
    yield from preview.notes
    notes = fold_notes(preview.suite_notes, verbose=verbose)
    if verbose or len(notes) <= _MOST_NOTES + 1:
        yield from notes
    else:
        yield from notes[:_MOST_NOTES]
        yield f"--verbose shows {len(notes) - _MOST_NOTES:,} more notes."
    if preview.untested:
        yield f"Untested, with no evals: {join_names(preview.untested, 5)}."
    if preview.has_warnings:
        yield "The eval files have warnings, which `skill-eval validate` shows."


def _describe_counts(estimate: Estimate) -> str:
    trials = estimate.trials
    counts = Counter(trial.action for trial in trials)
    at_most = "" if all(trial.is_certain for trial in trials) else "At most "
    return (
        f"{at_most}{pluralize(len(trials), 'trial')}: {counts['run']:,} to run, "
        f"{counts['regrade']:,} to regrade, {counts['reuse']:,} to reuse."
    )


def _describe_cost(estimate: Estimate, max_cost: float | None) -> Iterator[str]:
    charges = estimate.charges
    if not charges:
        yield "Estimated cost: $0.00, since no model request is needed."
        return
    if estimate.usd is None:
        rest = f" The rest is about {dollars(known_usd(charges))}." if known_usd(charges) else ""
        yield f"Estimated cost: unknown, since no price is known for {_name_unpriced(charges)}.{rest}"
    else:
        yield f"Estimated cost: about {dollars(estimate.usd)}{_describe_parts(charges)}."
        if not all(trial.is_certain for trial in estimate.trials):
            yield f"That is if --trials auto runs to the end. Its first round is about {dollars(estimate.least_usd)}."
    assumptions = {}
    for trial in estimate.trials:
        if any(each.payee == "agent" and each.basis == "assumed" and each.usd for each in trial.charges):
            assumptions[trial.triggers_only] = (
                _ASSUMPTION_FOR_TRIGGERS if trial.triggers_only else _ASSUMPTION
            )
    yield from assumptions.values()
    if max_cost and known_usd(charges) > max_cost:
        yield f"That is more than --max-cost, {dollars(max_cost)}, so some trials may be left unrun and unscored."


def _name_unpriced(charges: Iterable[Charge]) -> str:
    names = dict.fromkeys(
        f"the {each.payee} ({one_line(each.model)})" for each in charges if each.usd is None
    )
    return join_names(names, 3)


def _describe_parts(charges: Sequence[Charge]) -> str:
    parts = []
    for payee in ("judge", "simulated user"):
        if own := [each for each in charges if each.payee == payee]:
            parts.append(f"{dollars(known_usd(own))} for the {payee}")
    return f", with {join_names(parts)}" if parts else ""


def _describe_small(small: SmallComparisons) -> Iterator[str]:
    count = sum(map(len, small.by_suite.values()))
    comparisons = (
        f"{pluralize(count, 'comparison')} that {'is' if count == 1 else 'are'} too small for a verdict"
    )
    if small.usd:
        yield f"About {dollars(small.usd)} of that goes on {comparisons}."
    else:
        yield f"The run has {comparisons}."

    ways = [_HOW_TO_SAVE[origin] for origin in small.origins if origin in _HOW_TO_SAVE]
    if ways and small.usd != 0:
        others = ""
        if small.large_enough:
            others = f" That also drops {pluralize(small.large_enough, 'comparison')} with enough trials."
        yield f"- To save that cost, {join_names(ways)}.{others}"
    if "min-lift" in small.origins:
        yield "- Where --min-lift is set, the gate needs the comparison, so it cannot be left out."
    if small.needed_trials:
        own = ""
        if small.own_trials:
            own = f', and raise "trials" in the cases of {join_names(small.own_trials, 3)} that set their own'
        price = f" The run then costs about {dollars(small.needed_usd)}." if small.needed_usd else ""
        yield f"- To make a verdict possible, give --trials {small.needed_trials}{own}.{price}"
    else:
        yield "- There is no case to compare. Add one with criteria or checks."
    if small.pooled:
        yield (
            f"- Pooled over the suites, the comparison with {join_names(small.pooled, 3)} can reach one as it is. "
            "That says nothing of any one skill."
        )
