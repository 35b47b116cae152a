"""Single questions to Claude: through the SDK with an API key, and through Claude Code without one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.claude_code.credentials import find_credentials
from skill_eval.domain.settings import Settings
from skill_eval.domain.transcript import Usage
from skill_eval.errors import TransientError
from skill_eval.llm.base import Claude, Question, T, Transport
from skill_eval.llm.through_cli import CliTransport
from skill_eval.llm.through_sdk import SdkTransport
from skill_eval.system.throttle import Throttle

__all__ = ["Claude", "Question", "check_credentials", "connect"]

_RATE_LIMIT_TRIES = 5


def check_credentials(environ: Mapping[str, str]) -> None:
    """Raises `MissingCredentialsError`."""
    find_credentials(environ)


def connect(environ: Mapping[str, str], settings: Settings, throttle: Throttle | None = None) -> Claude:
    """Raises `MissingCredentialsError`."""
    throttle = throttle or Throttle(settings.jobs)
    claude_code = ClaudeCode(environ, settings.agent_path if settings.agent == "claude-code" else None)
    credentials = claude_code.credentials
    if credentials.name in SdkTransport.SERVES:
        return _Retrying(SdkTransport(credentials, environ, throttle.cancelled), settings, throttle)
    return _Retrying(CliTransport(claude_code, environ, throttle), settings, throttle)


@dataclass(frozen=True)
class _Retrying:
    transport: Transport
    settings: Settings
    throttle: Throttle

    def ask(self, question: Question[T], spend: Callable[[Usage], None]) -> T:
        def once() -> T:
            with self.throttle.slot(light=True):
                reply = self.transport.send(question, spend)
            try:
                return question.parse(reply)
            except ValueError as error:
                raise TransientError(f"The reply of {question.model} was unusable: {error}") from error

        tries, delay_s = self.settings.max_retries, self.settings.retry_delay
        return self.throttle.retry(once, tries=tries, delay_s=delay_s, rate_limit_tries=_RATE_LIMIT_TRIES)
