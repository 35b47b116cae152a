"""Wraps another package's adapter, so that a bug in it is reported as the plugin's."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from skill_eval import logs
from skill_eval.agents import AGENTS
from skill_eval.agents.base import Agent, RunControl, Session
from skill_eval.agents.skill_use import AGENT_SKILLS_FOLDER
from skill_eval.errors import CancelledError, InputError, TrialError
from skill_eval.models.transcript import Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment


class PluginAgent(Agent):
    """An exception of the adapter becomes an `InputError` before the run, and a `TrialError` in a trial."""

    def __init__(self, name: str, environ: Mapping[str, str], path: Path | None) -> None:
        super().__init__(environ, path)
        adapter = AGENTS[name]
        _check_adapter(name, adapter)
        self._name = name
        self._version = AGENTS.version(name) or ""
        self.package = " ".join(self._version.split()[:2])
        """Its name and version, without the digest of its code."""
        with _reporting_bugs(name, InputError):
            self._adapter = adapter(environ, path)
            self.capabilities = frozenset(self._adapter.capabilities)
        self.skills_folder = self._adapter.skills_folder
        self.own_files = self._adapter.own_files

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        with _reporting_bugs(self._name, TrialError):
            return _PluginSession(self._name, self._adapter.start(config, trial_env, control))

    def check_credentials(self) -> None:
        with _reporting_bugs(self._name, InputError):
            self._adapter.check_credentials()

    def describe_login(self) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.describe_login()

    def program(self) -> Path | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.program()

    def identity(self) -> str:
        with _reporting_bugs(self._name, InputError):
            return f"{self._version} {self._adapter.identity()}".strip()

    def model_for(self, config: TrialConfig) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.model_for(config)

    def priced_model(self, config: TrialConfig) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.priced_model(config)

    def parse_options(self, options: Mapping[str, Any]) -> Any:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.parse_options(options)

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.unsupported_reason(config)

    def comparison_warning(self, config: TrialConfig) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.comparison_warning(config)

    def sandbox_error(self) -> str | None:
        with _reporting_bugs(self._name, InputError):
            return self._adapter.sandbox_error()


class _PluginSession:
    def __init__(self, name: str, session: Session) -> None:
        self._name = name
        self._session = session

    def send(self, text: str) -> None:
        with _reporting_bugs(self._name, TrialError):
            self._session.send(text)

    @property
    def transcript(self) -> Transcript:
        with _reporting_bugs(self._name, TrialError):
            return self._session.transcript


def _check_adapter(name: str, adapter: object) -> None:
    plugin = f'The agent plugin "{name}"'
    if not (isinstance(adapter, type) and issubclass(adapter, Agent)):
        raise InputError(f"{plugin} is not a subclass of skill_eval.Agent. Make it one.")
    if adapter.run is Agent.run and adapter.start is Agent.start:
        raise InputError(f"{plugin} has no run method. Add run(self, prompt, context).")
    # In any other folder the skill's files would not be recognised, and the judge would be shown them.
    if not re.fullmatch(AGENT_SKILLS_FOLDER, str(adapter.skills_folder)):
        raise InputError(
            f'{plugin} has the skills_folder "{adapter.skills_folder}". Give one like .NAME/skills.'
        )
    if isinstance(adapter.own_files, str):
        raise InputError(f"{plugin} has a string as own_files. Give a tuple of patterns.")


@contextlib.contextmanager
def _reporting_bugs(name: str, report_as: type[InputError] | type[TrialError]) -> Iterator[None]:
    try:
        yield
    except (report_as, CancelledError, KeyboardInterrupt):
        raise
    except (InputError, TrialError) as error:
        raise report_as(str(error)) from error
    except BaseException as error:  # Also `SystemExit`, which a command-line library may raise.
        cause = logs.describe_error(error)
        message = f'The agent plugin "{name}" failed ({cause}). {logs.save_traceback(error)}'
        raise report_as(message) from error
