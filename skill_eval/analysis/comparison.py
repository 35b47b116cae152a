"""A contest as a reader gets it: the figures, and the finding in one plain sentence."""

from skill_eval.analysis import spending
from skill_eval.analysis.effects import assertion_effects, broken_cases
from skill_eval.analysis.estimates import (
    TOLERANCE,
    difference_interval,
    mean,
    mean_of_known,
    percent,
    reaches,
    rounded,
)
from skill_eval.analysis.models import name_models, pairs_on_different_models, recorded_models
from skill_eval.analysis.pairing import Pair, Pairing
from skill_eval.analysis.verdicts import ERROR_RATE, Contest, Decision
from skill_eval.analysis.wording import in_points, p_text
from skill_eval.english import join_names, pluralize
from skill_eval.models.results import Comparison


def compare(contest: Contest) -> Comparison:
    pairing, decision = contest.pairing, contest.decision
    low, high = difference_interval(pairing.samples) if decision else (None, None)
    # On different models, no single case or assertion speaks of the variants either.
    is_fair = contest.left_open_by != "models"
    broken = broken_cases(pairing) if is_fair else ()
    finding = _finding(contest, decision) if decision else _why_not_compared(pairing)
    return Comparison(
        subject=pairing.subject,
        against=pairing.against,
        subject_score=percent(mean_of_known(mean(case.subject) for case in pairing.samples)),
        against_score=percent(mean_of_known(mean(case.against) for case in pairing.samples)),
        delta=percent(decision.delta) if decision else None,
        low=percent(low),
        high=percent(high),
        p_value=_significant_digits(decision.p_value) if decision else None,
        adjusted_p_value=_significant_digits(decision.adjusted_p) if decision else None,
        verdict=contest.verdict,
        left_open_by=contest.left_open_by,
        model=name_models(cell for pair in pairing.scored for cell in pair),
        cases=len(pairing.scored),
        unscored_cases=tuple(pairing.unscored),
        sentence="; ".join([finding, *_remarks(pairing, broken)]) + ".",
        cost_delta_usd=_extra(spending.cost, pairing),
        tokens_delta=_extra(spending.tokens, pairing),
        duration_delta_s=_extra(spending.duration, pairing),
        broken_cases=broken,
        effects=assertion_effects(pairing) if is_fair else (),
    )


def _significant_digits(p_value: float) -> float:
    return float(f"{p_value:.6g}")


def _extra(meter: spending.Meter, pairing: Pairing) -> float | None:
    """How much more a trial of the subject uses, case by case, so that errors cannot tilt it."""

    def difference(pair: Pair) -> float | None:
        subject, against = (spending.average(meter, cell.scored) for cell in pair)
        return None if subject is None or against is None else subject - against

    return rounded(mean_of_known(map(difference, pairing.scored)))


def _why_not_compared(pairing: Pairing) -> str:
    why = "no case was scored under both" if pairing.pairs else "no case applies to both"
    return f"{pairing.subject} could not be compared with {pairing.against}: {why}"


def _finding(contest: Contest, decision: Decision) -> str:
    subject, against = contest.pairing.subject, contest.pairing.against
    cases, gap = pluralize(len(contest.pairing.scored), "case"), in_points(decision.delta)
    if contest.left_open_by == "models":
        return _different_models(contest.pairing)
    if contest.verdict != "unclear":
        return f"{subject} is {decision.verdict} than {against} by {gap} over {cases} ({p_text(decision.p_value)})"
    if abs(decision.delta) < TOLERANCE:
        return f"{subject} and {against} tie over {cases}: {_meaning_of_tie(contest.pairing)}"
    side = "above" if decision.delta > 0 else "below"
    return f"{subject} scores {gap} {side} {against} over {cases}, {_why_unclear(contest, decision)}"


def _different_models(pairing: Pairing) -> str:
    pairs = pairs_on_different_models(pairing)
    ours = join_names(recorded_models(pair.subject for pair in pairs))
    theirs = join_names(recorded_models(pair.against for pair in pairs))
    return (
        f"There is no verdict: {pairing.subject} ran on {ours} and {pairing.against} on {theirs} "
        f"in {pluralize(len(pairs), 'case')}, although both asked for the same model. "
        "Give --model a full model name, or give each variant its own model if they are meant to differ"
    )


def _meaning_of_tie(pairing: Pairing) -> str:
    if not pairing.without_timeouts.scored:
        return "in each of them one side always ran out of time, so they show nothing of the difference"
    values = [value for case in pairing.samples for value in case.subject + case.against]
    if reaches(min(values), 1):
        return "both meet every assertion, so these cases show no difference between them"
    if max(values) == 0:
        return "neither earns any credit, so these cases show no difference between them"
    if any(abs(case.difference) > TOLERANCE for case in pairing.samples):
        return "gains in some cases cancel losses in others"
    return "each case scores the same under both"


def _why_unclear(contest: Contest, decision: Decision) -> str:
    if contest.left_open_by == "timeouts":
        timeouts = pluralize(contest.pairing.timeouts(), "trial")
        return f"but that rests on {timeouts} that ran out of time, so there is no verdict"
    if not reaches(ERROR_RATE, decision.p_value):
        if contest.is_too_small:
            return "but so few trials cannot tell that from chance"
        return f"which could be chance ({p_text(decision.p_value)})"
    allowances = [
        *(["repeated looks"] if contest.pairing.sheet.look else []),
        *([f"{len(contest.rivals) + 1} suites"] if contest.rivals else []),
    ]
    return (
        f"which could be chance ({p_text(decision.adjusted_p)} after allowing for {join_names(allowances)})"
    )


def _remarks(pairing: Pairing, broken: tuple[str, ...]) -> list[str]:
    remarks = []
    if broken:
        remarks.append(
            f"{join_names(broken)} passed every trial under {pairing.against} and none under {pairing.subject}"
        )
    if pairing.scored and pairing.unscored:
        remarks.append(f"left out as unscored: {join_names(pairing.unscored)}")
    return remarks
