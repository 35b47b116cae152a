"""What the page shows of a suite before any of its cases is opened."""

from collections.abc import Mapping

from skill_eval.analysis.misses import comparable_base, find_misses
from skill_eval.models.results import (
    CaseResult,
    Comparison,
    Suggestion,
    SuiteResult,
    TrialResult,
    VariantResult,
)
from skill_eval.reports import figures, findings, labels, tables, wording
from skill_eval.reports.names import LOCAL, case_title
from skill_eval.reports.page.view import View, aside, link_to, list_section, section, table
from skill_eval.reports.text import clip
from skill_eval.reports.trial_names import link, plain_name

_LONGEST_NAME = 70
_LONGEST_SEARCHED = 2000
_MOST_TRIAL_LINKS = 6


def describe(suite: SuiteResult, prompts: Mapping[str, str]) -> View:
    """`prompts` are by case."""
    return {
        "name": suite.name,
        "link": link(suite.name),
        "status": suite.status,
        "facts": _facts(suite),
        "headline": LOCAL.reword(suite.headline, suite),
        "findings": [LOCAL.reword(each.sentence, suite) for each in suite.comparisons],
        "comparisons": [describe_comparison(each, suite) for each in suite.comparisons],
        "variants": [_variant(each, suite) for each in suite.variants],
        "categories": [(each.name, figures.percent(each.pass_rate)) for each in suite.categories],
        "cases": [
            _case(case, suite, prompts.get(case.id, case.prompt)) for case in tables.by_category(suite)
        ],
        "hasUnscored": bool(findings.errors(suite) or suite.skipped),
        "sections": _sections(suite),
    }


def _facts(suite: SuiteResult) -> str:
    cost = suite.totals.cost_usd
    spent = "cost unknown" if cost is None else figures.dollars(cost)
    return " · ".join([wording.verdict(suite), wording.cases_run(suite.totals), spent])


def _sections(suite: SuiteResult) -> list[View]:
    refused = [f"{place}: {findings.describe_refusal(each)}" for place, each in findings.refusals(suite)]
    every_table = [*tables.details(suite, LOCAL), tables.cases(suite, LOCAL)]
    return [
        list_section("Errors, not scored", findings.errors(suite)),
        list_section("Skipped as invalid", findings.skipped(suite)),
        list_section("Refused tools", refused),
        list_section(labels.TITLE, labels.list_labelled(suite)),
        list_section("Worth knowing", wording.observations(suite)),
        list_section("Notes on trials", findings.trial_notes(suite)),
        section("Suggestions", "suggestions", (_suggestion(each, suite) for each in suite.suggestions)),
        *(_assertion_groups(comparison, suite) for comparison in suite.comparisons),
        section("Figures", "tables", (table(each) for each in every_table if each.rows)),
    ]


def describe_comparison(comparison: Comparison, suite: SuiteResult) -> View:
    level = f"{comparison.confidence:.4g}% interval " if comparison.confidence else "interval "
    return {
        **comparison.model_dump(include={"verdict", "delta", "low", "high"}),
        "subject": LOCAL.in_sentence(comparison.subject, suite),
        "against": LOCAL.of(comparison.against, suite) + (f" on {suite.target}" if suite.target else ""),
        "points": figures.points(comparison.delta),
        "interval": level + tables.interval(comparison),
        "p": f"p = {tables.p_values(comparison)}".replace("= <", "< "),
    }


def _assertion_groups(comparison: Comparison, suite: SuiteResult) -> View:
    subject, against = LOCAL.of(comparison.subject, suite), LOCAL.of(comparison.against, suite)
    folds = []
    for title, effects in wording.group_assertions(comparison, subject, against).items():
        lines = [[link_to(each.case, suite.name, each.case), " ", wording.effect(each)] for each in effects]
        folds.append({"title": title, "lines": lines})
    return section(f"Assertions, against {against}", "folds", folds)


def _variant(variant: VariantResult, suite: SuiteResult) -> View:
    return {
        "id": variant.name,
        "name": LOCAL.of(variant.name, suite),
        "isSubject": variant.name == suite.subject,
        "rate": variant.pass_rate,
        "cost": variant.cost_usd,
        "rateText": figures.percent(variant.pass_rate),
        "costText": figures.dollars(variant.cost_usd),
    }


def _suggestion(suggestion: Suggestion, suite: SuiteResult) -> View:
    trials = []
    for trial_id in suggestion.trials[:_MOST_TRIAL_LINKS]:
        # A case's id may itself hold a slash.
        case, variant, index = trial_id.rsplit("/", 2)
        text = f"{case} ({LOCAL.of(variant, suite)}, trial {int(index) + 1})"
        trials.append(link_to(text, suite.name, case, variant, index))
    if more := len(suggestion.trials) - len(trials):
        trials.append(aside(f"and {more:,} more"))
    text = wording.suggestion(suggestion)
    if not suggestion.model_written:
        # What it quotes is the author's, and there "base" is only a word.
        quoted, mark, advice = text.rpartition('" ')
        text = quoted + mark + LOCAL.reword(advice, suite) if quoted else text
    return {"text": text, "trials": trials}


def _first_problem(case: CaseResult, subject: str, failure: findings.Failure) -> list[str]:
    """In pieces, so that an assertion in a right-to-left script keeps its own direction."""
    if case.status == "error":
        broken = [trial for trial in case.trials if trial.variant == subject and trial.status == "error"]
        return [clip(findings.describe_error(broken[0]), 200)] if broken else []
    if not (failure.is_new or (case.status == "failed" and failure.assertions)):
        return []
    first = failure.assertions[0]
    opening = first.statement.removesuffix(first.title)
    return [opening, clip(first.text, 200), first.title.removeprefix(first.text)]


def newly_failed_in(case: CaseResult, suite: SuiteResult) -> list[TrialResult]:
    """For each assertion that the change broke, the first trial that shows it."""
    misses = find_misses(case, suite.subject, comparable_base(suite))
    return [miss.failed_in[0] for miss in misses if miss.kind == "new"]


def case_name(case: CaseResult, prompt: str) -> str:
    """As in the other reports, but with more of a numbered case's prompt, and its joiners intact."""
    if not case_title(case.id, case.name, prompt):
        return case.id
    if case.name != case.id and case.name.strip():
        return case.name
    line = " ".join(prompt.split())
    return line if len(line) <= _LONGEST_NAME else line[:_LONGEST_NAME].rstrip() + "…"


def _case(case: CaseResult, suite: SuiteResult, prompt: str) -> View:
    assertions = dict.fromkeys(grade.text for trial in case.trials for grade in trial.assertions)
    failure = findings.failure(case, suite.subject, comparable_base(suite))
    flipped = (case.previous_status, case.status) == ("passed", "failed")
    telling = [(trial.variant, trial.index) for trial in newly_failed_in(case, suite)[:1]]
    return {
        **case.model_dump(include={"id", "status", "category", "flaky"}),
        "name": case_name(case, prompt),
        "link": link(suite.name, case.id),
        "source": str(case.source),
        "score": "" if case.score is None else figures.share(case.score),
        "flags": tables.case_flags(case, suite.subject),
        "regressed": case.regressed or failure.is_new or flipped,
        "miss": _first_problem(case, suite.subject, failure),
        "names": [plain_name(suite.name, case.id), case.name, case.category or ""],
        "texts": [clip(text, _LONGEST_SEARCHED) for text in [*assertions, prompt]],
        "trials": [
            {
                "variant": trial.variant,
                "variantName": LOCAL.of(trial.variant, suite),
                "number": trial.index + 1,
                "status": trial.status,
                "showsNewFailure": (trial.variant, trial.index) in telling,
                "link": link(suite.name, case.id, trial.variant, trial.index),
            }
            for trial in case.trials
        ],
    }
