"""Quotes the sentence that a YAML parser stopped at, such as `pass_if: Covers these: a, b`."""

import re

import yaml

_FIELD = re.compile(r"( *(?:- +)*)([\w.-]+: +)(\S.*)")
_ENTRY = re.compile(r"( *)(- +)(\S.*)")
_PROSE = re.compile(r" *- +[A-Z]")
_STRUCTURE = re.compile(r"[\w.-]+:( |$)|- |#")
_QUOTED = re.compile(r"""("([^"\\]|\\.)*"|'([^']|'')*')\s*(#.*)?""")
_BLOCK = re.compile(r"[|>][-+0-9]*\s*(#.*)?|&\S+(\s.*)?|\*[\w-]+\s*(#.*)?")
_LOOK_BACK = 20


def repair(text: str, error: yaml.MarkedYAMLError) -> str | None:
    """`text` with one more value in quotes and every line in its place, or None if that is not the fault."""
    # A line that runs on is found to lack a colon only at the next one.
    mark = error.context_mark if "simple key" in str(error.context) else error.problem_mark
    if mark is None:
        return None
    lines = text.split("\n")
    error_line = min(mark.line, len(lines) - 1)
    for first in range(error_line, max(error_line - _LOOK_BACK, -1), -1):
        field, entry = _FIELD.fullmatch(lines[first]), _ENTRY.fullmatch(lines[first])
        # `- Note: ...` fits both forms. The capital letter marks the whole entry as the sentence.
        if entry and _PROSE.match(lines[first]):
            return _quote(lines, first, error_line, entry)
        if start := field or entry:
            return _quote(lines, first, error_line, start)
    return None


def _quote(lines: list[str], first: int, error_line: int, start: re.Match[str]) -> str | None:
    last = _last_line(lines, first, len(start[1]))
    sentence = [start[3], *lines[first + 1 : last + 1]]
    if last < error_line or not _is_sentence(" ".join(sentence).strip()):
        return None
    quoted = "'" + "\n".join(sentence).rstrip().replace("'", "''") + "'"
    return "\n".join([*lines[:first], start[1] + start[2] + quoted, *lines[last + 1 :]])


def _last_line(lines: list[str], first: int, indent: int) -> int:
    """Where a sentence ends. A line that looks like a field is never swallowed: it is wrongly indented."""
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
        # Words after the closing bracket make it prose. Anything else is a list or mapping with a typo.
        return bool(re.fullmatch(r"\{\{.*\}\}|[\[{][^\[\]]*[\]}]+[^\]},#]*[^\]},#\s][^\]}]*", value))
    return value[0] in "`@%*!&>|," or ": " in value or value.endswith(":")
