"""Skills and inputs for tests of whole steps of the action."""

from tests.support import skill_md
from tests.support.github import pull_request

MARKER = "<!-- skill-eval: guide -->"
FORK = pull_request("visitor/r")
RECITE = {"agent": "command", "agent_command": "sh -c 'cat \"$SKILL_EVAL_SKILL_DIR/SKILL.md\"'"}
"""A quick agent that answers with the skill's own text."""


def case(word):
    return f"prompt: Greet me\nchecks:\n  - output_contains: {word}\n"


def skill(name="guide", body="hello", **cases):
    evals = {f"{name}/evals/{id_}.yaml": text for id_, text in (cases or {"greet": case("hello")}).items()}
    return {f"{name}/SKILL.md": skill_md(name, body), **evals}
