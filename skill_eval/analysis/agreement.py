"""Compares a judge's verdicts with labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from skill_eval.analysis.statistics import percent, rounded, wilson_interval
from skill_eval.models.calibration import Agreement, Calibration, JudgedLabel

FEWEST_LABELS = 20
"""With fewer, even a judge that agrees with every one may be wrong one time in six."""
_MOST_WITHOUT_VERDICT = 0.1


def summarize(judged: Sequence[JudgedLabel], **facts: Any) -> Calibration:
    """`facts` are the fields of `Calibration` that the verdicts do not give."""
    overall = measure_agreement(judged)
    kinds = {}
    for kind in dict.fromkeys(each.kind for each in judged if each.kind):
        kinds[kind] = measure_agreement([each for each in judged if each.kind == kind])
    caveats = []
    if overall.without_verdict > _MOST_WITHOUT_VERDICT * len(judged):
        caveats.append("many_without_verdict")
    if 0 < overall.total < FEWEST_LABELS:
        caveats.append("few_labels")
    if overall.total and not (overall.labelled_pass and overall.labelled_fail):
        caveats.append("one_sided")
    return Calibration.model_validate(
        {
            **dict(overall),
            "status": "measured" if overall.total >= max(overall.without_verdict, 1) else "inconclusive",
            "judges": sorted({each.judge for each in judged}),
            "kinds": kinds,
            "unverified_passes": sum(each.verdict == "pass" and not each.verified for each in judged),
            "caveats": caveats,
            "disagreements": [each for each in judged if each.has_verdict and each.verdict != each.label],
            "unanswered": [each for each in judged if not each.has_verdict],
            **facts,
        }
    )


def measure_agreement(judged: Sequence[JudgedLabel]) -> Agreement:
    counts = Counter((each.label, each.verdict) for each in judged)
    true_passes, false_fails = counts["pass", "pass"], counts["pass", "fail"]
    true_fails, false_passes = counts["fail", "fail"], counts["fail", "pass"]
    labelled_pass, labelled_fail = true_passes + false_fails, true_fails + false_passes
    total, agreed = labelled_pass + labelled_fail, true_passes + true_fails
    low, high = wilson_interval(total, agreed) if total else (None, None)

    # Cohen's kappa, with both of its shares multiplied by the square of the total.
    by_chance = labelled_pass * (true_passes + false_passes) + labelled_fail * (true_fails + false_fails)
    kappa = _divide(agreed * total - by_chance, total**2 - by_chance)
    return Agreement(
        total=total,
        agreed=agreed,
        agreement=percent(_divide(agreed, total)),
        low=percent(low),
        high=percent(high),
        false_passes=false_passes,
        labelled_fail=labelled_fail,
        false_pass_rate=percent(_divide(false_passes, labelled_fail)),
        false_fails=false_fails,
        labelled_pass=labelled_pass,
        false_fail_rate=percent(_divide(false_fails, labelled_pass)),
        kappa=rounded(kappa, 3),
        not_shown=sum(each.verdict == "not_shown" for each in judged),
        errors=sum(each.verdict == "error" for each in judged),
    )


def _divide(part: int, whole: int) -> float | None:
    return part / whole if whole else None
