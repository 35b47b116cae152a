"""Cursor's headless CLI, as its documentation describes it. It has not been run against the real program."""

from skill_eval.agents.cursor.agent import AUTO_MODEL, AUTO_MODEL_NOTE, Cursor

__all__ = ["AUTO_MODEL", "AUTO_MODEL_NOTE", "Cursor"]
