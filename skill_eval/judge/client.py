"""Sends requests to the judge's provider. Claude is asked through the SDK, or else through Claude Code."""

import collections
import dataclasses
import logging
import threading
import time
from collections.abc import Callable, Mapping

from skill_eval.agents.api_errors import UnknownModelError, UnreachableError
from skill_eval.agents.claude_code import ClaudeCode, model_lookup
from skill_eval.agents.prices import model_id, usage_at_list_price
from skill_eval.credentials.chat_server import ChatServer
from skill_eval.credentials.login import read_credentials
from skill_eval.credentials.user_config import UserConfig
from skill_eval.errors import FatalError, InputError, TransientError, TrialError
from skill_eval.judge.cli import CliTransport
from skill_eval.judge.request import AttachmentRefusedError, ModelClient, StructuredRequest, T, Transport
from skill_eval.judge.sdk import SdkTransport
from skill_eval.models.providers import is_foreign
from skill_eval.models.transcript import Usage
from skill_eval.settings import Settings
from skill_eval.system.throttle import Throttle

__all__ = [
    "Clients",
    "ModelClient",
    "check_credentials",
    "check_model",
    "connect",
    "judge_identity",
    "judge_model_id",
    "list_price",
]

_log = logging.getLogger(__name__)

_DEFAULT_JUDGE = Settings.model_fields["judge_model"].default
_JUDGE_SETTINGS = ("judge_provider", "judge_model")
_RATE_LIMIT_TRIES = 5
_FAILURES_BEFORE_STOPPING = 5


def check_credentials(environ: Mapping[str, str], settings: Settings) -> None:
    """Raises `InputError`, which is a `MissingCredentialsError` where there is no login."""
    if settings.judge_provider == "openai":
        ChatServer.read(environ).check()
    else:
        read_credentials(environ).current_env()


def check_model(name: str, settings: Settings) -> None:
    """Raises `InputError` where a default would ask another provider's server for Claude."""
    was_chosen = settings.given().get("judge_model") == name
    if settings.judge_provider == "openai" and is_foreign(name, "openai") and not was_chosen:
        raise InputError(
            "--judge-provider openai has no default model. Give --judge-model with a name that the server knows."
        )


def list_price(name: str, counts: Mapping[str, int], settings: Settings) -> float | None:
    """In US dollars, or None if it is unknown. Only Anthropic's prices are listed."""
    return usage_at_list_price(name, counts).cost_usd if settings.judge_provider == "anthropic" else None


def judge_identity(name: str, environ: Mapping[str, str], settings: Settings) -> str:
    """What stands for the judge in a cache key. Two servers may give one name to different models."""
    if settings.judge_provider == "openai":
        return f"openai {ChatServer.read(environ).url} {name}"
    return judge_model_id(name, environ, settings)


def judge_model_id(name: str, environ: Mapping[str, str], settings: Settings) -> str:
    """The model id for `name`, given the user's pinned model names. With no pin, that is `name`."""
    if settings.judge_provider == "openai":
        return name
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
    """Raises what `check_credentials` does."""
    throttle = throttle or Throttle(settings.jobs)
    if settings.judge_provider == "openai":
        from skill_eval.judge.chat import ChatTransport

        check_credentials(environ, settings)
        return _Client(
            ChatTransport(ChatServer.read(environ), throttle.cancelled), environ, settings, throttle
        )
    claude_code = ClaudeCode(environ, settings.agent_path if settings.agent == "claude-code" else None)
    claude_code.check_credentials()
    transport: Transport
    if SdkTransport.can_serve(claude_code.credentials):
        transport = SdkTransport(claude_code.credentials, throttle.cancelled)
    else:
        transport = CliTransport(claude_code, environ, throttle)
    return _Client(transport, environ, settings, throttle)


class Clients:
    """A run's clients, each made when it is first needed. Every suite can choose its own judge."""

    def __init__(self, environ: Mapping[str, str], run_settings: Settings, throttle: Throttle) -> None:
        self._environ = environ
        self._shared = {
            name: value for name, value in run_settings.given().items() if name not in _JUDGE_SETTINGS
        }
        self._throttle = throttle
        self._clients: dict[tuple[object, ...], ModelClient] = {}
        self._lock = threading.Lock()

    def get(self, suite_settings: Settings) -> ModelClient:
        own = {name: value for name, value in suite_settings.given().items() if name in _JUDGE_SETTINGS}
        key = (suite_settings.judge_provider, own.get("judge_model"))
        with self._lock:
            if key not in self._clients:
                settings = Settings.model_construct(**self._shared, **own)
                self._clients[key] = connect(self._environ, settings, self._throttle)
            return self._clients[key]


class _Client:
    def __init__(
        self, transport: Transport, environ: Mapping[str, str], settings: Settings, throttle: Throttle
    ) -> None:
        self._transport = transport
        self._environ = environ
        self._settings = settings
        self._throttle = throttle
        self._replies: collections.Counter[str] = collections.Counter()
        self._failures: collections.Counter[str] = collections.Counter()

    def ask(self, request: StructuredRequest[T], spend: Callable[[Usage], None]) -> T:
        name = request.model
        request = dataclasses.replace(request, model=judge_model_id(name, self._environ, self._settings))

        def count(usage: Usage) -> None:
            self._replies[name] += 1
            spend(_with_price(usage, name) if self._settings.judge_provider == "anthropic" else usage)

        def try_once() -> T:
            with self._throttle.slot(light=True):
                _log.debug("asking %s through %s", request.model, type(self._transport).__name__)
                began = time.monotonic()
                reply = self._transport.send(request, count)
            _log.debug("%s replied in %.1f s", request.model, time.monotonic() - began)
            try:
                return request.parse(reply)
            except ValueError as error:
                raise TransientError(f"The reply of {request.model} was unusable: {error}") from error

        tries, delay_s = self._settings.max_retries, self._settings.retry_delay
        try:
            return self._throttle.retry(
                try_once, tries=tries, delay_s=delay_s, rate_limit_tries=_RATE_LIMIT_TRIES
            )
        except (FatalError, AttachmentRefusedError):
            raise
        except TrialError as error:
            self._failures[name] += 1
            if self._is_unreachable(name, error):
                raise FatalError(
                    f"The judge, {request.model}, has not answered once. {error} --judge-model names another."
                ) from error
            raise

    def _is_unreachable(self, name: str, error: TrialError) -> bool:
        """With no judge, every further agent would be paid for and then left without a score."""
        if self._replies[name] or name != self._settings.judge_model:
            return False
        is_certain = isinstance(error, UnreachableError | UnknownModelError)
        return is_certain or self._failures[name] >= _FAILURES_BEFORE_STOPPING


def _with_price(usage: Usage, name: str) -> Usage:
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
