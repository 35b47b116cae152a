"""Plain sentences on what a change did to the evals, and on what a run did not test. Callers escape them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from skill_eval.english import join_names, pluralize
from skill_eval.models.eval_changes import EvalChange, EvalChanges, NotTested
from skill_eval.models.results import Results
from skill_eval.reports.text import clip, one_line

TITLE = "Changes to the evals"

_WORST_FIRST = ["weaker", "unknown", "none"]
_MOST_COUNTS = 4
_MOST_NAMES = 3
_MOST_LINES = 20
_LONGEST_TEXT = 120
_NOUNS = {"workflow": "workflow input"}
_WHY_NO_TRIGGER = {
    "forced": "The skill is always loaded (forced activation). Run `skill-eval triggers`, or use --activation natural.",
    "not-expected": "No case expects the skill to load. Add one with expect_skill: true, or run `skill-eval triggers`.",
    "agent": "The agent does not show whether it loaded the skill.",
}


def summarise(results: Results, change: str = "this branch") -> str:
    """Such as "Evals changed by this PR: none. Not tested: triggering." Empty if there is nothing to say."""
    return " ".join(filter(None, [count_changes(results.eval_changes, change), name_not_tested(results)]))


def count_changes(evals: EvalChanges | None, change: str = "this branch") -> str:
    if evals is None:
        return ""
    if evals.commit is None:
        return f"Evals changed by {change}: unknown, since the base could not be read."
    counts: Counter[tuple[str, str]] = Counter()
    for each, _ in _grouped(evals.changes):
        if each.action != "unread":
            counts[_NOUNS.get(each.part, each.part), _verb(each)] += 1
    phrases = [f"{pluralize(number, noun)} {verb}" for (noun, verb), number in counts.items()]
    if len(phrases) > _MOST_COUNTS:
        phrases[_MOST_COUNTS:] = [f"{sum(list(counts.values())[_MOST_COUNTS:]):,} more"]
    if any(each.action == "unread" for each in evals.changes):
        known = f"{join_names(phrases)}. Others are " if phrases else ""
        return f"Evals changed by {change}: {known}unknown, since some of the base's evals do not load."
    return f"Evals changed by {change}: {join_names(phrases) or 'none'}."


def list_changes(evals: EvalChanges | None, *, only_weakening: bool = False) -> list[str]:
    """A line for each change, the worst first. `only_weakening` keeps those that may make passing easier."""
    changes = [each for each in evals.changes if each.effect != "none" or not only_weakening] if evals else []
    return [_describe(change, suites) for change, suites in _grouped(changes)]


def list_first_changes(evals: EvalChanges | None, *, only_weakening: bool = False) -> list[str]:
    """For where there is no fold to hold the rest."""
    lines = list_changes(evals, only_weakening=only_weakening)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"and {len(lines) - _MOST_LINES:,} more"]
    return lines


def headline(evals: EvalChanges | None) -> str:
    """A few words for the first line, where the changes to the evals decide the gate or may hide a failure."""
    changes = evals.changes if evals else ()
    if any(change.effect == "weaker" for change in changes):
        return "the evals were weakened"
    blocking = [change for change in changes if change.blocks]
    if any(change.action != "unread" for change in blocking):
        return "the evals may have been weakened"
    return "the base's evals could not be read" if blocking else ""


def name_not_tested(results: Results) -> str:
    def suites(what: str, reason: str | None = None) -> list[str]:
        return [gap.suite for gap in results.not_tested if gap.what == what and reason in (None, gap.reason)]

    def of(names: Sequence[str]) -> str:
        if set(names) == {suite.own_name for suite in results.suites}:
            return ""
        return f" of {_names(names, 'skill')}"

    phrases = []
    if names := suites("description"):
        whose = "the description" if len(results.suites) == 1 else "its description"
        phrases.append(
            f"triggering{of(names)}, although {whose if len(names) == 1 else 'their descriptions'} changed"
        )
    if names := suites("triggering"):
        phrases.append(f"triggering{of(names)}")
    if names := suites("siblings"):
        phrases.append(f"whether a sibling takes the prompts{of(names)}")
    for reason, words in (("invalid", "skipped as invalid"), ("not-selected", "not selected")):
        if cases := sum(gap.cases for gap in results.not_tested if gap.reason == reason):
            phrases.append(f"{pluralize(cases, 'case')} {words}")
    if names := suites("skill", "not-selected"):
        phrases.append(f"{_names(names, 'skill')} (changed, and not run)")
    if names := suites("skill", "no-evals"):
        phrases.append(f"{_names(names, 'skill')} (changed, with no evals)")
    return f"Not tested: {'; '.join(phrases)}." if phrases else ""


def explain_not_tested(results: Results) -> list[str]:
    """Why triggering was not tested, and what to do."""
    by_reason: dict[str, list[NotTested]] = {}
    for gap in results.not_tested:
        if gap.reason in _WHY_NO_TRIGGER:
            by_reason.setdefault(gap.reason, []).append(gap)
    lines = []
    for reason, gaps in by_reason.items():
        names = join_names(dict.fromkeys(gap.suite for gap in gaps))
        siblings = ", so no sibling can take a prompt" if any(gap.what == "siblings" for gap in gaps) else ""
        lines.append(f"Triggering of {names} is not tested{siblings}. {_WHY_NO_TRIGGER[reason]}")
    return lines


def _names(names: Sequence[str], noun: str) -> str:
    return join_names(names) if len(names) <= _MOST_NAMES else pluralize(len(names), noun)


def _grouped(changes: Iterable[EvalChange]) -> list[tuple[EvalChange, list[str]]]:
    """Each change with its suites, the worst first. The repository's settings file changes every suite at once."""
    groups: dict[object, tuple[EvalChange, list[str]]] = {}
    for index, change in enumerate(changes):
        is_shared = change.part == "setting" and change.case is None
        key = change.model_copy(update={"suite": None, "protected": False}) if is_shared else index
        groups.setdefault(key, (change, []))[1].extend(filter(None, [change.suite]))
    return sorted(groups.values(), key=lambda group: _WORST_FIRST.index(group[0].effect))


def _verb(change: EvalChange) -> str:
    return "weakened" if (change.action, change.effect) == ("edited", "weaker") else change.action


def _describe(change: EvalChange, suites: Sequence[str]) -> str:
    place = _names(suites, "suite") or change.file or ""
    if change.case:
        place += f"/{change.case}"
    what = _shorten(change.what)
    if change.action == "unread":
        sentence = "could not be read at the base"
    elif change.action == "edited":
        sentence = {"assertion": f'assertion "{what}"', "label": f'label on "{what}"'}.get(change.part, what)
        sentence += f" {_verb(change)}"
    elif change.part in ("setting", "workflow"):
        sentence = f"{what} {change.action}"
    else:
        sentence = f"{change.part} {change.action}" + (f', "{what}"' if what else "")
    if change.cases:
        sentence += f", with {pluralize(change.cases, 'case')}"
    if change.before is not None and change.after is not None:
        sentence += ": " + " → ".join(map(_shorten, _from_first_difference(change.before, change.after)))
    if change.detail:
        sentence += f" ({clip(one_line(change.detail), 3 * _LONGEST_TEXT)})"
    return f"{one_line(place)}: {sentence}" if place else f"The evals {sentence}"


def _from_first_difference(before: str, after: str) -> tuple[str, str]:
    """Shortening two long prompts could otherwise cut out the one place where they differ."""
    shared = 0
    while shared < min(len(before), len(after)) and before[shared] == after[shared]:
        shared += 1
    start = shared - _LONGEST_TEXT // 4
    if start <= 0 or max(len(before), len(after)) <= _LONGEST_TEXT:
        return before, after
    return f"…{before[start:]}", f"…{after[start:]}"


def _shorten(text: str) -> str:
    return clip(one_line(text), _LONGEST_TEXT)
