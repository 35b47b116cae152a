from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from skill_eval.agents.base import Capability, RunControl, Session
from skill_eval.agents.codex.config import Endpoint
from skill_eval.agents.codex.session import CodexSession
from skill_eval.agents.programs import ask_program, executable, version_of
from skill_eval.errors import InputError, MissingCredentialsError
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import last_words
from skill_eval.system.trial_environment import TrialEnvironment


class Codex:
    capabilities: ClassVar[frozenset[Capability]] = frozenset(
        {
            Capability.SHOW_TRIGGER,
            Capability.SHOW_TOOL_CALLS,
            Capability.ENFORCE_GRANTS,
            Capability.SANDBOX,
            Capability.CONVERSE,
            Capability.SYSTEM_PROMPT,
        }
    )
    skills_folder: ClassVar[str] = ".agents/skills"
    own_files: ClassVar[tuple[str, ...]] = ()

    def __init__(self, environ: Mapping[str, str], path: Path | None) -> None:
        self._environ = environ
        self._endpoint = Endpoint.read(environ)
        self._path = path

    def program(self) -> Path:
        if self._path:
            return executable(self._path, self._environ)
        try:
            import codex_cli_bin

            return Path(codex_cli_bin.bundled_codex_path())
        except (ImportError, FileNotFoundError) as error:
            raise InputError(
                "Codex is not installed. Install skill-eval with its [codex] extra "
                "(pip install '.[codex]' in a clone), or name the program with --agent-path."
            ) from error

    def identity(self) -> str:
        return f"{version_of(self.program(), self._environ)} at {self._endpoint.url}"

    def model_for(self, config: TrialConfig) -> str | None:
        return config.model

    def check_credentials(self) -> None:
        if not self._endpoint.key:
            raise MissingCredentialsError("Codex has no key. Set OPENAI_API_KEY or CODEX_API_KEY.")

    def sandbox_error(self) -> str | None:
        done = ask_program([str(self.program()), "sandbox", "--", "true"], self._environ)
        return None if done.exit_code == 0 else last_words(done.stderr)

    def unsupported_reason(self, config: TrialConfig) -> None:
        return None

    def start(self, config: TrialConfig, site: TrialEnvironment, controls: RunControl) -> Session:
        skills = site.workspace / self.skills_folder
        return CodexSession(self.program(), self._endpoint, skills, config, site, controls)
