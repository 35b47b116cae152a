"""Changes the description or the body in the text of a `SKILL.md`, and no other character.

Each function raises `ValueError`, with a sentence that says why the change cannot be made.
"""

import itertools
import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from skill_eval.errors import InputError
from skill_eval.loading.documents import parse_yaml
from skill_eval.models.document import Node

_FRONTMATTER = re.compile(r"\ufeff?\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_DESCRIPTION = re.compile(r"^description[ \t]*:.*?(?=\r?\n(?!\s*^[ \t]+[^\s#]))", re.DOTALL | re.MULTILINE)
_BLOCK = re.compile(r"([|>][^\n]*\n)(?:[ \t]*\r?\n)*( +)\S")
_NARROWEST_BLOCK = 80


class Edit(NamedTuple):
    old: str
    new: str


def body_of(text: str) -> str:
    head = _FRONTMATTER.match(text)
    return text[head.end() :] if head else text


def with_description(text: str, description: str) -> str:
    """`description` is one line. It keeps the old one's YAML style, where that can hold it."""
    head = _FRONTMATTER.match(text)
    if not head:
        raise ValueError('It has no frontmatter. Put name and description between "---" lines.')
    fields = _read_fields(head[1])
    if fields is None:
        raise ValueError("Its frontmatter is not valid YAML. `skill-eval validate` says where.")
    changed = _write_description(head[1], description, _line_end(text))
    if _read_fields(changed) != fields | {"description": description}:
        raise ValueError("Its description cannot be replaced by itself. Write it as one quoted line.")
    return text[: head.start(1)] + changed + text[head.end(1) :]


def _write_description(head: str, description: str, line_end: str) -> str:
    span = _locate_description(head)
    if span is None:
        return f"{head}description: {_spell(description, '', line_end)}{line_end}"
    start, end = span
    gap = " " if head[:start].endswith(":") else ""
    return head[:start] + gap + _spell(description, head[start:end], line_end) + head[end:]


def _spell(description: str, old: str, line_end: str) -> str:
    if block := _BLOCK.match(old):
        return block[1] + _fill_block(description, old, block[2], line_end)
    if old.startswith("'"):
        return "'" + description.replace("'", "''") + "'"
    if not old.startswith('"') and _needs_no_quotes(description):
        return description
    return json.dumps(description, ensure_ascii=False)


def _fill_block(description: str, old: str, indent: str, line_end: str) -> str:
    if old.startswith("|"):  # Its line breaks would be part of the value.
        return indent + description
    width = max(_NARROWEST_BLOCK, *map(len, old.splitlines()))
    lines = textwrap.wrap(description, width - len(indent), break_long_words=False, break_on_hyphens=False)
    return line_end.join(indent + line for line in lines)


def _locate_description(head: str) -> tuple[int, int] | None:
    """Where its value starts and ends."""
    if span := _locate_with_yaml(head):
        return span
    # Agents also load frontmatter that is not valid YAML, whether the fault is in this field or in another.
    entry = _DESCRIPTION.search(head)
    if entry is None:
        return None
    if span := _locate_with_yaml(entry[0]):
        return entry.start() + span[0], entry.start() + span[1]
    return entry.end() - len(entry[0].partition(":")[2].lstrip()), entry.end()


def _locate_with_yaml(text: str) -> tuple[int, int] | None:
    try:
        root = yaml.compose(text, Loader=yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return None
    if not isinstance(root, yaml.MappingNode):
        return None
    for key, value in root.value:
        if key.value == "description":
            start = value.start_mark.index
            return start, start + len(text[start : value.end_mark.index].rstrip())
    return None


def _read_fields(head: str) -> dict[str, object] | None:
    """As leniently as agents read them. None if even that fails."""
    try:
        fields = parse_yaml(head.replace("\r\n", "\n"), Path()).mapping
    except InputError:
        return None
    return {key: _to_data(node) for key, node in fields.items()}


def _to_data(node: Node) -> object:
    if isinstance(node.value, dict):
        return {key: _to_data(value) for key, value in node.value.items()}
    return list(map(_to_data, node.value)) if isinstance(node.value, list) else node.value.strip()


def _needs_no_quotes(description: str) -> bool:
    try:
        return bool(yaml.safe_load(f"text: {description}") == {"text": description})
    except (yaml.YAMLError, ValueError, RecursionError):
        return False


def with_edits(text: str, edits: Sequence[Edit]) -> str:
    """Each `old` must be in the body once. All are found before any is replaced."""
    body = body_of(text)
    spans = sorted((*_locate(edit.old, body), edit.new) for edit in edits)
    for (_, end, _), (start, _, _) in itertools.pairwise(spans):
        if start < end:
            raise ValueError("Two of its edits overlap.")
    edited = body
    for start, end, new in reversed(spans):
        edited = edited[:start] + re.sub(r"\r?\n", _line_end(text), new) + edited[end:]
    changed = text[: len(text) - len(body)] + edited
    if body_of(changed) != edited:
        raise ValueError("It changes the frontmatter.")
    return changed


def _locate(old: str, body: str) -> tuple[int, int]:
    if not old.strip():
        raise ValueError('An edit has no "old" text to replace.')
    pattern = r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, re.split(r"\r?\n", old)))
    # A lookahead, so that matches which overlap are counted too.
    found = [match.span(1) for match in re.finditer(f"(?=({pattern}))", body)]
    if len(found) != 1:
        where = f"is in the body {len(found)} times" if found else "is not in the body"
        raise ValueError(f"The text to replace {where}: {json.dumps(old[:80], ensure_ascii=False)}.")
    return found[0]


def _line_end(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
