"""A skill's own evals: finds the YAML and JSON files that hold cases, and the skill that each is about."""

from skill_eval.formats.evals_folder.suites import find

__all__ = ["find"]
