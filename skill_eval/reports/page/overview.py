"""What the page says of the whole run: the answer first, with every figure already written out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from skill_eval.english import pluralize
from skill_eval.models.history import Trend
from skill_eval.models.results import Results, SuiteResult
from skill_eval.models.transcript import Message
from skill_eval.models.trial import Trial
from skill_eval.reports import eval_changes, figures, run_summary, wording
from skill_eval.reports.headline import headline
from skill_eval.reports.names import LOCAL
from skill_eval.reports.page import suite as suite_view
from skill_eval.reports.page import targets
from skill_eval.reports.page.history import history_section
from skill_eval.reports.page.matrix import matrix_section
from skill_eval.reports.page.view import Line, View, aside, link_to, list_section, section, table
from skill_eval.reports.text import clip


def describe(results: Results, trials: Sequence[Trial], trends: Sequence[Trend] = ()) -> View:
    suites, prompts = run_summary.worst_first(results), _prompts(trials)
    return {
        "headline": headline(results),
        "status": results.status,
        "started": results.started_at,
        "version": results.version,
        "model": wording.models(*results.suites),
        "lead": [
            *run_summary.describe_comparisons(results, LOCAL),
            *filter(None, [eval_changes.summarise(results, LOCAL.branch)]),
        ],
        "caveats": list(wording.caveats(results)),
        "figures": _figures(results),
        "table": table(replace(run_summary.skills_table(suites, LOCAL), title="Skills")),
        "targets": targets.describe(results),
        "pooled": _pooled(results),
        "above": [
            matrix_section(results),
            section("Newly failing", "shortList", _newly_failing(suites)),
            section(eval_changes.TITLE, "shortList", eval_changes.list_changes(results.eval_changes)),
        ],
        "suites": [suite_view.describe(suite, prompts.get(suite.name, {})) for suite in suites],
        "below": [
            history_section(trends),
            list_section("Not tested", eval_changes.explain_not_tested(results)),
            list_section("About this run", _notes(results)),
        ],
    }


def _prompts(trials: Sequence[Trial]) -> dict[str, dict[str, str]]:
    """By suite and case. The results hold only the start of each."""
    prompts: dict[str, dict[str, str]] = {}
    for trial in trials:
        events = trial.attempt.transcript.events if trial.attempt else ()
        if events and isinstance(events[0], Message) and events[0].role == "user":
            prompts.setdefault(trial.suite, {}).setdefault(trial.case, events[0].text)
    return prompts


def _figures(results: Results) -> list[tuple[str, str, str]]:
    totals = results.totals
    title = "Pass rate, all skills" if len(results.suites) > 1 else "Pass rate"
    cost = (figures.dollars(totals.cost_usd), wording.tokens(totals))
    if results.scripted:
        cost = ("none", "scripted")
    return [
        (title, figures.percent(results.pass_rate), wording.assertions_held(results)),
        ("Cases run", f"{totals.cases_run:,} of {totals.cases_found:,}", pluralize(totals.trials, "trial")),
        ("Time", figures.seconds(results.duration_s), f"{totals.reused:,} reused" if totals.reused else ""),
        ("Cost", *cost),
    ]


def _notes(results: Results) -> Iterator[str]:
    yield from wording.run_notes(results)
    if len(results.suites) > 1:  # Each suite has these too, but in a fold.
        yield from run_summary.describe_suites(results, LOCAL)


def _pooled(results: Results) -> list[View]:
    """A comparison that only one suite has is shown with that suite."""
    suites = {suite.name: suite for suite in results.suites}
    return [
        suite_view.describe_comparison(comparison, suites[comparison.suites[0]])
        for comparison in results.comparisons
        if len(comparison.suites) > 1
    ]


def _newly_failing(suites: Sequence[SuiteResult]) -> Iterator[Line]:
    """Each links to a trial in which it failed."""
    for found in run_summary.list_failures(suites):
        suite, case = found.suite, found.failure.case
        assertions = found.failure.only("new").assertions
        for assertion, trial in zip(assertions, suite_view.newly_failed_in(case, suite), strict=True):
            link = link_to(found.name, suite.name, case.id, trial.variant, trial.index)
            title = suite_view.case_name(case, case.prompt)
            quoted = [] if title == case.id else [aside(" “"), aside(title), aside("”")]
            yield [link, *quoted, ": ", clip(assertion.text, 300), f", {assertion.how_often}"]
