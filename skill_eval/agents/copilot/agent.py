"""Copilot: where its program is, and whether it asks Anthropic's API or GitHub."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.agents.base import Capability, RunControl
from skill_eval.agents.copilot.config import GITHUB_TOKEN, OFFLINE, shared_cache, uses_github
from skill_eval.agents.copilot.session import CopilotSession
from skill_eval.agents.npm_agent import NpmAgent
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import InputError, MissingCredentialsError
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

_WEB_TOOLS = ("WebFetch", "WebSearch")


class Copilot(NpmAgent):
    title = CopilotSession.title
    command = "copilot"
    package = "@github/copilot@1.0.102"
    listing_variables = "SKILL_CHAR_BUDGET"

    def __init__(self, environ: Mapping[str, str], path: Path | None) -> None:
        super().__init__(environ, path)
        if uses_github(self._endpoint):  # A plan is not billed at the API's list price.
            self.capabilities = self.capabilities - {Capability.SHOW_COST, Capability.LIMIT_COST}

    @cached_property
    def _endpoint(self) -> Endpoint:
        # Left to itself Copilot also takes GH_TOKEN and GITHUB_TOKEN, which a job has for other purposes.
        if token := self.environ.get(GITHUB_TOKEN, "").strip():
            return Endpoint("https://github.com", GITHUB_TOKEN, token)
        return Endpoint.of_anthropic(self.environ)

    def program(self) -> Path:
        """The native program behind npm's launcher, which needs Node and hides how the program ended."""
        program = super().program()
        if program.name == "npm-loader.js":
            for folder in (program.parent / "node_modules" / "@github", program.parent.parent):
                natives = list(folder.glob("copilot-*/copilot"))
                if len(natives) == 1:
                    return natives[0]
        return program

    def version(self) -> str:
        version = super().version()
        if not version.startswith("GitHub Copilot"):
            raise InputError(
                f'{self.program()} is not GitHub Copilot CLI: its version is "{version}". '
                f"Install {self.package} with npm, and name it with --agent-path."
            )
        return version

    def check_credentials(self) -> None:
        if not self._endpoint.key:
            raise MissingCredentialsError(
                f"Copilot has no key. Set ANTHROPIC_API_KEY, or {GITHUB_TOKEN} to use a Copilot plan. "
                "GH_TOKEN, GITHUB_TOKEN and a stored login are never used."
            )

    def model_for(self, config: TrialConfig) -> str | None:
        return config.model if uses_github(self._endpoint) else super().model_for(config)

    def priced_model(self, config: TrialConfig) -> str | None:
        return None if uses_github(self._endpoint) else super().priced_model(config)

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        for rule in config.allowed_tools:
            if tool_rules.split_rule(rule)[0] in _WEB_TOOLS and not uses_github(self._endpoint):
                return (
                    f"allowed_tools: Copilot has no web tools with an Anthropic key, so {rule} cannot be "
                    f"granted. Drop it, or set {GITHUB_TOKEN}."
                )
        return None

    def _offline_variables(self) -> Mapping[str, str]:
        # This first start also unpacks the program, before trials could race to.
        return OFFLINE | shared_cache(self.environ)

    def _open(
        self, endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> CopilotSession:
        skills = trial_env.workspace / self.skills_folder
        cache = {} if trial_env.container else shared_cache(self.environ)
        return CopilotSession(self.program(), cache, endpoint, skills, config, trial_env, control)
