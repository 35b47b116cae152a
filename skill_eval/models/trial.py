"""One case, run once under one variant: an attempt and its grades, which are stored apart."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from skill_eval.models.base import FORMAT, FrozenModel
from skill_eval.models.scorecard import Scorecard
from skill_eval.models.transcript import Transcript, Usage

DID_NOT_COMPLETE = "Run did not complete"
NOT_NAMED = "no criterion named it when the attempt was made; `skill-eval run` makes a new one"
WITHHELD_INPUT = "the judge is not shown a skill's files or a variant's configuration"

ReadBlob = Callable[[str], bytes | None]
"""Gives the stored bytes that have this digest, if they are still there."""


class TrialId(NamedTuple):
    """What tells one trial of a run from the others."""

    suite: str
    case: str
    variant: str
    index: int  # type: ignore[assignment]  # It hides `tuple.index`, which nothing needs.


class FileChange(FrozenModel):
    path: str
    kind: Literal["added", "modified", "removed"]
    size: int = 0
    blob: str | None = None
    """The digest of the stored content."""
    before: str | None = None
    """The digest of the stored content as it was before the run."""
    link: str | None = None
    """Where it points, if it is a link. Links are never followed."""
    not_kept: str | None = None
    """Why the content was not stored."""


class InputFile(FrozenModel):
    """A file that was in the workspace when the agent started."""

    path: str
    size: int = 0
    blob: str | None = None
    """The digest of the stored content."""
    not_kept: str | None = None
    """Why the content was not stored."""


class Inputs(FrozenModel):
    """What the case gave the agent besides the prompt. It is kept with the attempt, since the case may change."""

    system_prompt: str | None = None
    """The case's own, and never a variant's."""
    files: tuple[InputFile, ...] = ()
    unlisted: int = 0
    """How many more files there were."""


class MockCall(FrozenModel):
    command: str
    args: tuple[str, ...]
    matched: bool


class Attempt(FrozenModel):
    id: str | None = None
    """Random, since two attempts can be alike in all else. None in one that an earlier release stored."""
    transcript: Transcript
    changes: tuple[FileChange, ...] = ()
    inputs: Inputs | None = None
    """None where they were not recorded."""
    mock_calls: tuple[MockCall, ...] = ()
    duration_s: float = 0
    """The agent's own time, without queueing and API back-off."""
    user_usage: Usage | None = None
    """What the simulated user cost."""
    no_shell_reason: str | None = None
    """Why the agent had no shell, where a machine with a sandbox would have given it one."""

    @property
    def blobs(self) -> set[str]:
        digests = [digest for change in self.changes for digest in (change.blob, change.before)]
        if self.inputs:
            digests += [file.blob for file in self.inputs.files]
        return set(filter(None, digests))


class Part(FrozenModel):
    text: str
    passed: bool


class GradeLabel(FrozenModel):
    """The label that gave a verdict, and what the judge had said."""

    file: str
    note: str = ""
    changed: bool
    """False when the label agrees with the judge."""
    judge_passed: bool | None
    judge_score: float | None = None
    judge_reason: str = ""
    judge_evidence: str = ""


class Grade(FrozenModel):
    """The verdict on one assertion. With `error` set the grader broke, and `passed` is None."""

    id: str
    text: str
    passed: bool | None
    evidence: str = ""
    reason: str = ""
    score: float | None = None
    """Only for a criterion that is graded on a scale."""
    weight: float = 1
    compared: bool = True
    judged: bool = False
    """Whether a model gave it, and not a check."""
    verified: bool = True
    """False when the judge's quote is not in the record."""
    parts: tuple[Part, ...] = ()
    scorecard: Scorecard | None = None
    timed_out: bool = False
    """The check ran out of time. Another try might not, so the verdict is never reused."""
    error: str | None = None
    error_cause: Literal["harness", "task"] | None = None
    label: GradeLabel | None = None
    """Set where the verdict is a label's. Never in a stored trial, which keeps the judge's own."""

    @property
    def is_unverified_pass(self) -> bool:
        return bool(self.passed) and not self.verified


class Fault(FrozenModel):
    """Why a trial has no score."""

    message: str
    cause: Literal["harness", "task"] = "harness"
    over_budget: bool = False
    """It was left unrun or cut short by `--max-cost`."""
    timed_out: bool = False
    """Its time ran out while the API was silent."""


class Trial(FrozenModel):
    format: int = FORMAT
    suite: str
    case: str
    variant: str
    index: int

    attempt: Attempt | None = None
    grades: tuple[Grade, ...] = ()
    """One for each assertion. Empty in a trigger-only case."""
    fault: Fault | None = None
    """Set whenever the attempt or any weighted grade broke."""

    agent: str = "claude-code"
    triggered: bool | None = None
    """None where no skill is installed or the agent cannot show it."""
    expected_trigger: bool | None = None
    """What `triggered` should be. None where the trigger is not under test."""

    reused: bool = False
    """Whether the attempt came from the cache."""
    judge_usage: Usage | None = None
    """What these grades cost when they were made."""
    spent: Usage | None = None
    """What this run paid for the trial: agent, simulated user and judge, retries included."""
    saved: Usage | None = None
    """What the reused attempt and grades cost when they were made."""
    notes: tuple[str, ...] = ()
    """What a reader should know, such as that the judge's record was shortened."""
    workspace: Path | None = None
    """Where `--keep-workspace` left the folder."""
    attempt_key: str | None = None
    grade_keys: dict[str, str] = {}
    """By assertion id. They tell `regrade` what has changed."""
    judges: dict[str, str] = {}
    """By criterion id, the model that was to grade it. Empty in a trial that an earlier version stored."""

    @property
    def id(self) -> TrialId:
        return TrialId(self.suite, self.case, self.variant, self.index)

    @property
    def attempt_id(self) -> str:
        """The same wherever the attempt is reused, and different for any other. Empty with no attempt."""
        if self.attempt is None:
            return ""
        if self.attempt.id:
            return self.attempt.id
        facts = (self.attempt_key, self.attempt.duration_s, self.attempt.transcript.output)
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
