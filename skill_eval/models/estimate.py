"""What a run would do and about what it would cost. A price that is unknown is None, never 0."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from skill_eval.models.trial import TrialId

Action = Literal["run", "regrade", "reuse"]
Payee = Literal["agent", "judge", "simulated user"]
Basis = Literal["stored", "repriced", "assumed"]
"""Where the tokens come from: the suite's stored trials, those of another model, or an assumption."""


@dataclass(frozen=True)
class Charge:
    payee: Payee
    model: str
    """Or the agent's name, where its model is not known."""
    usd: float | None
    basis: Basis


def total_usd(charges: Iterable[Charge]) -> float | None:
    """None if any price is unknown, since part of a cost would mislead."""
    charges = list(charges)
    return None if any(charge.usd is None for charge in charges) else known_usd(charges)


def known_usd(charges: Iterable[Charge]) -> float:
    return sum(charge.usd for charge in charges if charge.usd is not None)


@dataclass(frozen=True)
class TrialEstimate:
    id: TrialId
    label: str
    action: Action
    charges: tuple[Charge, ...]
    """What this run would pay for it."""
    fresh_charges: tuple[Charge, ...]
    """What it would cost with nothing reused, which is what one more trial like it costs."""
    is_certain: bool = True
    """False where `--trials auto` may stop before it."""
    triggers_only: bool = False


@dataclass(frozen=True)
class SuiteEstimate:
    name: str
    trials: tuple[TrialEstimate, ...]
    extra_charges: tuple[Charge, ...] = ()
    """For the questions that look across trials: comparative judging and `--suggest`."""

    @property
    def charges(self) -> list[Charge]:
        return [*(charge for trial in self.trials for charge in trial.charges), *self.extra_charges]


@dataclass(frozen=True)
class Estimate:
    suites: tuple[SuiteEstimate, ...]

    @property
    def trials(self) -> list[TrialEstimate]:
        return [trial for suite in self.suites for trial in suite.trials]

    @property
    def charges(self) -> list[Charge]:
        return [charge for suite in self.suites for charge in suite.charges]

    @property
    def usd(self) -> float | None:
        return total_usd(self.charges)

    @property
    def least_usd(self) -> float | None:
        """If `--trials auto` stops at its first look."""
        return total_usd(charge for trial in self.trials if trial.is_certain for charge in trial.charges)


Origin = Literal["baseline", "min-lift", "base-ref", "variant", "suite"]
"""The setting that added a variant, or `suite` for one that the suite declares."""


@dataclass(frozen=True)
class SmallComparisons:
    """The comparisons of a plan that can reach no verdict, however large the difference."""

    by_suite: dict[str, dict[str, int | None]]
    """The variants that each suite is compared with in vain, each with the trials a case that it needs."""
    usd: float | None
    """What the trials of those variants cost."""
    origins: tuple[Origin, ...]
    large_enough: int
    """How many other comparisons come from the same settings, and would go with them."""
    pooled: tuple[str, ...]
    """The variants against which the comparison over all suites can still reach a verdict."""
    needed_trials: int | None
    """For each case, so that all can conclude. None if none has a case to compare."""
    needed_usd: float | None
    """What the whole run would cost with that many."""
    own_trials: tuple[str, ...]
    """The suites among them in which a case sets too few trials of its own, which `--trials` does not change."""
