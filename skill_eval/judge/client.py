"""Single questions to Claude: through the SDK where it can do just what Claude Code would, else through that."""

import collections
import dataclasses
from collections.abc import Callable, Mapping

from skill_eval.agents.claude_code import ClaudeCode, model_lookup
from skill_eval.agents.claude_code.api_errors import UnknownModelError, UnreachableError
from skill_eval.agents.prices import model_id, usage_at_list_price
from skill_eval.credentials.login import read_credentials
from skill_eval.credentials.user_config import UserConfig
from skill_eval.errors import FatalError, TransientError, TrialError
from skill_eval.judge.cli import CliTransport
from skill_eval.judge.request import ModelClient, StructuredRequest, T, Transport
from skill_eval.judge.sdk import SdkTransport
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings
from skill_eval.system.throttle import Throttle

__all__ = ["ModelClient", "StructuredRequest", "check_credentials", "connect", "judge_model_id"]

_DEFAULT_JUDGE = Settings.model_fields["judge_model"].default
_RATE_LIMIT_TRIES = 5
_FAILURES_BEFORE_STOPPING = 5


def check_credentials(environ: Mapping[str, str]) -> None:
    """Raises `MissingCredentialsError`."""
    read_credentials(environ).current_env()


def judge_model_id(name: str, environ: Mapping[str, str], settings: Settings) -> str:
    """Who answers for `name`, given the user's pinned model names. With no pin, that is `name`."""
    config = UserConfig(environ)
    # The default judge is "the current Sonnet", whatever a gateway or a cloud calls it.
    is_default = name == _DEFAULT_JUDGE and settings.given().get("judge_model") != name
    alias = "sonnet" if is_default else name
    pinned = model_lookup.pinned(alias, config.environ)
    if pinned != alias:
        return pinned
    overrides = config.settings.get("modelOverrides")
    return str(overrides.get(model_id(name), name)) if isinstance(overrides, dict) else name


def connect(environ: Mapping[str, str], settings: Settings, throttle: Throttle | None = None) -> ModelClient:
    """Raises `MissingCredentialsError`."""
    throttle = throttle or Throttle(settings.jobs)
    claude_code = ClaudeCode(environ, settings.agent_path if settings.agent == "claude-code" else None)
    claude_code.check_credentials()
    transport: Transport
    if SdkTransport.can_serve(claude_code.credentials):
        transport = SdkTransport(claude_code.credentials, throttle.cancelled)
    else:
        transport = CliTransport(claude_code, environ, throttle)
    return _Connection(transport, environ, settings, throttle)


class _Connection:
    def __init__(
        self, transport: Transport, environ: Mapping[str, str], settings: Settings, throttle: Throttle
    ) -> None:
        self._transport = transport
        self._environ = environ
        self._settings = settings
        self._throttle = throttle
        self._replies: collections.Counter[str] = collections.Counter()
        self._failures: collections.Counter[str] = collections.Counter()

    def ask(self, question: StructuredRequest[T], spend: Callable[[Usage], None]) -> T:
        name = question.model
        question = dataclasses.replace(question, model=judge_model_id(name, self._environ, self._settings))

        def count(usage: Usage) -> None:
            self._replies[name] += 1
            spend(_priced(usage, name))

        def once() -> T:
            with self._throttle.slot(light=True):
                reply = self._transport.send(question, count)
            try:
                return question.parse(reply)
            except ValueError as error:
                raise TransientError(f"The reply of {question.model} was unusable: {error}") from error

        tries, delay_s = self._settings.max_retries, self._settings.retry_delay
        try:
            return self._throttle.retry(
                once, tries=tries, delay_s=delay_s, rate_limit_tries=_RATE_LIMIT_TRIES
            )
        except FatalError:
            raise
        except TrialError as error:
            self._failures[name] += 1
            if self._is_out_of_reach(name, error):
                raise FatalError(
                    f"The judge, {question.model}, has not answered once. {error} --judge-model names another."
                ) from error
            raise

    def _is_out_of_reach(self, name: str, error: TrialError) -> bool:
        """With no judge, every further agent would be paid for and then left without a score."""
        if self._replies[name] or name != self._settings.judge_model:
            return False
        is_certain = isinstance(error, UnreachableError | UnknownModelError)
        return is_certain or self._failures[name] >= _FAILURES_BEFORE_STOPPING


def _priced(usage: Usage, name: str) -> Usage:
    """A pinned name has no list price, and --max-cost needs one. It gets that of the model it stands for."""
    if usage.cost_usd is not None:
        return usage
    counts = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
    }
    return usage_at_list_price(name, counts)
