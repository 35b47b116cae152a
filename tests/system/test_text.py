import random
import struct

import pytest

from skill_eval.system.text import MOST_DIFFED_LINES, decode, decode_unless_binary, diff, shorten

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("read", [decode, decode_unless_binary])
def test_every_unicode_encoding_gives_the_same_text(read, encoding):
    assert read("café\r\n日本 🙂\n".encode(encoding)) == "café\n日本 🙂\n"


@pytest.mark.parametrize(
    "content",
    [
        b"\x7fELF\x02\x01\x01\0",
        b"\0\0\0\x18ftypmp42",
        struct.pack("<4h", 1, 2, 3, 4),
        b"\0" + random.Random(0).randbytes(999),
    ],
    ids=["program", "video", "numbers", "noise"],
)
def test_a_binary_file_is_not_taken_for_wide_text(content):
    assert decode_unless_binary(content) is None


def test_a_bad_byte_does_not_make_text_binary():
    assert decode_unless_binary(b"caf\xe9") == "caf\ufffd"


def test_a_diff_has_hunks_and_no_file_names():
    assert diff("a\nb\nc\n", "a\nB\nc\n", context_lines=0) == ["@@ -2 +2 @@", "-b", "+B"]


def test_a_long_text_is_not_diffed():
    assert diff("", "line\n" * (MOST_DIFFED_LINES + 1)) is None


@pytest.mark.parametrize(
    ("limit", "inline", "shortened"),
    [
        (16, False, "0123456789abcdef"),
        (4, False, "01\n[... 12 characters left out ...]\nef"),
        (1, False, "\n[... 16 characters left out ...]\n"),
        (13, True, "0123 [...] ef"),
    ],
)
def test_shortening_keeps_both_ends(limit, inline, shortened):
    assert shorten("0123456789abcdef", limit, inline=inline) == shortened
