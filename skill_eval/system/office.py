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
    pass


def read(extract: Extract, content: bytes) -> str:
    # `zipfile` never unpacks more than a member declares, so the declared sizes can be trusted.
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
    markup = [member for member in members if "/media/" not in member.filename]
    for counted, limit in ((members, MOST_UNPACKED_BYTES), (markup, MOST_XML_BYTES)):
        if sum(member.file_size for member in counted) > limit:
            raise TooBigError(f"it unpacks to over {limit >> 20} MB")
    embedded = Counter(
        k for m in members for k, pattern in _EMBEDDED.items() if re.search(pattern, m.filename)
    )
    return "\n".join(
        [*extract(content), *(f"[Embedded {kind}: {count}]" for kind, count in embedded.items())]
    )


def document(content: bytes) -> Iterator[str]:
    import docx

    parsed = docx.Document(io.BytesIO(content))
    yield from _flow(parsed)
    for section in parsed.sections:
        for name, margin in (("Header", section.header), ("Footer", section.footer)):
            if not margin.is_linked_to_previous:
                yield from (f"[{name}] {line}" for line in _flow(margin))
    yield from (f"[Comment by {comment.author}] {comment.text}" for comment in parsed.comments)


def _flow(container: Any) -> Iterator[str]:
    """Paragraphs and tables, in reading order."""
    for block in container.iter_inner_content():
        if hasattr(block, "rows"):
            yield from _table([" ".join(_flow(cell)) for cell in row.cells] for row in block.rows)
        elif text := _paragraph(block._element):
            style = block._element.style
            yield f"[{style}] {text}" if style and style != "Normal" else text


def _paragraph(element: Any) -> str:
    """Read from the XML, since python-docx passes over tracked changes, fields and text boxes."""
    marks = {"ins": "[inserted: {}]", "del": "[deleted: {}]"}
    pieces = []
    for run in element.xpath(".//w:r[not(ancestor::*[local-name() = 'Fallback'])]"):
        text = run.text + "".join(run.xpath("./w:delText/text()"))
        pieces.append(marks.get(run.getparent().tag.rpartition("}")[2], "{}").format(text))
    return "".join(pieces).strip()


def _table(rows: Iterable[Iterable[str]]) -> Iterator[str]:
    return (f"| {' | '.join(row)} |" for row in rows)


def workbook(content: bytes) -> Iterator[str]:
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")
    formulas, values = (
        openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=only) for only in (False, True)
    )
    visited = 0
    for sheet, computed in zip(formulas.worksheets, values.worksheets, strict=True):
        yield f"[Sheet: {sheet.title}]"
        for row, results in zip(_rows(sheet), _rows(computed), strict=True):
            if (visited := visited + max(len(row), 1)) > MOST_CELLS:
                raise TooBigError(f"it has over {MOST_CELLS:,} cells")
            if cells := [
                _cell(*pair) for pair in zip(row, results, strict=True) if pair[0].value is not None
            ]:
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


def presentation(content: bytes) -> Iterator[str]:
    import pptx

    for number, slide in enumerate(pptx.Presentation(io.BytesIO(content)).slides, 1):
        yield f"[Slide {number}]"
        yield from _shapes(slide.shapes)
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) and notes.text:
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
        yield from _table([["", *plot.categories], *([s.name, *map(str, s.values)] for s in plot.series)])
