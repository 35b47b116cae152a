import html
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skill_eval.models.base import Problem, Source
from skill_eval.models.run import SkippedCase
from skill_eval.models.transcript import Usage
from skill_eval.reports import gfm
from skill_eval.reports.markdown import render
from skill_eval.reports.text import one_line
from tests.analysis.builders import WITH, WITHOUT, alike, case, missed_trigger, refused, suite, trial, versus
from tests.reports.samples import analysed, answer, graded, hostile_suite, results_of

as_html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render
OUR_TAGS = {
    "h2",
    "h3",
    "p",
    "ul",
    "li",
    "strong",
    "em",
    "b",
    "br",
    "code",
    "pre",
    "blockquote",
    "details",
    "summary",
}
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
SIGNS = st.lists(
    st.sampled_from([*"\\`*_[]()<>&|~#!$@:-+=.1a \n", "amp;", "www", "//", "1. "]), max_size=12
).map("".join)


@given(SIGNS)
def test_any_text_renders_as_itself(raw):
    rendered = as_html(gfm.text(raw)).strip().removeprefix("<p>").removesuffix("</p>")
    assert "<" not in rendered
    assert html.unescape(rendered).replace("\u200b", "") == one_line(raw)


@given(SIGNS)
def test_no_text_leaves_its_code_span_or_fence(raw):
    assert re.findall(r"<(/?\w+)", as_html("a " + gfm.code(raw))) == ["p", "code", "/code", "/p"]
    assert re.findall(r"<(\w+)", as_html(gfm.bullets([gfm.fence(raw)]))) == ["ul", "li", "pre", "code"]


def test_what_a_model_or_an_author_wrote_stays_text():
    text = render(analysed(hostile_suite(), suite({"a": "+"}))[0])
    page = as_html(text)
    assert set(re.findall(r"<(\w+)", page)) <= OUR_TAGS | TABLE_TAGS
    assert page.count("<details>") == page.count("</details>") > 0
    assert "<!--" not in page
    assert not re.search(r"(?m)^\s*::|##\[|[\x00\x07\x1b]", text)
    outside_code = re.sub(r"(?s)<code.*?</code>", "", page)
    assert "someone" in outside_code
    assert not re.search(r"@\w|#\d|://|:smile:", outside_code)
    assert re.search(r"❌ failed</td>\s*<td[^>]*>0%</td>", page), "the cells keep their columns"


def test_the_comparison_leads_and_the_rest_is_folded():
    results = results_of(alike(3, versus("+ + + +", "- - - -", WITHOUT)))
    title, first, *_ = render(results).split("\n\n")
    assert title == "## ✅ guide: passed, 100% (12 of 12 assertions)"
    assert first.startswith("with-skill is better than without-skill by 100 points")
    assert all(
        part in render(results).split("<details>", 1)[1] for part in ("pass@4", "Pass only under with-skill")
    )


def test_errors_are_kept_apart_from_failures():
    table = {"a": "+-", "b": "E", "c": "E", "d": [missed_trigger()], "e": [trial("-", attempt=refused())]}
    _, failures, errors, refusals = render(results_of(table)).split("<details>")
    assert "Says 2" in failures and "Says 1" in failures and "was not triggered" in failures
    assert "API is down" not in failures
    assert "- b and c: The API is down. (cause: harness)" in errors
    assert 'e: `Bash(terraform fmt)` was refused. To allow it, add "`Bash(terraform fmt:*)`"' in refusals


@pytest.mark.parametrize(
    ("only", "said"),
    [
        (trial(attempt=answer("", ending="timeout")), "Run did not complete: the agent ran out of time"),
        (trial(attempt=answer("", conversation_end="replies_exhausted")), "the fixed replies ran out"),
        (trial(reused=True, saved=Usage(cost_usd=0.25)), "Reused 1 of 1 trial, which saved $0.25."),
        (trial(attempt=answer("", cost=None), spent=Usage()), "tokens unknown · cost unknown"),
        (trial(notes=("The record was shortened.",)), "a: The record was shortened."),
        (graded(answer(""), evidence="made up", verified=False), "unverified"),
        (trial("E"), "inconclusive, nothing was scored"),
    ],
)
def test_it_says_what_happened_in_a_trial(only, said):
    assert said in render(results_of({"a": [only]}))


def test_it_says_how_far_the_run_can_be_trusted():
    invalid = SkippedCase(
        id="x", problems=(Problem(source=Source(file=Path("x.yaml"), line=3), message="No prompt"),)
    )
    planned = suite({"a": "-"}, run={"skipped": (invalid,), "previous": {"a": "passed"}})
    text = render(analysed(planned, cases_found=20, scripted=True, interrupted=True, untested=("helm",))[0])
    for said in (
        "1 of 20 cases",
        "scripted",
        "interrupted",
        "helm",
        "x.yaml:3: No prompt",
        "a (passed to failed)",
    ):
        assert said in text


def test_cases_are_grouped_by_category():
    cases = [case("a", category="x"), case("b"), case("c", category="y"), case("d", category="x")]
    text = render(results_of(dict.fromkeys("abcd", "+"), *cases))
    assert re.findall(r"\| (\w) \| ✅", text) == ["a", "d", "c", "b"]


@pytest.fixture(scope="module")
def huge():
    failing = {f"bad{n}": {WITH: [graded(answer(""), evidence=f"é🙂 {n} " * 400)]} for n in range(200)}
    return results_of(alike(50, "+") | failing)


@pytest.mark.parametrize("limit", [0, 70, 300, 1500, 8000, 65_000])
def test_it_fits_any_limit_and_stays_well_formed(huge, limit):
    text = render(huge, limit=limit, artifact_url="https://example.com/a b")
    assert len(text.encode()) <= limit
    assert text.count("<details>") == text.count("</details>")
    assert text.startswith("## ❌ guide: failed") == (limit > 0)
    assert ("(https://example.com/a%20b)" in text) == (limit >= 1500)


def test_failures_come_first_when_space_is_short(huge):
    text = render(huge, limit=8000)
    shown = text.count("**Case bad")
    assert shown > 10 and "case0" not in text
    assert f"{200 - shown} more in the full report" in text


def test_a_failing_suite_outlasts_passing_ones():
    passing = [suite({"a": "+"}, name=f"fine{n}") for n in range(60)]
    text = render(analysed(*passing, suite({"a": "-"}, name="zbad"))[0], limit=1500)
    assert text.startswith("## ❌ 1 of 61 suites: failed")
    assert "### ❌ zbad" in text and "Says 1" in text


def test_of_many_suites_those_with_no_news_are_folded_under_one_named_title():
    results, _ = analysed(suite({"a": "+"}, name="fine"), suite({"a": "-"}, name="bad"))
    text = render(results, name="skills")
    shown, folded = text.split("<summary>Suites that passed</summary>")
    assert shown.startswith("## ❌ skills · 1 of 2 suites: failed, 50% (1 of 2 assertions)\n")
    assert (re.findall("### . (.*):", shown), re.findall("### . (.*):", folded)) == (["bad"], ["fine"])


def test_a_pass_rate_that_is_not_the_fraction_beside_it_says_so():
    assert "50% (2 of 3 assertions, weighted)" in render(results_of({"a": "+ +", "b": "- E"}))


def test_the_two_scores_behind_a_difference_are_shown():
    text = render(results_of({"a": versus("+++", "+--"), "b": versus("+", "+")}))
    assert "| 100% vs 66.7% | +33.3 |" in text


def test_a_wrong_trigger_and_an_error_under_every_variant_are_each_said_once():
    loaded = trial("", triggered=True, expected_trigger=False)
    table = {"a": versus([loaded], ""), "b": versus("E", "E")}
    text = render(analysed(suite(table, [case("a", 0, expect_skill=False)]))[0])
    assert "Wrong trigger" in text
    assert "The skill is not loaded" not in text
    assert "\n- b: The API is down." in text
