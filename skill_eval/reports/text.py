"""Makes what a model or an author wrote safe to print: it cannot drive a terminal or a CI runner."""

import re

from skill_eval.system.text import decode_unless_binary, shorten

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")
_LINE_BREAK = re.compile("\r\n|[\r\x85\u2028\u2029]")
# Controls, what reorders or hides text, and what UTF-8 or XML cannot carry. Joiners stay inside other scripts.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
    "|(?<![^\x00-\x7f])[\u200c-\u200f]"
)
# Any word may come to start a line once the text is wrapped. `std::vector` is left alone.
_LEADING_COLONS = re.compile(r"""(?<![^\s"']):{2,}""")


def escape_controls(text: str) -> str:
    """The text with every control character but tab and newline spelled out, such as `\\x1b`."""
    text = _LINE_BREAK.sub("\n", _COLOUR_CODE.sub("", text))
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def escape_workflow_commands(text: str) -> str:
    """Escape controls, and break each CI workflow command with a space: `: :error::`, `## [error]`."""
    text = _LEADING_COLONS.sub(lambda found: " ".join(found[0]), escape_controls(text))
    return text.replace("##[", "## [").replace("##vso[", "##vso [")


def one_line(text: str) -> str:
    return " ".join(escape_workflow_commands(text).split())


def clip(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, since a command's verdict is often at the end."""
    return shorten(text, limit, inline=True)


def start_of(text: str, limit: int) -> str:
    """One line of at most `limit` characters, cut after a word where that leaves enough."""
    line = one_line(text)
    if len(line) <= limit:
        return line
    start = line[: limit - 3]
    words = line[: limit - 2].rpartition(" ")[0]
    return (words if len(words) > limit // 2 else start).rstrip(" ,.;:") + "..."


def as_text(content: bytes | None) -> str | None:
    """A file's text, or None for one that is binary or missing."""
    try:
        return None if content is None else decode_unless_binary(content, errors="strict")
    except UnicodeDecodeError:
        return None


def encodable(text: str, encoding: str | None) -> str:
    """The text as a stream with this encoding can take it."""
    encoding = encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
