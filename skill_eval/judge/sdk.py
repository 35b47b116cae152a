"""Asks the model through Anthropic's SDK."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from skill_eval.agents.api_errors import api_fault
from skill_eval.agents.prices import model_id, usage_at_list_price
from skill_eval.credentials.login import MODEL_NAMES, Credentials, custom_headers
from skill_eval.errors import FatalError, MissingCredentialsError, TransientError
from skill_eval.judge import background
from skill_eval.judge.replies import check_stop_reason, read_json, read_retry_after
from skill_eval.judge.request import StructuredRequest
from skill_eval.models.transcript import Usage
from skill_eval.system import environment

if TYPE_CHECKING:
    import anthropic

_KEYS = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN"
_UNDERSTOOD = f"""
    {_KEYS} ANTHROPIC_BASE_URL ANTHROPIC_CUSTOM_HEADERS API_TIMEOUT_MS NO_PROXY no_proxy {MODEL_NAMES}
"""
_API_VERSION = "2023-06-01"
_TIMEOUT_S = 300


class SdkTransport:
    """Sends the headers that Claude Code would, so that a gateway which takes the one takes the other."""

    def __init__(self, credentials: Credentials, cancelled: threading.Event) -> None:
        self._credentials = credentials
        self._cancelled = cancelled
        self._needed = threading.Event()
        # The SDK takes over a second to import, which passes while the first agents wait for the model.
        self._client = background.start(self._connect)

    @staticmethod
    def can_serve(credentials: Credentials) -> bool:
        """Whether the login is a key, with no proxy, certificate or option that only Claude Code knows."""
        env = credentials.env
        has_key = credentials.key_helper or environment.pick(env, _KEYS)
        return bool(has_key) and env == environment.pick(env, _UNDERSTOOD)

    def send(self, request: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        self._needed.set()
        message = background.run_unless_cancelled(lambda: self._create_message(request), self._cancelled)
        spend(usage_at_list_price(request.model, message.usage.model_dump()))
        check_stop_reason(message.stop_reason, request.model)
        # The model may write a remark first. Only the last block must match the schema.
        texts = [block.text for block in message.content or () if block.type == "text"]
        return read_json(texts[-1] if texts else "", request.model)

    def _connect(self) -> "anthropic.Anthropic":
        self._needed.wait(background.HEAD_START_S)
        import anthropic

        return anthropic.Anthropic(
            # Each request brings the real one. With none here, the SDK would look for a login of its own.
            api_key="unused",
            base_url=self._credentials.env.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
            max_retries=0,
            timeout=_TIMEOUT_S,
            http_client=anthropic.DefaultHttpxClient(trust_env=False),
        )

    def _headers(self) -> dict[str, Any]:
        import anthropic

        try:
            env = self._credentials.current_env()
        except MissingCredentialsError as error:  # A helper that worked when the run began.
            raise FatalError(str(error)) from error
        headers: dict[str, Any] = {"anthropic-version": _API_VERSION, "authorization": anthropic.omit}
        if key := env.get("ANTHROPIC_API_KEY"):
            headers["x-api-key"] = key
        if token := env.get("ANTHROPIC_AUTH_TOKEN"):
            headers["authorization"] = f"Bearer {token}"
        return headers | {name.lower(): value for name, value in custom_headers(env).items()}

    def _create_message(self, request: StructuredRequest[Any]) -> "anthropic.types.Message":
        client = self._client.result()
        import anthropic

        content: Any = list(request.content)
        try:
            message = client.messages.create(
                model=model_id(request.model),
                max_tokens=request.max_tokens,
                system=request.instructions,
                messages=[{"role": "user", "content": content}],
                output_config={"format": {"type": "json_schema", "schema": dict(request.schema)}},
                extra_headers=self._headers(),
            )
        except anthropic.APIStatusError as error:
            raise api_fault(
                error.status_code,
                _detail(error),
                self._credentials.name,
                read_retry_after(error.response.headers),
            ) from error
        except (anthropic.APIError, ValueError) as error:
            raise api_fault(None, str(error), self._credentials.name) from error
        if not getattr(message, "usage", None):
            raise TransientError("The API's answer was not a message. Check ANTHROPIC_BASE_URL.")
        return message


def _detail(error: "anthropic.APIStatusError") -> str:
    inner = error.body.get("error") if isinstance(error.body, dict) else None
    return str(inner.get("message", "")) if isinstance(inner, dict) else error.message
