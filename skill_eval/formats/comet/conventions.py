"""Names that Comet's tasks and scripts rely on."""

import re

SKILL_COPIES = "_eval_target_skills"
"""The folder of the workspace in which scripts look for the skills under test."""

WORKSPACE_MENTION = re.compile(r"(?<![\w./})*~-])/workspace(?![\w-]|\.\w)")
"""The path that a container gives the workspace, where a text spells it out."""

WORKFLOW_RESULTS = (
    "openspec_artifacts",
    "comet_state",
    "workflow_phases",
    "tests_written",
    "tests_exist",
    "native_",
)
"""How a result starts that is about following a workflow, and not about the task's own goal."""
