"""Keeps a compressed file from carrying a secret into the store, where masking its bytes would not reach it."""

import bz2
import contextlib
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any

from skill_eval.system import documents

_PIECE_BYTES = 4 * 1024 * 1024
_MOST_UNPACKED_BYTES = 100 * 1024 * 1024
_MOST_LEVELS = 3
_PDF_STREAM = re.compile(rb"(?<!end)stream\r?\n")
_OPENERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def withhold_secrets(path: str, content: bytes, redact: Callable[[bytes], bytes]) -> bytes:
    """What to store for this file: itself, or if it hides a secret, a notice and the text that it has."""
    if not content.startswith((b"PK", *_OPENERS)) and not _is_pdf(content):
        return content
    text = b""
    with contextlib.suppress(documents.UnreadableError):
        text = (documents.read(path, content).text or "").encode("utf-8", "replace")
    if redact(text) != text or _contains_secret(content, redact):
        return documents.WITHHELD + redact(text)
    return content


def _contains_secret(content: bytes, redact: Callable[[bytes], bytes]) -> bool:
    unpacked = 0
    for piece in _unpack(content, _MOST_LEVELS):
        if redact(piece) != piece:
            return True
        unpacked += len(piece)
        if unpacked > _MOST_UNPACKED_BYTES:
            break
    return False


def _unpack(content: bytes, levels: int) -> Iterator[bytes]:
    """What is inside, in pieces, and what is inside those."""
    # Each library has its own ways to fail on a damaged file. What it gave until then has been searched.
    with contextlib.suppress(Exception):
        for piece in _unpack_once(content):
            yield piece
            if levels > 1:
                yield from _unpack(piece, levels - 1)


def _unpack_once(content: bytes) -> Iterator[bytes]:
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.infolist():
                yield from _read_pieces(archive.open(member))
    elif _is_pdf(content):
        for start in _PDF_STREAM.finditer(content):
            end = content.find(b"endstream", start.end())
            if end < 0:
                break
            with contextlib.suppress(zlib.error):
                yield zlib.decompressobj().decompress(content[start.end() : end], _PIECE_BYTES)
    for signature, open_file in _OPENERS.items():
        if content.startswith(signature):
            yield from _read_pieces(open_file(io.BytesIO(content)))


def _read_pieces(file: Any) -> Iterator[bytes]:
    with file:
        while piece := file.read(_PIECE_BYTES):
            yield piece


def _is_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:1024]
