"""Names that Comet's tasks and scripts rely on."""

import re

SKILL_COPIES = "_eval_target_skills"
"""The folder of the workspace in which scripts look for the skills under test."""

WORKSPACE_MENTION = re.compile(r"(?<![\w./})*~-])/workspace(?![\w-]|\.\w)")
"""Finds `/workspace`, the workspace's path in a container, in a prompt or a script."""

WORKFLOW_RESULTS = (
    "openspec_artifacts",
    "comet_state",
    "workflow_phases",
    "tests_written",
    "tests_exist",
    "native_",
)
"""Prefixes of the results that are about following a workflow, and not about the task's own goal."""
