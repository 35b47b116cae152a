"""OpenCode: where its program is, and what it needs of the machine."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from skill_eval.agents.base import RunControl
from skill_eval.agents.npm_agent import NpmAgent
from skill_eval.agents.opencode.config import OFFLINE
from skill_eval.agents.opencode.session import OpenCodeSession
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import BrokenCaseError, InputError
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

_NEEDS_RIPGREP = "OpenCode cannot load a skill without ripgrep (rg)"


class OpenCode(NpmAgent):
    title = OpenCodeSession.title
    command = "opencode"
    package = "opencode-ai@1.19.5"

    def version(self) -> str:
        version = super().version()
        self._ripgrep()  # Planning and `doctor` both ask for the version, and should both say that it is missing.
        return version

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        if "WebSearch" in config.allowed_tools:
            return "allowed_tools: OpenCode has no web search on Anthropic's API. Drop WebSearch."
        if "/" in (self.model_for(config) or ""):
            return (
                f'model: OpenCode is run on Anthropic\'s API only, and "{config.model}" names another provider. '
                "Name a model that ANTHROPIC_BASE_URL serves."
            )
        return None

    def _offline_variables(self) -> Mapping[str, str]:
        return OFFLINE

    def _ripgrep(self) -> Path:
        if found := shutil.which("rg", path=self.environ.get("PATH", "")):
            return Path(found).absolute()
        raise InputError(f"{_NEEDS_RIPGREP}, which is not on PATH. Install it.")

    def _open(
        self, endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> OpenCodeSession:
        ripgrep = None if trial_env.container else self._ripgrep()
        if trial_env.container and trial_env.run("command -v rg", timeout_s=60).exit_code != 0:
            raise BrokenCaseError(f"{_NEEDS_RIPGREP}. Install it in the container's image.")
        skills = trial_env.workspace / self.skills_folder
        return OpenCodeSession(self.program(), ripgrep, endpoint, skills, config, trial_env, control)
