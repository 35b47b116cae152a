"""Permission grants for formats whose own runners skip permissions, so that their tool lists only offer tools."""

from collections.abc import Iterable

from skill_eval.agents.tool_rules import split_rule

FILE_TOOLS = ("Read", "Glob", "Grep", "Write", "Edit", "MultiEdit", "NotebookEdit")


def safe_grants(rules: Iterable[str]) -> tuple[str, ...] | None:
    """The rules that can be granted as written, or None if there are none.

    A bare file tool or `Bash` would reach beyond the workspace. Inside it, `acceptEdits` allows the
    first and `wants_shell` the second.
    """
    unbounded = {(name, None) for name in (*FILE_TOOLS, "Bash")}
    return tuple(rule for rule in rules if split_rule(rule) not in unbounded) or None
