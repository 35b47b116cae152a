"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warn", "FAIL", "skip"]


@dataclass(frozen=True)
class Diagnosis:
    status: Status
    subject: str
    text: str
    """What was found, and the fix if it needs one."""
    cost_usd: float | None = 0
    """None where the agent does not report it."""

    def __str__(self) -> str:
        return f"{self.status:<5} {self.subject:<8} {' '.join(self.text.split())}"
