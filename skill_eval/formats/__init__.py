"""Files to a `Catalog`. Nothing outside this package knows which format a suite was in."""

from skill_eval.formats.config import read_settings
from skill_eval.formats.discovery import discover
from skill_eval.formats.packaging import Packager
from skill_eval.formats.skill import read_skill, read_variant, skill_file

__all__ = ["Packager", "discover", "read_settings", "read_skill", "read_variant", "skill_file"]
