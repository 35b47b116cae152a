"""A trial's files, as the page shows them."""

import io

import docx
import openpyxl
import pytest
from PIL import Image
from playwright.sync_api import expect

from skill_eval.reports.page import files
from skill_eval.runner.store import Store
from skill_eval.system import documents
from tests.reports.pages import open_trial
from tests.reports.samples import Blobs


def open_file(report, path, content, before=None, **grade):
    blobs = Blobs()
    return open_trial(report, changes=(blobs.change(path, content, before),), blobs=blobs, **grade)


def saved(document, *arguments):
    buffer = io.BytesIO()
    document.save(buffer, *arguments)
    return buffer.getvalue()


def letter(text):
    document = docx.Document()
    document.add_paragraph().add_run(text).bold = True
    return saved(document)


def test_values_in_an_html_table_stay_under_their_headings(report):
    markup = b"""<style>td { color: red }</style><table><caption>Areas</caption>
    <tr><th rowspan=2>Room<th colspan=2>Size<th>Price<tr><th>Wide<th>Long<th>Net
    <tr><td>Hall<td>3<td>4<td>10<sup>3</sup></table><ol type=a><li value=3>Third</ol>"""
    page = open_file(report, "a.html", markup)
    cells = {
        cell.inner_text(): cell.bounding_box()["x"] for cell in page.locator(".preview :is(th, td)").all()
    }
    assert (cells["3"], cells["4"], cells["103"]) == (cells["Wide"], cells["Long"], cells["Price"])
    expect(page.locator(".preview sup")).to_have_text("3")
    expect(page.locator(".preview ol[type=a] [value='3']")).to_have_text("Third")
    expect(page.get_by_text("A simplified preview")).to_be_visible()


@pytest.mark.parametrize("path", ["Dockerfile", ".gitignore", "docs.md/LICENSE", "png", "name."])
def test_a_file_with_no_suffix_is_its_text_and_nothing_else(report, path):
    page = open_file(report, path, b"FROM scratch\n")
    assert page.locator(".file .inside").inner_text().split() == [
        "+FROM",
        "scratch",
        "Download",
        "13",
        "bytes",
    ]


def test_text_that_is_not_utf_8_is_shown(report):
    blobs = Blobs()
    changes = (
        blobs.change("new.txt", "café\r\n".encode("utf-16")),
        blobs.change("old.txt", "after\n".encode("utf-16"), before=b"before\n"),
        blobs.change("latin.txt", "café".encode("latin-1")),
    )
    page = open_trial(report, changes=changes, blobs=blobs)
    expect(page.locator(".diff ins")).to_have_text(["+café", "+after", "+caf\ufffd"])
    expect(page.get_by_text("It is not valid Unicode")).to_have_count(1)


def test_a_workbook_shows_the_text_that_the_judge_read(report):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Revenue", 1200, "=B1*2"])
    content = saved(workbook)
    page = open_file(report, "plan.xlsx", content, evidence="=B1*2")
    read = documents.read("plan.xlsx", content).text.splitlines()
    assert [line[1:] for line in page.locator(".diff").text_content().splitlines()] == read
    expect(page.locator(".diff mark")).to_have_text("=B1*2")


def test_an_edited_document_has_a_diff_and_its_formatting(report):
    page = open_file(report, "a.docx", letter("Dear Ada"), before=letter("Dear Bo"))
    expect(page.locator(".diff del")).to_contain_text("Dear Bo")
    expect(page.locator(".diff ins")).to_contain_text("Dear Ada")
    page.get_by_text("Its formatting").click()
    expect(page.locator(".part[open]")).to_contain_text("bold")


def test_a_damaged_document_says_so_and_can_be_downloaded(report):
    page = open_file(report, "a.pptx", b"PK\x03\x04\0")
    expect(page.locator(".file")).to_contain_text("Its text could not be read: not a valid pptx file.")
    expect(page.get_by_role("button", name="Download")).to_be_visible()


def test_a_file_that_is_left_out_has_its_path_and_a_document_keeps_its_text(report, monkeypatch, tmp_path):
    monkeypatch.setattr(files, "LARGEST_FILE", 100)
    content, store = letter("Dear Ada"), Store(tmp_path)
    digest = store.blobs.put(content)
    page = open_file(report, "a.docx", content)
    expect(page.locator(".file .command code")).to_have_text((store.blobs.folder / digest).as_posix())
    expect(page.locator(".diff")).to_contain_text("Dear Ada")


def test_a_picture_zooms_and_escape_closes_only_the_zoom(report):
    page = open_file(report, "wide.png", saved(Image.new("RGB", (3000, 500)), "PNG"))
    expect(page.locator("canvas")).to_have_attribute("width", "2000")
    page.get_by_role("button", name="Zoom wide.png").click()
    canvas = page.get_by_role("dialog").locator("canvas")
    assert canvas.bounding_box()["width"] == page.viewport_size["width"]
    page.get_by_role("button", name="Zoom in").click()
    page.keyboard.press("+")
    assert (canvas.bounding_box()["width"], canvas.get_attribute("width")) == (3000, "3000")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("button", name="Zoom wide.png")).to_be_focused()
