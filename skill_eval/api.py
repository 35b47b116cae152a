"""The Python API. Its keywords are the settings, and count as flags do."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

from skill_eval import loading, runner
from skill_eval.errors import InputError
from skill_eval.keywords import Keywords, StrPath
from skill_eval.models.case import Case
from skill_eval.models.results import Results
from skill_eval.models.suite import Catalog, Suite
from skill_eval.reports.console import debug_log
from skill_eval.settings import Settings

Target = StrPath | Case | Suite | Catalog


def load(
    *paths: StrPath | Iterable[StrPath], settings: Settings | None = None, **keywords: Unpack[Keywords]
) -> Catalog:
    """The suites under `paths`. What is wrong with a file is in `all_problems()`, and is not raised."""
    flags = _read_flags(settings, keywords)
    found = [_as_path(each, "load takes paths") for each in _flatten(paths)]
    with debug_log(flags.debug):
        return loading.select(loading.load(found if paths else [Path()], flags, os.environ), flags)


def run(
    *targets: Target | Iterable[Target],
    skill: StrPath | None = None,
    settings: Settings | None = None,
    **keywords: Unpack[Keywords],
) -> Results:
    """Runs paths, cases, suites or one loaded catalog, and writes the reports. Raises `InputError`.

    `skill` is the folder of the skill that the given cases test.
    A catalog keeps the settings that it was loaded with, under those given here.
    """
    flags = _read_flags(settings, keywords)
    with debug_log(flags.debug):
        catalog = _gather(list(_flatten(targets)) if targets else [Path()], skill, flags)
    flags = flags.over(catalog.flags)
    if flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
        raise InputError("dry_run gives no results. Use `skill-eval run --dry-run`.")
    with debug_log(flags.debug):
        output = runner.run(catalog, flags, os.environ)
    for warning in output.warnings:
        warnings.warn(warning, stacklevel=2)
    if output.results.interrupted:
        raise KeyboardInterrupt
    return output.results


def read(folder: StrPath = ".skill-eval") -> Results:
    """The results of the run that is stored in `folder`, with its transcripts. Raises `InputError`."""
    return runner.read_results(Path(folder))


def _read_flags(settings: Settings | None, keywords: Mapping[str, object]) -> Settings:
    if settings is not None and not isinstance(settings, Settings):
        raise InputError("settings takes a skill_eval.Settings. Give a mapping as keywords, with **.")
    flags = loading.read_settings(keywords, str)
    return flags.over(settings) if settings else flags


def _flatten(targets: Iterable[Any]) -> Iterator[Any]:
    for target in targets:
        # A model can be iterated too, over its fields.
        if isinstance(target, Iterable) and not isinstance(
            target, str | bytes | Mapping | Case | Suite | Catalog | Settings
        ):
            yield from target
        else:
            yield target


def _as_path(target: object, expected: str) -> Path:
    if isinstance(target, str | os.PathLike):
        return Path(target)
    fix = "Give it as settings=." if isinstance(target, Settings) else "Give one of those."
    raise InputError(f"{expected}, and not {type(target).__name__}. {fix}")


def _gather(targets: list[Any], skill: StrPath | None, flags: Settings) -> Catalog:
    """One catalog of all the targets, in which what was built in code is checked and numbered like the rest."""
    cases = [each for each in targets if isinstance(each, Case)]
    suites = [each for each in targets if isinstance(each, Suite)]
    catalogs = [each for each in targets if isinstance(each, Catalog)]
    others = [each for each in targets if not isinstance(each, Case | Suite | Catalog)]
    paths = [_as_path(each, "run takes paths, cases, suites or a catalog") for each in others]
    if not targets:
        raise InputError("run was given an empty list, so there is nothing to run. Give it a path or a case.")
    if skill is not None and not cases:
        raise InputError("skill is for cases that are given to run. For a skill's own evals, give its path.")
    if catalogs and (paths or len(catalogs) > 1):
        raise InputError("run takes paths, or one catalog. Load them all with one call of load.")

    if catalogs:
        catalog = catalogs[0]
        if flags.profile not in (None, catalog.flags.profile):
            raise InputError("profile shapes the cases as they are read. Give it to load.")
    else:
        catalog = loading.load(paths, flags, os.environ)
    if cases:
        suites.append(Suite.model_validate({"skill": skill, "cases": cases}))
    suites = [suite.model_copy(update={"settings": flags.over(suite.settings)}) for suite in suites]
    if catalogs or suites:
        return catalog.model_copy(update={"suites": loading.complete_suites([*catalog.suites, *suites])})
    return catalog
