"""From files to a `Catalog`. Nothing further on knows which format a suite was in."""

from skill_eval.loading.assembly import complete_suites
from skill_eval.loading.claude_plugin import plugin_at
from skill_eval.loading.config import read_settings
from skill_eval.loading.discovery import discover
from skill_eval.loading.packaging import Packager
from skill_eval.loading.selection import load, select, unmatched_selectors
from skill_eval.loading.skill import read_skill, read_variant, skill_file

__all__ = [
    "Packager",
    "complete_suites",
    "discover",
    "load",
    "plugin_at",
    "read_settings",
    "read_skill",
    "read_variant",
    "select",
    "skill_file",
    "unmatched_selectors",
]
