"""Cases for `claude plugin eval`."""

from skill_eval.formats.plugin_eval.suite import find

__all__ = ["find"]
