"""Whether a suite passes. A rule that errors or unrun trials could tip either way is inconclusive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from skill_eval.analysis.estimates import mean, mean_of_known, reaches, weighted_mean
from skill_eval.analysis.net_gain import NetResult
from skill_eval.analysis.scoresheet import Cell, Scoresheet
from skill_eval.analysis.verdicts import Contest, Decision
from skill_eval.analysis.wording import in_percent, in_points
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Status
from skill_eval.models.suite import BASE

SEVERITY: tuple[Status, ...] = ("passed", "inconclusive", "failed")


class Ruling(NamedTuple):
    """What one rule of the gate found."""

    status: Status
    sentence: str


def gravest(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=SEVERITY.index, default="passed")


def apply_gate(sheet: Scoresheet, contests: Sequence[Contest], net: NetResult | None) -> list[Ruling]:
    """The rulings that are worth a sentence, the gravest first."""
    cells = sheet.column(sheet.subject)
    if not cells:
        return [Ruling("inconclusive", "No case was run.")]
    against = {contest.pairing.against: contest for contest in contests}
    rulings = [_net_gain(net) if net else _threshold(sheet, cells), *_required(cells), *_limits(sheet, cells)]
    rulings += _same_models(contests)
    if BASE in against:
        rulings += _not_worse(against[BASE])
    if (points := sheet.suite.settings.min_lift) is not None:
        rulings.append(_lift(against.get(sheet.baseline or ""), points / 100))
    return sorted(rulings, key=lambda ruling: -SEVERITY.index(ruling.status))


def _net_gain(net: NetResult) -> Ruling:
    if net.verdict is None:
        return Ruling("inconclusive", net.sentence)
    return Ruling("failed" if net.verdict == "regressed" else "passed", net.sentence)


def _threshold(sheet: Scoresheet, cells: Sequence[Cell]) -> Ruling:
    threshold, by_cases = sheet.suite.settings.pass_threshold, sheet.suite.settings.gate == "cases"
    figure, measure = ("share of passed cases", _case_share) if by_cases else ("pass rate", _rate)
    lowest, highest, limit = measure(cells, 0), measure(cells, 1), f"the threshold of {in_percent(threshold)}"
    partial = lowest < highest
    if not any(cell.scored for cell in cells):
        return Ruling("inconclusive", "No case was scored, so nothing was measured.")
    if reaches(lowest, threshold):
        value = ("at least " if partial else "") + in_percent(lowest, beside=threshold)
        return Ruling("passed", f"The {figure} is {value}, which meets {limit}.")
    if not reaches(highest, threshold):
        value = ("at most " if partial else "") + in_percent(highest, beside=threshold)
        return Ruling("failed", f"The {figure} is {value}, under {limit}.")
    span = f"from {in_percent(lowest, beside=threshold)} to {in_percent(highest, beside=threshold)}"
    return Ruling("inconclusive", f"Unscored cases leave the {figure} anywhere {span}, against {limit}.")


def _rate(cells: Sequence[Cell], unscored_as: float) -> float:
    return weighted_mean((unscored_as if cell.credit is None else cell.credit, cell.weight) for cell in cells)


def _case_share(cells: Sequence[Cell], unscored_as: float) -> float:
    return mean(unscored_as if cell.status == "error" else cell.status == "passed" for cell in cells)


def _required(cells: Sequence[Cell]) -> Iterator[Ruling]:
    required = [cell for cell in cells if cell.case.required]
    if failed := [cell.case.id for cell in required if cell.status == "failed"]:
        yield Ruling("failed", f"A required case failed: {join_names(failed)}.")
    if unscored := [cell.case.id for cell in required if not cell.scored]:
        yield Ruling("inconclusive", f"A required case has no score: {join_names(unscored)}.")
    if doubtful := [cell.case.id for cell in required if cell.scored and cell.status == "error"]:
        yield Ruling("inconclusive", f"Most trials of a required case were errors: {join_names(doubtful)}.")


def _limits(sheet: Scoresheet, cells: Sequence[Cell]) -> Iterator[Ruling]:
    gate = sheet.suite.gate
    if gate.min_scorecard:
        yield from _floor(cells, "The scorecard", _scorecard, gate.min_scorecard)
    if gate.min_pass_at_1:
        yield from _floor(cells, "pass@1", _pass_share, gate.min_pass_at_1)
    if (most := gate.max_instability) is not None:
        yield from _instability(cells, most)


def _instability(cells: Sequence[Cell], most: float) -> Iterator[Ruling]:
    # pass@1 less pass^n, which is 0 for a case that always passes or always fails.
    gaps = _measured(cells, lambda cell: _pass_share(cell) if cell.flaky else 0)
    if unstable := [case for case, gap in gaps.items() if gap is not None and not reaches(most, gap)]:
        yield Ruling("failed", f"The instability gap is over {in_percent(most)} in {join_names(unstable)}.")
    if most < 1 and (unknown := [case for case, gap in gaps.items() if gap is None]):
        limit = f"The instability gap must stay within {in_percent(most)}"
        yield Ruling("inconclusive", f"{limit}, and is unknown in {join_names(unknown)}.")


def _measured(cells: Sequence[Cell], read: Callable[[Cell], float | None]) -> dict[str, float | None]:
    """A figure for each case. It is unknown where most trials were errors, since one case decides the gate."""
    return {cell.case.id: read(cell) if cell.scored and not cell.is_mostly_errors else None for cell in cells}


def _floor(
    cells: Sequence[Cell], name: str, read: Callable[[Cell], float | None], least: float
) -> Iterator[Ruling]:
    values = _measured(cells, read)
    if under := [case for case, value in values.items() if value is not None and not reaches(value, least)]:
        yield Ruling("failed", f"{name} is under {in_percent(least)} in {join_names(under)}.")
    if unknown := [case for case, value in values.items() if value is None]:
        yield Ruling(
            "inconclusive", f"{name} must reach {in_percent(least)}, and is unknown in {join_names(unknown)}."
        )


def _scorecard(cell: Cell) -> float | None:
    """An agent that did not finish earned nothing. A scorecard that broke is unknown."""
    return mean_of_known(trial.scorecard if trial.attempt.transcript.finished else 0 for trial in cell.scored)


def _pass_share(cell: Cell) -> float | None:
    return cell.passes / len(cell.scored) if cell.scored else None


def _same_models(contests: Sequence[Contest]) -> Iterator[Ruling]:
    for contest in contests:
        if contest.left_open_by == "models":
            sides = f"{contest.pairing.subject} and {contest.pairing.against}"
            yield Ruling("inconclusive", f"{sides} ran on different models, so they cannot be compared.")


def _not_worse(contest: Contest) -> Iterator[Ruling]:
    pairing = contest.pairing
    if contest.left_open_by == "models":
        return
    if contest.verdict == "worse":
        yield Ruling("failed", f"{pairing.subject} is worse than {BASE}.")
    elif contest.left_open_by == "timeouts" or _may_hide_a_regression(contest):
        yield _out_of_time(contest, f"is worse than {BASE}")
    elif pairing.lost_trials and (
        not pairing.scored or contest.supposing(pairing.at_worst()).verdict == "worse"
    ):
        yield _undecided(contest, f"is worse than {BASE}")


def _may_hide_a_regression(contest: Contest) -> bool:
    """Whether timeouts may. Those under the other variant flatter the subject."""
    if not contest.pairing.timeouts():
        return False
    in_time = contest.decision_without_timeouts
    return in_time is None or (in_time.verdict == "worse" and contest.pairing.timeouts(BASE) > 0)


def _lift(contest: Contest | None, least: float) -> Ruling:
    if contest is None or not contest.pairing.pairs:
        return Ruling(
            "inconclusive", "min-lift needs a baseline and a case to compare with it. Add --baseline."
        )
    pairing = contest.pairing
    claim = f"better than {pairing.against}" + (f" by at least {in_points(least)}" if least else "")

    def lifts(decision: Decision | None) -> bool:
        return decision is not None and decision.verdict == "better" and reaches(decision.delta, least)

    if contest.left_open_by == "models":
        return Ruling("inconclusive", f"It is open whether {pairing.subject} is {claim}.")
    if contest.left_open_by == "timeouts" or _timeouts_decide(contest, lifts):
        return _out_of_time(contest, f"is {claim}")
    answers = {lifts(contest.decision)}
    if pairing.lost_trials:
        answers |= {lifts(contest.supposing(samples)) for samples in (pairing.at_worst(), pairing.at_best())}
    if len(answers) > 1 or not pairing.scored:
        return _undecided(contest, f"is {claim}")
    if True in answers:
        return Ruling("passed", f"{pairing.subject} is {claim}.")
    return Ruling("failed", f"{pairing.subject} was not shown to be {claim}, which min-lift asks.")


def _timeouts_decide(contest: Contest, lifts: Callable[[Decision | None], bool]) -> bool:
    """Whether the lift is shown only through the baseline's timeouts, or missed only through the subject's."""
    pairing = contest.pairing
    if lifts(contest.decision):
        return pairing.timeouts(pairing.against) > 0 and not lifts(contest.decision_without_timeouts)
    if not pairing.timeouts(pairing.subject):
        return False
    return contest.decision_without_timeouts is None or lifts(
        contest.supposing(pairing.without_timeouts.at_best())
    )


def _out_of_time(contest: Contest, claim: str) -> Ruling:
    return Ruling("inconclusive", f"Timeouts leave it open whether {contest.pairing.subject} {claim}.")


def _undecided(contest: Contest, claim: str) -> Ruling:
    lost = pluralize(contest.pairing.lost_trials, "unscored trial")
    return Ruling("inconclusive", f"With {lost}, it is open whether {contest.pairing.subject} {claim}.")
