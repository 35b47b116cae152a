"""report.html in real Chromium."""

import base64
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from skill_eval.models.scorecard import Dimension, Scorecard
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.reports.writing import write_reports
from tests.analysis.builders import BASE, WITH, WITHOUT, alike, suite, versus
from tests.reports.samples import HOSTILE, Blobs, analysed, answer, graded, hostile_suite
from tests.support import need, play
from tests.support.runs import ECHO, make_skill, run

QUIET = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")
THREE = {
    "steady": {WITH: "+ + + +", WITHOUT: "- - - -", BASE: "+ + + +"},
    "flaky": {WITH: "+ - + +", WITHOUT: "- - - E", BASE: "+ + + +"},
    "read/write é": {WITH: "- - - -", WITHOUT: "- - - -", BASE: "+ + + +"},
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    chromium, home = need("chromium"), tmp_path_factory.mktemp("home")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=QUIET.split(), env={"HOME": str(home), "PATH": "/usr/bin:/bin"}
        )


@pytest.fixture
def report(browser, tmp_path):
    """Opens a run's report. Any error, breach of its policy or request for anything else fails the test."""
    page, complaints = browser.new_page(offline=True), []
    page.set_default_timeout(20_000)
    address = (tmp_path / "report.html").as_uri()
    page.on("pageerror", complaints.append)
    page.on("console", complaints.append)
    page.on("request", lambda sent: sent.url.startswith((address, "data:")) or complaints.append(sent.url))

    def open_report(*suites, blobs=None, at=""):
        write_reports(*analysed(*suites), (blobs or {}).get, tmp_path)
        page.goto(address + at)
        return page

    yield open_report
    page.close()
    assert not complaints


def visible_cases(page):
    return page.locator(".case:visible .name b").all_inner_texts()


def test_the_top_shows_the_verdict_both_plots_and_every_trial(report):
    page = report(suite(THREE))
    expect(page.locator("h1")).to_have_text("guide failed")
    assert page.locator(".interval .verdict").all_inner_texts() == ["better", "worse"]
    zero, better, worse = (
        each.bounding_box()["x"]
        for each in [page.locator(".track .zero").first, *page.locator(".track circle").all()]
    )
    assert worse < zero < better
    assert page.locator(".scatter .point").count() == 3
    assert page.locator(".row .chip").count() == 36
    assert page.get_by_role("link", name="without-skill, trial 4: error").count() == 1

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_filters_and_search(report):
    page = report(suite(THREE), suite({"other": "+"}, name="helm"))
    for name, cases in {
        "Failures": ["flaky", "read/write é"],
        "Errors": ["flaky"],
        "Flaky": ["flaky"],
        "Regressions": ["read/write é"],
        "All": [*THREE, "other"],
    }.items():
        page.get_by_role("radio", name=name).check()
        assert visible_cases(page) == cases
    page.get_by_role("searchbox").fill("OTH")
    assert visible_cases(page) == ["other"] and page.locator(".suite:visible").count() == 1
    page.get_by_role("searchbox").fill("nothing")
    expect(page.get_by_text("No case matches.")).to_be_visible()

    page.evaluate("location.hash = 'guide/steady'")
    expect(page.locator(".trial:visible")).to_have_count(3)


def test_a_trial_has_a_link_of_its_own(report):
    page = report(suite(THREE))
    page.locator(".case").last.get_by_role("link", name="base, trial 3").click()
    assert page.url.endswith("#guide/read%2Fwrite%20%C3%A9/base/2")
    page.reload()
    expect(page.get_by_role("article", name="base, trial 3")).to_be_focused()
    assert len({column.bounding_box()["y"] for column in page.locator(".record").all()}) == 1, "side by side"


def test_it_works_from_the_keyboard(report):
    page = report(suite(THREE))
    for key in ("Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert visible_cases(page) == ["flaky", "read/write é"]
    for key in ("Tab", "Tab", "j", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article", name="with-skill, trial 2")).to_be_visible()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article", name="with-skill, trial 1")).to_be_focused()
    page.keyboard.press("Escape")
    assert page.locator(".trial").count() == 0
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()


def test_an_open_case_shows_the_whole_record(report):
    blobs = Blobs()
    changes = (
        blobs.change("main.tf", b"same\nnew\n", before=b"same\nold\n"),
        blobs.change("notes.md", b"# Title"),
        blobs.change("dot.gif", PIXEL),
    )
    events = (
        ToolCall(name="Bash", input={"command": "rm x"}, refused=True, allow_with="Bash(rm:*)"),
        Message(role="user", text="use postgres"),
    )
    attempt = answer(
        "Steps:\n- I used **for_each** here", *events, changes=changes, conversation_end="max_turns"
    )
    card = Scorecard(
        profile="generic", weighted_score=0.5, dimensions=(Dimension(name="safety", weight=1, score=None),)
    )
    only = graded(attempt, evidence="used **for_each**", scorecard=card)
    page = report(suite({"a": [only]}), blobs=blobs, at="#guide/a")

    assert "".join(page.locator(".reply li mark").all_inner_texts()) == "used for_each"
    page.get_by_role("button", name="Show in the record").click()
    expect(page.locator("mark").first).to_be_focused()
    for said in ('add "Bash(rm:*)"', "User, turn 2", "reached max_turns", "generic, 0.50", "n/a"):
        expect(page.locator(".trial")).to_contain_text(said)
    assert page.locator(".file").first.locator("del, ins").all_text_contents() == ["-old\n", "+new\n"]
    expect(page.locator(".preview h1")).to_have_text("Title")
    expect(page.locator("canvas")).to_have_attribute("width", "1")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Download").last.click()
    assert (saved.value.suggested_filename, saved.value.path().read_bytes()) == ("dot.gif", PIXEL)


def test_a_quote_in_a_tool_result_opens_its_call(report):
    call = ToolCall(name="Bash", input={"command": "ls"}, result="one\ntwo.txt\n")
    skill = ToolCall(name="Skill", result="Look for two.txt", about_skill=True)
    page = report(suite({"a": [graded(answer("Done", skill, call), evidence="two.txt")]}), at="#guide/a")
    expect(page.locator(".tool", has_text="Bash").locator("mark")).to_be_visible()


def test_a_file_in_utf_16_is_shown_as_text(report):
    blobs = Blobs()
    changes = (
        blobs.change("new.txt", "café\r\n".encode("utf-16")),
        blobs.change("old.txt", "after\n".encode("utf-16"), before=b"before\n"),
    )
    page = report(suite({"a": [graded(answer("", changes=changes))]}), blobs=blobs, at="#guide/a")
    expect(page.locator(".diff ins")).to_have_text(["+café", "+after"])


def test_output_stays_text_and_fits_a_phone(report):
    blobs = Blobs()
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.hacked=1"/>'
    changes = (blobs.change("a.svg", drawing), blobs.change("a.html", HOSTILE.replace("\0", "").encode()))
    page = report(hostile_suite(HOSTILE + "w" * 200, changes), suite(THREE), blobs=blobs)
    page.set_viewport_size({"width": 360, "height": 740})
    for opener in page.locator(".opener").all():
        opener.click()
    page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
    expect(page.locator("canvas")).to_have_attribute("width", "9")
    expect(page.locator(".reply").first).to_contain_text("</script><script>window.hacked=1</script>")
    assert page.evaluate("window.hacked") is None
    assert page.locator("main :is(script, img, iframe, [onerror], a:not([href^='#']))").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_case_that_never_ran_opens(report):
    page = report(suite({"a": "+", "b": []}), at="#guide/b")
    expect(page.locator(".panel")).to_contain_text("No trial was run.")


def test_a_thousand_trials_build_nothing_until_one_is_opened(report):
    page = report(suite(alike(100, versus("+ + + + -", "+ - - - -"))))
    assert (page.locator(".row .chip").count(), page.locator(".trial").count()) == (1000, 0)
    page.locator(".row .chip").last.click()
    expect(page.locator(".trial")).to_have_count(2)


def copied_command(page):
    page.locator(".labelling summary").first.click()
    button = page.locator(".command button").first
    button.click()
    expect(button).to_have_text("Copied")
    page.get_by_role("searchbox").press("Control+V")
    return page.get_by_role("searchbox").input_value()


@pytest.mark.parametrize(
    ("out", "moved"), [(".skill-eval", None), ("my out", None), (".skill-eval", "it's here")]
)
def test_the_copied_command_labels_that_verdict_from_a_shell(browser, here, serve, out, moved):
    serve(play("unused"))
    make_skill(here, {"a": {"id": 'it\'s "a"/$(touch x) `é` <b>', "criteria": ["Says goodbye"]}})
    run(**ECHO, out=out, trials=2)
    folder = (here / out).rename(here / moved) if moved else here / out
    with browser.new_page(offline=True) as page:
        page.goto((folder / "report.html").as_uri())
        page.get_by_role("link", name="with-skill, trial 2").click()
        expect(page.locator(".labelling")).to_have_count(1)  # The check has none.
        command = copied_command(page)
        assert ("--out" in command) == (folder.name != ".skill-eval")
        subprocess.run(["sh", "-c", command], check=True)
        assert not (here / "x").exists()

        page.reload()
        expect(page.locator(".caveat")).to_have_text("Labels changed 1 verdict of the judge.")
        verdict = page.get_by_role("article", name="with-skill, trial 2").locator(".assertions li").first
        expect(verdict.locator(".tag")).to_have_text("labelled")
        expect(verdict).to_contain_text("The judge: Nothing in the record shows it.")
        assert page.get_by_role("link", name="with-skill, trial 1: failed").count()
