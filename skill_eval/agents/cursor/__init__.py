"""Cursor's headless CLI, as its documentation describes it. It has not been run against the real program."""

from skill_eval.agents.cursor.agent import Cursor

__all__ = ["Cursor"]
