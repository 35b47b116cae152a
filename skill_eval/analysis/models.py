"""Which models the agent ran on, and whether two variants differ in that although nobody asked for it."""

from collections.abc import Iterable

from skill_eval.analysis.pairing import Pair, Pairing
from skill_eval.analysis.scoresheet import Cell


def recorded_models(cells: Iterable[Cell]) -> list[str]:
    """Those of the scored trials. Not every agent records one."""
    models = {trial.attempt.transcript.model for cell in cells for trial in cell.scored}
    return sorted(filter(None, models))


def name_models(cells: Iterable[Cell]) -> str | None:
    return ", ".join(recorded_models(cells)) or None


def pairs_on_different_models(pairing: Pairing) -> list[Pair]:
    """The cases whose two sides asked for one model and did not get one."""
    found = []
    for pair in pairing.scored:
        if not all(recorded_models([cell]) for cell in pair) or len(recorded_models(pair)) == 1:
            continue
        requested = pair.case.requested_models
        if requested.get(pairing.subject) == requested.get(pairing.against):
            found.append(pair)
    return found
