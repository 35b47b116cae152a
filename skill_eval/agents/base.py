"""The base class of every agent's adapter, and what the runner hands it."""

from collections.abc import Callable, Coroutine, Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

from pydantic import BaseModel

from skill_eval.agents.options import parse_options
from skill_eval.agents.programs import digest_program, find_executable, version_of
from skill_eval.models.listing import Listing
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.trial_environment import TrialEnvironment

if TYPE_CHECKING:
    from skill_eval.agents.context import AgentContext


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
    """The limits on a running agent, and its callbacks into the runner."""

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
    """One conversation. Its processes belong to the `TrialEnvironment`, which ends them."""

    def send(self, text: str) -> None:
        """Run one turn. Running out of time or turns sets `ending`; a fault raises `TrialError`."""

    @property
    def transcript(self) -> Transcript:
        """Everything so far, also after a fault."""


class Agent:
    """An agent's adapter. A subclass implements `run`, and everything else has a default.

    One instance serves all the trials of a run, from several threads at once.
    """

    capabilities: Set[Capability] = frozenset()
    """A case that needs any other is refused before the run."""
    skills_folder: str = ".agents/skills"
    """Where in the workspace skills are installed. It has the form `.NAME/skills`."""
    own_files: Sequence[str] = ()
    """Ignore patterns for what the agent itself writes into the workspace."""
    listing_variables: str = ""
    """Patterns, separated by spaces, for the variables that change what it tells its model about the skills."""
    Options: ClassVar[type[BaseModel] | None] = None
    """The model of the `agent_options` that it takes."""

    def __init__(self, environ: Mapping[str, str], path: Path | None) -> None:
        """Must be cheap. `environ` is the host's, for credentials; `path` is `--agent-path`."""
        self.environ = environ
        self.path = path

    def run(self, prompt: str, context: "AgentContext") -> str | Coroutine[Any, Any, str]:
        """Run one turn in `context.workspace`, and return what the agent said. It may be `async`."""
        raise NotImplementedError

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        """Begin a conversation, once the skills are installed. With `config.forced`, load the skill too.

        An adapter that follows a stream of events overrides this in place of `run`.
        """
        from skill_eval.agents.context import RunSession

        return RunSession(self, config, trial_env, control)

    def observe_listing(self, config: TrialConfig, trial_env: TrialEnvironment, url: str) -> Listing | None:
        """What it tells the scripted model at `url` about the installed skills. None if it cannot show that.

        It must use no real credential and reach no other address. Raises `TrialError`.
        """
        return None

    def check_credentials(self) -> None:
        """Raises `InputError` if it has no way to reach its model."""

    def describe_login(self) -> str | None:
        """For `doctor`: where its credentials come from, without their values."""
        return None

    def program(self) -> Path | None:
        """The program that a container must be able to run. Raises `InputError` if it is missing."""
        return find_executable(self.path, self.environ) if self.path else None

    def version(self) -> str | None:
        """For `doctor`: what its program says of itself. Raises `InputError` if that cannot run."""
        program = self.program()
        return version_of(program, self.environ) if program else None

    def identity(self) -> str:
        """Its program's version and its endpoint. Trials are reused only while this stays the same."""
        program = self.program()
        return digest_program(program) if program else ""

    def model_for(self, config: TrialConfig) -> str | None:
        """The model that will answer, as far as that is known before it starts. Makes no request."""
        return config.model

    def priced_model(self, config: TrialConfig) -> str | None:
        """The Claude model by whose list price `--dry-run` estimates a trial's cost."""
        return None

    def unpriced_reason(self, config: TrialConfig) -> str | None:
        """Why the cost of this trial will be unknown, although the agent has `SHOW_COST`."""
        return None

    def parse_options(self, options: Mapping[str, Any]) -> Any:
        """A case's `agent_options` as an `Options`. Raises `InputError` if they are invalid."""
        return parse_options(self.Options, options)

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        """Why it cannot run this trial, beyond what `capabilities` tell."""
        return None

    def comparison_warning(self, config: TrialConfig) -> str | None:
        """Why variants that run this way may differ in more than they state."""
        return None

    def sandbox_error(self) -> str | None:
        """Why its sandbox does not start on this machine, or None if it does. Asked only with `SANDBOX`."""
        return None
