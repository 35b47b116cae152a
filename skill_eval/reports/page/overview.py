"""What the page shows before any case is opened, with every figure already written out."""

from dataclasses import asdict

from skill_eval.english import pluralize
from skill_eval.models.results import CaseResult, Comparison, Results, Suggestion, SuiteResult, VariantResult
from skill_eval.reports import figures, findings, labels, tables, wording
from skill_eval.reports.text import clip, escape_controls
from skill_eval.reports.trial_names import link

View = dict[str, object]


def describe(results: Results) -> View:
    return {
        "name": wording.run_name(results),
        "status": results.status,
        "started": results.started_at,
        "version": results.version,
        "model": wording.models(*results.suites),
        "caveats": list(wording.caveats(results)),
        "figures": _headline_figures(results),
        "notes": list(wording.run_notes(results)),
        "table": _table(tables.suites(results.suites)),
        "suites": [_suite(suite) for suite in results.suites],
    }


def _headline_figures(results: Results) -> list[tuple[str, str, str]]:
    totals = results.totals
    return [
        ("Pass rate", figures.percent(results.pass_rate), wording.assertions_held(results)),
        (
            "Cases run",
            f"{totals.cases_run:,} of {totals.cases_found:,}",
            pluralize(totals.trials, "trial"),
        ),
        ("Time", figures.seconds(results.duration_s), f"{totals.reused:,} reused" if totals.reused else ""),
        ("Cost", figures.dollars(totals.cost_usd), wording.tokens(totals)),
    ]


def _table(table: tables.Table) -> View:
    return {**asdict(table), "numeric": table.numeric}


def _suite(suite: SuiteResult) -> View:
    categories = {each.name: figures.percent(each.pass_rate) for each in suite.categories}
    return {
        "name": suite.name,
        "link": link(suite.name),
        "status": suite.status,
        "verdict": wording.verdict(suite),
        "subject": suite.subject,
        "lead": wording.lead(suite),
        "comparisons": [_comparison(each, suite) for each in suite.comparisons],
        "variants": [_variant(each) for each in suite.variants],
        "categories": list(categories.items()),
        "cases": [_case(case, suite) for case in tables.by_category(suite)],
        "observations": list(wording.observations(suite)),
        "labelled": [escape_controls(line) for line in labels.list_labelled(suite)],
        "errors": findings.errors(suite),
        "skipped": findings.skipped(suite),
        "suggestions": [_suggestion(each, suite) for each in suite.suggestions],
        # The grid already has each category's pass rate.
        "tables": [_table(each) for each in tables.details(suite) if each != tables.categories(suite)],
    }


def _comparison(comparison: Comparison, suite: SuiteResult) -> View:
    assertions = []
    for title, effects in wording.group_assertions(comparison).items():
        entries = [(each.case, link(suite.name, each.case), wording.effect(each)) for each in effects]
        assertions.append((title, entries))
    return {
        **comparison.model_dump(include={"against", "verdict", "delta", "low", "high"}),
        "scores": tables.mean_scores(comparison),
        "points": figures.points(comparison.delta),
        "interval": tables.interval(comparison),
        "p": f"p = {tables.p_values(comparison)}".replace("= <", "< "),
        "assertions": assertions,
    }


def _variant(variant: VariantResult) -> View:
    return {
        "name": variant.name,
        "rate": variant.pass_rate,
        "cost": variant.cost_usd,
        "rateText": figures.percent(variant.pass_rate),
        "costText": figures.dollars(variant.cost_usd),
    }


def _suggestion(suggestion: Suggestion, suite: SuiteResult) -> View:
    trials = []
    for trial_id in suggestion.trials:
        # A case's id may itself hold a slash.
        case, variant, index = trial_id.rsplit("/", 2)
        trials.append((f"{case} {variant} #{int(index) + 1}", link(suite.name, case, variant, index)))
    return {"text": wording.suggestion(suggestion), "trials": trials}


def _first_problem(case: CaseResult, subject: str) -> str:
    if case.status == "error":
        broken = (trial for trial in case.trials if trial.variant == subject and trial.status == "error")
        return next(map(findings.describe_error, broken), "")
    assertions = findings.failure(case, subject).assertions if case.status == "failed" else []
    return assertions[0].statement if assertions else ""


def _case(case: CaseResult, suite: SuiteResult) -> View:
    return {
        **case.model_dump(include={"id", "name", "status", "category", "flaky"}),
        "link": link(suite.name, case.id),
        "source": str(case.source),
        "score": "" if case.score is None else figures.share(case.score),
        "flags": tables.case_flags(case, suite.subject),
        "regressed": case.regressed or (case.previous_status, case.status) == ("passed", "failed"),
        "miss": clip(_first_problem(case, suite.subject), 200),
        "trials": [
            {
                "variant": trial.variant,
                "number": trial.index + 1,
                "status": trial.status,
                "link": link(suite.name, case.id, trial.variant, trial.index),
            }
            for trial in case.trials
        ],
    }
