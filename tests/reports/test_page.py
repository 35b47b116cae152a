"""report.html in real Chromium."""

import subprocess

import pytest
from playwright.sync_api import expect

from skill_eval.models.eval_changes import EvalChange, EvalChanges
from skill_eval.models.scorecard import Dimension, Scorecard
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.reports import tables
from skill_eval.reports.names import LOCAL
from tests.analysis.builders import alike, case, refused, suite, trial, versus
from tests.reports.pages import PIXEL, THREE, unfold_all, visible_cases
from tests.reports.samples import HOSTILE, Blobs, analysed, answer, graded, hostile_suite
from tests.support import play
from tests.support.runs import ECHO, make_skill, run


def test_the_top_shows_the_verdict_both_plots_and_every_trial(report):
    page = report(suite(THREE))
    expect(page.locator("h1")).to_contain_text("makes guide worse: 100% → 58.3%")
    assert page.locator(".interval .verdict").all_inner_texts() == ["better", "worse"]
    zero, better, worse = (
        each.bounding_box()["x"]
        for each in [page.locator(".track .zero").first, *page.locator(".track circle").all()]
    )
    assert worse < zero < better
    assert page.locator(".scatter .point").count() == 3
    assert page.locator(".row .chip").count() == 36
    assert page.get_by_role("link", name="no skill, trial 4: error").count() == 1

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_many_skills_lead_with_the_one_that_got_worse(report):
    steady = [
        suite(alike(3, versus("++ ++ ++ ++", "++ ++ ++ ++")), name=name, base_ref="main") for name in "ab"
    ]
    broken = suite(alike(7, versus("-+ +- +- +-", "++ ++ ++ ++")), name="helm", base_ref="main")
    page = report(*steady, broken)
    expect(page.locator("h1")).to_have_text("This change makes helm worse: 100% → 50%")
    assert page.title() == page.locator("h1").inner_text()
    assert [row.locator("th, td").all_inner_texts() for row in page.locator(".suites tr").all()][:3] == [
        ["Skill", "Result", "main", "this change", "vs main"],
        ["helm", "failed", "100%", "50%", "worse"],
        ["a", "passed", "100%", "100%", "no change seen"],
    ]
    expect(page.locator("figure", has_text="over all skills").locator(".verdict")).to_have_text("worse")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.locator(".suites .scroll").evaluate("table => table.scrollWidth <= table.clientWidth")

    newly_failing = page.locator("section", has=page.get_by_role("heading", name="Newly failing"))
    expect(newly_failing.locator("li").first).to_have_text("helm/case0: Says 2, 4/4 → 1/4")
    newly_failing.get_by_text("and 2 more").click()
    newly_failing.get_by_role("link", name="helm/case6").click()
    expect(page.get_by_role("article", name="this change, trial 2")).to_be_focused()


def test_skills_that_fail_their_threshold_are_named(report):
    page = report(suite({"a": "+"}), suite({"a": "-"}, name="helm"), suite({"a": "-"}, name="kube"))
    expect(page.locator("h1")).to_contain_text("helm and kube")


def test_it_holds_all_that_the_terminal_leaves_to_verbose(report):
    noted = trial("-", attempt=refused(), notes=("Listed by name only",))
    guide = suite({**THREE, "tools": [noted]}, [case("steady", category="Style")])
    page = report(guide, suite({"a": "+"}, name="helm"))
    unfold_all(page)
    shown = page.locator(".suite").first
    result = analysed(guide)[0].suites[0]
    for table in [tables.cases(result, LOCAL), *tables.details(result, LOCAL)]:
        cells = shown.get_by_role("group", name=table.title, exact=True).locator("td").all_text_contents()
        assert cells == [cell for row in table.rows for cell in row]
    expect(shown.locator("h2").first).to_contain_text("4 of 4 cases · ")
    for said in ("Listed by name only", "terraform fmt) was refused", "The API is down", "Flaky, passing"):
        expect(shown).to_contain_text(said)


def test_it_says_what_the_change_did_to_the_evals(report):
    removed = EvalChange(part="case", action="removed", effect="weaker", suite="guide", case="<b>hard")
    evals = EvalChanges(base_ref="main", commit="0" * 40, changes=(removed,), changed_without_evals=("helm",))
    page = report(suite({"a": "+"}), eval_changes=evals)
    expect(page.locator(".lead")).to_contain_text(
        f"Evals changed by {LOCAL.branch}: 1 case removed. Not tested: "
    )
    expect(page.locator(".lead")).to_contain_text("helm (changed, with no evals)")
    expect(page.get_by_text("guide/<b>hard: case removed")).to_be_in_viewport()


def test_a_run_with_no_suite_says_so(report):
    expect(report().locator("h1")).to_have_text("No case was run")


def test_every_control_is_big_enough_for_a_finger(report):
    blobs = Blobs()
    attempt = answer("Done", ToolCall(name="Bash"), changes=(blobs.change("dot.gif", PIXEL),))
    page = report(
        suite(THREE), suite({"a": [graded(attempt, evidence="Done")] * 2}, name="x"), blobs=blobs, at="#x/a"
    )
    page.set_viewport_size({"width": 390, "height": 740})
    unfold_all(page)
    too_small = page.locator("a, button, summary, label, [type=search]").evaluate_all(
        """all => all.filter(each => each.offsetWidth < 44 || each.offsetHeight < 44).map(each => each.outerHTML)"""
    )
    assert too_small == []


def test_it_works_from_the_keyboard(report):
    page = report(suite(THREE))
    page.get_by_role("radio", name="All").press("ArrowRight")
    assert visible_cases(page) == ["flaky", "read/write é"]
    for key in ("Tab", "Tab", "j", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article", name="with skill, trial 2")).to_be_visible()
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article", name="with skill, trial 1")).to_be_focused()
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

    assert "".join(page.locator(".reply mark").all_inner_texts()) == "used **for_each**"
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


def test_output_stays_text_and_fits_a_phone(report):
    blobs = Blobs()
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="top.hacked=1"/>'
    changes = (blobs.change("a.svg", drawing), blobs.change("a.html", HOSTILE.replace("\0", "").encode()))
    page = report(hostile_suite(HOSTILE + "w" * 200, changes), suite(THREE), blobs=blobs)
    page.set_viewport_size({"width": 360, "height": 740})
    for opener in page.locator(".opener").all():
        opener.click()
    unfold_all(page)
    page.get_by_role("button", name="Render Markdown").first.click()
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
    pasted = page.get_by_role("searchbox").input_value()
    page.get_by_role("searchbox").clear()
    return pasted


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
        page.get_by_role("link", name="with skill, trial 2: failed").click()
        expect(page.locator(".labelling")).to_have_count(1)  # The check has none.
        command = copied_command(page)
        assert ("--out" in command) == (folder.name != ".skill-eval")
        subprocess.run(["sh", "-c", command], check=True)
        assert not (here / "x").exists()

        page.reload()
        expect(page.locator(".caveat")).to_have_text("Labels changed 1 verdict of the judge.")
        verdict = page.get_by_role("article", name="with skill, trial 2").locator(".assertions li").first
        expect(verdict.locator(".tag")).to_have_text("labelled")
        expect(verdict).to_contain_text("The judge: Nothing in the record shows it.")
        assert page.get_by_role("link", name="with skill, trial 1: failed").count()
