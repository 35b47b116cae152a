"""What `prove` found out about one case."""

from typing import Literal

from skill_eval.models.base import FrozenModel, Source

ProofVerdict = Literal["proven", "no solution", "judge", "trigger", "unsound", "error"]


class Proof(FrozenModel):
    name: str
    source: Source
    at_best: ProofVerdict
    """The verdict unless something is found."""
    passed_by: tuple[str, ...] = ()
    """The null agents that pass the case, whatever a judge would say."""
    left_to_judge: tuple[str, ...] = ()
    """The null agents that only the criteria can stop."""
    solution_faults: tuple[str, ...] = ()
    never_failed: tuple[str, ...] = ()
    untried: tuple[str, ...] = ()
    """Checks that the solution was excused from, since it makes no tool calls."""
    errors: tuple[str, ...] = ()

    @property
    def verdict(self) -> ProofVerdict:
        if self.passed_by or self.solution_faults:
            return "unsound"
        return "error" if self.errors else self.at_best
