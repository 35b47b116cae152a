"""coverage.html in real Chromium."""

import pytest

from skill_eval.models.coverage import (
    Ablation,
    Coverage,
    FileCoverage,
    NoticingAssertion,
    Rule,
    RuleObservation,
    SectionEffect,
)
from skill_eval.reports.page.coverage import render

MARKUP = '</script><img src=x onerror="alert(1)"> **bold**'
LINES = [f"## {MARKUP}\n", "Greet first.\n", "  Sign\u202e last.\n", *["filler\n"] * 1900, "Use tabs.\n"]


def rule(line, **fields):
    return Rule(text=f"Rule {line} {MARKUP}", quote="x", line=line, last_line=line, **fields)


def seen(followed):
    return (RuleObservation(case=MARKUP, index=0, followed=followed, evidence=MARKUP, reason=MARKUP),)


NOTICING = (NoticingAssertion(case="a", id="c1", text=MARKUP),)
COVERAGE = Coverage(
    skill="guide",
    suite=MARKUP,
    notes=(MARKUP,),
    files=(FileCoverage(path=MARKUP, status="never", opened_in=0),),
    rules=(
        rule(2, status="followed", observations=seen(True), noticed_by=NOTICING, tested=True),
        rule(3, status="followed", observations=seen(True), tested=False),
        rule(3, status="broken", observations=seen(False), tested=False),
        rule(1904, status="not-exercised", tested=False),
    ),
    sections=(
        SectionEffect(heading=MARKUP, line=1, last_line=1904, tokens=9, effect=2, verdict="not-detected"),
    ),
    ablation=Ablation(budget=20, rows=2, cases=("a",), trials=8, scored=8, tokens=9),
)


@pytest.fixture
def page(browser, tmp_path):
    page, complaints = browser.new_page(offline=True), []
    page.on("pageerror", complaints.append)
    page.on("console", complaints.append)
    (tmp_path / "coverage.html").write_bytes(render(COVERAGE, LINES))
    page.goto((tmp_path / "coverage.html").as_uri())
    yield page
    page.close()
    assert not complaints


def test_each_rule_stands_beside_its_line(page):
    assert page.locator(".source-line").count() == len(LINES)
    assert page.locator("#L2.tested .tag").all_text_contents() == ["Tested"]
    assert page.locator("#L3.broken .tag").all_text_contents() == ["No assertion", "Broken"]
    assert page.locator("#L1 .margin").text_content() == "Section: not detected, +2.0 points"
    page.get_by_role("button", name="Never exercised: 1").click()
    assert "Add a case" in page.locator("#L1904 .inside").text_content()
    assert 0 < page.locator("#L1904").bounding_box()["y"] < page.viewport_size["height"]


def test_users_text_stays_text(page):
    page.locator("#L2 summary").click()
    assert page.locator("#L2 pre").text_content() == MARKUP
    assert page.locator("#L1 code").text_content() == f"## {MARKUP}"
    assert page.locator("#L3 code").text_content() == "  Sign\\u202e last."
    assert page.locator("img").count() == 0
    assert page.title().startswith(MARKUP)


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
