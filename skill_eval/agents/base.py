"""What every agent CLI looks like from outside."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar, Protocol

from skill_eval.models.transcript import Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.process import Clock
from skill_eval.system.trial_environment import TrialEnvironment


class Capability(StrEnum):
    """Something an agent can enforce or observe. The value completes "This agent cannot ..."."""

    SHOW_TRIGGER = "show whether a skill was loaded"
    SHOW_TOOL_CALLS = "show its tool calls"
    SHOW_COST = "report its cost"
    ENFORCE_GRANTS = "enforce tool grants"
    REMOVE_TOOLS = "limit itself to a list of tools"
    SANDBOX = "run commands in a sandbox"
    ALLOW_HOSTS = "open its sandbox to listed hosts"
    CONVERSE = "hold a conversation"
    LIMIT_TURNS = "stop at a number of turns"
    LIMIT_COST = "stop at a cost"
    SYSTEM_PROMPT = "take a system prompt"
    CLAUDE_CONFIG = "load Claude Code plugins, config folders, MCP servers, extra folders or history"


Questions = Sequence[Mapping[str, Any]]
"""The `questions` of an `AskUserQuestion` call."""


@dataclass
class RunControl:
    """The harness's hold on a running agent."""

    clock: Clock
    stop_when_loaded: bool = False
    """End with `skill_loaded` as soon as the skill under test loads."""
    allowance_usd: float | None = None
    """This trial's share of `--max-cost`. Passing it ends with `max_budget`."""
    answer: Callable[[Questions], dict[str, str]] | None = None
    """Answers questions that the agent asks through a tool, keyed by their text."""
    throttled: Callable[[float], None] = field(default=lambda wait_s: None)
    """To be called on each 429 or 529."""


class Session(Protocol):
    """One conversation. Its processes belong to the site, which ends them."""

    def send(self, text: str) -> None:
        """Run one turn. Running out of time or turns sets `ending`; a fault raises `TrialError`."""

    @property
    def transcript(self) -> Transcript:
        """Everything so far, also after a fault."""


class Agent(Protocol):
    capabilities: ClassVar[frozenset[Capability]]
    skills_folder: ClassVar[str]
    """Where in the workspace skills are installed."""
    own_files: ClassVar[tuple[str, ...]]
    """Ignore patterns for what the agent itself writes into the workspace."""

    def __init__(self, environ: Mapping[str, str], path: Path | None) -> None:
        """Cheap, and cannot fail. `environ` is the host's, for credentials; `path` is `--agent-path`."""

    def program(self) -> Path | None:
        """The program that a container must be able to run. Raises `InputError` if it is missing."""

    def identity(self) -> str:
        """Its version and endpoint, for reuse keys. Raises `InputError` if the program is missing."""

    def model_for(self, config: TrialConfig) -> str | None:
        """The model that will answer, as far as that is known before it starts. Makes no request."""

    def check_credentials(self) -> None:
        """Raises `MissingCredentialsError`."""

    def sandbox_error(self) -> str | None:
        """Why its sandbox does not start on this machine, if it does not."""

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        """Why it cannot run this attempt, beyond what `abilities` tell."""

    def start(self, config: TrialConfig, site: TrialEnvironment, controls: RunControl) -> Session:
        """The workspace is ready and the skills are installed. With `config.forced`, load the skill too."""
