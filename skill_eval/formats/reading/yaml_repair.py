"""Quotes the sentence that a YAML parser stopped at, such as `pass_if: Covers these: a, b`."""

import re

import yaml

_FIELD = re.compile(r"( *(?:- +)*)([\w.-]+: +)(\S.*)")
_ENTRY = re.compile(r"( *)(- +)(\S.*)")
_STRUCTURE = re.compile(r"[\w.-]+:( |$)|- |#")
_QUOTED = re.compile(r"""("([^"\\]|\\.)*"|'([^']|'')*')\s*(#.*)?""")
_BLOCK = re.compile(r"[|>][-+0-9]*\s*(#.*)?|&\S+(\s.*)?|\*[\w-]+\s*(#.*)?")
_LOOK_BACK = 20


def repair(text: str, error: yaml.MarkedYAMLError) -> str | None:
    """`text` with one more value in quotes and every line in its place, or None if that is not the fault."""
    if error.problem_mark is None:
        return None
    lines = text.split("\n")
    at = min(error.problem_mark.line, len(lines) - 1)
    for first in range(at, max(at - _LOOK_BACK, -1), -1):
        if match := _FIELD.fullmatch(lines[first]) or _ENTRY.fullmatch(lines[first]):
            last = _last_line(lines, first, len(match[1]))
            sentence = [match[3], *lines[first + 1 : last + 1]]
            if last < at or not _is_sentence(" ".join(sentence).strip()):
                return None
            quoted = "'" + "\n".join(sentence).rstrip().replace("'", "''") + "'"
            return "\n".join([*lines[:first], match[1] + match[2] + quoted, *lines[last + 1 :]])
    return None


def _last_line(lines: list[str], first: int, indent: int) -> int:
    """Where a sentence ends. A line that looks like a field is never swallowed: it is a slip of indentation."""
    last = first
    for line in lines[first + 1 :]:
        words = line.lstrip(" ")
        if not words or len(line) - len(words) <= indent or _STRUCTURE.match(words):
            break
        last += 1
    return last


def _is_sentence(value: str) -> bool:
    if _QUOTED.fullmatch(value) or _BLOCK.fullmatch(value):
        return False
    if value[0] in "\"'":
        return value.count(value[0]) > 1
    if value[0] in "[{":
        # Words after the closing bracket make it prose. Anything else is a list or mapping with a slip.
        return bool(re.fullmatch(r"\{\{.*\}\}|[\[{][^\[\]]*[\]}]+[^\]},#]*[^\]},#\s][^\]}]*", value))
    return value[0] in "`@%*!&>|," or ": " in value or value.endswith(":")
