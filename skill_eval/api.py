"""The Python API. Keyword arguments are the fields of `Settings`, and count as flags do."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval import loading, runner
from skill_eval.errors import InputError
from skill_eval.models.results import Results
from skill_eval.models.suite import Catalog
from skill_eval.reports.console import debug_log
from skill_eval.settings import Settings

PathLike = str | os.PathLike[str]


def load(*paths: PathLike, **settings: object) -> Catalog:
    """The suites under `paths`. What is wrong with a file is in `all_problems()`, and is not raised."""
    flags = _flags(settings)
    with debug_log(flags.debug):
        return loading.select(loading.load(_paths(paths), flags, os.environ), flags)


def run(*paths: PathLike | Catalog, **settings: object) -> Results:
    """Runs the suites under `paths`, or one loaded catalog, and writes the reports. Raises `InputError`.

    A catalog keeps the settings that it was loaded with, under those given here.
    """
    flags = _flags(settings)
    with debug_log(flags.debug):
        catalog = _catalog(paths, flags)
    flags = flags.over(catalog.flags)
    if flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
        raise InputError("dry_run gives no results. Use `skill-eval run --dry-run`.")
    with debug_log(flags.debug):
        output = runner.run(catalog, flags, os.environ)
    for warning in output.warnings:
        warnings.warn(warning, stacklevel=2)
    results = output.results
    if results.interrupted:
        raise KeyboardInterrupt
    return results


def read(folder: PathLike = ".skill-eval") -> Results:
    """The results of the run that is stored in `folder`, with its transcripts. Raises `InputError`."""
    return runner.read_results(Path(folder))


def _catalog(given: Sequence[PathLike | Catalog], flags: Settings) -> Catalog:
    paths = [each for each in given if not isinstance(each, Catalog)]
    if len(paths) == len(given):
        return loading.load(_paths(paths), flags, os.environ)
    catalog, *more = given
    if more or not isinstance(catalog, Catalog):
        raise InputError("run takes paths, or one catalog. Load them all with one call of load.")
    if flags.profile not in (None, catalog.flags.profile):
        raise InputError("profile shapes the cases as they are read. Give it to load.")
    return catalog


def _paths(paths: Sequence[PathLike]) -> list[Path]:
    return [Path(path) for path in paths] or [Path()]


def _flags(settings: Mapping[str, object]) -> Settings:
    return loading.read_settings(settings, str)
