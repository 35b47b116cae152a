"""skival's `suite.yaml`."""

from skill_eval.formats.skival.suite import find

__all__ = ["find"]
