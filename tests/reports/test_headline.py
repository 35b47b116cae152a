import pytest

from skill_eval.reports.headline import headline
from skill_eval.reports.names import VariantNames, case_title
from tests.analysis.builders import WITHOUT, alike, suite, versus
from tests.reports.samples import analysed, results_of

WORSE = alike(3, versus("+- +- +- +-", "++ ++ ++ ++"))
BETTER = alike(3, versus("++ ++ ++ ++", "+- +- +- +-"))
PASSING, FAILING, BROKEN = {"x": "+"}, {"x": "+-"}, {"x": "E"}
SLIPPED = alike(9, versus("+", "+")) | {"x": versus("-", "+")}
COMMIT = "0123456789" * 4


@pytest.mark.parametrize(
    ("tables", "expected"),
    [
        ([PASSING], "a passed: the pass rate is 100%, which meets the threshold of 80%"),
        ([PASSING] * 3, "All 3 skills passed: every assertion held"),
        ([PASSING, alike(9, "+") | {"x": "-"}], "a and b passed: the lowest pass rate is 90%, in b"),
        ([PASSING, SLIPPED], "a and b passed, but 1 assertion newly fails in b"),
        ([SLIPPED] * 7, "All 7 skills passed, but this PR makes them worse taken together"),
        ([BETTER], "a passed, and this PR makes a better: 50% → 100%"),
        ([PASSING, WORSE], "This PR makes b worse: 100% → 50%"),
        ([WORSE, FAILING, WORSE], "This PR makes 2 skills worse: a and c; b also failed"),
        ([PASSING, FAILING], "b failed: the pass rate is 50%, under the threshold of 80%"),
        ([FAILING] * 7, "7 of 7 skills failed, under the threshold: a, b, c, d and 3 more"),
        ([PASSING, BROKEN], "b is inconclusive: no case was scored, so nothing was measured"),
        ([BROKEN, BROKEN, WORSE], "This PR makes c worse: 100% → 50%; a and b are inconclusive"),
        ([], "No case was run"),
    ],
)
def test_the_headline_names_the_skills_and_the_reason(tables, expected):
    suites = [
        suite(table, name=name, base_ref="main") for name, table in zip("abcdefg", tables, strict=False)
    ]
    assert headline(analysed(*suites)[0], VariantNames(pull_request=True)) == expected


def test_a_gate_that_fails_above_the_threshold_gives_its_own_reason():
    said = headline(results_of({"a": versus("+", "+", WITHOUT)}, min_lift=0))
    assert said == "guide failed: the skill was not shown to be better than no skill, which min-lift asks"


def test_an_interrupted_run_never_reads_as_a_pass():
    assert headline(analysed(suite(PASSING), interrupted=True)[0]).startswith("The run was interrupted")


@pytest.mark.parametrize(
    ("ref", "names", "expected"),
    [
        ("origin/main", VariantNames(), ["this change", "origin/main"]),
        (COMMIT, VariantNames(), ["this change", "0123456"]),
        (COMMIT, VariantNames(pull_request=True, base_branch="trunk"), ["this PR", "trunk"]),
        (None, VariantNames(pull_request=True), ["with skill", "base"]),
    ],
)
def test_variants_have_plain_names(ref, names, expected):
    (only,) = results_of({"a": versus("+", "+")}, base_ref=ref).suites
    assert [names.of(variant.name, only) for variant in only.variants] == expected


def test_a_case_that_is_named_like_a_variant_keeps_its_name():
    (only,) = results_of({"base": versus("-", "+")}, base_ref="main").suites
    assert "1 case failed: base." in VariantNames().reword(only.headline, only)


@pytest.mark.parametrize(
    ("case_id", "name", "expected"),
    [
        ("2", "2", '"Add restaurants to my route map, and..."'),
        ("eval-12", "eval-12", '"Add restaurants to my route map, and..."'),
        ("2", "Markers", "(Markers)"),
        ("003-tags", "003-tags", ""),
    ],
)
def test_a_numbered_case_is_named_by_the_start_of_its_prompt(case_id, name, expected):
    assert case_title(case_id, name, "Add restaurants\nto my route map, and show their hours") == expected
