"""Which cases a run is about."""

import operator
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from skill_eval.english import join_names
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
    suites = tuple(only(suite, _case_filter(flags.over(suite.settings))) for suite in catalog.suites)
    return catalog.model_copy(update={"suites": suites})


def only(suite: Suite, wanted: Callable[[Case], bool]) -> Suite:
    return suite.model_copy(update={"cases": tuple(filter(wanted, suite.cases))})


def unmatched_selectors(catalog: Catalog, flags: Settings) -> list[str]:
    """A sentence for each entry of `case`, `tag` and `treatment` that matches nothing in a loaded catalog."""
    sentences = []
    for option, (noun, names_in, matches) in _SELECTORS.items():
        # A skill's own settings file speaks of that skill alone, so each entry has its own names to match.
        offered: dict[str, list[str]] = {}
        for suite in catalog.suites:
            for entry in getattr(flags.over(suite.settings), option):
                offered.setdefault(entry, []).extend(names_in(suite))
        for entry, names in offered.items():
            if not any(matches(name, entry) for name in names):
                given = f'--{option} "{entry}"'
                if entry not in getattr(flags, option):
                    given = f'"{option}: {entry}" in eval-config.yaml'
                sentences.append(f"{given} matches no {noun}. {_suggest(entry, names, noun)}")
    return sentences


def _suggest(entry: str, names: Sequence[str], noun: str) -> str:
    known = list(dict.fromkeys(names))
    if not known:
        return f"No {noun} is declared."
    meant = nearest(entry, known)
    if meant is None and (part := entry.strip("*").casefold()):
        meant = next((name for name in known if part in name.casefold()), None)
    return f'Did you mean "{meant}"?' if meant else f"Choose from {join_names(known, 5)}."


def _case_filter(settings: Settings) -> Callable[[Case], bool]:
    def wanted(case: Case) -> bool:
        if settings.tag and set(settings.tag).isdisjoint(case.tags):
            return False
        if not settings.case:
            return True
        return any(_matches(case.id, glob) or _matches(case.name, glob) for glob in settings.case)

    return wanted


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob)


def _case_names(suite: Suite) -> list[str]:
    return [*(case.id for case in suite.cases), *(case.name for case in suite.cases)]


def _tags(suite: Suite) -> list[str]:
    return [tag for case in suite.cases for tag in case.tags]


def _variant_names(suite: Suite) -> list[str]:
    return [variant.name for variant in suite.variants]


_SELECTORS: dict[str, tuple[str, Callable[[Suite], list[str]], Callable[[str, str], bool]]] = {
    "case": ("case", _case_names, _matches),
    "tag": ("tag", _tags, operator.eq),
    "treatment": ("variant", _variant_names, _matches),
}
"""For each option: what it selects, the names that a suite has for it, and how one is matched."""
