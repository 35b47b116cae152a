"""What `improve` prints: the change, its before and after, and what to do next."""

import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from skill_eval.english import join_names, pluralize, times
from skill_eval.models.improvement import CandidateStatus, Improvement, ImprovementPlan
from skill_eval.models.results import Comparison
from skill_eval.reports import figures, tables
from skill_eval.reports.screen import Screen
from skill_eval.reports.text import one_line

_MOST_REFUSALS = 5
_DIFF_STYLES = {"+": "green", "-": "red", "@": "dim"}
_STATUSES: dict[CandidateStatus, str] = {
    "winner": "won the search",
    "beaten": "beaten by a later one",
    "dropped": "dropped",
    "steals": "took other skills' prompts",
    "refused": "refused",
    "errors": "lost to errors",
    "not-run": "not run",
}
_RESUME = "Run it again to go on: what the cache has is reused."


def show(
    improvement: Improvement, out: Path, apply_command: str, stream: TextIO, *, verbose: bool = False
) -> None:
    """`apply_command` is the one that applies the patch."""
    screen = Screen(stream)
    _show_candidates(improvement, screen, verbose)
    winner = improvement.winner
    if winner and improvement.outcome != "interrupted":
        title = (
            "The change" if improvement.outcome == "gain" else "The best candidate, which is not confirmed"
        )
        screen.heading(title)
        for line in winner.diff.split("\n"):
            screen.say(line, _DIFF_STYLES.get(line[:1], ""))
        screen.paragraph([f"The writer's reason: {one_line(winner.why)}"] if winner.why else [], "dim")
    if improvement.comparison and improvement.comparison.cases:
        screen.table(_before_and_after(improvement.comparison))
    screen.paragraph(_list_caveats(improvement))
    screen.paragraph([", ".join(_list_facts(improvement))])
    style = {"gain": "green", "inconclusive": "yellow", "interrupted": "yellow"}.get(improvement.outcome, "")
    screen.say(f"Result: {_headline(improvement)}", f"bold {style}")
    screen.say(_next_step(improvement))
    if improvement.outcome == "gain" and not improvement.applied:
        screen.say_unwrapped(f"  {apply_command}")
    screen.path("Details: ", out)


def _show_candidates(improvement: Improvement, screen: Screen, verbose: bool) -> None:
    candidates = improvement.candidates
    if not candidates:
        return
    counts = Counter(each.status for each in candidates)
    fates = [f"{counts[status]} {words}" for status, words in _STATUSES.items() if counts[status]]
    screen.paragraph([f"{pluralize(len(candidates), 'candidate')}: {join_names(fates)}."])
    if verbose or improvement.outcome != "gain":
        refused = [f"{each.name}: {one_line(each.reason)}" for each in candidates if each.reason]
        if not verbose:
            refused = refused[:_MOST_REFUSALS]
        for line in refused:
            screen.say(line, margin="  - ")
    if verbose:
        rows = [
            [
                each.name,
                _STATUSES[each.status],
                str(each.trials),
                figures.percent(each.search_score) if each.trials else "",
            ]
            for each in candidates
        ]
        columns = ["Candidate", "Outcome", "Trials", "Search score"]
        screen.table(tables.Table("", columns, rows, [False, False, True, True]))


def _before_and_after(comparison: Comparison) -> tables.Table:
    cells = {
        "Held-out cases": str(comparison.cases),
        "Before": figures.percent(comparison.against_score),
        "After": figures.percent(comparison.subject_score),
        "Points": figures.points(comparison.delta),
        "95% interval": tables.interval(comparison),
        "p": figures.p_value(comparison.p_value),
    }
    return tables.Table("", list(cells), [list(cells.values())], [True] * len(cells))


def _list_caveats(improvement: Improvement) -> Iterator[str]:
    comparison = improvement.comparison
    if comparison and comparison.broken_cases:
        yield f"{join_names(comparison.broken_cases, 5)} passed every trial before, and none after."
    if comparison and comparison.unscored_cases:
        yield f"Left out as unscored: {join_names(comparison.unscored_cases, 5)}."
    if improvement.outcome == "gain" and improvement.sibling_prompts:
        checked, total = improvement.sibling_prompts_checked, improvement.sibling_prompts
        if checked == total:
            yield f"It was sent the other skills' {pluralize(total, 'prompt')}, and was not found to take any."
        else:
            yield (
                f"It was sent {checked} of the other skills' {total} prompts, and was not found to take any. "
                "`skill-eval triggers` sends them all."
            )
    if comparison or improvement.earlier_uses:
        yield _describe_wear(improvement.earlier_uses)
    if comparison:
        yield from improvement.notes


def _describe_wear(earlier_uses: int) -> str:
    if not earlier_uses:
        return "The held-out cases have not been used before."
    return (
        f"The held-out cases have been used {times(earlier_uses)} before. Each use is another chance, "
        "of up to 2.5%, to confirm a gain that is not there, so add new cases."
    )


def _list_facts(improvement: Improvement) -> Iterator[str]:
    if improvement.comparison and improvement.comparison.model:
        yield improvement.comparison.model
    yield f"{improvement.trials:,} of at most {pluralize(improvement.budget, 'trial')}"
    if improvement.reused:
        yield f"{improvement.reused:,} reused"
    if improvement.errors:
        yield pluralize(improvement.errors, "error")
    yield "cost unknown" if improvement.cost_usd is None else figures.dollars(improvement.cost_usd)


def _headline(improvement: Improvement) -> str:
    name, part, comparison = improvement.name, improvement.part, improvement.comparison
    rates = ""
    if comparison:
        rates = f"{figures.percent(comparison.against_score)} → {figures.percent(comparison.subject_score)}"
    finding = "is worse" if improvement.verdict == "worse" else "cannot be told from the original"
    return {
        "gain": f"gain confirmed. The new {part} makes {name} better on the held-out cases: {rates}.",
        "no-gain": f"no gain shown. On the held-out cases, the best candidate {finding}: {rates}.",
        "steals": f"no gain shown. The best candidate is refused. {improvement.reason}",
        "no-candidate": "no gain shown. No candidate beat the original on the search cases.",
        "nothing-to-fix": f"no gain shown. {name} passed every trial of the search cases.",
        "not-loaded": f"no gain shown. {name} failed only where the agent did not load it.",
        "inconclusive": f"inconclusive. {one_line(improvement.reason)}",
        "interrupted": "none. The search was interrupted.",
    }[improvement.outcome]


def _next_step(improvement: Improvement) -> str:
    if improvement.applied:
        return "SKILL.md was changed. Read the change before you commit it."
    if improvement.outcome == "gain":
        return f"{improvement.reason} Read the change, then apply it:".lstrip()
    if improvement.outcome in ("inconclusive", "interrupted"):
        return f"SKILL.md is unchanged. {_RESUME}"
    folder = shlex.quote(one_line(improvement.skill))
    advice = {
        "no-gain": "More cases and a larger --budget can show a smaller gain.",
        "steals": "Say in both skills' descriptions where one ends and the other starts.",
        "nothing-to-fix": "Add cases that it gets wrong.",
        "not-loaded": f"Improve its description first, with skill-eval improve {folder}, or give --activation forced.",
    }.get(improvement.outcome, f"To see what fails: skill-eval run {folder}")
    return f"SKILL.md is unchanged. {advice}"


def render_plan(plan: ImprovementPlan) -> str:
    total = plan.search_trials + plan.confirmation_trials
    cost = "Its cost is unknown, since a model has no list price."
    if plan.usd is not None:
        cost = f"Estimated cost: about {figures.dollars(plan.usd)} if all are used and none is reused."
    lines = [
        f"Improving the {plan.part} of {one_line(plan.name)} would take at most {pluralize(total, 'trial')}:",
        f"  Search: up to {plan.search_trials:,} on {pluralize(plan.searched, 'case')}, "
        f"and up to {pluralize(plan.writer_requests, 'request')} to {one_line(plan.writer)} for candidates",
        f"  Confirmation: {plan.confirmation_trials:,} on {pluralize(plan.held_out, 'held-out case')}",
        cost,
    ]
    if plan.max_cost and plan.usd and plan.usd > plan.max_cost:
        lines.append(f"--max-cost ${plan.max_cost:g} is less, so both would get fewer trials.")
    return "\n".join([*lines, _describe_wear(plan.earlier_uses), *plan.notes])
