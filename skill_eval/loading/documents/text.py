"""Reads an eval file's text, with a clear error for one that is too large, unreadable or not Unicode."""

import re
import stat
from pathlib import Path

from skill_eval.models.document import input_error
from skill_eval.system.text import decode

MAX_BYTES = 5_000_000


def read_text(path: Path) -> str:
    """The file's text with `\\n` line ends, from UTF-8, UTF-16 or UTF-32."""
    try:
        return decode(_read_bytes(path), errors="strict").replace("\r", "\n")
    except UnicodeDecodeError as error:
        # Which legacy code page it is cannot be told, and a wrong guess would change a prompt in silence.
        line = error.object[: error.start].decode(error.encoding).count("\n") + 1
        cause = f"byte 0x{error.object[error.start]:02X} is not {error.encoding.upper()}"
        raise input_error(path, line, f"{cause}. Save the file as UTF-8.") from None


def mentions(path: Path, *patterns: re.Pattern[bytes]) -> bool:
    """Whether the file has every pattern, which is matched against its text as UTF-8.

    This tells a file's format without parsing it, so that a broken one is reported and not passed over.
    """
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            return False
        with path.open("rb", buffering=0) as file:
            head = file.read(min(status.st_size, MAX_BYTES))
    except (OSError, ValueError):
        return False
    as_utf8 = decode(head).encode()
    return all(pattern.search(as_utf8) for pattern in patterns)


def _read_bytes(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise input_error(path, None, "this is not a regular file. Name a text file.")
        if status.st_size > MAX_BYTES:
            limit = f"the file is over the limit of {MAX_BYTES // 10**6} MB"
            raise input_error(path, None, f"{limit}. Split it, or move bulky content into a fixture.")
        return path.read_bytes()
    except OSError as error:
        message = f"the file cannot be read: {error.strerror}. Check its name and permissions."
        raise input_error(path, None, message) from None
