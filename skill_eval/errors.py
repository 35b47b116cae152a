"""Every error that skill-eval raises on purpose, and the exit code that goes with it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from skill_eval.models.base import Problem

EXIT_CODES = {"passed": 0, "failed": 1, "inconclusive": 3}
EXIT_INTERRUPTED = 130


class SkillEvalError(Exception):
    """An error whose message names the place, the cause and the fix. Shown with no traceback."""

    exit_code = EXIT_CODES["inconclusive"]


class InputError(SkillEvalError):
    """Bad input or usage, or nothing to run. Nothing was spent."""

    exit_code = 2

    def __init__(self, *problems: Problem | str) -> None:
        super().__init__("\n".join(map(str, problems)))
        self.problems = tuple(problem for problem in problems if not isinstance(problem, str))


class MissingCredentialsError(InputError):
    """There is no way to reach the model."""


class TrialError(SkillEvalError):
    """Something other than the skill broke. The trial becomes an `error` and gets no score."""

    cause: Literal["harness", "task"] = "harness"


class TransientError(TrialError):
    """An infrastructure fault that may go away on a retry."""


class RateLimitError(TransientError):
    """The API asked for fewer requests."""

    def __init__(self, message: str, wait_s: float | None = None) -> None:
        super().__init__(message)
        self.wait_s = wait_s


class SilentApiError(TransientError):
    """The trial's time ran out while the API was silent, so the time-out says nothing of the agent."""

    @classmethod
    def after(cls, silent_s: float, limit_s: float) -> SilentApiError:
        return cls(
            f"The time ran out ({limit_s:g} s) while the API was silent: it sent nothing for {silent_s:.1f} s. "
            "Run again, or raise --timeout if this model is slow to answer."
        )


class OverBudgetError(TrialError):
    """`--max-cost` leaves no room for this work."""

    def __init__(self, message: str = "It passed its share of --max-cost.") -> None:
        super().__init__(message)


class FatalError(TrialError):
    """A fault that every other trial would hit too, such as a rejected key. It stops the run."""


class BrokenCaseError(TrialError):
    """The case itself is broken: its fixture, its setup, or a check that cannot start."""

    cause = "task"


class CancelledError(Exception):
    """The run is stopping, so work in flight is dropped."""
