"""What one trial runs with."""

from pathlib import Path

from skill_eval.models.agent_config import AgentConfig
from skill_eval.models.script import Script
from skill_eval.models.skill import SharedFile, Skill
from skill_eval.models.user import SimulatedUser
from skill_eval.models.workspace_config import Container, McpMock, MockRule, WorkspaceContents

TURNS_TO_CHOOSE = 5
"""Agents often look around before they load a skill, so counting the first turn alone would miss loads."""


class TrialConfig(AgentConfig, WorkspaceContents):
    """Everything that can affect an attempt, fully resolved, with no assertion and no label. Reuse is keyed on it."""

    agent: str = "claude-code"
    allowed_tools: tuple[str, ...] = ()
    plugins: tuple[Path, ...] = ()

    prompt: str
    timeout: float = 120
    skill: Skill | None = None
    companions: tuple[Skill, ...] = ()
    forced: bool = False
    triggers_only: bool = False
    """Stop at the first load of any skill, or after `TURNS_TO_CHOOSE` turns with none."""
    withheld_skill: str | None = None
    """The name of the suite's skill, in a variant without it. No other skill of that name may load."""
    overlay: Path | None = None
    prepare: str | None = None
    manifests: tuple[SharedFile, ...] = ()
    """What `prepare: auto` installs from. A variant with no skill gets the same packages."""
    setup: tuple[Script, ...] = ()
    teardown: tuple[Script, ...] = ()
    mocks: dict[str, tuple[MockRule, ...]] = {}
    mcp_mocks: tuple[McpMock, ...] = ()
    read_only_dirs: tuple[Path, ...] = ()
    history: Path | None = None
    ignore: tuple[str, ...] = ()
    passed_env: tuple[str, ...] = ()
    """Names of the host's variables that are forwarded to the trial."""
    live_tools: tuple[str, ...] = ()
    """Programs such as `kubectl` that run with the user's own credentials."""
    sandboxed: bool = False
    no_shell_reason: str | None = None
    """Why there is no shell, where the case would have had one on a machine with a sandbox."""
    network: tuple[str, ...] = ()
    container: Container | None = None
    user: SimulatedUser | None = None
    user_model: str | None = None

    skill_folders: dict[str, Path] = {}
    plugin_folders: dict[str, Path] = {}
    """In a trial, where each skill and each of their plugins is installed, by its name."""
    linked_paths: tuple[Path, ...] = ()
    """In a trial, where the files from outside the skills' folders are installed."""

    @property
    def skills(self) -> tuple[Skill, ...]:
        return (self.skill, *self.companions) if self.skill else self.companions

    @property
    def required_skills(self) -> tuple[Skill, ...]:
        """Those that the agent must know of. One broken skill does not void the trials of a whole library."""
        return self.skills[:1] if self.triggers_only else self.skills

    @property
    def all_grants(self) -> tuple[str, ...]:
        """What the case grants, and what its skills' frontmatter adds."""
        grants = self.allowed_tools
        for skill in self.skills:
            grants += skill.allowed_tools
        return grants
