"""What the tests of report.html share."""

import base64

from tests.analysis.builders import BASE, WITH, WITHOUT, suite
from tests.reports.samples import answer, graded

PIXEL = base64.b64decode("R0lGODlhAQABAIAAAP8AAAAAACwAAAAAAQABAAACAkQBADs=")
THREE = {
    "steady": {WITH: "+ + + +", WITHOUT: "- - - -", BASE: "+ + + +"},
    "flaky": {WITH: "+ - + +", WITHOUT: "- - - E", BASE: "+ + + +"},
    "read/write é": {WITH: "- - - -", WITHOUT: "- - - -", BASE: "+ + + +"},
}


def visible_cases(page):
    return page.locator(".case:visible .name b").all_inner_texts()


def open_trial(report, reply="Done", *events, changes=(), blobs=None, **grade):
    """The page of one failed trial, with its case open."""
    only = graded(answer(reply, *events, changes=changes), **grade)
    return report(suite({"a": [only]}), blobs=blobs, at="#guide/a")


def unfold_all(page):
    for _ in range(2):  # A fold may hold folds that are built when it opens.
        page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
        page.evaluate("new Promise(done => setTimeout(done))")
