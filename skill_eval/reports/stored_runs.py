"""The list of the runs that an `--out` folder keeps."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TextIO

from skill_eval.english import join_names
from skill_eval.models.run_overview import RunOverview
from skill_eval.reports import tables
from skill_eval.reports.screen import Screen
from skill_eval.reports.text import start_of
from skill_eval.reports.trial_names import out_option

_LONGEST_NAMES = 40


def show(runs: Sequence[tuple[int | None, RunOverview]], out: Path, stream: TextIO) -> None:
    """The newest first. The latest has no number."""
    overviews = [overview for _, overview in runs]
    columns = [
        tables.Column("Run", [str(number or "latest") for number, _ in runs]),
        tables.Column("Started", [when(each.started_at) for each in overviews]),
        tables.Column("Of", [_name_subject(each) for each in overviews]),
        tables.Column("Cases", list(map(_count_cases, overviews)), numeric=True),
        tables.Column("Failed", [f"{each.count('failed'):,}" for each in overviews], numeric=True),
        tables.Column("Broke", [str(each.count("error") or "") for each in overviews], numeric=True),
        tables.Column("Notes", list(map(_notes, overviews))),
    ]
    screen = Screen(stream)
    screen.table(tables.from_columns("", columns))
    if len(runs) > 1:
        options = f"--run {runs[1][0]}{out_option(out)}"
        advice = f"`skill-eval report {options}` writes that run's report again, and `show` takes --run too."
        screen.paragraph([advice], "dim")


def when(started_at: str) -> str:
    """In the reader's time zone."""
    try:
        return f"{datetime.fromisoformat(started_at).astimezone():%Y-%m-%d %H:%M}"
    except ValueError:
        return "an unknown time"


def _name_subject(run: RunOverview) -> str:
    cases = [f"{suite.name}/{case}" for suite in run.suites for case in suite.cases]
    names = cases if len(cases) == 1 else [suite.name for suite in run.suites]
    return start_of(join_names(names, 1), _LONGEST_NAMES)


def _count_cases(run: RunOverview) -> str:
    return f"{run.count('passed', 'failed', 'error'):,} of {run.cases_found:,}"


def _notes(run: RunOverview) -> str:
    notes = {
        "interrupted": run.interrupted,
        f"shard {run.shard}": run.shard,
        "triggers": any(suite.triggers_only for suite in run.suites),
        "no new attempt": run.trials and run.reused == run.trials,
    }
    return ", ".join(note for note, applies in notes.items() if applies)
