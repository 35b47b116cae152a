"""The text, cells and formulas of Word, Excel and PowerPoint files."""

import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

MOST_UNPACKED_BYTES = 100 * 1024 * 1024
MOST_XML_BYTES = 30 * 1024 * 1024
"""Parsed, XML takes many times its size."""
MOST_CELLS = 1_000_000

Extract = Callable[[bytes], Iterator[str]]

_EMBEDDED = {"charts": r"/charts/chart\d+\.xml$", "images": r"/media/"}


class TooBigError(Exception):
    """The message says which limit the file is over."""


def read(extract: Extract, content: bytes) -> str:
    # `zipfile` never unpacks more than a member declares, so the declared sizes can be trusted.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    markup = [member for member in members if "/media/" not in member.filename]
    for counted, limit in ((members, MOST_UNPACKED_BYTES), (markup, MOST_XML_BYTES)):
        if sum(member.file_size for member in counted) > limit:
            raise TooBigError(f"it unpacks to over {limit >> 20} MB")
    embedded: Counter[str] = Counter()
    for member in members:
        for kind, pattern in _EMBEDDED.items():
            if re.search(pattern, member.filename):
                embedded[kind] += 1
    lines = list(extract(content))
    lines += [f"[Embedded {kind}: {count}]" for kind, count in embedded.items()]
    return "\n".join(lines)


def extract_document(content: bytes) -> Iterator[str]:
    import docx

    parsed = docx.Document(io.BytesIO(content))
    yield from _blocks(parsed)
    for section in parsed.sections:
        for name, margin in (("Header", section.header), ("Footer", section.footer)):
            if not margin.is_linked_to_previous:
                yield from (f"[{name}] {line}" for line in _blocks(margin))
    yield from (f"[Comment by {comment.author}] {comment.text}" for comment in parsed.comments)


def _blocks(container: Any) -> Iterator[str]:
    """Paragraphs and tables, in reading order."""
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            yield from _table([" ".join(_blocks(cell)) for cell in row.cells] for row in block.rows)
        elif text := _paragraph(block._element):
            style = block._element.style
            yield f"[{style}] {text}" if style and style != "Normal" else text


def _paragraph(element: Any) -> str:
    """Read from the XML, since python-docx passes over tracked changes, fields and text boxes."""
    marks = {"ins": "[inserted: {}]", "del": "[deleted: {}]"}
    pieces = []
    for run in element.xpath(".//w:r[not(ancestor::*[local-name() = 'Fallback'])]"):
        text = run.text + "".join(run.xpath("./w:delText/text()"))
        parent = run.getparent().tag.rpartition("}")[2]  # Without its XML namespace.
        pieces.append(marks.get(parent, "{}").format(text))
    return "".join(pieces).strip()


def _table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    return (f"| {' | '.join(row)} |" for row in rows)


def extract_workbook(content: bytes) -> Iterator[str]:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")
    # openpyxl gives either the formulas or their last results.
    formulas = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=False)
    values = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    visited = 0
    for sheet, computed in zip(formulas.worksheets, values.worksheets, strict=True):
        yield f"[Sheet: {sheet.title}]"
        for row, results in zip(_rows(sheet), _rows(computed), strict=True):
            visited += max(len(row), 1)
            if visited > MOST_CELLS:
                raise TooBigError(f"it has over {MOST_CELLS:,} cells")
            cells = []
            for cell, result in zip(row, results, strict=True):
                if cell.value is not None:
                    cells.append(_cell(cell, result))
            if cells:
                yield " | ".join(cells)


def _rows(sheet: Any) -> Any:
    # The size that a sheet states may be wrong either way.
    sheet.reset_dimensions()
    return sheet.iter_rows()


def _cell(cell: Any, result: Any) -> str:
    text = f"{cell.coordinate}: {getattr(cell.value, 'text', cell.value)}"
    if cell.data_type == "f" and result.value is not None:
        text += f" -> {result.value}"
    return text if cell.number_format == "General" else f"{text} [format {cell.number_format}]"


def extract_presentation(content: bytes) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(io.BytesIO(content)).slides, 1):
        yield f"[Slide {number}]"
        yield from _shapes(slide.shapes)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes and notes.text:
            yield f"[Notes] {notes.text}"


def _shapes(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from _table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(shape.chart)
        elif shape.has_text_frame and shape.text_frame.text:
            yield shape.text_frame.text.replace("\v", "\n")


def _chart(chart: Any) -> Iterator[str]:
    yield "[Chart] " + (chart.chart_title.text_frame.text if chart.has_title else "")
    for plot in chart.plots:
        rows = [["", *plot.categories]]
        for series in plot.series:
            rows.append([series.name, *map(str, series.values)])
        yield from _table(rows)
