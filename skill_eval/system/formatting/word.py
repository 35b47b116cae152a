"""The formatting of a Word document."""

import io
from collections.abc import Iterator
from typing import Any

from skill_eval.system.formatting.markup import OFF, attributes_of, describe_paragraph, quote, tag_of

NOT_SHOWN = (
    "how the pages look and how many there are, borders, column widths, tab stops, what theme fonts and colors "
    "stand for, and the content and place of pictures and shapes"
)

_SWITCHES = {
    "b": "bold",
    "i": "italic",
    "u": "underlined",
    "strike": "struck through",
    "caps": "in capitals",
    "smallCaps": "in small capitals",
    "vanish": "hidden",
    "pageBreakBefore": "on a new page",
    "tblHeader": "repeated as a header row",
}
_VALUES = {
    "color": "color {}",
    "highlight": "highlighted {}",
    "vertAlign": "{}",
    "jc": "aligned {}",
    "rStyle": "in style {}",
    "gridSpan": "merged across {} columns",
}
_LENGTHS = {
    "spacing": {"before": "space before", "after": "space after"},
    "ind": {
        "left": "indent",
        "start": "indent",
        "firstLine": "first line indent",
        "hanging": "hanging indent",
    },
}
_TWIPS_A_POINT = 20
_TWIPS_A_LINE = 240


def describe(content: bytes) -> Iterator[str]:
    import docx

    document = docx.Document(io.BytesIO(content))
    roots = [document.element.body]
    lists: dict[tuple[str, str], str] = {}
    for relation in document.part.rels.values():
        if relation.reltype.endswith(("/header", "/footer")):
            roots.append(relation.target_part.element)
        elif relation.reltype.endswith("/numbering"):
            lists = _list_formats(relation.target_part.element)
    links = {key: relation.target_ref for key, relation in document.part.rels.items()}
    for section in document.sections:
        yield _describe_page(section)
    yield from _describe_styles(document.styles.element, roots)
    yield "Text is formatted as its style says, except for the following."
    for root in roots:
        place = {"hdr": "[Header] ", "ftr": "[Footer] "}.get(tag_of(root), "")
        for element in root.iter("{*}p", "{*}tbl"):
            if tag_of(element) == "tbl":
                lines = _describe_table(element)
            else:
                lines = _describe_paragraph(element, lists, {} if place else links)
            yield from (place + line for line in lines)


def _value(element: Any, path: str) -> str:
    return attributes_of(element.find(path)).get("val", "")


def _properties(*holders: Any) -> dict[str, str]:
    """Phrases by the name of the property. A later holder overrides an earlier one."""
    phrases: dict[str, str] = {}
    for holder in holders:
        if holder is None:
            continue
        for element in holder:
            phrases |= _describe_property(tag_of(element), attributes_of(element))
    return phrases


def _describe_property(tag: str, attributes: dict[str, str]) -> dict[str, str]:
    value = attributes.get("val", "")
    if tag in _SWITCHES:
        return {tag: f"not {_SWITCHES[tag]}" if value in OFF else _SWITCHES[tag]}
    if tag in _VALUES:
        return {tag: _VALUES[tag].format("justified" if value == "both" else value)}
    if tag == "sz":
        return {tag: _length(value, 2, "pt")}
    if tag == "rFonts" and (font := attributes.get("asciiTheme") or attributes.get("ascii")):
        return {tag: f"font {font}"}
    if tag == "shd" and attributes.get("fill", "auto") != "auto":
        return {tag: f"shaded {attributes['fill']}"}
    if tag == "vMerge":
        return {tag: "merged with the cell below" if value == "restart" else "merged with the cell above"}
    phrases = {}
    for name, label in _LENGTHS.get(tag, {}).items():
        if name in attributes:
            phrases[label] = f"{label} {_length(attributes[name], _TWIPS_A_POINT, 'pt')}"
    if tag == "spacing" and "line" in attributes:
        if attributes.get("lineRule", "auto") == "auto":
            spacing = _length(attributes["line"], _TWIPS_A_LINE, "lines")
        else:
            spacing = _length(attributes["line"], _TWIPS_A_POINT, "pt")
        phrases["line"] = f"line spacing {spacing}"
    return phrases


def _length(value: str, per_unit: int, unit: str) -> str:
    # A length may also bring its own unit, as in "12pt".
    return f"{float(value) / per_unit:.3g} {unit}" if value[-1:].isdigit() else value


def _join(phrases: dict[str, str]) -> str:
    return ", ".join(phrases.values())


def _describe_page(section: Any) -> str:
    def inches(*lengths: Any) -> list[str]:
        return ["unset" if length is None else f"{length.inches:.4g}" for length in lengths]

    size = " x ".join(inches(section.page_width, section.page_height))
    margins = inches(section.top_margin, section.right_margin, section.bottom_margin, section.left_margin)
    columns = attributes_of(section._sectPr.find("{*}cols")).get("num", "1")
    return (
        f"Page: {section.orientation.name.lower()}, {size} in, "
        f"margins (top, right, bottom, left) {', '.join(margins)} in, columns {columns}"
    )


def _describe_styles(styles: Any, roots: list[Any]) -> Iterator[str]:
    """Those in use, each with what it inherits."""
    if defaults := _properties(*styles.iterfind("{*}docDefaults/*/*")):
        yield f"Default: {_join(defaults)}"
    by_id = {attributes_of(style).get("styleId", ""): style for style in styles.iterfind("{*}style")}
    used = ["Normal"]
    for root in roots:
        used += [
            attributes_of(use).get("val", "") for use in root.iter("{*}pStyle", "{*}rStyle", "{*}tblStyle")
        ]
    for name in dict.fromkeys(used):
        chain: list[Any] = []
        ancestor = name
        while ancestor in by_id and by_id[ancestor] not in chain:
            chain.insert(0, by_id[ancestor])
            ancestor = _value(by_id[ancestor], "{*}basedOn")
        holders = [style.find(kind) for style in chain for kind in ("{*}rPr", "{*}pPr")]
        if phrases := _properties(*holders):
            yield f"Style {name}: {_join(phrases)}"
        for style in chain:
            for part in style.iterfind("{*}tblStylePr"):
                if phrases := _properties(*part):
                    yield f"Style {name}, {attributes_of(part).get('type')}: {_join(phrases)}"


def _list_formats(numbering: Any) -> dict[tuple[str, str], str]:
    """Such as `bullet` or `decimal`, by a list's id and level."""
    definitions = {
        attributes_of(each)["abstractNumId"]: each for each in numbering.iterfind("{*}abstractNum")
    }
    formats = {}
    for instance in numbering.iterfind("{*}num"):
        definition = definitions.get(_value(instance, "{*}abstractNumId"))
        if definition is None:
            continue
        for level in definition.iterfind("{*}lvl"):
            key = (attributes_of(instance)["numId"], attributes_of(level)["ilvl"])
            formats[key] = _value(level, "{*}numFmt")
    return formats


def _describe_paragraph(
    paragraph: Any, lists: dict[tuple[str, str], str], links: dict[str, str]
) -> Iterator[str]:
    own = list(_properties(paragraph.find("{*}pPr")).values())
    level = _value(paragraph, "{*}pPr/{*}numPr/{*}ilvl") or "0"
    if kind := lists.get((_value(paragraph, "{*}pPr/{*}numPr/{*}numId"), level)):
        own.append(f"{kind} list item at level {int(level) + 1}")
    for element in paragraph.iter("{*}br", "{*}instrText", "{*}fldSimple", "{*}hyperlink"):
        attributes = attributes_of(element)
        if attributes.get("type") == "page":
            own.append("page break")
        elif tag_of(element) in ("instrText", "fldSimple"):
            own.append(f"field {attributes.get('instr', element.text or '').strip()}")
        elif attributes.get("id") in links:
            own.append(f"link to {links[attributes['id']]}")
    runs = []
    for run in paragraph.iter("{*}r"):
        # A text box holds paragraphs of its own.
        if next(run.iterancestors("{*}p")) is paragraph:
            runs.append((run.text or "", _join(_properties(run.find("{*}rPr")))))
    return describe_paragraph(own, runs)


def _describe_table(table: Any) -> Iterator[str]:
    def text_of(element: Any) -> str:
        return quote(" ".join(text.text or "" for text in element.iter("{*}t")))

    style = _value(table, "{*}tblPr/{*}tblStyle")
    yield f"Table {text_of(table)}: " + (f"in style {style}" if style else "no style")
    for number, row in enumerate(table.iterfind("{*}tr"), 1):
        if phrases := _properties(row.find("{*}trPr")):
            yield f"Row {number}: {_join(phrases)}"
        for cell in row.iterfind("{*}tc"):
            if phrases := _properties(cell.find("{*}tcPr")):
                yield f"Row {number}, cell {text_of(cell)}: {_join(phrases)}"
