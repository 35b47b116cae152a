"""Parses files into trees. Each function raises `InputError`, with the file and line, for what it cannot read."""

import re
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.loading.documents import json_tree, toml_tree, yaml_tree
from skill_eval.loading.documents.text import read_text
from skill_eval.models.document import Document, Node

_FENCED = re.compile(r"```\w*(\n.*\n)```\s*", re.DOTALL)
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*(\n|\Z)", re.MULTILINE)


def read_document(path: Path) -> Document:
    """The file's text, ready for a parser."""
    text = read_text(path)
    fenced = _FENCED.fullmatch(text)  # As pasted from a chat.
    return Document(path, fenced[1] if fenced else text)


def read_documents(path: Path) -> list[Node]:
    """Every document in a JSON, TOML or YAML file, by its suffix."""
    document = read_document(path)
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".jsonc"):
        return json_tree.parse(document)
    if suffix == ".toml":
        return toml_tree.parse(document)
    if document.text.lstrip().startswith(('{"', "{\n", "[{", "[\n")):
        try:  # JSON under a YAML name may hold tabs and escapes that a YAML parser refuses.
            return json_tree.parse(document)
        except InputError:
            pass
    return yaml_tree.parse(document)


def read_tree(path: Path) -> Node:
    """The file's one document. An empty file is an empty mapping."""
    return _single_document(read_documents(path), Document(path, ""))


def parse_yaml(text: str, path: Path, first_line: int = 1) -> Node:
    """Parses YAML that is embedded in `path`, starting at `first_line`."""
    document = Document(path, text, first_line)
    return _single_document(yaml_tree.parse(document), document)


def read_frontmatter(path: Path) -> tuple[Node, str]:
    """A Markdown file's frontmatter, an empty mapping if it has none, and its body."""
    text = read_text(path)
    opening = _OPENING.match(text)
    if not opening:
        return parse_yaml("", path), text
    closing = _CLOSING.search(text, opening.end())
    if not closing:
        raise Document(path, text).error(1, 'the frontmatter never ends. Close it with a line of "---".')
    head = text[opening.end() : closing.start()]
    return parse_yaml(head, path, opening[0].count("\n") + 1), text[closing.end() :]


def _single_document(roots: list[Node], document: Document) -> Node:
    if len(roots) > 1:
        raise roots[1].error("a second document starts here, and this file takes one. Join them.")
    return roots[0] if roots else Node({}, document, document.first_line)
