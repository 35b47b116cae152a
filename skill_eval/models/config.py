from skill_eval.models.agent_config import Program
from skill_eval.models.skill import Plugin, PluginPart, SharedFile, Skill
from skill_eval.models.user import SimulatedUser
from skill_eval.models.workspace_config import Container, McpMock, MockRule, WorkspaceFile

__all__ = [
    "Container",
    "McpMock",
    "MockRule",
    "Plugin",
    "PluginPart",
    "Program",
    "SharedFile",
    "SimulatedUser",
    "Skill",
    "WorkspaceFile",
]
