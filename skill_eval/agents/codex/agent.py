"""Codex: where its program and its key are, and what it supports."""

from functools import cached_property
from pathlib import Path

from skill_eval.agents.base import Agent, Capability, RunControl, Session
from skill_eval.agents.codex.listing import read_listing
from skill_eval.agents.codex.session import CodexSession
from skill_eval.agents.programs import find_executable, run_isolated, version_of
from skill_eval.credentials.addresses import origin_of
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import InputError, MissingCredentialsError, TrialError
from skill_eval.models.listing import Listing
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.json_lines import last_words
from skill_eval.system.trial_environment import TrialEnvironment


class Codex(Agent):
    capabilities = frozenset(
        {
            Capability.SHOW_TRIGGER,
            Capability.SHOW_TOOL_CALLS,
            Capability.ENFORCE_GRANTS,
            Capability.SANDBOX,
            Capability.CONVERSE,
            Capability.SYSTEM_PROMPT,
        }
    )

    @cached_property
    def _endpoint(self) -> Endpoint:
        return Endpoint.of_openai(self.environ)

    def program(self) -> Path:
        if self.path:
            return find_executable(self.path, self.environ)
        try:
            import codex_cli_bin

            return Path(codex_cli_bin.bundled_codex_path())
        except (ImportError, FileNotFoundError) as error:
            raise InputError(
                "Codex is not installed. Install skill-eval with its [codex] extra "
                "(pip install '.[codex]' in a clone), or name the program with --agent-path."
            ) from error

    def identity(self) -> str:
        return f"{version_of(self.program(), self.environ)} at {self._endpoint.url}"

    def check_credentials(self) -> None:
        if not self._endpoint.key:
            raise MissingCredentialsError("Codex has no key. Set OPENAI_API_KEY or CODEX_API_KEY.")

    def describe_login(self) -> str:
        return f"{self._endpoint.key_name}, sent to {origin_of(self._endpoint.url)}"

    def sandbox_error(self) -> str | None:
        done = run_isolated([str(self.program()), "sandbox", "--", "true"], self.environ)
        return None if done.exit_code == 0 else last_words(done.stderr)

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        skills = trial_env.workspace / self.skills_folder
        return CodexSession(self.program(), self._endpoint, skills, config, trial_env, control)

    def observe_listing(self, config: TrialConfig, trial_env: TrialEnvironment, url: str) -> Listing:
        for name in ("config.toml", "hooks.json"):  # A fixture's own could start hooks and MCP servers.
            (trial_env.workspace / ".codex" / name).unlink(missing_ok=True)
        skills = trial_env.workspace / self.skills_folder
        endpoint = Endpoint(f"{url}/v1", "a made-up key", "unused")
        # Told of no skill, the session does not take one that is missing from the list for a fault.
        unguarded = config.model_copy(update={"skill": None, "companions": ()})
        control = RunControl(Clock(config.timeout))
        session = CodexSession(self.program(), endpoint, skills, unguarded, trial_env, control)
        session.send(config.prompt)
        if session.transcript.ending != "completed":
            raise TrialError(f"Codex did not answer within {config.timeout:g} s.")
        return read_listing(session.transcript.model or "", config.skills, skills, session.descriptions)
