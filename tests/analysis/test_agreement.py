import pytest

from skill_eval.analysis.agreement import measure_agreement, summarize
from skill_eval.models.base import Source
from skill_eval.models.calibration import JudgedLabel
from skill_eval.models.transcript import Usage


def judged(**counts):
    """`pass_fail=2` gives two criteria that are labelled pass and that the judge fails."""
    entries = []
    for name, count in counts.items():
        label, verdict = name.split("_", 1)
        fields = {"name": "run", "criterion": "It is right", "source": Source(file="a"), "judge": "model"}
        entries += [JudgedLabel(**fields, label=label, verdict=verdict)] * count
    return entries


def summary(**counts):
    return summarize(judged(**counts), labels="own", model_labelled=False, spent=Usage(), saved=Usage())


def test_the_figures_of_a_table_that_was_worked_out_separately():
    found = measure_agreement(judged(pass_pass=20, pass_fail=5, fail_pass=10, fail_fail=15))
    assert (found.total, found.agreed, found.agreement, found.low, found.high) == (50, 35, 70, 56.2, 80.9)
    assert (found.false_passes, found.false_pass_rate) == (10, 40)
    assert (found.false_fails, found.false_fail_rate) == (5, 20)
    assert found.kappa == 0.4


@pytest.mark.parametrize(
    ("counts", "kappa"),
    [
        ({"pass_pass": 9, "fail_pass": 1}, 0),
        ({"pass_pass": 9, "fail_fail": 1}, 1),
        ({"pass_fail": 5, "fail_pass": 5}, -1),
        ({"pass_pass": 45, "pass_fail": 15, "fail_pass": 25, "fail_fail": 15}, 0.13),
        ({"pass_pass": 9}, None),
    ],
)
def test_kappa(counts, kappa):
    assert measure_agreement(judged(**counts)).kappa == kappa


def test_a_criterion_without_a_verdict_is_neither_agreement_nor_disagreement():
    found = summary(pass_pass=2, fail_fail=2, pass_error=1, fail_not_shown=2)
    assert (found.total, found.agreement, found.errors, found.not_shown) == (4, 100, 1, 2)
    assert (len(found.disagreements), len(found.unanswered)) == (0, 3)


def test_with_no_verdict_every_rate_is_unknown():
    found = summary(pass_error=3)
    assert {found.agreement, found.low, found.false_pass_rate, found.false_fail_rate, found.kappa} == {None}


@pytest.mark.parametrize(
    ("counts", "status", "caveats"),
    [
        ({"pass_pass": 10, "fail_fail": 10, "pass_error": 2}, "measured", ()),
        ({"pass_pass": 10, "fail_fail": 9}, "measured", ("few_labels",)),
        ({"pass_pass": 30}, "measured", ("one_sided",)),
        ({"pass_pass": 10, "fail_fail": 10, "pass_not_shown": 20}, "measured", ("many_without_verdict",)),
        ({"pass_pass": 10, "fail_fail": 10, "pass_error": 21}, "inconclusive", ("many_without_verdict",)),
    ],
)
def test_how_much_can_be_concluded(counts, status, caveats):
    found = summary(**counts)
    assert (found.status, found.caveats) == (status, caveats)
