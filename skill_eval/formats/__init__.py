"""Files to a `Catalog`. Nothing outside this package knows which format a suite was in."""

from skill_eval.formats.skill import read_skill, read_variant

__all__ = ["read_skill", "read_variant"]
