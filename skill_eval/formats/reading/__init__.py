"""Readers that every format shares: files as people type them, and problems with their place."""

from skill_eval.formats.reading.documents import parse_yaml, read_documents, read_frontmatter, read_tree
from skill_eval.formats.reading.fields import Fields, Log
from skill_eval.formats.reading.paths import absolute, existing, fixture, workspace_path
from skill_eval.formats.reading.scripts import script
from skill_eval.formats.reading.text import mentions, read_text, source
from skill_eval.formats.reading.tree import Node

__all__ = [
    "Fields",
    "Log",
    "Node",
    "absolute",
    "existing",
    "fixture",
    "mentions",
    "parse_yaml",
    "read_documents",
    "read_frontmatter",
    "read_text",
    "read_tree",
    "script",
    "source",
    "workspace_path",
]
