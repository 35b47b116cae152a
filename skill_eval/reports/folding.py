"""Says once what many files or many suites have in common."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from skill_eval.english import join_names
from skill_eval.models.base import Problem, Source

_FEWEST_TO_FOLD = 3
"""A folded warning takes two lines."""
_MOST_WORDINGS = 5
"""With more than this many wordings, such as one for each missing file, a kind of warning is folded as a whole."""
_PLACES_SHOWN = 3

_QUOTED = re.compile(r'"[^"]*"|`[^`]*`')
_DETAIL = re.compile(rf"{_QUOTED.pattern}|\d+")
_WARNING_AS_NOTE = re.compile(r"(?P<place>.+?): warning: (?P<message>.+)", re.DOTALL)


def fold_problems(problems: Iterable[Problem], *, verbose: bool = False) -> list[str]:
    """Lines to print, in order. A repeated warning stands at its first place. An error is never folded."""
    problems = list(problems)
    if verbose:
        return list(map(str, problems))
    folded = _fold(problems)
    lines = []
    for problem, repeats in folded.items():
        lines.append(str(problem))
        if repeats:
            lines.append(f"  {_describe_repeats(problem, repeats)}")
    if any(folded.values()):
        lines.append("`skill-eval validate --verbose` shows every warning at its place.")
    return lines


def _fold(problems: Iterable[Problem]) -> dict[Problem, list[Problem]]:
    """Each problem to show, with the others that it stands for."""
    folded: dict[Problem, list[Problem]] = {problem: [] for problem in problems}
    for first, *others in _group_warnings([each for each in folded if each.severity == "warning"]):
        if len(others) + 1 >= _FEWEST_TO_FOLD:
            folded[first] = others
            for other in others:
                del folded[other]
    return folded


def _group_warnings(warnings: Iterable[Problem]) -> list[list[Problem]]:
    kinds: dict[str, list[Problem]] = {}
    for warning in warnings:
        kinds.setdefault(_DETAIL.sub("_", warning.message), []).append(warning)
    groups: list[list[Problem]] = []
    for alike in kinds.values():
        by_message: dict[str, list[Problem]] = {}
        for warning in alike:
            by_message.setdefault(warning.message, []).append(warning)
        groups += [alike] if len(by_message) > _MOST_WORDINGS else by_message.values()
    return groups


def _describe_repeats(first: Problem, others: Sequence[Problem]) -> str:
    places = join_names(dict.fromkeys(str(each.source) for each in others), _PLACES_SHOWN)
    in_first = set(_QUOTED.findall(first.message))
    subjects: dict[str, None] = {}
    for other in others:
        differing = [quoted for quoted in _QUOTED.findall(other.message) if quoted not in in_first]
        subjects.update(dict.fromkeys(differing[:1]))
    about = f"for {join_names(subjects, _MOST_WORDINGS + 1)}, " if subjects else ""
    return f"{len(others) + 1:,} times in all: also {about}at {places}"


def fold_notes(notes: Mapping[str, Sequence[str]], *, verbose: bool = False) -> list[str]:
    """From each suite's notes, by its name. Those that differ only in that name become one."""
    suites_with: dict[str, list[str]] = {}
    warnings = []
    for suite, own in notes.items():
        for note in dict.fromkeys(own):
            # What installing a skill warns of is stored as text, among the notes.
            if found := _WARNING_AS_NOTE.fullmatch(note):
                place = Source(file=Path(found["place"]))
                warnings.append(Problem(source=place, message=found["message"], severity="warning"))
            else:
                suites_with.setdefault(note, []).append(suite)
    alike: dict[str, tuple[str, list[str]]] = {}
    for note, suites in suites_with.items():
        key = note if len(suites) > 1 else _without_name(note, suites[0])
        alike.setdefault(key, (note, []))[1].extend(suites)

    most = len(notes) if verbose else _PLACES_SHOWN
    lines = []
    for key, (note, suites) in alike.items():
        if key == note and len(suites) < len(notes):
            lines.append(f"{note} This concerns {join_names(suites, most)}.")
        elif key != note and len(suites) > 1:
            lines.append(f"{note} The same goes for {join_names(suites[1:], most)}.")
        else:
            lines.append(note)
    if verbose:
        return [*lines, *map(str, dict.fromkeys(warnings))]
    for warning, repeats in _fold(warnings).items():
        lines.append(f"{warning} ({_describe_repeats(warning, repeats)})" if repeats else str(warning))
    return lines


def _without_name(note: str, suite: str) -> str:
    # Where two skills share a name, their suites' names start with a folder.
    names = "|".join(re.escape(name) for name in (suite, suite.rpartition("/")[2]))
    return re.sub(rf"(?<![\w-])(?:{names})(?![\w-])", "\0", note, count=1)
