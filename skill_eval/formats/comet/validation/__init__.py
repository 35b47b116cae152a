"""Runs a task's own validation scripts in the workspace, and reads what they report."""

from skill_eval.formats.comet.validation.scripts import validation_scripts

__all__ = ["validation_scripts"]
