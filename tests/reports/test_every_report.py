"""What each report must say, whatever its layout."""

import io
import re
from pathlib import Path

import pytest

from skill_eval.analysis import analyse
from skill_eval.models.trial import Fault
from skill_eval.reports import junit, markdown, page, terminal
from skill_eval.reports.exports import write_exports
from tests.analysis.builders import BASE, alike, attempt, refused, suite, trial, versus, whole_run


@pytest.fixture
def render(here):
    """`render(table)` gives the text of each report and export, by name."""

    def render_all(table):
        run, trials = whole_run(suite(table, export="report,evals-results"))
        results, screen = analyse(run, trials), io.StringIO()
        terminal.show(results, None, screen)
        list(write_exports(run, results, trials, {}.get))
        texts = {path.name: path.read_text("utf-8") for path in Path("evals").rglob("*.*")}
        return texts | {
            "terminal": screen.getvalue(),
            "comment": markdown.render(results),
            "junit": junit.render(results),
            "page": page.render(results, trials, {}.get).decode(),
        }

    return render_all


def naming(texts, words):
    return {name for name, text in texts.items() if words in text}


def test_the_model_is_in_every_report(render):
    texts = render({"a": [trial(attempt=attempt(model="claude-haiku-4-5"))]})
    assert naming(texts, "claude-haiku-4-5") == set(texts)


def test_reused_failures_name_no_cache(render):
    texts = render({"a": [trial("-", reused=True), trial("+", reused=True), trial("-")]})
    sentence = "1 failure was reused and not run again. For new attempts, run with --no-cache."
    assert naming(texts, sentence) == {"terminal", "comment", "page"}


def test_reused_passes_do_not(render):
    assert naming(render({"a": [trial("+", reused=True)]}), "--no-cache") == set()


def test_a_refusal_that_no_grant_fixes_gets_its_own_advice(render):
    advice = "No grant allows this. Write inside the workspace."
    texts = render({"a": [trial("-", attempt=refused(allow_with=None, advice=advice))]})
    assert naming(texts, advice) >= {"terminal", "comment", "junit", "page", "REPORT.md", "SUGGESTIONS.md"}
    assert naming(texts, "allowed_tools") | naming(texts, "deny rule") == set()


def test_advice_stays_text_in_markdown(render):
    texts = render({"a": [trial("-", attempt=refused(allow_with=None, advice="See <img src=x>"))]})
    assert "See &lt;img src=x&gt;" in texts["comment"]


@pytest.mark.parametrize("report", ["terminal", "comment"])
@pytest.mark.parametrize(
    "each", [trial("E", fault=Fault(message="Listed by name only")), trial(notes=("Listed by name only",))]
)
def test_a_message_that_many_trials_share_is_given_once(render, report, each):
    text = render(alike(30, [each, each]))[report]
    assert text.count("Listed by name only") == 1
    assert re.search(r"20 more: Listed by name only.* \(in 60 trials\)", text)


def test_a_note_names_the_variant_if_the_subject_was_spared(render):
    texts = render({"a": versus("+", [trial(notes=("Listed by name only",))])})
    assert f"a under {BASE}: Listed by name only" in texts["terminal"]


def test_many_different_errors_do_not_fill_the_terminal(render):
    texts = render({"a": [trial("E", fault=Fault(message=f"Request {n} failed.")) for n in range(50)]})
    assert "30 more are in the report." in texts["terminal"]
