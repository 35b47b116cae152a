"""Reads a file's bytes as text, or as a picture for the judge to look at."""

import base64
import io
import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from skill_eval.english import pluralize
from skill_eval.system import office
from skill_eval.system.text import decode_unless_binary

MOST_PDF_PAGES = 500
WITHHELD = b"[skill-eval: this file held a secret, so at most its text was kept]\n"
"""The start of what is stored in place of a file that held a secret."""
MOST_PIXELS = 64_000_000
# The API refuses a longer edge once there are over 20 images, and over 5 MB of base64 in any.
LONGEST_EDGE = 2000
_LARGEST_IMAGE_BYTES = 3_700_000
_DOCUMENT_SUFFIXES = (".docx", ".xlsx", ".xlsm", ".pptx", ".pdf")
_SENT_AS_IS = ("PNG", "JPEG", "GIF", "WEBP")

# Its warnings about a damaged file would otherwise land in the middle of the progress display.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


class UnreadableError(Exception):
    """The message says why."""


class OpaqueError(UnreadableError):
    """It is neither text nor a kind of document that is known here."""


@dataclass(frozen=True)
class Picture:
    media_type: str
    content: bytes
    pages: int = 1

    @property
    def block(self) -> dict[str, Any]:
        source = {
            "type": "base64",
            "media_type": self.media_type,
            "data": base64.b64encode(self.content).decode(),
        }
        return {"type": "image" if self.media_type.startswith("image/") else "document", "source": source}


@dataclass(frozen=True)
class DocumentContent:
    text: str | None
    form: str = ""
    """What it is, unless it is plain text."""
    picture: Picture | None = None
    frames: int = 1
    """Of an animation, or the pages of a TIFF file. `picture` is the first."""


def read(path: str, content: bytes) -> DocumentContent:
    if content == WITHHELD:
        raise OpaqueError("not kept: it held a secret")
    if content.startswith(WITHHELD):
        return DocumentContent(
            content.removeprefix(WITHHELD).decode("utf-8", "replace"), "document that held a secret"
        )
    suffix = PurePosixPath(path).suffix.lower().removeprefix(".")
    kind = suffix if suffix in _READERS else _kind_by_signature(content)
    if kind is None:
        text = decode_unless_binary(content)
        if text is None:
            raise OpaqueError("binary")
        return DocumentContent(text)
    try:
        return _READERS[kind](content)
    except UnreadableError:
        raise
    except office.TooBigError as error:
        raise UnreadableError(str(error)) from error
    except Exception as error:  # Each library has its own ways to fail on a damaged file.
        raise UnreadableError(f"not a valid {kind} file") from error


def words_in(path: str, content: bytes) -> str | None:
    """The text of a PDF or an Office file. None for any other file, and for one that cannot be read."""
    if PurePosixPath(path).suffix.lower() not in _DOCUMENT_SUFFIXES:
        return None
    try:
        return read(path, content).text
    except UnreadableError:
        return None


def _kind_by_signature(content: bytes) -> str | None:
    return next((kind for start, kind in _SIGNATURES.items() if content.startswith(start)), None)


def _read_image(content: bytes) -> DocumentContent:
    from PIL import Image

    with Image.open(io.BytesIO(content), formats=(*_SENT_AS_IS, "BMP", "TIFF")) as image:
        form = f"{image.format} image, {image.width} x {image.height} pixels"
        if image.width * image.height > MOST_PIXELS:
            raise UnreadableError(f"over {MOST_PIXELS:,} pixels")
        frames = count_frames(image)
        image.load()
        small = max(image.size) <= LONGEST_EDGE and len(content) <= _LARGEST_IMAGE_BYTES
        if small and image.format in _SENT_AS_IS and frames == 1:
            return DocumentContent(None, form, Picture(f"image/{image.format.lower()}", content))
        return DocumentContent(None, form, to_jpeg(image, LONGEST_EDGE), frames)


def count_frames(image: Any) -> int:
    # A photo's further images are previews, and an animated PNG may start with a still for older viewers.
    if image.format == "MPO":
        return 1
    return max(1, int(getattr(image, "n_frames", 1)) - bool(image.info.get("default_image")))


def to_jpeg(image: Any, longest_edge: int) -> Picture:
    from PIL import Image

    reduced = image.convert("RGBA")
    reduced.thumbnail((longest_edge, longest_edge))
    # JPEG has no transparency.
    flat = Image.alpha_composite(Image.new("RGBA", reduced.size, "white"), reduced).convert("RGB")
    buffer = io.BytesIO()
    flat.save(buffer, "JPEG", quality=85)
    return Picture("image/jpeg", buffer.getvalue())


def _read_pdf(content: bytes) -> DocumentContent:
    from pypdf import PdfReader

    # Viewers rebuild a missing table of contents. pypdf does so only when it is pointed at a wrong one.
    ending = b"" if b"startxref" in content else b"\nstartxref\n1\n%%EOF"
    reader = PdfReader(io.BytesIO(content + ending))
    if reader.is_encrypted:
        raise UnreadableError("encrypted")
    pages = len(reader.pages)
    if not 0 < pages <= MOST_PDF_PAGES:
        raise UnreadableError(f"{pages} pages, where 1 to {MOST_PDF_PAGES} are read")
    text = "\n\n".join(page.extract_text() for page in reader.pages)
    return DocumentContent(
        text, f"PDF, {pluralize(pages, 'page')}", Picture("application/pdf", content, pages)
    )


def _read_office(form: str, extract: office.Extract, content: bytes) -> DocumentContent:
    return DocumentContent(office.read(extract, content), form)


_SIGNATURES = {b"%PDF-": "pdf", b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpg"}
_READERS: dict[str, Callable[[bytes], DocumentContent]] = {
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp", "bmp", "tif", "tiff"), _read_image),
    **dict.fromkeys(("xlsx", "xlsm"), partial(_read_office, "Excel workbook", office.extract_workbook)),
    "docx": partial(_read_office, "Word document", office.extract_document),
    "pptx": partial(_read_office, "PowerPoint presentation", office.extract_presentation),
    "pdf": _read_pdf,
}
