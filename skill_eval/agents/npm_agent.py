"""What Copilot and OpenCode share: a program from npm, which is given a key for Anthropic's API."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from skill_eval.agents.base import Agent, Capability, RunControl, Session
from skill_eval.agents.prices import model_id, usage_at_list_price
from skill_eval.agents.programs import find_executable, version_of
from skill_eval.agents.steps import StepSession, list_entries
from skill_eval.credentials.addresses import origin_of
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import InputError, MissingCredentialsError, TrialError
from skill_eval.models.listing import Listing
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.trial_environment import TrialEnvironment

_DEFAULT_MODEL = "opus"
"""As in Claude Code, so that agents are compared on the same model."""


class NpmAgent(Agent, ABC):
    capabilities = frozenset(
        {
            Capability.SHOW_TRIGGER,
            Capability.SHOW_TOOL_CALLS,
            Capability.SHOW_COST,
            Capability.ENFORCE_GRANTS,
            Capability.CONVERSE,
            Capability.LIMIT_TURNS,
            Capability.LIMIT_COST,
            Capability.SYSTEM_PROMPT,
        }
    )
    title: str
    command: str
    package: str
    """With the version that the tests run and the action installs."""

    @abstractmethod
    def _offline_variables(self) -> Mapping[str, str]:
        """What keeps the program from the network while it is asked for its version."""

    @abstractmethod
    def _open(
        self, endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> StepSession:
        """`config.model` is the model's full name."""

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint.of_anthropic(self.environ)

    def program(self) -> Path:
        if self.path:
            return find_executable(self.path, self.environ).resolve()
        if found := shutil.which(self.command, path=self.environ.get("PATH", "")):
            return Path(found).resolve()
        raise InputError(
            f"{self.title} is not on PATH. Install it with `npm install -g {self.package}`, "
            "or name the program with --agent-path."
        )

    def version(self) -> str:
        said = version_of(self.program(), self.environ, self._offline_variables())
        return said.partition("\n")[0].rstrip(".")

    def identity(self) -> str:
        return f"{self.command} {self.version()} at {self._endpoint.url}"

    def check_credentials(self) -> None:
        if not self._endpoint.key:
            raise MissingCredentialsError(
                f"{self.title} has no key. Set ANTHROPIC_API_KEY: a trial does not see a stored login."
            )

    def describe_login(self) -> str:
        return f"{self._endpoint.key_name}, sent to {origin_of(self._endpoint.url)}"

    def model_for(self, config: TrialConfig) -> str | None:
        return model_id((config.model or _DEFAULT_MODEL).removeprefix("anthropic/"))

    def priced_model(self, config: TrialConfig) -> str | None:
        model = self.model_for(config)
        if model and usage_at_list_price(model, {"input_tokens": 1}).cost_usd is not None:
            return model
        return None

    def unpriced_reason(self, config: TrialConfig) -> str | None:
        if self.priced_model(config):
            return None
        return f"the price of {self.model_for(config)} is not known"

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        config = config.model_copy(update={"model": self.model_for(config)})
        return self._open(self._endpoint, config, trial_env, control)

    def observe_listing(self, config: TrialConfig, trial_env: TrialEnvironment, url: str) -> Listing:
        model = self.model_for(config) or model_id(_DEFAULT_MODEL)
        # Told of no skill, the session does not take one that is missing from the list for a fault.
        unguarded = config.model_copy(update={"skill": None, "companions": (), "model": model})
        endpoint = Endpoint(url, "a made-up key", "unused")
        session = self._open(endpoint, unguarded, trial_env, RunControl(Clock(config.timeout)))
        session.send(config.prompt)
        if session.descriptions is None:
            raise TrialError(f"{self.title} did not show which skills it offers its model.")
        entries = list_entries(config.skills, session.descriptions)
        return Listing(model, entries, over=sum(entry.needed - entry.sent for entry in entries))
