import base64
import io
import zipfile

import docx
import openpyxl
import pptx
import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pypdf import PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from skill_eval.judge import pictures
from skill_eval.models.trial import FileChange, InputFile, Inputs
from skill_eval.system import office
from tests.judge.support import Hearing
from tests.support.context import added, given, make_context, modified, removed


def saved(save, *arguments):
    save(buffer := io.BytesIO(), *arguments)
    return buffer.getvalue()


def image(size=(8, 8), kind="PNG"):
    return saved(Image.new("RGB", size, "red").save, kind)


def pdf(text, pages=1, password=None):
    writer = PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in font.items()})
    for _ in range(pages):
        page = writer.add_blank_page(200, 200)
        page["/Resources"][NameObject("/Font")] = DictionaryObject({NameObject("/F1"): font})
        stream = ContentStream(None, writer)
        stream.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(stream)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    return saved(writer.write)


def word(*paragraphs):
    document = docx.Document()
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document.save)


def shown(*changes, **replies):
    return Hearing(make_context(changes=changes), **replies)


def test_text_files_come_whole_with_a_diff_where_they_were_modified():
    link = FileChange(path="ln", kind="added", link="../elsewhere")
    change = modified("a.md", "top\n1\n2\nold\n", "top\n1\n2\nnew\n")
    hearing = shown(change, removed("b.md"), link, added("empty"), added("wide.txt", "hé".encode("utf-16")))
    for part in ("top\n1\n2\nnew", "-old\n+new", "removed: b.md", "added: ln (a link to ../elsewhere)", "hé"):
        assert part in hearing.text
    assert hearing.notes == ()


def test_a_long_file_gets_a_diff_too():
    lines = "".join(f"{n % 7}\n" for n in range(9000))
    assert "-old\n+new" in shown(modified("a.csv", lines + "old", lines + "new")).text


def test_an_image_is_attached_as_what_it_really_is():
    (block,) = shown(added("chart.png", content := image(kind="JPEG"))).attachments
    assert (block["type"], block["source"]["media_type"]) == ("image", "image/jpeg")
    assert base64.b64decode(block["source"]["data"]) == content


@pytest.mark.parametrize(
    ("name", "size", "sent"), [("a.png", (9000, 90), (2000, 20)), ("a.bmp", (8, 8), (8, 8))]
)
def test_an_image_that_the_api_would_refuse_is_converted(name, size, sent):
    hearing = shown(added(name, image(size, name[2:])))
    picture = Image.open(io.BytesIO(base64.b64decode(hearing.attachments[0]["source"]["data"])))
    assert (picture.format, picture.size) == ("JPEG", sent)
    assert f"{size[0]} x {size[1]} pixels" in hearing.text


def test_a_pdf_is_attached_and_a_quote_from_it_verifies():
    hearing = shown(added("report", pdf("Total is 42")), c1={"evidence": "Total is 42"})
    assert [(b["type"], b["source"]["media_type"]) for b in hearing.attachments] == [
        ("document", "application/pdf")
    ]
    assert hearing.grades[0].verified


def test_a_pdf_with_no_table_of_contents_is_attached_as_it_is():
    content = pdf("Total: 7").partition(b"startxref")[0] + b"%%EOF"
    [attachment] = shown(added("a.pdf", content)).attachments
    assert base64.b64decode(attachment["source"]["data"]) == content


def test_past_the_limit_a_pdf_comes_as_text_and_an_image_is_unread():
    images = [added(f"{n}.png", image()) for n in range(pictures.MOST_PICTURES + 1)]
    hearing = Hearing(make_context(changes=[*images, added("r.pdf", pdf("Total is 42"))]), "30.png is red")
    assert len(hearing.attachments) == pictures.MOST_PICTURES
    assert "Total is 42" in hearing.text
    assert hearing.notes[0].startswith("The judge could not read 29.png")
    assert hearing.notes[1].startswith("The judge got the text but not the pages of r.pdf")


def test_a_word_document_comes_in_reading_order():
    document = docx.Document()
    document.add_heading("Plan", 1)
    document.add_table(1, 2).cell(0, 1).text = "Q3"
    run = document.add_paragraph("Ship ").add_run("soon")._element
    run.addprevious(tracked := docx.oxml.OxmlElement("w:ins"))
    tracked.append(run)
    document.sections[0].footer.paragraphs[0].text = "Draft"
    text = shown(added("plan.docx", saved(document.save))).text
    assert "[Heading1] Plan\n|  | Q3 |\nShip [inserted: soon]\n[Footer]" in text
    assert "Draft" in text


def test_a_modified_document_gets_a_diff_of_its_text():
    assert "-Old terms\n+New terms" in shown(modified("a.docx", word("Old terms"), word("New terms"))).text


def test_a_workbook_comes_as_cells_and_formulas():
    book = openpyxl.Workbook()
    book.active.append(["Rate", 0.5, "=B1*2"])
    book.active["B1"].number_format = "0%"
    book.create_sheet("Notes")["C9"] = 0
    text = shown(added("a.xlsx", saved(book.save))).text
    assert "[Sheet: Sheet]\nA1: Rate | B1: 0.5 [format 0%] | C1: =B1*2\n[Sheet: Notes]\nC9: 0\n" in text


def test_a_presentation_comes_slide_by_slide():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.shapes.add_table(1, 1, 0, 0, 9, 9).table.cell(0, 0).text = "Cell"
    data = CategoryChartData()
    data.categories = ["Q1"]
    data.add_series("Sales", [3])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)
    slide.notes_slide.notes_text_frame.text = "Pause"
    text = shown(added("a.pptx", saved(deck.save))).text
    assert (
        "[Slide 1]\nResults\nGrouped\n| Cell |\n[Chart] \n|  | Q1 |\n| Sales | 3.0 |\n[Notes] Pause" in text
    )


def bomb():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(office.MOST_XML_BYTES + 1))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda: FileChange(path="r.csv", kind="added", not_kept="over 10 MB"), "not kept: over 10 MB"),
        (lambda: FileChange(path="r.csv", kind="added", blob="lost"), "its content is not in the store"),
        (lambda: added("r.docx", "only text"), "not a valid docx file"),
        (lambda: added("r.xlsx", word("x")), "not a valid xlsx file"),
        (lambda: added("r.png", image((99, 99))[:80]), "not a valid png file"),
        (lambda: added("r.pdf", "%PDF-1.4 and no more"), "not a valid pdf file"),
        (lambda: added("r.pdf", pdf("x", password="made-up")), "encrypted"),
        (lambda: added("r.docx", bomb()), "it unpacks to over 30 MB"),
        (lambda: added("r.db", b"\0\1"), "binary"),
        (lambda: added("r.log", "x" * 400_000), "too long to show whole"),
    ],
)
def test_a_criterion_that_rests_on_an_unread_file_is_an_error_and_the_others_are_graded(make, why, capfd):
    change = make()
    rests, stands = ({"passed": False, "not_shown": flag} for flag in (True, False))
    hearing = Hearing(make_context(changes=[change]), "Has a total", "Is polite", c1=rests, c2=stands)
    assert [grade.passed for grade in hearing.grades] == [None, False]
    assert f"could not read: {change.path} ({why})" in hearing.grades[0].error
    assert change.path in hearing.notes[0]
    assert "not_shown" in str(hearing.questions[0].schema)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("name", "expected"), [("r.docx", [None, None, True]), ("r.bin", [None, False, True])]
)
def test_a_judge_that_does_not_say_what_it_needed_is_not_trusted_with_a_failure(name, expected):
    run = make_context(changes=[added(name, b"\0")])
    hearing = Hearing(run, f"{name} has a title", "Has a total", "Is polite", c2={"passed": False})
    assert [grade.passed for grade in hearing.grades] == expected


def test_of_very_many_files_those_that_a_criterion_names_are_read():
    changes = [added(f"gen/{n}.txt", f"text {n}.") for n in range(300)]
    hearing = Hearing(make_context(changes=[*changes, added("z.md", "The end")]), "z.md ends well")
    assert "The end" in hearing.text
    assert "added: gen/299.txt" in hearing.text
    assert "text 299." not in hearing.text
    assert "and 91 more" in hearing.notes[0]


def test_an_input_file_is_shown_only_if_a_criterion_names_it():
    run = make_context(inputs=given({"data/orders.csv": "1,paid", "notes.txt": "unasked"}))
    hearing = Hearing(run, "The count agrees with orders.csv")
    assert "(not the agent's work): data/orders.csv\">\n1,paid\n" in hearing.text
    assert "notes.txt" not in hearing.text
    assert hearing.notes == ()


def test_a_named_input_file_that_was_not_kept_is_marked():
    inputs = Inputs(files=[InputFile(path="orders.csv", size=9, not_kept="it is too big")])
    hearing = Hearing(make_context(inputs=inputs), "Agrees with orders.csv", c1={"passed": False})
    assert "orders.csv (not read)" in hearing.text
    assert hearing.grades[0].passed is None


@pytest.mark.parametrize(
    ("inputs", "is_marked"), [(None, True), (Inputs(unlisted=1), True), (Inputs(), False)]
)
def test_a_name_is_marked_only_where_it_may_be_an_input_file_that_was_not_recorded(inputs, is_marked):
    hearing = Hearing(make_context(changes=[added("out.md")], inputs=inputs), "out.md agrees with orders.csv")
    assert ("it is not shown: orders.csv. " in hearing.text) == is_marked == bool(hearing.notes)


def test_a_removed_file_shows_what_it_held_and_one_that_was_not_kept_spoils_no_other_verdict():
    lost = FileChange(path="big.bin", kind="removed")
    hearing = shown(removed("old.txt", "the only copy"), lost, c1={"passed": False})
    assert 'file removed, as it was before: old.txt">\nthe only copy' in hearing.text
    assert "big.bin (not read)" in hearing.text
    assert hearing.grades[0].passed is False
