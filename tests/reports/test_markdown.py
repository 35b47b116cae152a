import html
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from skill_eval.github.comment import marker
from skill_eval.models.base import Problem, Source
from skill_eval.models.run import SkippedCase, VariantRecord
from skill_eval.models.transcript import Usage
from skill_eval.reports import gfm
from skill_eval.reports.markdown import render, render_file
from skill_eval.reports.names import VariantNames
from skill_eval.reports.text import one_line
from skill_eval.runner.ownership import Ownership
from tests.analysis.builders import WITH, WITHOUT, alike, case, missed_trigger, refused, suite, trial, versus
from tests.reports.samples import (
    analysed,
    answer,
    graded,
    helpful_skills,
    hostile_suite,
    map_skill,
    regression,
    results_of,
)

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


def test_the_answer_leads_and_the_rest_is_folded():
    shown, folded = render(results_of(alike(3, versus("+ + + +", "- - - -", WITHOUT)))).split("<details>")
    assert shown.startswith("## ✅ guide passed: the pass rate is 100%")
    assert "| guide | ✅ passed | 100% | 0% | better |" in shown
    assert "The skill is better than no skill by 100 points" in shown
    assert "pass@4" in folded and "Pass only under the skill" in folded


def test_a_regression_in_one_of_two_skills_takes_at_most_150_words():
    names = VariantNames(pull_request=True)
    text = render(regression(), name="skills", artifact_url="https://example.com/a", names=names)
    shown = text.split("<details>")[0]
    assert len(f"{marker('skills')}\n{shown}".split()) <= 150
    assert shown.startswith("## ❌ This PR makes map-style worse: 100% → 33.3% · skills\n")
    assert "| Skill | Result | main | this PR | vs main |" in shown
    assert re.search(r'Newly failing\W+map-style/1 "Add restaurants.*: Places the .*, 4/4 → 0/4\n', shown)
    assert "Evals changed by this PR: none." in shown
    assert "claude-opus-5-6" in shown and "[full report](https://example.com/a)" in shown
    assert not re.search(r"with-skill|\bbase\b", text)


def test_with_a_baseline_reuse_and_notes_it_still_does_and_loses_none_of_them():
    suites = []
    for name, now in (("map-style", "--+ --+ --+ --+"), ("map-tokens", "+++ +++ +++ +++")):
        record, trials = map_skill(name, [now] * 3)
        bare = [each.model_copy(update={"variant": WITHOUT, "reused": True}) for each in trials[:4]]
        variants = (*record.variants, VariantRecord(name=WITHOUT, has_skill=False, is_bare=True))
        notes = ("The agent gets no shell, because this machine has no sandbox. Install bubblewrap.",)
        suites.append((record.model_copy(update={"variants": variants, "notes": notes}), trials + bare))
    results, _ = analysed(*suites, eval_changes=regression().eval_changes)
    shown, folded = render(results, name="skills", artifact_url="https://example.com").split("<details>", 1)
    assert len(f"{marker('skills')}\n{shown}".split()) <= 150
    assert "4/4 → 0/4" in shown and "Reused 8" in shown and "Install bubblewrap" in folded


def test_new_failures_stand_apart_from_old_and_flaky_ones():
    results, _ = analysed(map_skill("maps", ["--+ --+ --+ ---"], before="+-+ +-+ +-+ +-+"))
    shown, new, old, flaky, _ = render(results).split("<details>")
    assert "Newly failing (1)" in new and "Failed before too (1)" in old and "Flaky (1)" in flaky
    for part, words in ((shown, "Places"), (new, "Places"), (old, "Uses"), (flaky, "Explains")):
        assert re.findall("Places|Uses|Explains", part) == [words]


@pytest.mark.slow
def test_50_regressed_skills_fit_a_comment_with_a_row_and_evidence_for_each():
    results, _ = analysed(*(map_skill(f"map-{n}", ["--- --- --- ---"] * 4) for n in range(50)))
    text = render(results, limit=60_000)
    assert len(text.encode()) <= 60_000 and "Shortened to fit" in text
    assert all(f"| map-{n} | ❌" in text and f"**map-{n}/1 " in text for n in range(50))


def test_errors_are_kept_apart_from_failures():
    table = {"a": "+-", "b": "E", "c": "E", "d": [missed_trigger()], "e": [trial("-", attempt=refused())]}
    _, failures, errors, refusals, _ = render(results_of(table)).split("<details>")
    assert "Says 2" in failures and "Says 1" in failures and "was not triggered" in failures
    assert "API is down" not in failures
    assert "- guide/b and guide/c: The API is down. (cause: harness)" in errors
    assert 'e: `Bash(terraform fmt)` was refused. To allow it, add "`Bash(terraform fmt:*)`"' in refusals


@pytest.mark.parametrize(
    ("only", "said"),
    [
        (trial(attempt=answer("", ending="timeout")), "Run did not complete: the agent ran out of time"),
        (trial(attempt=answer("", conversation_end="replies_exhausted")), "the fixed replies ran out"),
        (trial(reused=True, saved=Usage(cost_usd=0.25)), "Reused 1 of 1 trial, which saved $0.25."),
        (trial(attempt=answer("", cost=None), spent=Usage()), "· cost unknown"),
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


@pytest.mark.slow
@pytest.mark.parametrize("limit", [0, 100, 300, 1500, 8000, 65_000])
def test_it_fits_any_limit_and_stays_well_formed(huge, limit):
    text = render(huge, limit=limit, artifact_url="https://example.com/a b")
    assert len(text.encode()) <= limit
    assert text.count("<details>") == text.count("</details>")
    assert text.startswith("## ❌ guide failed") == (limit > 0)
    assert ("(https://example.com/a%20b)" in text) == (limit >= 1500)


@pytest.mark.slow
def test_failures_come_first_when_space_is_short(huge):
    text = render(huge, limit=8000)
    shown = text.count("**guide/bad")
    assert shown > 10 and "case0" not in text
    assert f"{200 - shown} more in the full report" in text


def test_a_failing_suite_outlasts_passing_ones():
    passing = [suite({"a": "+"}, name=f"fine{n}") for n in range(60)]
    text = render(analysed(*passing, suite({"a": "-"}, name="zbad"))[0], limit=1500)
    assert text.startswith("## ❌ zbad failed")
    assert "| zbad | ❌" in text and "Says 1" in text


def test_many_passing_skills_get_a_row_each_and_one_fold():
    shown, _ = render(analysed(*helpful_skills(16))[0]).split("<details>")
    assert shown.startswith("## ✅ All 16 skills passed") and shown.count("| better |") == 16
    assert "Taken together, using the skills is better than no skill by " in shown


def test_a_note_that_many_skills_share_is_given_once_and_names_no_commit():
    commit = "0123456789" * 4
    suites = [
        suite(
            {"a": "+"}, name=name, base_ref=commit, run={"notes": (f"{name} is unchanged since {commit}.",)}
        )
        for name in "xyz"
    ]
    text = render(analysed(*suites)[0], names=VariantNames(base_branch="main"))
    assert "x is unchanged since main. The same goes for y and z." in text


def test_a_pass_rate_that_is_not_the_fraction_beside_it_says_so():
    assert "50% (2 of 3 assertions, weighted)" in render(results_of({"a": "+ +", "b": "- E"}))


def test_a_difference_that_is_not_that_of_the_rates_says_why():
    text = render(results_of({"a": versus("+++", "+--"), "b": versus("+", "+")}))
    assert "| 50% | 100% |" in text and "66.7%" not in text
    assert re.search("33.3 points .* weigh cases equally", text)


def test_a_wrong_trigger_and_an_error_under_every_variant_are_each_said_once():
    loaded = trial("", triggered=True, expected_trigger=False)
    table = {"a": versus([loaded], ""), "b": versus("E", "E")}
    text = render(analysed(suite(table, [case("a", 0, expect_skill=False)]))[0])
    assert "Wrong trigger" in text
    assert "The skill is not loaded" not in text
    assert "\n- guide/b: The API is down." in text


@pytest.mark.parametrize(
    "results",
    [
        regression(),
        analysed(hostile_suite(), scripted=True, interrupted=True)[0],
        analysed()[0],
        analysed(shard="1/2")[0],
    ],
)
def test_the_next_run_knows_the_summary_as_its_own(tmp_path, results):
    (tmp_path / "summary.md").write_text(render_file(results), "utf-8")
    assert Ownership(tmp_path).conflicts_with_reports() == []
