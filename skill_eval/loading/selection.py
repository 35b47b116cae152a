"""Which cases a run is about."""

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from skill_eval.english import join_names
from skill_eval.errors import InputError
from skill_eval.loading.case_names import CaseNames, matches_glob
from skill_eval.loading.discovery import discover
from skill_eval.models.case import Case
from skill_eval.models.spelling import nearest
from skill_eval.models.suite import Catalog, Suite
from skill_eval.settings import Settings


def load(paths: Sequence[Path], flags: Settings, environ: Mapping[str, str]) -> Catalog:
    """Never raises for a bad file: that is one of the catalog's problems."""
    catalog = discover(paths, flags, environ)
    return catalog.model_copy(update={"paths": tuple(path.absolute() for path in paths), "flags": flags})


def select(catalog: Catalog, flags: Settings) -> Catalog:
    """Only the cases that `case` and `tag` ask for. A suite with none of them stays, empty."""
    names = CaseNames(catalog.suites, flags)
    suites = tuple(_select_cases(suite, flags.over(suite.settings), names) for suite in catalog.suites)
    return catalog.model_copy(update={"suites": suites})


def only(suite: Suite, wanted: Callable[[Case], bool]) -> Suite:
    return suite.model_copy(update={"cases": tuple(filter(wanted, suite.cases))})


def refuse_invalid_cases(catalog: Catalog, flags: Settings) -> None:
    """Raises `InputError` with every error that `skip-invalid` does not pass over."""

    def without_skipped(suite: Suite) -> Suite:
        return only(suite, lambda case: case.is_valid) if flags.over(suite.settings).skip_invalid else suite

    errors = catalog.model_copy(update={"suites": tuple(map(without_skipped, catalog.suites))}).errors()
    if not errors:
        return
    valid = tuple(only(suite, lambda case: case.is_valid) for suite in catalog.suites)
    if any(suite.cases for suite in valid) and not catalog.model_copy(update={"suites": valid}).errors():
        raise InputError(*errors, "To run the valid cases meanwhile, add --skip-invalid.")
    raise InputError(*errors)


def _select_cases(suite: Suite, settings: Settings, names: CaseNames) -> Suite:
    entries = names.rejoin(settings.case)

    def wanted(case: Case) -> bool:
        if settings.tag and set(settings.tag).isdisjoint(case.tags):
            return False
        return not entries or any(names.selects(entry, suite, case) for entry in entries)

    return only(suite, wanted)


def unmatched_selectors(catalog: Catalog, flags: Settings) -> list[str]:
    """A sentence for each entry of `case`, `tag` and `treatment` that matches nothing in a loaded catalog."""
    sentences = list(_unmatched_cases(catalog, flags))
    for option, (noun, names_in, matches) in _SELECTORS.items():
        # A skill's own settings file speaks of that skill alone, so each entry has its own names to match.
        offered: dict[str, list[str]] = {}
        for suite in catalog.suites:
            for entry in getattr(flags.over(suite.settings), option):
                offered.setdefault(entry, []).extend(names_in(suite))
        for entry, names in offered.items():
            if not any(matches(name, entry) for name in names):
                given = _as_given(option, entry, is_flag=entry in getattr(flags, option))
                sentences.append(f"{given} matches no {noun}. {_suggest(entry, names, noun)}")
    return sentences


def _unmatched_cases(catalog: Catalog, flags: Settings) -> Iterator[str]:
    all_names = CaseNames(catalog.suites, flags)
    offered: dict[str, list[Suite]] = {}
    for suite in catalog.suites:
        for entry in all_names.rejoin(flags.over(suite.settings).case):
            offered.setdefault(entry, []).append(suite)
    for entry, suites in offered.items():
        names = all_names if len(suites) == len(catalog.suites) else CaseNames(suites, flags)
        if not names.selects_any(entry):
            given = _as_given("case", entry, is_flag=bool(flags.case))
            yield f"{given} matches no case. {names.suggest(entry)}"


def _as_given(option: str, entry: str, *, is_flag: bool) -> str:
    return f'--{option} "{entry}"' if is_flag else f'"{option}: {entry}" in eval-config.yaml'


def _suggest(entry: str, names: Sequence[str], noun: str) -> str:
    known = list(dict.fromkeys(names))
    if not known:
        return f"No {noun} is declared."
    meant = nearest(entry, known)
    if meant is None and (part := entry.strip("*").casefold()):
        meant = next((name for name in known if part in name.casefold()), None)
    return f'Did you mean "{meant}"?' if meant else f"Choose from {join_names(known, 5)}."


def _tags(suite: Suite) -> list[str]:
    return [tag for case in suite.cases for tag in case.tags]


def _variant_names(suite: Suite) -> list[str]:
    return [variant.name for variant in suite.variants]


_SELECTORS: dict[str, tuple[str, Callable[[Suite], list[str]], Callable[[str, str], bool]]] = {
    "tag": ("tag", _tags, operator.eq),
    "treatment": ("variant", _variant_names, matches_glob),
}
"""For each option: what it selects, the names that a suite has for it, and how one is matched."""
