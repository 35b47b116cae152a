"""The formatting of a PowerPoint presentation."""

import io
from collections.abc import Iterator
from typing import Any

from skill_eval.system.formatting.markup import OFF, attributes_of, describe_paragraph, quote, tag_of

NOT_SHOWN = (
    "how the slides look and whether text fits, the fonts, sizes, bullets and colors that text and shapes "
    "inherit from the layout, master, table style or theme, outlines, animations, and the content of pictures"
)

_SWITCHES = {"b": "bold", "i": "italic", "u": "underlined", "strike": "struck through"}
_ALIGNMENTS = {"l": "left", "ctr": "center", "r": "right", "just": "justified"}
_BULLETS = {"buChar": "bulleted", "buAutoNum": "numbered", "buNone": "no bullet"}
_EMU_AN_INCH = 914_400


def describe(content: bytes) -> Iterator[str]:
    import pptx

    deck = pptx.Presentation(io.BytesIO(content))
    yield f"Slide size: {_inches(deck.slide_width)} x {_inches(deck.slide_height)} in"
    for number, slide in enumerate(deck.slides, 1):
        phrases = [f"layout {quote(slide.slide_layout.name)}"]
        if slide.element.get("show") in OFF:
            phrases.append("hidden")
        if color := _fill(slide.element.find("{*}cSld/{*}bg/{*}bgPr")):
            phrases.append(f"background {color}")
        if slide.element.find(".//{*}transition") is not None:
            phrases.append("has a transition")
        yield f"[Slide {number}] {', '.join(phrases)}"
        yield from _describe_shapes(slide.shapes)


def _inches(length: int | None) -> str:
    return "unset" if length is None else f"{length / _EMU_AN_INCH:.2f}"


def _fill(holder: Any) -> str:
    """Such as `FF0000` or `accent1`. Empty if it has no solid fill of its own."""
    return "" if holder is None else attributes_of(holder.find("{*}solidFill/*")).get("val", "")


def _describe_shapes(shapes: Any, *, in_group: bool = False) -> Iterator[str]:
    for shape in shapes:
        element = shape.element
        phrases = []
        if shape.is_placeholder:
            phrases.append(f"{shape.placeholder_format.type.name.lower()} placeholder")
        if tag_of(element) == "pic":
            phrases.append("picture")
        if description := attributes_of(element.find("*/{*}cNvPr")).get("descr"):
            phrases.append(f"alt text {quote(description)}")
        # In a group, lengths are on the group's own scale.
        if not in_group:
            phrases.append(f"at {_inches(shape.left)}, {_inches(shape.top)} in")
            phrases.append(f"size {_inches(shape.width)} x {_inches(shape.height)} in")
        if color := _fill(element.find("{*}spPr")):
            phrases.append(f"fill {color}")
        yield f"Shape {quote(shape.name)}: {', '.join(phrases) or 'in the group'}"
        if hasattr(shape, "shapes"):
            yield from _describe_shapes(shape.shapes, in_group=True)
            continue
        if getattr(shape, "has_table", False):
            yield from _describe_table(shape.table)
        for paragraph in element.iter("{*}p"):
            yield from _describe_paragraph(paragraph)


def _describe_table(table: Any) -> Iterator[str]:
    if table.first_row:
        yield "Row 1: header row"
    for number, row in enumerate(table.rows, 1):
        for cell in row.cells:
            phrases = []
            if cell.is_merge_origin:
                phrases.append(f"merged, {cell.span_width} wide and {cell.span_height} high")
            if color := _fill(cell._tc.find("{*}tcPr")):
                phrases.append(f"fill {color}")
            if phrases:
                yield f"Row {number}, cell {quote(cell.text)}: {', '.join(phrases)}"


def _describe_paragraph(paragraph: Any) -> Iterator[str]:
    attributes = attributes_of(paragraph.find("{*}pPr"))
    own = [phrase for tag, phrase in _BULLETS.items() if paragraph.find("{*}pPr/{*}" + tag) is not None]
    if alignment := attributes.get("algn"):
        own.append(f"aligned {_ALIGNMENTS.get(alignment, alignment)}")
    if level := int(attributes.get("lvl", 0)):
        own.append(f"level {level + 1}")
    own += [f"field {field.get('type')}" for field in paragraph.iterfind("{*}fld")]
    default = _font(paragraph.find("{*}pPr/{*}defRPr"))
    runs = []
    for run in paragraph.iter("{*}r", "{*}fld", "{*}br"):
        font = default | _font(run.find("{*}rPr"))
        runs.append((run.findtext("{*}t", " "), ", ".join(font.values())))
    return describe_paragraph(own, runs)


def _font(properties: Any) -> dict[str, str]:
    """Phrases by the name of the property."""
    if properties is None:
        return {}
    phrases = {}
    for name, phrase in _SWITCHES.items():
        if value := properties.get(name):
            phrases[name] = f"not {phrase}" if value in (*OFF, "noStrike") else phrase
    if size := properties.get("sz"):
        phrases["size"] = f"{int(size) / 100:g} pt"
    if typeface := attributes_of(properties.find("{*}latin")).get("typeface"):
        phrases["font"] = f"font {typeface}"
    if color := _fill(properties):
        phrases["color"] = f"color {color}"
    if properties.find("{*}hlinkClick") is not None:
        phrases["link"] = "a link"
    return phrases
