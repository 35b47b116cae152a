"""Who took whose prompts, as plain text for the terminal, the comment and the page."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from skill_eval.english import join_names, pluralize
from skill_eval.models.results import CaseResult, Results, SuiteResult, TrialResult
from skill_eval.models.routing import Choices, SkillRouting
from skill_eval.models.suite import BASE
from skill_eval.reports import figures, tables, wording
from skill_eval.reports.names import VariantNames
from skill_eval.reports.text import one_line, start_of

WRONG_TITLE = "Prompts that went wrong"

_ALWAYS_SHOWN = 10
"""In a library of no more skills than this, those that need no attention get a row too."""
_MOST_ROWS = 15
_MOST_TAKERS = 2
_MOST_NAMED = 5
_LONGEST_PROMPT = 60
_WORST_FIRST = ["failed", "inconclusive", "passed"]


def is_trigger_run(results: Results) -> bool:
    """Whether the choice of skill is all that the run tested."""
    return results.routing is not None and all(suite.triggers_only for suite in results.suites)


def worst_first(results: Results) -> list[SkillRouting]:
    """The skills that had prompts."""

    def rank(skill: SkillRouting) -> tuple[int, bool, float]:
        recall = 100 if skill.recall is None else skill.recall
        return _WORST_FIRST.index(_status(skill, results)), is_clean(skill), recall

    skills = results.routing.skills if results.routing else ()
    return sorted((skill for skill in skills if skill.suites), key=rank)


def is_clean(skill: SkillRouting) -> bool:
    """Whether all its prompts went where they should, and did so at the base too."""
    sides: list[Choices] = [skill, *filter(None, [skill.base])]
    return not any(side.loaded < side.positives or side.false_triggers or side.errors for side in sides)


def table(results: Results, names: VariantNames, *, whole: bool = False) -> tuple[tables.Table, str]:
    """A row for each skill that needs attention, and a sentence on the others."""
    skills = worst_first(results)
    shown = skills
    if not whole and len(skills) > _ALWAYS_SHOWN:
        shown = [skill for skill in skills if not is_clean(skill)][:_MOST_ROWS]
    base = _name_base(results, names)

    def counts(title: str, numbers: Sequence[int]) -> tables.Column:
        return tables.Column(title, [str(number or "") for number in numbers], numeric=True)

    columns = [
        tables.Column("Skill", [skill.name for skill in shown]),
        tables.Column(tables.RESULT, [_status(skill, results) for skill in shown]),
        tables.Column(
            f"On {base}", [_recall(skill.base) if skill.base else "" for skill in shown], numeric=True
        ),
        tables.Column("Recall", [_recall(skill) for skill in shown], numeric=True),
        tables.Column(f"vs {base}", [_verdict(skill, results) for skill in shown]),
        tables.Column("Taken by", [_takers(skill) for skill in shown]),
        counts("No skill", [skill.none for skill in shown]),
        counts("False triggers", [skill.false_triggers for skill in shown]),
        counts("Errors", [skill.errors for skill in shown]),
    ]
    return tables.from_columns("", columns), _describe_others(skills[len(shown) :], bool(shown))


def _describe_others(others: Sequence[SkillRouting], follows_rows: bool) -> str:
    clean = sum(map(is_clean, others))
    sentences = []
    if len(others) > clean:
        sentences.append(f"{pluralize(len(others) - clean, 'more skill')} with a miss: see the report.")
    if clean:
        which = pluralize(clean, "other skill") if follows_rows else f"all {clean} skills"
        sentences.append(f"Every prompt of {which} went where it should.")
    return " ".join(sentences)


def _status(skill: SkillRouting, results: Results) -> str:
    statuses = [suite.status for suite in results.suites if suite.name in skill.suites]
    return min(statuses, key=_WORST_FIRST.index)


def _name_base(results: Results, names: VariantNames) -> str:
    compared = next((suite for suite in results.suites if suite.base_ref), None)
    return names.of(BASE, compared) if compared else BASE


def _verdict(skill: SkillRouting, results: Results) -> str:
    suites = [suite for suite in results.suites if skill.base and suite.name in skill.suites]
    return ", ".join(dict.fromkeys(wording.verdict_against(suite, BASE) for suite in suites))


def _recall(choices: Choices) -> str:
    if choices.recall is None:
        return {"name-only": "name only", "absent": "not listed"}.get(choices.listed or "", "-")
    return f"{figures.percent(choices.recall)} ({choices.loaded}/{choices.positives})"


def _takers(skill: SkillRouting) -> str:
    takers = [f"{name} {count}" for name, count in skill.taken_by.items()]
    if len(takers) > _MOST_TAKERS + 1:
        takers[_MOST_TAKERS:] = [f"{len(takers) - _MOST_TAKERS} more"]
    return ", ".join(takers)


def name_taker(suites: Sequence[SuiteResult]) -> str:
    """For a headline about suites that failed, such as `announcer takes its prompts`. Empty if none does."""
    takers: Counter[str] = Counter()
    victims: Counter[str] = Counter()
    for suite in suites:
        if suite.triggers_only and suite.triggering:
            takers.update(suite.triggering.taken_by)
            victims.update(suite.triggering.taken_by.keys())
    if not takers:
        return ""
    taker = takers.most_common(1)[0][0]
    if len(suites) == 1:
        return f"{taker} takes its prompts"
    if victims[taker] == len(suites):
        return f"{taker} takes their prompts"
    return f"{taker} takes the most prompts"


def describe_moves(results: Results, names: VariantNames) -> Iterator[str]:
    """Which skills take more or fewer of the others' prompts than they did at the base."""
    now: Counter[str] = Counter()
    before: Counter[str] = Counter()
    for skill in worst_first(results):
        if skill.base and skill.base.positives and skill.positives:
            now.update(skill.taken_by)
            before.update(skill.base.taken_by)
    moved = [name for name in now | before if now[name] != before[name]]
    moved.sort(key=lambda name: before[name] - now[name])
    if moved:
        base = _name_base(results, names)
        moves = [f"{pluralize(now[name], 'trial')} by {name} ({before[name]:,} on {base})" for name in moved]
        yield f"Taken from other skills: {join_names(moves, _MOST_NAMED)}."


def describe_listing(results: Results) -> Iterator[str]:
    """Skills with no prompts have no row and no trial that would say so."""
    skills = results.routing.skills if results.routing else ()
    if bare := [skill.name for skill in skills if skill.listed == "name-only"]:
        yield (
            f"Listed by name only: {join_names(bare, _MOST_NAMED)}. "
            "`skill-eval triggers --dry-run` shows how far the library is over the agent's budget."
        )


def list_wrong_prompts(suites: Sequence[SuiteResult]) -> list[list[str]]:
    """For each suite, a line for each case in which a trial made the wrong choice."""
    by_suite = []
    for suite in suites:
        if suite.triggers_only:
            lines = [_describe_case(suite, case) for case in suite.cases]
            by_suite.append([line for line in lines if line])
    return by_suite


def _describe_case(suite: SuiteResult, case: CaseResult) -> str:
    scored = [trial for trial in case.trials if trial.variant == suite.subject and trial.status != "error"]
    wrong = Counter(_describe_choice(trial) for trial in scored if trial.wrong_trigger)
    if not wrong:
        return ""
    choices = [
        choice if len(scored) == 1 else f"{choice} ({count}/{len(scored)})"
        for choice, count in wrong.most_common()
    ]
    return f'{suite.name}/{case.id} "{start_of(case.prompt, _LONGEST_PROMPT)}": {", ".join(choices)}'


def _describe_choice(trial: TrialResult) -> str:
    if trial.triggered:
        return "loaded, and should not be"
    return f"went to {trial.taken_by}" if trial.taken_by else "no skill was loaded"


def advise(results: Results) -> Iterator[str]:
    failed = [skill for skill in worst_first(results) if _status(skill, results) == "failed"]
    if any(skill.taken_by for skill in failed):
        yield "Narrow the description of a skill that takes prompts, or widen that of the one that loses them."
    elif failed:
        yield "Say in a skill's description when to use it and when not to, in the words that the prompts use."
    for suite in results.suites:
        case = next((case for case in suite.cases if case.status == "failed"), None)
        if case and suite.triggers_only and suite.status == "failed":
            name = one_line(f"{suite.trigger_check_of or suite.name}/{case.id}")
            yield f"To send one prompt again, give `skill-eval triggers` its name, as in --case {shlex.quote(name)}"
            return
