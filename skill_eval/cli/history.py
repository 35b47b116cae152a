"""The command that shows how each skill has fared over time. It starts no runner."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skill_eval.errors import InputError

if TYPE_CHECKING:
    from skill_eval.models.history import Trend


def history(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="SUITE...", help="Show only these suites. The default is all of them."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print one object for each suite of each run, oldest first.")
    ] = False,
    # Not from `Settings`, since reading those imports the loader, which takes a tenth of the whole time.
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="Read the history in this folder, and write history.html there."),
    ] = Path(".skill-eval"),
    verbose: Annotated[bool, typer.Option("--verbose", help="List every drop and every run.")] = False,
) -> None:
    """Show each skill's trend, and the commit where a drop began.

    Example: skill-eval history tf-guide
    """
    # A long history is very many objects and no garbage, which the collector would go through again and again.
    gc.disable()
    try:
        _show(names or [], out.expanduser(), as_json=as_json, verbose=verbose)
    finally:
        gc.enable()


def _show(names: list[str], out: Path, *, as_json: bool, verbose: bool) -> None:
    from skill_eval.analysis.drops import with_drops
    from skill_eval.analysis.history import build_trends
    from skill_eval.reports import history_output
    from skill_eval.reports.console import say
    from skill_eval.system.history_files import list_records, read_records

    try:
        runs, problems = read_records(list_records(out))
    except OSError as error:
        raise InputError(
            f"--out: the history cannot be read ({error}). Fix that, or choose another folder."
        ) from error
    for problem in problems:
        say(f"warning: {problem}", error=True)
    # All are tested, so that a skill's finding does not depend on which others are shown.
    trends = with_drops(build_trends(runs))
    chosen = _choose(trends, names) if names else trends
    if as_json:
        sys.stdout.buffer.writelines([history_output.render_json(runs, chosen), b"\n"])
    elif not trends:
        say(f"There is no history in {out}. Each `skill-eval run` adds to the one in its --out folder.")
    else:
        page = _write_page(trends, problems, out)
        history_output.show(chosen, page, sys.stdout, verbose=verbose)


def _choose(trends: list["Trend"], names: list[str]) -> list["Trend"]:
    from skill_eval.english import join_names
    from skill_eval.models.spelling import nearest

    known = list(dict.fromkeys(trend.suite for trend in trends))
    for name in names:
        if name not in known:
            meant = nearest(name, known)
            fix = f'Did you mean "{meant}"?' if meant else f"It has {join_names(known) or 'no suite'}."
            raise InputError(f'The history has no suite "{name}". {fix}')
    return [trend for trend in trends if trend.suite in names]


def _write_page(trends: list["Trend"], problems: list[str], out: Path) -> Path | None:
    from skill_eval.reports.console import say
    from skill_eval.reports.page.history import render
    from skill_eval.system.history_files import write_page

    try:
        return write_page(out, render(trends, problems))
    except OSError as error:
        say(f"warning: the plot was not written: {error}.", error=True)
        return None
