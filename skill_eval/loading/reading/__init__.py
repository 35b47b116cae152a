"""Readers that every format shares: files as people type them, and problems with their place."""

from skill_eval.loading.reading.documents import parse_yaml, read_documents, read_frontmatter, read_tree
from skill_eval.loading.reading.fields import Fields
from skill_eval.loading.reading.paths import absolute, existing, fixture, workspace_path
from skill_eval.loading.reading.scripts import script
from skill_eval.loading.reading.text import mentions, read_text
from skill_eval.models.diagnostics import Diagnostics
from skill_eval.models.document import Node, source

__all__ = [
    "Diagnostics",
    "Fields",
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
