"""The sentences that every report shares. All of it is plain text, which each report escapes in its own way."""

from collections.abc import Iterator

from skill_eval.english import join_names, pluralize
from skill_eval.models.eval_changes import NotTested
from skill_eval.models.results import (
    AssertionEffect,
    CaseResult,
    Comparison,
    Results,
    Suggestion,
    SuiteResult,
    Totals,
)
from skill_eval.models.suite import BASE
from skill_eval.models.transcript import ConversationEnd, Ending
from skill_eval.reports import figures
from skill_eval.reports.names import LOCAL
from skill_eval.reports.text import clip, start_of

SCRIPTED = "The replies in this run were scripted. Nothing was spent, and the figures measure no real model."
NOT_SCORED = (
    "These are faults of the harness or of the case. They are not scored and say nothing about the skill."
)
NO_SUGGESTIONS = "Nothing in this run calls for a change."
UNVERIFIED = "unverified: this quote is not in the record"

ENDINGS: dict[Ending | None, str] = {
    "timeout": "the agent ran out of time",
    "max_turns": "the agent ran out of turns",
    "max_budget": "the agent passed the case's own spending limit",
}
CONVERSATION_ENDS: dict[ConversationEnd, str] = {
    "task_complete": "the simulated user found the task complete",
    "replies_exhausted": "the fixed replies ran out",
    "completion_phrase": "the agent said a completion phrase",
    "max_turns": "it reached max_turns",
}


def verdict(result: Results | SuiteResult) -> str:
    """Such as `passed, 91.7% (11 of 12 assertions)`."""
    if result.pass_rate is None:
        return f"{result.status}, nothing was scored"
    return f"{result.status}, {figures.percent(result.pass_rate)} ({assertions_held(result)})"


def assertions_held(result: Results | SuiteResult) -> str:
    """Says so where weights or partial credit make the pass rate differ from this fraction."""
    is_weighted = result.total and abs(100 * result.passed / result.total - (result.pass_rate or 0)) > 0.1
    fraction = f"{result.passed:,} of {pluralize(result.total, 'assertion')}"
    return f"{fraction}, weighted" if is_weighted else fraction


def cases_run(totals: Totals) -> str:
    return f"{totals.cases_run:,} of {pluralize(totals.cases_found, 'case')}"


def tokens(totals: Totals) -> str:
    return "tokens unknown" if totals.tokens is None else pluralize(totals.tokens, "token")


def models(*suites: SuiteResult) -> str:
    """The agent's models. Empty where no trial recorded one."""
    names: set[str] = set()
    for suite in suites:
        for case in suite.cases:
            names.update(trial.model for trial in case.trials if trial.model)
    return ", ".join(sorted(names))


def run_facts(results: Results) -> list[str]:
    """What ran, on which model, and what it took."""
    totals = results.totals
    facts = [cases_run(totals), pluralize(totals.trials, "trial"), figures.seconds(results.duration_s)]
    if results.scripted:
        return facts  # No such model answered, and no tokens were used.
    return [
        *filter(None, [clip(models(*results.suites), 200)]),
        *facts,
        tokens(totals),
        *price(results),
    ]


def price(results: Results) -> list[str]:
    """Nothing for a scripted run, whose price is made up."""
    if results.scripted:
        return []
    cost = results.totals.cost_usd
    return ["cost unknown" if cost is None else figures.dollars(cost)]


def reuse(totals: Totals) -> list[str]:
    if not totals.reused:
        return []
    saving = "an unknown amount" if totals.saved_usd is None else figures.dollars(totals.saved_usd)
    sentence = f"Reused {totals.reused:,} of {pluralize(totals.trials, 'trial')}, which saved {saving}."
    if totals.reused_failures:
        failures = pluralize(totals.reused_failures, "failure")
        verb = "was" if totals.reused_failures == 1 else "were"
        sentence += f" {failures} {verb} reused and not run again. For new attempts, run with --no-cache."
    return [sentence]


def caveats(results: Results) -> Iterator[str]:
    """What a reader must know before trusting any figure."""
    if results.scripted:
        yield SCRIPTED
    if results.interrupted:
        yield "The run was interrupted. Only the trials that finished are shown."
    if results.shard:
        yield f"This is shard {results.shard}. Merge the shards for the verdict on the whole run."
    if results.totals.changed_by_labels:
        yield f"Labels changed {pluralize(results.totals.changed_by_labels, 'verdict')} of the judge."
    yield from _unverified_passes(results)
    yield from _ungraded_statements(results)


def _ungraded_statements(results: Results) -> Iterator[str]:
    gaps_by_field: dict[str, list[NotTested]] = {}
    for gap in results.not_tested:
        if gap.field:
            gaps_by_field.setdefault(gap.field, []).append(gap)
    places = []
    for field, gaps in gaps_by_field.items():
        cases = pluralize(sum(gap.cases for gap in gaps), "case")
        places.append(f'"{start_of(field, 60)}" ({cases} of {join_names([gap.suite for gap in gaps], 3)})')
    if places:
        yield (
            f"Not graded, since skill-eval does not know the field: {join_names(places, 10)}. "
            "A pass says nothing of what such a field asks for. Write it as criteria or checks."
        )


def _unverified_passes(results: Results) -> Iterator[str]:
    places = []
    for suite in results.suites:
        for case in suite.cases:
            for trial in case.trials:
                place = LOCAL.place(suite, case, None if trial.variant == suite.subject else trial.variant)
                for grade in trial.assertions:
                    if grade.is_unverified_pass and trial.status != "error":
                        places.append(f'{place} ("{start_of(grade.text, 60)}")')
    if places:
        counted = "1 pass is" if len(places) == 1 else f"{len(places):,} passes are"
        yield (
            f"{counted} unverified, since the judge's quote is not in the record: "
            f"{join_names(dict.fromkeys(places), 5)}. Read the transcript before you rely on such a pass."
        )


def run_notes(results: Results) -> Iterator[str]:
    yield from reuse(results.totals)
    yield from results.notes
    if results.untested:
        yield f"Untested, with no evals: {join_names(results.untested, 50)}."


def lead(suite: SuiteResult) -> list[str]:
    """One sentence for each comparison, then why the gate passed or failed."""
    return list(filter(None, [*(each.sentence for each in suite.comparisons), suite.headline]))


def observations(suite: SuiteResult) -> Iterator[str]:
    if suite.ranking_sentence:
        yield suite.ranking_sentence
    yield from triggering(suite)
    if flaky := [case.id for case in suite.cases if case.flaky]:
        yield f"Flaky, passing in some trials only: {join_names(flaky)}."
    if flipped := [flip(case) for case in suite.cases if case.previous_status]:
        yield f"Flipped since the last run: {join_names(flipped)}."
    yield from suite.notes


def flip(case: CaseResult) -> str:
    return f"{case.id} ({case.previous_status} to {case.status})"


def verdict_against(suite: SuiteResult, against: str) -> str:
    comparison = next((each for each in suite.comparisons if each.against == against), None)
    if comparison is None:
        return "not compared"
    if comparison.delta is None or comparison.left_open_by:
        return "no verdict"
    if comparison.verdict == "unclear" and not comparison.delta:
        return "no change seen" if against == BASE else "no difference"
    return comparison.verdict


def triggering(suite: SuiteResult) -> Iterator[str]:
    found = suite.triggering
    if not found:
        return
    rates = []
    if found.positives:
        trials = pluralize(found.positives, "positive trial")
        rates.append(f"recall {figures.percent(found.recall)} ({trials})")
    if found.negatives:
        trials = pluralize(found.negatives, "negative trial")
        rates.append(f"false-trigger rate {figures.percent(found.false_trigger_rate)} ({trials})")
    if rates:
        yield f"Triggering: {', '.join(rates)}."
    for skill, prompts in found.taken_by.items():
        yield f"{skill} took {pluralize(prompts, 'prompt')} meant for this skill."


def group_assertions(
    comparison: Comparison, subject: str = "", against: str = ""
) -> dict[str, list[AssertionEffect]]:
    """A comparison's assertions under a title for each kind that occurs, the worst news first.

    `subject` and `against` are what to call the two variants, if not by their ids.
    """
    titles = {
        "only_against": f"Pass only under {against or comparison.against} (regressions)",
        "neither": "Pass under neither",
        "only_subject": f"Pass only under {subject or comparison.subject}",
        "both": "Pass under both (they tell nothing)",
    }
    groups = {}
    for kind, title in titles.items():
        if effects := [each for each in comparison.effects if each.kind == kind]:
            groups[title] = effects
    return groups


def effect(assertion: AssertionEffect) -> str:
    """The assertion, with how often it held where that was not all or nothing."""
    rates = [assertion.subject_rate, assertion.against_rate]
    if set(rates) <= {0, 100, None}:
        return assertion.text
    return f"{assertion.text} (held in {' against '.join(map(figures.percent, rates))} of trials)"


TRY_IMPROVE = (
    "They are untested. `skill-eval improve SKILL` rewrites a description, or with --body the instructions, "
    "and measures the gain."
)


def suggestion(suggested: Suggestion) -> str:
    return suggested.text + (" (written by a model)" if suggested.model_written else "")
