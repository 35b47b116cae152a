from dataclasses import replace

import docx
import openpyxl
import pptx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.shared import Pt, RGBColor
from openpyxl.chart import BarChart, Reference
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.worksheet.datavalidation import DataValidation
from pptx.util import Inches

from skill_eval.system import documents
from skill_eval.system.formatting import word
from skill_eval.system.redaction import Redactor
from tests.judge.support import Hearing
from tests.judge.test_attachments import saved, shown
from tests.support.context import added, make_context, modified


def letter(bold=True):
    document = docx.Document()
    paragraph = document.add_paragraph("Due on ")
    for piece in ("14 ", "March"):
        paragraph.add_run(piece).bold = bold or None
    paragraph.add_run(" at noon")
    return document


def lines_of(name, file):
    return shown(added(name, saved(file.save))).text.splitlines()


def test_formatting_leaves_the_words_as_they_are_searched_and_quoted():
    content = saved(letter().save)
    hearing = shown(added("a.docx", content), c1={"evidence": "Due on 14 March at noon"})
    assert 'Paragraph "Due on 14 March at noon": "14 March" is bold\n' in hearing.text
    assert "Not shown: how the pages look" in hearing.text
    assert hearing.grades[0].verified
    assert documents.words_in("a.docx", content) == "Due on 14 March at noon"


def test_a_word_document_has_its_styles_page_and_tables_described():
    document = docx.Document()
    document.add_heading("Plan", 1).alignment = WD_ALIGN_PARAGRAPH.CENTER
    font = document.add_paragraph().add_run("Note").font
    font.italic, font.bold, font.size, font.color.rgb = True, False, Pt(9), RGBColor(255, 0, 0)
    table = document.add_table(1, 2, "Table Grid")
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Both"
    document.sections[0].footer.paragraphs[0].add_run("Draft").underline = True
    lines = lines_of("a.docx", document)
    assert {
        'Paragraph "Plan": aligned center',
        'Paragraph "Note": all not bold, italic, color FF0000, 9 pt',
        'Table "Both": in style TableGrid',
        'Row 1, cell "Both": merged across 2 columns',
        '[Footer] Paragraph "Draft": all underlined',
        "Page: portrait, 8.5 x 11 in, margins (top, right, bottom, left) 1, 1.25, 1, 1.25 in, columns 1",
    } <= set(lines)
    assert any(line.startswith("Style Heading1") and "bold, color 365F91, 14 pt" in line for line in lines)


def test_a_workbook_has_its_cells_panes_and_rules_described():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in (["Item", "Cost"], ["a", 1], ["b", 2]):
        sheet.append(row)
    for cell in sheet[1]:
        cell.font, cell.fill = Font(bold=True), PatternFill("solid", fgColor="FFFF00")
    sheet["B2"].alignment = sheet["B3"].alignment = Alignment(horizontal="right")
    sheet.freeze_panes = "A2"
    sheet.merge_cells("A5:B5")
    sheet.auto_filter.ref = "A1:B3"
    sheet.column_dimensions["A"].width = 30
    sheet.conditional_formatting.add("B2:B3", CellIsRule("lessThan", ["0"], font=Font(color="FF0000")))
    sheet.add_data_validation(DataValidation("list", '"a,b"', sqref="A2:A3"))
    chart = BarChart()
    chart.title = "Costs"
    chart.add_data(Reference(sheet, 2, 2, 2, 3))
    sheet.add_chart(chart)
    book.create_sheet("Raw").sheet_state = "hidden"
    lines = lines_of("a.xlsx", book)
    assert {
        "A1:B1: bold, fill FFFF00",
        "B2:B3: aligned right",
        "Frozen panes at A2: 1 row and 0 columns",
        "Merged cells: A5:B5",
        "Filter: A1:B3",
        "Column A: width 30",
        "Conditional formatting of B2:B3: cellIs lessThan 0 gives color FF0000",
        'Data validation of A2:A3: list "a,b"',
        "Chart: title \"Costs\", bar chart with upright columns, data from 'Sheet'!$B$2:$B$3, legend",
    } <= set(lines)
    assert lines[lines.index("[Sheet: Raw] hidden") + 1] == "No frozen panes"


def test_a_presentation_has_its_shapes_and_text_described():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Results"
    font = slide.shapes.title.text_frame.paragraphs[0].font
    font.bold, font.size = True, Pt(40)
    box = slide.shapes.add_textbox(Inches(1), Inches(2), Inches(3), Inches(1))
    box.text = "Up "
    run = box.text_frame.paragraphs[0].add_run()
    run.text, run.font.italic = "9%", True
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9)
    table = slide.shapes.add_table(1, 2, 0, 0, 9, 9).table
    table.cell(0, 0).merge(table.cell(0, 1))
    assert {
        '[Slide 1] layout "Title Only"',
        'Paragraph "Results": all bold, 40 pt',
        'Shape "TextBox 2": at 1.00, 2.00 in, size 3.00 x 1.00 in',
        'Paragraph "Up 9%": "9%" is italic',
        'Row 1, cell "": merged, 2 wide and 1 high',
    } <= set(lines_of("a.pptx", deck))


def test_a_change_of_formatting_alone_is_in_the_diff():
    text = shown(modified("a.docx", saved(letter().save), saved(letter(bold=False).save))).text
    assert '-Paragraph "Due on 14 March at noon": "14 March" is bold' in text


def test_formatting_that_cannot_be_read_is_marked_and_the_text_is_still_shown(monkeypatch):
    monkeypatch.setattr(word, "describe", lambda content: int("damaged"))
    hearing = shown(added("a.docx", saved(letter().save)))
    assert "Due on 14 March" in hearing.text
    assert "formatting: a.docx (not read)" in hearing.text
    assert "the formatting of a.docx" in hearing.notes[0]


def test_a_formatted_part_of_a_secret_is_not_quoted():
    document = docx.Document()
    document.add_paragraph("Zq7Xw").add_run("2Jv9K").bold = True
    run = make_context(changes=[added("a.docx", saved(document.save))])
    assert "2Jv9K" not in Hearing(replace(run, redactor=Redactor(["Zq7Xw2Jv9K"]))).text
