"""The formatting of an Excel workbook."""

import io
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from skill_eval.english import pluralize
from skill_eval.system.formatting.markup import OFF, tag_of

NOT_SHOWN = (
    "how the sheets look, row heights, formatting of part of a cell or of a whole row or column, what theme "
    "colors stand for, table styles, comments, print settings, and the look and place of charts and pictures"
)

_FONT_SWITCHES = {"b": "bold", "i": "italic", "u": "underlined", "strike": "struck through"}
_RANGES = {"mergeCell": "Merged cells", "autoFilter": "Filter", "hyperlink": "Link"}
_SIDES = ("left", "right", "top", "bottom")


def describe(content: bytes) -> Iterator[str]:
    import openpyxl

    # Any other mode would make an object of every cell in a merged range, however large.
    book: Any = openpyxl.load_workbook(io.BytesIO(content), read_only=True)
    yield f"Cells that are not listed: {', '.join(_describe_font(book._fonts[0]))}"
    for name, defined in book.defined_names.items():
        yield f"Named range {name}: {defined.attr_text}"
    for sheet in book.worksheets:
        yield f"[Sheet: {sheet.title}]" + ("" if sheet.sheet_state == "visible" else " hidden")
        lines = list(_describe_sheet(sheet))
        if not any(line.startswith("Frozen") for line in lines):
            yield "No frozen panes"
        yield from lines
        yield from _describe_cells(sheet)
    for name in book._archive.namelist():
        if name.startswith("xl/tables/") and name.endswith(".xml"):
            table = ElementTree.fromstring(book._archive.read(name))
            has_filter = table.find("{*}autoFilter") is not None
            yield f"Table {table.get('displayName')}: {table.get('ref')}" + (", with a filter" * has_filter)


def _describe_sheet(sheet: Any) -> Iterator[str]:
    """Read from the XML, since openpyxl gives only cells in its read-only mode."""
    with sheet._get_source() as source:
        for _, element in ElementTree.iterparse(source):
            yield from _describe_element(element, sheet.parent)
            if tag_of(element) == "row":
                element.clear()


def _describe_element(element: ElementTree.Element, book: Any) -> Iterator[str]:
    tag, attributes = tag_of(element), element.attrib
    is_hidden = attributes.get("hidden", "0") not in OFF
    if tag == "pane" and attributes.get("state", "").startswith("frozen"):
        rows, columns = (int(float(attributes.get(split, 0))) for split in ("ySplit", "xSplit"))
        frozen = f"{pluralize(rows, 'row')} and {pluralize(columns, 'column')}"
        yield f"Frozen panes at {_letter(columns + 1)}{rows + 1}: {frozen}"
    elif tag == "col" and "min" in attributes:
        span = dict.fromkeys(_letter(int(attributes[end])) for end in ("min", "max"))
        width = "hidden" if is_hidden else f"width {attributes.get('width', 'unset')}"
        yield f"Column {':'.join(span)}: {width}"
    elif tag == "row" and is_hidden:
        yield f"Row {attributes.get('r', '')}: hidden"
    elif tag in _RANGES:
        yield f"{_RANGES[tag]}: {attributes.get('ref', '')}"
    elif tag == "sheetProtection" and attributes.get("sheet", "0") not in OFF:
        yield "The sheet is protected"
    elif tag == "dataValidation":
        yield f"Data validation of {_range_of(element)}: {_describe_rule(element, book)}"
    elif tag == "conditionalFormatting":
        for rule in element.iterfind("{*}cfRule"):
            yield f"Conditional formatting of {_range_of(element)}: {_describe_rule(rule, book)}"


def _letter(column: int) -> str:
    from openpyxl.utils import get_column_letter

    return get_column_letter(column)


def _range_of(element: ElementTree.Element) -> str:
    return element.get("sqref") or element.findtext("{*}sqref", "")


def _describe_rule(rule: ElementTree.Element, book: Any) -> str:
    parts = [rule.get("type", ""), rule.get("operator", "")]
    parts += ["".join(child.itertext()) for child in rule if tag_of(child).startswith("formula")]
    parts += [color.get("rgb", "")[-6:] for color in rule.iterfind(".//{*}color")]
    if "dxfId" in rule.attrib:
        style = book._differential_styles[int(rule.attrib["dxfId"])]
        looks = _describe_font(style.font) if style.font else []
        if fill := _color(getattr(style.fill, "bgColor", None)):
            looks.append(f"fill {fill}")
        parts.append(f"gives {', '.join(looks) or 'another format'}")
    return " ".join(filter(None, parts))


def _describe_cells(sheet: Any) -> Iterator[str]:
    """One line for each look, with the ranges that have it."""
    looks: dict[int, str] = {0: ""}

    def look_of(cell: Any) -> str:
        style = getattr(cell, "_style_id", 0)
        if style not in looks:
            looks[style] = _describe_cell(cell, sheet.parent._fonts[0])
        return looks[style]

    # By look and span of columns, the first and last row of each block.
    blocks: dict[tuple[str, int, int], list[list[int]]] = defaultdict(list)
    sheet.reset_dimensions()
    for number, row in enumerate(sheet.iter_rows(), 1):
        for look, alike in groupby(row, look_of):
            if look:
                columns = [cell.column for cell in alike]
                spans = blocks[look, columns[0], columns[-1]]
                if spans and spans[-1][1] == number - 1:
                    spans[-1][1] = number
                else:
                    spans.append([number, number])
    ranges: dict[str, list[str]] = defaultdict(list)
    for (look, left, right), spans in blocks.items():
        for top, bottom in spans:
            corners = (f"{_letter(left)}{top}", f"{_letter(right)}{bottom}")
            ranges[look].append(":".join(dict.fromkeys(corners)))
    for look, places in ranges.items():
        yield f"{', '.join(places)}: {look}"


def _describe_cell(cell: Any, default_font: Any) -> str:
    usual = _describe_font(default_font)
    phrases = [phrase for phrase in _describe_font(cell.font) if phrase not in usual]
    if cell.fill.tagname == "gradientFill":
        phrases.append("gradient fill")
    elif cell.fill.patternType:
        phrases.append(f"fill {_color(cell.fill.fgColor)}")
    if sides := [side for side in _SIDES if getattr(getattr(cell.border, side), "style", None)]:
        phrases.append(f"border ({' '.join(sides)})")
    if cell.alignment.horizontal:
        phrases.append(f"aligned {cell.alignment.horizontal}")
    if cell.alignment.vertical:
        phrases.append(f"vertically {cell.alignment.vertical}")
    if cell.alignment.wrap_text:
        phrases.append("wrapped")
    if not cell.protection.locked:
        phrases.append("unlocked")
    return ", ".join(phrases)


def _describe_font(font: Any) -> list[str]:
    phrases = [phrase for name, phrase in _FONT_SWITCHES.items() if getattr(font, name)]
    if font.name:
        phrases.append(f"font {font.name}")
    if font.sz:
        phrases.append(f"{font.sz:g} pt")
    if color := _color(font.color):
        phrases.append(f"color {color}")
    return phrases


def _color(color: Any) -> str:
    if color is None:
        return ""
    # The first two digits are an opacity, which Excel ignores.
    return str(color.rgb)[-6:] if color.type == "rgb" else f"{color.type} {color.value}"
