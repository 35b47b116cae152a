import base64

from skill_eval.reports import page
from skill_eval.reports.page import excerpts, files
from tests.analysis.builders import suite
from tests.reports.samples import Blobs, analysed, answer, graded


def rendered(table, blobs):
    return page.render(*analysed(suite(table)), blobs.get)


def test_a_file_is_embedded_once():
    blobs = Blobs()
    same = graded(answer("", changes=(blobs.change("a.bin", b"\0same" * 30),)))
    assert rendered({"a": [same] * 5, "b": [same]}, blobs).count(base64.b64encode(b"\0same" * 30)) == 1


def test_failures_get_the_file_budget_first_and_the_rest_are_told(monkeypatch):
    monkeypatch.setattr(files, "FILE_BUDGET", 150)
    blobs, good, bad = Blobs(), b"g" * 99, b"b" * 99
    table = {
        "a": [graded(answer("", changes=(blobs.change("f", good),)), passed=True)],
        "b": [graded(answer("", changes=(blobs.change("f", bad),)))],
    }
    html = rendered(table, blobs)
    assert base64.b64encode(bad) in html and base64.b64encode(good) not in html
    assert b"is used up" in html


def test_a_file_that_is_gone_from_the_store_is_said_to_be():
    lost = graded(answer("", changes=(Blobs().change("f", b"x"),)))
    assert b"no longer stored" in rendered({"a": [lost]}, Blobs())


def test_only_the_longest_texts_shrink_and_they_keep_their_quotes(monkeypatch):
    monkeypatch.setattr(excerpts, "TRANSCRIPT_BUDGET", 3000)
    long = graded(answer("x" * 9000 + " before the needle after " + "y" * 9000), evidence="the needle")
    html = rendered({"a": [long], "b": [graded(answer("z" * 1000))]}, Blobs())
    assert b"before the needle after" in html and html.count(b"characters left out") == 2
    assert b"z" * 1000 in html and b"x" * 1001 not in html


def test_documents_stop_being_read_when_their_time_is_used_up(monkeypatch):
    monkeypatch.setattr(files, "DOCUMENT_SECONDS", 0)
    blobs = Blobs()
    html = rendered({"a": [graded(answer("", changes=(blobs.change("a.pdf", b"%PDF-"),)))]}, blobs)
    assert b"for documents are used up" in html and base64.b64encode(b"%PDF-") in html


def test_renderings_take_only_the_room_that_exact_texts_leave(monkeypatch):
    monkeypatch.setattr(excerpts, "TRANSCRIPT_BUDGET", 3500)
    table = {"a": [graded(answer("g" * 1000), passed=True)], "b": [graded(answer("b" * 1000))]}
    html = rendered(table, Blobs())
    assert (html.count(b"g" * 1000), html.count(b"b" * 1000)) == (1, 2)
