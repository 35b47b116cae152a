"""Builds the Office and PDF files of the bundled runs from their descriptions."""

import io
from collections.abc import Callable, Mapping, Sequence

from skill_eval.models.base import FrozenModel

Rows = tuple[tuple[str | int | float, ...], ...]

_TITLE_AND_CONTENT = 1
"""A layout of python-pptx's default template."""


class WordBlock(FrozenModel):
    heading: str = ""
    text: str = ""
    table: Rows = ()


class Slide(FrozenModel):
    title: str
    bullets: tuple[str, ...]
    notes: str = ""


def build_docx(blocks: Sequence[WordBlock]) -> bytes:
    import docx

    document = docx.Document()
    for block in blocks:
        if block.heading:
            document.add_heading(block.heading)
        if block.text:
            document.add_paragraph(block.text)
        if block.table:
            table = document.add_table(rows=0, cols=len(block.table[0]))
            for row in block.table:
                for cell, value in zip(table.add_row().cells, row, strict=True):
                    cell.text = str(value)
    return _save(document.save)


def build_xlsx(sheets: Mapping[str, Rows]) -> bytes:
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.remove(workbook.worksheets[0])
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return _save(workbook.save)


def build_pptx(slides: Sequence[Slide]) -> bytes:
    import pptx

    presentation = pptx.Presentation()
    for slide in slides:
        added = presentation.slides.add_slide(presentation.slide_layouts[_TITLE_AND_CONTENT])
        added.shapes.title.text = slide.title
        added.placeholders[1].text = "\n".join(slide.bullets)
        if slide.notes:
            added.notes_slide.notes_text_frame.text = slide.notes
    return _save(presentation.save)


def build_pdf(pages: Sequence[Sequence[str]]) -> bytes:
    """Each page is lines of ASCII text."""
    from pypdf import PaperSize, PdfWriter
    from pypdf.generic import ContentStream, DictionaryObject, NameObject, PdfObject

    def dictionary(**entries: PdfObject) -> DictionaryObject:
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    font = dictionary(
        Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica")
    )
    writer = PdfWriter()
    for lines in pages:
        page = writer.add_blank_page(*PaperSize.A4)
        page[NameObject("/Resources")] = dictionary(Font=dictionary(F1=font))
        # In hexadecimal, no character needs escaping.
        shown = " ".join(f"<{line.encode('ascii').hex()}> Tj T*" for line in lines)
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 14 Tf 24 TL 72 760 Td {shown} ET".encode())
        page.replace_contents(content)
    return _save(writer.write)


def _save(write: Callable[[io.BytesIO], object]) -> bytes:
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()
