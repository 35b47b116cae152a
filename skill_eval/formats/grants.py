"""Tool lists of formats whose own runners skip permissions."""

from collections.abc import Iterable

from skill_eval.agents.tool_rules import split_rule

FILE_TOOLS = ("Read", "Glob", "Grep", "Write", "Edit", "MultiEdit", "NotebookEdit")


def grants_among(rules: Iterable[str]) -> tuple[str, ...] | None:
    """The rules to grant as they stand. A bare file tool or `Bash` would reach beyond the workspace.

    `acceptEdits` covers the first, and `wants_shell` the second.
    """
    unbounded = {(name, None) for name in (*FILE_TOOLS, "Bash")}
    return tuple(rule for rule in rules if split_rule(rule) not in unbounded) or None
