"""The tables that the terminal, the Markdown and the page share, as plain text."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from skill_eval.english import pluralize
from skill_eval.models.results import CaseResult, Comparison, SuiteResult, VariantResult
from skill_eval.reports import figures
from skill_eval.reports.names import VariantNames, case_label

RESULT = "Result"
_TEXT_COLUMNS = {
    RESULT,
    "Suite",
    "Category",
    "Kind",
    "Case",
    "Eval",
    "Notes",
    "Variant",
    "Model",
    "Against",
    "Verdict",
}


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    numeric: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]
    right_aligned: list[bool] | None = None
    """For columns whose names a user chose, and which therefore do not say whether they hold numbers."""

    @property
    def numeric(self) -> list[bool]:
        return self.right_aligned or [column not in _TEXT_COLUMNS for column in self.columns]

    def select(self, indexes: Sequence[int]) -> "Table":
        rows = [[row[index] for index in indexes] for row in self.rows]
        columns = [self.columns[index] for index in indexes]
        return Table(self.title, columns, rows, [self.numeric[index] for index in indexes])

    def without(self, name: str) -> "Table":
        return self.select([index for index, column in enumerate(self.columns) if column != name])


def from_columns(title: str, columns: Iterable[Column]) -> Table:
    """A column that is empty in every row is left out."""
    kept = [column for column in columns if any(column.cells)]
    rows = [list(row) for row in zip(*(column.cells for column in kept), strict=True)]
    return Table(title, [column.name for column in kept], rows, [column.numeric for column in kept])


def from_rows(title: str, records: Iterable[dict[str, str]]) -> Table:
    records = list(records)
    columns = []
    for name in dict.fromkeys(name for record in records for name in record):
        cells = [record.get(name, "") for record in records]
        columns.append(Column(name, cells, numeric=name not in _TEXT_COLUMNS))
    return from_columns(title, columns)


def by_category(suite: SuiteResult) -> list[CaseResult]:
    """The cases with each category together, in order of first appearance, and those with none last."""
    named = dict.fromkeys(case.category for case in suite.cases if case.category)
    order: dict[str | None, int] = {name: place for place, name in enumerate(named)}
    return sorted(suite.cases, key=lambda case: order.get(case.category, len(order)))


def cases(suite: SuiteResult, names: VariantNames | None = None) -> Table:
    repeated = is_repeated(suite)
    rows = []
    for case in by_category(suite):
        row = {
            "Category": case.category or "",
            "Case": case_label(case),
            RESULT: case.status,
            "Score": "-" if case.score is None else figures.share(case.score),
            "Assertions": f"{case.passed}/{case.total}" if case.total else "-",
        }
        if repeated:
            for variant in suite.variants:
                row[f"{_name(variant.name, suite, names)} trials"] = trials_passed(case, variant.name)
        row["Notes"] = ", ".join(case_flags(case, suite.subject))
        rows.append(row)
    return from_rows("Cases", rows)


def _name(variant: str, suite: SuiteResult, names: VariantNames | None) -> str:
    """Without `names` a variant keeps its id, as in an export, whose folders are named by it."""
    return names.of(variant, suite) if names else variant


def is_repeated(suite: SuiteResult) -> bool:
    return len(suite.variants) > 1 or any(len(case.trials) > 1 for case in suite.cases)


def trials_passed(case: CaseResult, variant: str) -> str:
    """Such as `2/3, 1 error`. An error is in neither side of the fraction."""
    outcomes: list[str] = [trial.status for trial in case.trials if trial.variant == variant]
    passed, failed, errors = map(outcomes.count, ("passed", "failed", "error"))
    parts = []
    if passed + failed:
        parts.append(f"{passed}/{passed + failed}")
    if errors:
        parts.append(pluralize(errors, "error"))
    return ", ".join(parts) or "-"


def case_flags(case: CaseResult, subject: str) -> list[str]:
    flags = {
        "required": case.required,
        "wrong trigger": any(trial.wrong_trigger for trial in case.trials if trial.variant == subject),
        "regressed": case.regressed,
        "flaky": case.flaky,
        f"last run: {case.previous_status}": bool(case.previous_status),
    }
    return [flag for flag, holds in flags.items() if holds]


def details(suite: SuiteResult, names: VariantNames | None = None) -> list[Table]:
    """The tables beyond the cases that this suite has something for."""
    every = [comparisons(suite, names)]
    if is_repeated(suite) or any(variant.scorecard is not None for variant in suite.variants):
        every += [variants(suite, names), reliability(suite, names)]
    every += [ranking(suite, names), categories(suite)]
    return [table for table in every if table.rows]


def comparisons(suite: SuiteResult, names: VariantNames | None = None) -> Table:
    rows = (
        {
            "Against": _name(each.against, suite, names),
            "Verdict": each.verdict + (f" ({each.left_open_by})" if each.left_open_by else ""),
            "Points": figures.points(each.delta),
            "Interval": interval(each),
            "p": p_values(each),
            "Cost": figures.change(each.cost_delta_usd, figures.dollars),
            "Tokens": figures.change(each.tokens_delta, figures.whole),
            "Time": figures.change(each.duration_delta_s, figures.seconds),
        }
        for each in suite.comparisons
    )
    subject = names.in_sentence(suite.subject, suite) if names else suite.subject
    return from_rows(f"Differences for {subject} (cases count alike; cost, tokens and time a trial)", rows)


def p_values(comparison: Comparison) -> str:
    plain, adjusted = figures.p_value(comparison.p_value), figures.p_value(comparison.adjusted_p_value)
    return plain if adjusted in (plain, figures.UNKNOWN) else f"{plain}, adjusted {adjusted}"


def interval(comparison: Comparison) -> str:
    if comparison.low is None or comparison.high is None:
        return figures.UNKNOWN
    return f"{figures.points(comparison.low)} to {figures.points(comparison.high)}"


def variants(suite: SuiteResult, names: VariantNames | None = None) -> Table:
    models_differ = len({each.model for each in suite.variants} - {None}) > 1
    rows = (
        {
            "Variant": _name(each.name, suite, names),
            "Model": (each.model or figures.UNKNOWN) if models_differ else "",
            "Pass rate": figures.percent(each.pass_rate),
            "Trials": str(each.trials),
            "Passed": str(each.passed_trials),
            "Errors": str(each.errors or ""),
            "Scorecard": "" if each.scorecard is None else f"{each.scorecard:.2f}",
            "Cost": figures.dollars(each.cost_usd),
            "Tokens": figures.whole(each.tokens),
            "Time": figures.seconds(each.duration_s),
        }
        for each in suite.variants
    )
    return from_rows(
        "Variants (cases count by their assertions; the agent's cost, tokens and time a trial)", rows
    )


def reliability(suite: SuiteResult, names: VariantNames | None = None) -> Table:
    # The greatest k for which every variant has enough trials.
    most = min((max(variant.pass_at_k) for variant in suite.variants if variant.pass_at_k), default=1)
    repeated = any(k > 1 for variant in suite.variants for k in variant.pass_at_k)
    ks = sorted({k for k in (1, 3, most) if k <= most})
    rows = (_reliability(_name(each.name, suite, names), each, ks) for each in suite.variants if repeated)
    return from_rows("Reliability (pass@k: any of k trials passes; pass^k: all do)", rows)


def _reliability(name: str, variant: VariantResult, ks: Sequence[int]) -> dict[str, str]:
    spread = f"{figures.percent(variant.low)} to {figures.percent(variant.high)}"
    return {
        "Variant": name,
        "Passing trials, interval": figures.UNKNOWN if variant.low is None else spread,
        **{f"pass@{k}": figures.percent(variant.pass_at_k.get(k)) for k in ks},
        **{f"pass^{k}": figures.percent(variant.pass_all_k.get(k)) for k in ks[1:]},
    }


def ranking(suite: SuiteResult, names: VariantNames | None = None) -> Table:
    rows = []
    for position, rank in enumerate(suite.ranking, 1):
        row = {
            "Variant": _name(rank.variant, suite, names),
            "Rank": str(position),
            "Composite": f"{rank.composite:.2f}",
        }
        for name, part in rank.parts.items():
            row[name.capitalize()] = figures.UNKNOWN if part is None else f"{part:.2f}"
        rows.append(row)
    return from_rows("Ranking", rows)


def categories(suite: SuiteResult) -> Table:
    rows = (
        {"Category": each.name, "Cases": str(each.cases), "Pass rate": figures.percent(each.pass_rate)}
        for each in suite.categories
    )
    return from_rows("Categories", rows)
