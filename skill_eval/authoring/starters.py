"""The text of the files that `init` writes."""

import json
from string import Template

from skill_eval.models.case import Case
from skill_eval.models.skill import Skill

# `validate` knows a placeholder by these words, so those that a release has written must stay known to it.
_USUAL = "Walk me through a typical example of this: "
_UNCLEAR = "I have no details yet, but I need something done in this area: "
MISSING_CRITERION = "Replace this with what the agent should have done"

_CASES = {
    "001-usual-request.yaml": """\
name: The usual request
# Replace this with a real request, as a user would type it. Name neither the skill nor the answer.
prompt: $usual
# Each criterion is one statement that a reader could prove from the transcript.
criteria:
  - Gives concrete steps or a worked example, and not only general advice
# Checks cost nothing and always give the same answer:
# checks:
#   - output_contains: a word that only the skill would supply
#   - file_exists: "src/*.ts"
# Nothing is granted by default. List what the skill needs, such as Write or "Bash(git log:*)".
allowed_tools: [Read]
""",
    "002-missing-details.yaml": """\
name: A request with details missing
# Replace this with an edge case or an error that the skill should handle.
prompt: $unclear
criteria:
  - Asks for the missing details, or states the assumptions that it made
allowed_tools: [Read]
""",
    "003-unrelated-request.yaml": """\
name: An unrelated request
# The best negative case is a near miss: it shares words with the description, and needs something else.
prompt: How many minutes are there in three and a half hours?
expect_skill: false
timeout: 30
""",
}

_WORKFLOW = """\
name: Skill evals

on: pull_request

permissions: {}

concurrency:
  group: $${{ github.workflow }}-$${{ github.ref }}
  cancel-in-progress: true

jobs:
  evals:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: OWNER/skill-eval@v1
        with:
          skill-path: $skill_path
          changed-only: true
          base-ref: auto # Compare each changed skill with its version on the base branch.
          anthropic-api-key: $${{ secrets.ANTHROPIC_API_KEY }}
"""


def starter_cases(skill: Skill) -> dict[str, str]:
    """The text of each case, by its file's name."""
    topic = " ".join(skill.description.split()) or skill.name.replace("-", " ")
    prompts = {
        "usual": _quoted(_USUAL + topic),
        "unclear": _quoted(_UNCLEAR + topic),
    }
    return {name: Template(text).substitute(prompts) for name, text in _CASES.items()}


def is_placeholder(case: Case) -> bool:
    """Whether its prompt is still a starter's. The description in it may have changed since."""
    return case.prompt.startswith((_USUAL, _UNCLEAR))


def workflow_text(skill_path: str) -> str:
    return Template(_WORKFLOW).substitute(skill_path=_quoted(skill_path))


def _quoted(text: str) -> str:
    """A JSON string is a YAML string too."""
    return json.dumps("".join(filter(str.isprintable, text)), ensure_ascii=False)
