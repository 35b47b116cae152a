"""Bytes to text, whichever editor saved them."""

import codecs
import re
import stat
from pathlib import Path

from skill_eval.models.document import input_error

MAX_BYTES = 5_000_000
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: Path) -> str:
    """The file's text with `\\n` line ends, from UTF-8, UTF-16 or UTF-32."""
    data = _read_bytes(path)
    encoding = _encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        # Which legacy code page it is cannot be told, and a wrong guess would change a prompt in silence.
        line = data.count(b"\n", 0, error.start) + 1
        message = f"byte 0x{data[error.start]:02X} is not {encoding.upper()}. Save the file as UTF-8."
        raise input_error(path, line, message) from None
    return text.lstrip("\ufeff").removesuffix("\x1a").replace("\r\n", "\n").replace("\r", "\n")


def mentions(path: Path, *patterns: re.Pattern[bytes]) -> bool:
    """Tells whose a file is by its keys, so that one in a bad syntax or encoding is reported and not passed over."""
    try:
        if not stat.S_ISREG((status := path.stat()).st_mode):
            return False
        with path.open("rb", buffering=0) as file:
            head = file.read(min(status.st_size, MAX_BYTES))
    except (OSError, ValueError):
        return False
    # Without its zero bytes and its mark, a key in UTF-16 reads as it does in UTF-8.
    head = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    return all(pattern.search(head) for pattern in patterns)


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


def _encoding(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero byte of the first character, which is nearly always ASCII.
    if data[:2].count(0) == 1:
        return "utf-16-be" if data[0] == 0 else "utf-16-le"
    return "utf-8"
