"""The commands that make a run, or work on a stored one."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from skill_eval.cli.arguments import Paths, with_flags

if TYPE_CHECKING:
    from skill_eval.models.suite import Catalog
    from skill_eval.runner import RunOutput
    from skill_eval.runner.last_failures import Rerun
    from skill_eval.settings import Settings

_NOT_FOR_TRIGGERS = (
    *("triggers_only", "activation", "siblings", "baseline", "live_baseline", "min_lift"),
    *("judge_provider", "judge_model", "simulator_prompt", "profile", "suggest"),
)


_Failed = Annotated[
    bool, typer.Option("--failed", help="Run only the cases that failed or had an error last time.")
]
_Watch = Annotated[
    bool,
    typer.Option(
        "--watch",
        help="Run again after each edit, until you press Ctrl-C. --max-cost limits all those runs together.",
    ),
]
_RunFolder = Annotated[
    Path | None, typer.Argument(metavar="DIR", help="Read the stored run from this folder, as --out does.")
]
_RunNumber = Annotated[
    int | None,
    typer.Option(
        "--run", metavar="N", help="Read this earlier run. `skill-eval show --runs` gives the numbers."
    ),
]
_READ_OUT = {"out": "Read the stored run from this folder."}


@with_flags()
def run(paths: Paths = None, failed: _Failed = False, watch: _Watch = False, *, flags: "Settings") -> None:
    """Run the evals, grade them and report the results.

    The exit code is 0 if every suite passed, 1 if one failed, 2 if the input is invalid, and 3 if the result
    is inconclusive.

    Example: skill-eval run skills/tf-guide --baseline
    Example: skill-eval run skills --base-ref main --max-cost 5
    """
    from skill_eval import loading, runner
    from skill_eval.runner.warm_up import start_model_lookup

    notes: tuple[str, ...] = ()
    if failed:
        rerun = _choose_failed_or_exit(paths or [], flags)
        paths, flags, notes = list(rerun.paths), rerun.flags, rerun.notes
    if watch:
        _watch_and_exit(paths or [Path()], flags, notes)
    catalog = loading.load(paths or [Path()], flags, os.environ)
    start_model_lookup(catalog, flags, os.environ)

    from skill_eval.reports.console import say
    from skill_eval.reports.progress import TerminalProgress

    if flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
        from skill_eval.dry_run import preview

        say("\n".join([*notes, preview(catalog, flags, os.environ)]))
        _show_eval_changes_and_exit(catalog, flags)
    with TerminalProgress(sys.stderr, verbose=flags.verbose) as progress:
        output = runner.run(catalog, flags, os.environ, progress, notes=notes)
    show_and_exit(output, flags)


@with_flags(without=_NOT_FOR_TRIGGERS)
def triggers(
    paths: Paths = None, failed: _Failed = False, watch: _Watch = False, *, flags: "Settings"
) -> None:
    """Find which skill each prompt loads, across a whole library.

    The command sends the prompts that the evals already have. Each trial stops when a skill loads, and the
    judge is not asked.

    Example: skill-eval triggers skills
    """
    run(paths, failed, watch, flags=flags.model_copy(update={"triggers_only": True}))


def _choose_failed_or_exit(paths: list[Path], flags: "Settings") -> "Rerun":
    from skill_eval.reports.console import say
    from skill_eval.runner.last_failures import choose_failed

    rerun = choose_failed(paths, flags, os.environ)
    if rerun is None:
        say("Nothing to run: no case failed or broke last time.")
        raise typer.Exit
    if rerun.warning:
        say(f"warning: {rerun.warning}", error=True)
    return rerun


def _watch_and_exit(paths: list[Path], flags: "Settings", notes: tuple[str, ...]) -> NoReturn:
    from skill_eval.reports.watch import WatchDisplay
    from skill_eval.runner.watching import watch

    display = WatchDisplay(sys.stdout, sys.stderr, verbose=flags.verbose)
    raise typer.Exit(watch(paths, flags, os.environ, display, notes))


def _show_eval_changes_and_exit(catalog: "Catalog", flags: "Settings") -> NoReturn:
    """They gate a dry run too, or a change could pass by adding `dry-run` to a settings file."""
    from skill_eval.analysis.eval_changes import check_eval_changes
    from skill_eval.errors import EXIT_CODES
    from skill_eval.reports.console import say
    from skill_eval.reports.eval_changes import count_changes, list_first_changes
    from skill_eval.runner.eval_changes import find_eval_changes

    evals = find_eval_changes(catalog, flags, os.environ)
    if evals:
        say("\n  ".join([count_changes(evals), *list_first_changes(evals, only_weakening=True)]))
        for result in check_eval_changes(evals.changes)[:1]:
            say(result.sentence)
            raise typer.Exit(EXIT_CODES[result.status])
    raise typer.Exit


@with_flags("out", "verbose", helps={**_READ_OUT, "verbose": "Print everything, however long it is."})
def show(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="SUITE/CASE[/VARIANT/INDEX]",
            help=(
                "Print this trial, or the first failed trial of this case. The default is the run's first "
                "failure."
            ),
        ),
    ] = None,
    number: _RunNumber = None,
    runs: Annotated[bool, typer.Option("--runs", help="List the stored runs instead.")] = False,
    *,
    flags: "Settings",
) -> None:
    """Print a trial's verdicts, transcript and changed files.

    If the latest run left the case out, the trial comes from the last stored run that has it.

    Example: skill-eval show tf-guide/001-usual-request
    """
    from skill_eval.errors import InputError
    from skill_eval.reports import stored_runs, trial_text
    from skill_eval.runner import showing

    if runs and (name or number is not None):
        raise InputError("--runs lists every stored run, and takes neither a name nor --run. Leave one out.")
    if runs:
        stored_runs.show(showing.list_runs(flags.out), flags.out, sys.stdout)
    elif name:
        trial_text.show(showing.find_named(name, flags.out, number), sys.stdout, verbose=flags.verbose)
    else:
        trial_text.show(showing.find_first_failure(flags.out, number), sys.stdout, verbose=flags.verbose)


@with_flags("out", "verbose", helps=_READ_OUT)
def report(folder: _RunFolder = None, number: _RunNumber = None, *, flags: "Settings") -> None:
    """Write the reports of a stored run again.

    The reports of an earlier run go into that run's own folder, so those of the latest run stay as they are.

    Example: skill-eval report --verbose
    """
    from skill_eval import runner
    from skill_eval.runner.earlier_runs import find_run

    show_and_exit(runner.report(find_run(_choose_folder(folder, flags), number)), flags)


def _choose_folder(folder: Path | None, flags: "Settings") -> Path:
    from skill_eval.errors import InputError

    if folder and "out" in flags.given() and folder != flags.out:
        raise InputError(f"--out: {folder} is given as the run's folder too. Give one of them.")
    return folder or flags.out


@with_flags(
    "judge_provider",
    "judge_model",
    "pass_threshold",
    "gate",
    "min_lift",
    "jobs",
    "max_retries",
    "retry_delay",
    "no_cache",
    "out",
    "verbose",
    helps=_READ_OUT,
)
def regrade(folder: _RunFolder = None, *, flags: "Settings") -> None:
    """Grade a stored run against the current assertions.

    The command runs no agent, and grades only the assertions that have changed. With --no-cache, the judge
    grades every criterion again. The flags that you gave to the run still apply, unless you replace them.

    Example: skill-eval regrade --pass-threshold 90%
    """
    from skill_eval import runner

    # Here --out only says where the run is, and does not replace a setting that the run stored.
    changes = flags.model_construct(**{name: value for name, value in flags.given().items() if name != "out"})
    show_and_exit(runner.regrade(_choose_folder(folder, flags), changes, os.environ), flags)


@with_flags("out", helps=_READ_OUT)
def label(
    trial: Annotated[
        str,
        typer.Argument(
            metavar="SUITE/CASE[/VARIANT/INDEX]",
            help="Label this trial. INDEX counts from 0. If the case has only one trial, SUITE/CASE is enough.",
        ),
    ],
    assertion: Annotated[
        str,
        typer.Argument(
            metavar="ASSERTION",
            help="Label the criterion that has this id, or whose text contains these words.",
        ),
    ],
    verdict: Annotated[str, typer.Argument(metavar="pass|fail", help="Say whether the criterion was met.")],
    note: Annotated[str, typer.Option(metavar="TEXT", help="Store this reason with the label.")] = "",
    *,
    flags: "Settings",
) -> None:
    """Record your own verdict on a criterion of a stored trial.

    The label is a file under evals/labels/, for you to commit. It overrides the judge for that attempt only.

    Example: skill-eval label tf-guide/001-usual-request c1 fail --note "It uses count"
    """
    from skill_eval import runner
    from skill_eval.reports.console import say

    say(runner.label(trial, assertion, verdict, note, flags.out, os.environ))


@with_flags("out", "verbose")
def merge(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="DIR...", help="Read the shards from these folders, or from the folders inside them."
        ),
    ],
    *,
    flags: "Settings",
) -> None:
    """Join the shards of a run into one result.

    Example: skill-eval merge shard-1 shard-2
    """
    from skill_eval import runner

    show_and_exit(runner.merge(folders, flags.out), flags)


def show_and_exit(output: "RunOutput", flags: "Settings") -> NoReturn:
    from skill_eval.reports import terminal
    from skill_eval.reports.console import say

    for message in output.messages:
        say(message)
    terminal.show(output.results, output.out, sys.stdout, verbose=flags.verbose)
    raise typer.Exit(output.exit_code)
