"""Which cases a run is about."""

from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from skill_eval import formats
from skill_eval.domain.settings import Settings
from skill_eval.domain.suite import Case, Catalog, Suite


def load(paths: Sequence[Path], flags: Settings, environ: Mapping[str, str]) -> Catalog:
    """Never raises for a bad file: that is one of the catalog's problems."""
    catalog = formats.discover(paths, flags, environ)
    return catalog.model_copy(update={"paths": tuple(path.absolute() for path in paths), "flags": flags})


def select(catalog: Catalog, flags: Settings) -> Catalog:
    """Only the cases that `case` and `tag` ask for. A suite with none of them stays, empty."""
    suites = tuple(only(suite, _filter(flags.over(suite.settings))) for suite in catalog.suites)
    return catalog.model_copy(update={"suites": suites})


def only(suite: Suite, wanted: Callable[[Case], bool]) -> Suite:
    return suite.model_copy(update={"cases": tuple(filter(wanted, suite.cases))})


def _filter(settings: Settings) -> Callable[[Case], bool]:
    def wanted(case: Case) -> bool:
        names = (case.id, case.name)
        named = any(name == glob or fnmatchcase(name, glob) for glob in settings.case for name in names)
        return (named or not settings.case) and (not settings.tag or bool({*settings.tag} & {*case.tags}))

    return wanted
