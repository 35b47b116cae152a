import os
from pathlib import Path
from typing import Annotated

import typer

from skill_eval.cli.shared import Paths, say
from skill_eval.errors import InputError

SETTINGS = ("case", "tag", "treatment", "profile")


def command(
    paths: Paths = None,
    as_json: Annotated[bool, typer.Option("--json", help="A JSON array, one object a case.")] = False,
    matrix: Annotated[bool, typer.Option("--matrix", help="A GitHub job matrix, one job a suite.")] = False,
    **given: object,
) -> None:
    """Show the cases. Needs no key."""
    from skill_eval import loading
    from skill_eval.cli.flags import read_flags
    from skill_eval.reports import listing

    flags = read_flags(given)
    loaded = loading.load(paths or [Path()], flags, os.environ)
    catalog = loading.select(loaded, flags)
    for sentence in loading.unmatched_selectors(loaded, flags):
        say(f"warning: {sentence}", error=True)
    for problem in (*catalog.problems, *(problem for suite in catalog.suites for problem in suite.problems)):
        say(str(problem), error=True)
    if as_json or matrix:
        print(listing.as_matrix(catalog) if matrix else listing.as_json(catalog))
    else:
        say(listing.as_text(catalog))
    if not any(suite.cases for suite in catalog.suites):
        raise InputError("No cases were found. Check the path and the filters, or run `skill-eval init`.")
