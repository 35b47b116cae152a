from pathlib import Path

from skill_eval.domain.assertion import Script
from skill_eval.domain.conditions import Conditions, Container, McpMock, MockRule, SimulatedUser, Skill


class AttemptSpec(Conditions):
    """All that can shape an attempt, fully resolved, with no assertion and no label. Reuse is keyed on it."""

    agent: str = "claude-code"
    allowed_tools: tuple[str, ...] = ()
    plugins: tuple[Path, ...] = ()

    prompt: str
    timeout: float = 120
    skill: Skill | None = None
    companions: tuple[Skill, ...] = ()
    forced: bool = False
    overlay: Path | None = None
    prepare: str | None = None
    setup: tuple[Script, ...] = ()
    teardown: tuple[Script, ...] = ()
    mocks: dict[str, tuple[MockRule, ...]] = {}
    mcp_mocks: tuple[McpMock, ...] = ()
    read_only_dirs: tuple[Path, ...] = ()
    history: Path | None = None
    ignore: tuple[str, ...] = ()
    passed_env: tuple[str, ...] = ()
    """Names of the host's variables that the trial is handed."""
    live_tools: tuple[str, ...] = ()
    """Programs such as `kubectl` that run with the user's own credentials."""
    sandboxed: bool = False
    network: tuple[str, ...] = ()
    container: Container | None = None
    user: SimulatedUser | None = None
    user_model: str | None = None

    @property
    def skills(self) -> tuple[Skill, ...]:
        return (self.skill, *self.companions) if self.skill else self.companions
