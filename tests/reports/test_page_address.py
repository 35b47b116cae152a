"""The page's address holds its view, and its links lead where they say."""

import pytest
from playwright.sync_api import expect

from tests.analysis.builders import alike, suite
from tests.reports.pages import THREE, visible_cases


def open_trials(page):
    return page.locator("article.trial").evaluate_all("all => all.map(each => each.ariaLabel)")


def opener(page, name):
    return page.locator(".opener", has=page.get_by_text(name, exact=True))


def test_back_and_forward_step_through_the_views(report):
    page = report(suite(THREE))
    page.get_by_role("radio", name="Failures").check()
    opener(page, "flaky").click()
    page.locator(".trial").get_by_role("link", name="base, trial 3").click()
    page.keyboard.press("Escape")
    expect(page.locator(".trial")).to_have_count(0)

    page.go_back()
    expect(page.get_by_role("article", name="base, trial 3")).to_be_focused()
    page.go_back()
    expect(page.get_by_role("article", name="base, trial 1")).to_be_visible()
    page.go_back()
    assert (open_trials(page), visible_cases(page)) == ([], ["flaky", "read/write é"])
    page.go_back()
    expect(page.get_by_role("radio", name="All")).to_be_checked()
    assert visible_cases(page) == list(THREE)
    page.go_forward()
    page.go_forward()
    expect(page.locator(".trial")).to_have_count(3)


def test_a_reload_keeps_the_filter_the_search_and_every_open_trial(report):
    page = report(suite({**THREE, "a,b&c=d?open=e #f 100%": "+ -"}))
    page.get_by_role("radio", name="Failures").check()
    for name in ("base, trial 4", "no skill, trial 2"):
        page.locator(".row", has_text="read/write").get_by_role("link", name=name).click()
    page.locator(".row", has_text="a,b&c").get_by_role("link", name="trial 1").click()
    page.get_by_role("searchbox").fill("says guide ")
    before = open_trials(page)
    assert before[1:] == ["no skill, trial 2", "base, trial 4", "with skill, trial 1"]

    page.reload()
    assert open_trials(page) == before
    expect(page.get_by_role("radio", name="Failures")).to_be_checked()
    expect(page.get_by_role("searchbox")).to_have_value("says guide ")
    page.get_by_role("searchbox").fill("b&c=d?open=e #f 100%")
    page.reload()
    assert visible_cases(page) == ["a,b&c=d?open=e #f 100%"]


def test_a_search_is_one_step_back(report):
    page = report(suite(THREE))
    page.get_by_role("searchbox").press_sequentially("flaky")
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value("")
    assert visible_cases(page) == list(THREE)


def test_back_returns_to_where_the_reader_was(report):
    page = report(*(suite(alike(10, "+"), name=f"skill{n}") for n in range(6)))
    page.get_by_role("link", name="skill5", exact=True).click()
    assert page.evaluate("scrollY") > 1000
    page.go_back()
    expect(page.get_by_role("link", name="skill5", exact=True)).to_be_in_viewport()


def test_a_trial_has_a_link_of_its_own(report):
    page = report(suite(THREE))
    page.locator(".case").last.get_by_role("link", name="base, trial 3").click()
    assert page.url.endswith("#guide/read%2Fwrite%20%C3%A9/base/2")
    page.reload()
    expect(page.get_by_role("article", name="base, trial 3")).to_be_focused()
    assert len({column.bounding_box()["y"] for column in page.locator(".record").all()}) == 1, "side by side"


@pytest.mark.parametrize(
    ("at", "case", "trial"),
    [
        # As the first release wrote them.
        ("#team%2Fguide/read%2Fwrite%20%C3%A9", "read/write é", "with skill, trial 1"),
        ("#team%2Fguide/flaky/without-skill/3", "flaky", "no skill, trial 4"),
        # As the terminal prints them.
        ("#team/guide/read/write é/base/1", "read/write é", "base, trial 2"),
        ("#team/guide/why?search=100%", "why?search=100%", "with skill, trial 1"),
        ("#team/guide/flaky/with-skill", "flaky", "with skill, trial 2"),
        ("#team/guide/flaky/?filter=unheard-of", "flaky", "with skill, trial 2"),
    ],
)
def test_each_spelling_of_a_name_opens_it(report, at, case, trial):
    page = report(suite({**THREE, "why?search=100%": "+"}, name="team/guide"), at=at)
    expect(page.locator("[aria-expanded=true] b")).to_have_text(case)
    assert trial in open_trials(page)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_link_to_the_only_suite_is_not_missing(report):
    expect(report(suite(THREE), at="#guide").locator("h1")).to_be_focused()


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("guide/flaky/base/9", "trial"),
        ("guide/flaky/other/0", "trial"),
        ("guide/gone", "case"),
        ("gone/flaky", "suite or case"),
        ("%E0%A4%A", "suite or case"),
    ],
)
def test_a_link_to_what_the_run_lacks_says_so(report, name, kind):
    page = report(suite(THREE), suite({"a": "+"}, name="helm"), at=f"#{name}")
    notice = page.get_by_role("alert")
    expect(notice).to_contain_text(f"This run has no {kind} {name}.")
    expect(notice).to_be_focused()
    expect(notice).to_be_in_viewport()
    page.get_by_role("link", name="helm", exact=True).click()
    expect(notice).to_have_count(0)


def test_a_suites_link_takes_the_keyboard_along(report):
    page = report(suite(THREE), suite({"first": "+", "second": "+"}, name="helm"))
    page.get_by_role("link", name="helm", exact=True).press("Enter")
    expect(page.get_by_role("heading", name="helm")).to_be_focused()
    page.keyboard.press("j")
    expect(opener(page, "first")).to_be_focused()


def test_a_link_clears_only_a_filter_that_hides_its_target(report):
    page = report(suite(THREE), suite({"other": "+"}, name="helm"), at="#?filter=failures")
    page.get_by_role("link", name="guide", exact=True).click()
    expect(page.get_by_role("radio", name="Failures")).to_be_checked()
    page.get_by_role("link", name="helm", exact=True).click()
    expect(page.get_by_role("radio", name="All")).to_be_checked()
    expect(page.get_by_role("heading", name="helm")).to_be_focused()
