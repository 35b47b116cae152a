"""The history: one small record for each run, and the trends that are found in the records.

A thousand records of fifty skills are read at once, so their parts are plain dictionaries and not models.
"""

import struct
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, FiniteFloat
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12.

HISTORY = "history"
HISTORY_PAGE = "history.html"
HISTORY_FORMAT = 1
SCRIPTED_MARK = " (scripted)"
"""Ends the agent's name in a run of the demo."""

Partial = Literal["interrupted", "budget", "filtered", "path"]
"""Why a run of a suite is not a whole one. With `path`, it may be: it was given a file or a subfolder."""
Change = Literal["cases", "model", "judge", "agent", "subject", "version"]
"""What differs from the run before, besides the skill."""

Percent = Annotated[float, Field(ge=-100, le=100)]
Time = Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT")]
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]

TRIAL = struct.Struct(">4s4sBBB")
"""A scored trial: its case's digest, its attempt's id, its credit in percent, its weight, and whether it passed."""
Scores = Annotated[str, Field(pattern=rf"^(?:[0-9a-f]{{{2 * TRIAL.size}}} ?)*$")]


class SuiteRun(TypedDict):
    """One suite in one run. `docs/history.md` describes each field."""

    suite: str
    started_at: Time
    commit: Commit | None
    parent: Commit | None
    committed_at: Time | None
    dirty: bool
    skill_digest: str
    cases_digest: str
    agent: str
    version_digest: str
    model: str | None
    judge: str | None
    subject: str
    triggers_only: bool
    partial: Partial | None
    pass_rate: Percent | None
    lift: Percent | None
    recall: Percent | None
    false_trigger_rate: Percent | None
    cost_usd: FiniteFloat | None
    cases: int
    unscored_cases: int
    errors: int
    scores: Scores
    """The subject's scored trials, each a `TRIAL` in hexadecimal."""


class Record(TypedDict):
    format: int
    suites: list[SuiteRun]


class Point(NamedTuple):
    """A run in a trend."""

    run: SuiteRun
    partial: Partial | None
    rate: float | None
    """None is a gap: the run was partial, or a case had no score."""
    changes: tuple[Change, ...]


@dataclass(frozen=True)
class Drop:
    """A fall in the pass rate. Its runs are indexes into the trend's points."""

    last_good: int
    first_bad: int
    last_bad: int
    before: float
    after: float
    """Like `before`, in percent, over the cases that both sides have."""
    p_value: float | None
    """Corrected for every place at which it could have begun. None if there were too few trials to test it."""
    after_run: int
    until_run: int
    """It began after the one and no later than the other. They are wider apart where the noise leaves doubt."""
    skipped_commits: bool
    """Commits that no run measured lie between `last_good` and `first_bad`."""
    skill_changed: bool
    changes: tuple[Change, ...]
    """What else changed where it began. With any, it is not put down to the skill."""
    recovered: int | None
    is_outdated: bool
    """The latest runs have other cases, or another model or judge, so they say nothing of it."""

    @property
    def is_open(self) -> bool:
        return self.recovered is None and not self.is_outdated


@dataclass(frozen=True)
class Trend:
    suite: str
    triggers_only: bool
    points: tuple[Point, ...]
    """In the order of their commits."""
    drops: tuple[Drop, ...] = ()
    new_trials: tuple[int, ...] = ()
    """For each point, the trials that count in it and in no earlier one. Empty until drops are looked for."""

    @property
    def latest(self) -> Point | None:
        return next((point for point in reversed(self.points) if point.rate is not None), None)
