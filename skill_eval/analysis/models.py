"""Which models the agent ran on, and whether two variants differ in that although nobody asked for it."""

from collections.abc import Iterable

from skill_eval.analysis.pairing import Pair, Pairing
from skill_eval.analysis.scoresheet import Cell
from skill_eval.models.suite import Suite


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
        if _asked_for(pairing.sheet.suite, pair.subject) == _asked_for(pairing.sheet.suite, pair.against):
            found.append(pair)
    return found


def _asked_for(suite: Suite, cell: Cell) -> tuple[object, ...]:
    """Everything by which a variant or its case chooses a model."""
    case, settings = cell.case, suite.settings_for(cell.case)
    variant = case.under(next(each for each in suite.variants if each.name == cell.variant))
    variables = case.env | variant.env | case.agent_env | variant.agent_env
    return (
        variant.agent or case.agent or settings.agent,
        variant.program or case.program,
        variant.model or case.model or settings.model,
        variant.skill and variant.skill.model,
        {name: value for name, value in variables.items() if "MODEL" in name.upper()},
    )
