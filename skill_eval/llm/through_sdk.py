import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, TypeVar

from skill_eval.agents.claude_code.credentials import Credentials
from skill_eval.agents.claude_code.faults import api_fault
from skill_eval.agents.recording import json_objects
from skill_eval.domain.prices import model_id, usage_at_list_price
from skill_eval.domain.transcript import Usage
from skill_eval.errors import CancelledError, TransientError
from skill_eval.llm.base import Question

if TYPE_CHECKING:
    import anthropic

T = TypeVar("T")

_TIMEOUT_S = 300
_HEAD_START_S = 2
"""How long the first agents have the processor to themselves."""


def _in_background(work: Callable[[], T]) -> Future[T]:
    """On a daemon thread, so that Ctrl-C need not wait for a request."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class SdkTransport:
    SERVES = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")

    def __init__(
        self, credentials: Credentials, environ: Mapping[str, str], cancelled: threading.Event
    ) -> None:
        self._credentials = credentials
        self._cancelled = cancelled
        self._needed = threading.Event()
        # The SDK takes over a second to import, which passes while the first agents wait for the model.
        self._client = _in_background(lambda: self._connect(environ))

    def send(self, question: Question[Any], spend: Callable[[Usage], None]) -> Any:
        self._needed.set()
        request = _in_background(lambda: self._request(question))
        while not wait([request], timeout=0.1).done:
            if self._cancelled.is_set():
                raise CancelledError
        message = request.result()
        spend(usage_at_list_price(question.model, message.usage.model_dump()))
        if message.stop_reason in ("max_tokens", "refusal"):
            raise TransientError(f"The reply of {question.model} was cut off ({message.stop_reason}).")
        text = "".join(block.text for block in message.content if block.type == "text")
        for reply in json_objects([text]):
            return reply
        raise TransientError(f"The reply of {question.model} was not a JSON object.")

    def _connect(self, environ: Mapping[str, str]) -> "anthropic.Anthropic":
        self._needed.wait(_HEAD_START_S)
        import anthropic

        headers = (line.partition(":") for line in environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
        return anthropic.Anthropic(
            api_key=self._credentials.env.get("ANTHROPIC_API_KEY"),
            auth_token=self._credentials.env.get("ANTHROPIC_AUTH_TOKEN"),
            base_url=environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com",
            default_headers={name.strip(): value.strip() for name, _, value in headers if value},
            max_retries=0,
            timeout=_TIMEOUT_S,
        )

    def _request(self, question: Question[Any]) -> "anthropic.types.Message":
        client = self._client.result()
        import anthropic

        content: Any = list(question.content)
        try:
            message = client.messages.create(
                model=model_id(question.model),
                max_tokens=question.max_tokens,
                system=question.system,
                messages=[{"role": "user", "content": content}],
                output_config={"format": {"type": "json_schema", "schema": dict(question.schema)}},
            )
        except anthropic.APIStatusError as error:
            raise api_fault(
                error.status_code, _detail(error), self._credentials.name, _wait_s(error)
            ) from error
        except (anthropic.APIError, ValueError) as error:
            raise api_fault(None, str(error), self._credentials.name) from error
        if not getattr(message, "usage", None):
            raise TransientError("The API's answer was not a message. Check ANTHROPIC_BASE_URL.")
        return message


def _detail(error: "anthropic.APIStatusError") -> str:
    inner = error.body.get("error") if isinstance(error.body, dict) else None
    return str(inner.get("message", "")) if isinstance(inner, dict) else error.message


def _wait_s(error: "anthropic.APIStatusError") -> float | None:
    try:
        return max(0.0, float(error.response.headers["retry-after"]))
    except (KeyError, ValueError):
        return None
