"""The page's filters and its search."""

from playwright.sync_api import expect

from tests.analysis.builders import case, suite
from tests.reports.pages import THREE, visible_cases
from tests.reports.samples import answer, graded


def counts(page):
    return [int(count) for count in page.locator("#filters .count").all_inner_texts()]


def test_each_filter_shows_as_many_cases_as_it_counts(report):
    page = report(suite(THREE), suite({"other": "+"}, name="helm"))
    expected = {
        "All": [*THREE, "other"],
        "Failures": ["flaky", "read/write é"],
        "Errors": ["flaky"],
        "Flaky": ["flaky"],
        "Regressions": ["read/write é"],
    }
    assert counts(page) == [len(cases) for cases in expected.values()]
    for name, cases in expected.items():
        page.get_by_role("radio", name=name).check()
        assert visible_cases(page) == cases


def test_the_counts_follow_the_search(report):
    page = report(suite(THREE), suite({"other": "+"}, name="helm"))
    page.get_by_role("searchbox").fill("OTH")
    assert counts(page) == [1, 0, 0, 0, 0] and page.locator(".suite:visible").count() == 1
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_text("No case matches.")).to_be_visible()

    page.evaluate("location.hash = 'guide/steady'")
    expect(page.locator(".trial:visible")).to_have_count(3)


def test_search_finds_skills_names_prompts_and_criteria(report):
    prompts = {"1": "One queue", "10": "Ten queues"}
    numbered = [case(number).model_copy(update={"prompt": prompt}) for number, prompt in prompts.items()]
    tagged = graded(answer("Done"), text="Tags every bucket with its Café")
    page = report(
        suite({"1": "+", "10": "+", "tags": [tagged]}, numbered, name="terraform"),
        suite({"chart": "+", "read/write é": "+"}, name="helm"),
    )
    for search, cases in {
        "helm": ["chart", "read/write é"],
        "terraform/1": ["One queue"],
        " terraform/10 ": ["Ten queues"],
        "terraform/ta": ["tags"],
        "helm/chart/with-skill/0": ["chart"],
        "helm/read%2Fwrite%20%C3%A9": ["read/write é"],
        "helm bucket": [],
        "terraform go": ["tags"],
        "queue": ["One queue", "Ten queues"],
        "(.*": [],
        "BUCKET cafe": ["tags"],
    }.items():
        page.get_by_role("searchbox").fill(search)
        assert visible_cases(page) == cases, search
    expect(page.locator(".match:visible")).to_have_text("Found in: Tags every bucket with its Café")
