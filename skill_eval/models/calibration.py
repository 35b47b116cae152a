"""How well a judge agrees with labels. `calibration.json` is this, as JSON. An unknown figure is None, never 0."""

from typing import Literal

from skill_eval.models.base import FrozenModel, Source
from skill_eval.models.transcript import Usage

CALIBRATION_FORMAT = 1


class JudgedLabel(FrozenModel):
    """One labelled criterion, and what the judge said of it."""

    name: str
    """The trial, or the bundled run."""
    criterion: str
    kind: str | None = None
    """Only in the bundled set."""
    source: Source
    label: Literal["pass", "fail"]
    note: str = ""
    """The label's reason."""
    judge: str
    verdict: Literal["pass", "fail", "not_shown", "error"]
    reason: str = ""
    """The judge's reason, or why there is no verdict."""
    evidence: str = ""
    verified: bool = True
    """False when the judge's quote is not in the record."""

    @property
    def has_verdict(self) -> bool:
        return self.verdict in ("pass", "fail")


class Agreement(FrozenModel):
    """Over the criteria that the judge passed or failed. Rates are in percent."""

    total: int
    agreed: int
    agreement: float | None
    low: float | None
    high: float | None
    """The 95% Wilson interval of `agreement`."""
    false_passes: int
    labelled_fail: int
    false_pass_rate: float | None
    false_fails: int
    labelled_pass: int
    false_fail_rate: float | None
    kappa: float | None
    """Cohen's. None where the labels and the judge all give one and the same verdict."""
    not_shown: int
    errors: int
    """Neither these nor `not_shown` are part of `total`."""

    @property
    def without_verdict(self) -> int:
        return self.not_shown + self.errors


class _Versioned(FrozenModel):
    format: int = CALIBRATION_FORMAT


# This order puts `format` first in the file. `runner/ownership.py` recognises the file by how it starts.
class Calibration(Agreement, _Versioned):
    status: Literal["measured", "inconclusive"]
    """Inconclusive when most criteria got no verdict."""
    interrupted: bool = False
    labels: Literal["own", "bundled"]
    model_labelled: bool
    """True for the bundled set."""
    judges: tuple[str, ...]
    kinds: dict[str, Agreement] = {}
    unverified_passes: int = 0
    """Passes on a quote that is not in the record. They count as passes, as they do in a run."""
    reused: int = 0
    """Criteria whose answer came from the cache."""
    spent: Usage
    saved: Usage
    """What the reused answers cost when they were made."""
    caveats: tuple[Literal["few_labels", "many_without_verdict", "one_sided"], ...] = ()
    notes: tuple[str, ...] = ()
    disagreements: tuple[JudgedLabel, ...]
    unanswered: tuple[JudgedLabel, ...]
