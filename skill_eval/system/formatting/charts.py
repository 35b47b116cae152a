"""The charts of an Office file."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

from skill_eval.system.formatting.markup import attributes_of, quote, tag_of


def describe_charts(content: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        for name in archive.namelist():
            if re.search(r"/charts/chart\d+\.xml$", name):
                yield f"Chart: {', '.join(_describe_chart(ElementTree.fromstring(archive.read(name))))}"


def _describe_chart(root: ElementTree.Element) -> Iterator[str]:
    for element in root.iter():
        tag = tag_of(element)
        if tag.endswith("Chart"):
            is_column = attributes_of(element.find("{*}barDir")).get("val") == "col"
            yield f"{tag.removesuffix('Chart')} chart" + (" with upright columns" if is_column else "")
        elif tag == "legend":
            yield "legend"
        elif tag == "f":
            yield f"data from {element.text}"
        if title := "".join(text.text or "" for text in element.iterfind("{*}title//{*}t")):
            yield f"{'title' if tag == 'chart' else 'axis title'} {quote(title)}"
