"""What the terminal and the comment say of a whole run, as plain text. Each thing is said once, for all skills."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple, TypeVar

from skill_eval.english import join_names
from skill_eval.models.results import Comparison, Results, SuiteResult
from skill_eval.models.suite import BASE, WITH_SKILL, WITHOUT_SKILL
from skill_eval.reports import figures, findings, routing, tables, targets, wording
from skill_eval.reports.folding import fold_notes
from skill_eval.reports.headline import verdict_against_base
from skill_eval.reports.names import VariantNames, full_case_label

T = TypeVar("T")

_WORST_FIRST = ["failed", "inconclusive", "passed"]
_MOST_OTHER_VARIANTS = 3
_MOST_NAMED = 5


class SuiteFailure(NamedTuple):
    suite: SuiteResult
    failure: findings.Failure

    @property
    def name(self) -> str:
        """`SUITE/CASE`, as `--case` takes it."""
        return f"{self.suite.name}/{self.failure.case.id}"

    @property
    def label(self) -> str:
        return full_case_label(self.suite, self.failure.case)


def worst_first(results: Results) -> list[SuiteResult]:
    def rank(suite: SuiteResult) -> tuple[int, bool]:
        return _WORST_FIRST.index(suite.status), verdict_against_base(suite) != "worse"

    return sorted(results.suites, key=rank)


def list_failures(suites: Sequence[SuiteResult]) -> list[SuiteFailure]:
    """Those of suites that did not pass come first. Suites take turns, so a list that is cut still has each."""
    found = []
    for passed in (False, True):
        of_suites = []
        for suite in suites:
            if (suite.status == "passed") == passed:
                of_suites.append([SuiteFailure(suite, each) for each in findings.failures(suite)])
        found += take_turns(of_suites)
    return found


def take_turns(lists: Sequence[Sequence[T]]) -> list[T]:
    """The first of each list, then the second of each, and so on."""
    return [each for each in chain.from_iterable(zip_longest(*lists)) if each is not None]


def main_table(results: Results, names: VariantNames) -> tables.Table:
    """The table that a summary opens with."""
    return targets.table(results, names) if results.targets else skills_table(worst_first(results), names)


def skills_table(suites: Sequence[SuiteResult], names: VariantNames) -> tables.Table:
    """A row for each skill, with one rate for each variant and a verdict for each comparison."""
    others = _other_variants(suites)
    subject = _column_name(None, suites, names) if others else "Pass rate"
    titles = {variant: _column_name(variant, suites, names) for variant in others}
    models_differ = len(set(map(wording.models, suites)) - {""}) > 1
    columns = [
        tables.Column("Skill", [suite.name for suite in suites]),
        tables.Column(tables.RESULT, [suite.status for suite in suites]),
        tables.Column("Model", [wording.models(suite) if models_differ else "" for suite in suites]),
    ]
    figures_shown = [tables.Column(subject, [_rate(suite, suite.subject) for suite in suites], numeric=True)]
    for variant, title in titles.items():
        rates = tables.Column(title, [_rate(suite, variant) for suite in suites], numeric=True)
        # The base stands before the change, so that the row reads from old to new.
        figures_shown.insert(0 if variant == BASE else len(figures_shown), rates)
        figures_shown.append(
            tables.Column(f"vs {title}", [wording.verdict_against(suite, variant) for suite in suites])
        )
    errors = [str(sum(variant.errors for variant in suite.variants) or "") for suite in suites]
    return tables.from_columns("", [*columns, *figures_shown, tables.Column("Errors", errors, numeric=True)])


def _other_variants(suites: Sequence[SuiteResult]) -> list[str]:
    """Those that get columns. Where authors named many, only the built-in ones do."""
    found = dict.fromkeys(each.against for suite in suites for each in suite.comparisons)
    built_in = [variant for variant in (BASE, WITHOUT_SKILL) if variant in found]
    if has_too_many_variants(suites):
        return built_in
    return built_in + [variant for variant in found if variant not in built_in]


def has_too_many_variants(suites: Sequence[SuiteResult]) -> bool:
    """Whether the table of skills has no room for them all."""
    return len({each.against for suite in suites for each in suite.comparisons}) > _MOST_OTHER_VARIANTS


def _column_name(variant: str | None, suites: Sequence[SuiteResult], names: VariantNames) -> str:
    """None stands for each suite's subject."""
    found = set()
    for suite in suites:
        if variant is None or any(each.name == variant for each in suite.variants):
            found.add(names.of(variant or suite.subject, suite))
    return found.pop() if len(found) == 1 else variant or "Pass rate"


def _rate(suite: SuiteResult, variant: str) -> str:
    for each in suite.variants:
        if each.name == variant:
            return figures.percent(each.pass_rate)
    return "-"


def describe_comparisons(results: Results, names: VariantNames) -> Iterator[str]:
    """What one skill's comparisons found, or what those of several add up to."""
    if routing.is_trigger_run(results):
        yield from routing.describe_moves(results, names)
    yield from targets.describe(results)
    if len(results.suites) == 1 and not results.targets:
        (suite,) = results.suites
        for comparison in suite.comparisons:
            yield _describe_comparison(comparison, suite, names)
        if suite.ranking_sentence:
            yield names.reword(suite.ranking_sentence, suite)
        return
    for suite in results.suites:
        for comparison in suite.comparisons:
            # Its row alone would puzzle a reader.
            if comparison.left_open_by or comparison.pass_rates_disagree:
                yield f"{suite.name}: {_describe_comparison(comparison, suite, names)}"
    one_is_worse = any(verdict_against_base(suite) == "worse" for suite in results.suites)
    for pooled in results.comparisons:
        # Once a skill is known to be worse, an average with the others only blurs that.
        if len(pooled.suites) > 1 and not (pooled.against == BASE and one_is_worse):
            suite = next(each for each in results.suites if each.name in pooled.suites)
            sentence = pooled.sentence
            if pooled.subject == WITH_SKILL and pooled.against == WITHOUT_SKILL:
                sentence = sentence.replace(WITH_SKILL, "using the skills", 1)
            where = f" on {pooled.target}" if pooled.target else ""
            yield names.reword(f"Taken together{where}, {sentence}", suite)


def _describe_comparison(comparison: Comparison, suite: SuiteResult, names: VariantNames) -> str:
    # "This PR is better than no skill" would read as praise for a change that may have done harm.
    if comparison.against != BASE:
        suite = suite.model_copy(update={"base_ref": None})
    sentence = names.reword(comparison.sentence, suite)
    ours, theirs = comparison.subject_pass_rate, comparison.against_pass_rate
    if ours is None or theirs is None or comparison.delta is None or comparison.left_open_by:
        return sentence
    if abs(ours - theirs - comparison.delta) > 0.15:
        return f"{sentence} The points weigh cases equally, unlike the pass rates."
    return sentence


def describe_suites(results: Results, names: VariantNames) -> Iterator[str]:
    """What else a reader should know of the suites: triggers, cases that flipped, and how they were run."""
    yield from routing.describe_listing(results)
    if not routing.is_trigger_run(results):  # Its table has said so.
        for suite in results.suites:
            if len(results.suites) == 1:
                yield from wording.triggering(suite)
            elif _missed_a_trigger(suite):
                yield f"{suite.name}: {' '.join(wording.triggering(suite))}"
    flipped = []
    for suite in results.suites:
        flipped += [f"{suite.name}/{wording.flip(case)}" for case in suite.cases if case.previous_status]
    if flipped:
        yield f"Flipped since the last run: {join_names(flipped, _MOST_NAMED)}."
    notes = {}
    for suite in results.suites:
        notes[suite.name] = [_reword_note(note, suite, names) for note in suite.notes]
    yield from fold_notes(notes)


def _missed_a_trigger(suite: SuiteResult) -> bool:
    triggering = suite.triggering
    return bool(triggering and (triggering.recall not in (None, 100) or triggering.false_trigger_rate))


def _reword_note(note: str, suite: SuiteResult, names: VariantNames) -> str:
    """A note may use "base" as an ordinary word, so only a variant after "against" is renamed."""
    if suite.base_ref:
        note = note.replace(suite.base_ref, names.of(BASE, suite))
    for variant in (BASE, WITHOUT_SKILL):
        note = note.replace(f"against {variant}:", f"against {names.of(variant, suite)}:")
    return note


def list_skipped(suites: Sequence[SuiteResult]) -> list[str]:
    return [f"{suite.name}/{line}" for suite in suites for line in findings.skipped(suite)]
