"""Asks the model through chat completions, as OpenAI, OpenRouter, Ollama, vLLM and llama.cpp serve them."""

import logging
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from skill_eval.agents.api_errors import UnreachableError
from skill_eval.credentials.chat_server import ChatServer
from skill_eval.errors import FatalError, TransientError, TrialError
from skill_eval.judge import background
from skill_eval.judge.chat_errors import MORE_CONTEXT, ServerError
from skill_eval.judge.chat_request import Strictness, build_messages, build_response_format
from skill_eval.judge.replies import check_stop_reason, read_json, read_retry_after
from skill_eval.judge.request import StructuredRequest
from skill_eval.models.transcript import Usage
from skill_eval.system.json_lines import amount, count, json_objects, mapping, text_of

if TYPE_CHECKING:
    import openai

_log = logging.getLogger(__name__)

_TIMEOUT_S = 600
"""A local server answers slowly, and often one request at a time."""
_CONNECT_TIMEOUT_S = 10
_SMALLEST_CONTEXT_TOKENS = 2000
_CONTEXT_SIZES = [2**power for power in range(11, 19)]


class ChatTransport:
    """Servers differ in what they accept. What one refuses for a model is left out from then on."""

    def __init__(self, server: ChatServer, cancelled: threading.Event) -> None:
        self._server = server
        self._cancelled = cancelled
        self._needed = threading.Event()
        self._strictness: dict[str, Strictness] = {}
        self._without_token_limit: set[str] = set()
        self._client = background.start(self._connect)

    def send(self, request: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        self._needed.set()
        reply = self._ask(request, spend)
        if self._server.is_openai or not request.ids or _is_usable(reply, request):
            return reply
        model = request.model
        if model in self._strictness:
            return reply
        # A small model repeats an id, unless the schema says which comes where.
        self._strictness[model] = Strictness.ORDERED
        return self._ask(request, spend)

    def _ask(self, request: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        completion = background.run_unless_cancelled(lambda: self._complete(request), self._cancelled)
        counts = mapping(completion.get("usage"))
        spend(_read_usage(counts))
        _check_prompt_was_whole(request, count(counts.get("prompt_tokens")))
        choice = mapping(completion["choices"][0])
        message = mapping(choice.get("message"))
        reason = "refusal" if message.get("refusal") else choice.get("finish_reason") or None
        check_stop_reason(reason, request.model)
        return read_json(_read_text(message.get("content")), request.model)

    def _complete(self, request: StructuredRequest[Any]) -> dict[str, Any]:
        model = request.model
        while True:
            strictness = self._strictness.get(model, Strictness.BOUNDED)
            is_limited = model not in self._without_token_limit
            body: dict[str, Any] = {"model": model, "messages": build_messages(request)}
            if strictness:
                body["response_format"] = build_response_format(request, strictness)
            if is_limited:
                # OpenAI's newer models refuse the old name, and several local servers ignore the new one.
                body["max_completion_tokens" if self._server.is_openai else "max_tokens"] = request.max_tokens
            try:
                return self._post(body)
            except ServerError as error:
                if is_limited and error.refuses_token_limit:
                    _log.debug("%s refused the token limit, which is now left out", model)
                    self._without_token_limit.add(model)
                elif strictness and error.refuses_format:
                    _log.debug("%s refused the response format %s", model, strictness.name)
                    self._strictness[model] = Strictness(strictness - 1)
                else:
                    raise error.to_fault(self._server, request.attachment_kinds) from None

    def _connect(self) -> "openai.OpenAI":
        self._needed.wait(background.HEAD_START_S)
        import openai

        try:
            # A proxy cannot reach a server on this machine.
            http_client = openai.DefaultHttpxClient(trust_env=not self._server.is_local)
        except (OSError, ValueError, ImportError) as error:
            raise FatalError(
                f"The judge cannot connect: {error}. Check HTTPS_PROXY and SSL_CERT_FILE."
            ) from error
        return openai.OpenAI(
            # With none here, the SDK would look for a key of its own.
            api_key=self._server.key or "unused",
            base_url=self._server.url,
            max_retries=0,
            timeout=openai.Timeout(_TIMEOUT_S, connect=_CONNECT_TIMEOUT_S),
            http_client=http_client,
        )

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        """A completion with at least one choice. It is read as plain data, since servers leave out fields."""
        client = self._client.result()
        import openai

        origin = self._server.origin
        headers = {} if self._server.key else {"Authorization": openai.omit}
        try:
            text = client.chat.completions.with_raw_response.create(**body, extra_headers=headers).text
        except openai.APIStatusError as error:
            response = error.response
            raise _read_error(
                response.text, response.status_code, read_retry_after(response.headers)
            ) from None
        except openai.APIConnectionError as error:
            if isinstance(error, openai.APITimeoutError) and "Connect" not in type(error.__cause__).__name__:
                raise TransientError(
                    f"The server at {origin} did not answer within {_TIMEOUT_S} s. Run with fewer --jobs."
                ) from error
            cause = str(error.__cause__ or error).rstrip(".")
            raise UnreachableError(
                f"The server at {origin} could not be reached: {cause}. Check that it runs, and OPENAI_BASE_URL."
            ) from error
        completion = next(json_objects([text]), {})
        # OpenRouter has sent its status before the model behind it fails.
        if completion.get("error"):
            raise _read_error(text, count(mapping(completion["error"]).get("code")) or 502)
        if not (isinstance(completion.get("choices"), list) and completion["choices"]):
            raise TransientError(f"The answer of {origin} was not a chat completion. Check OPENAI_BASE_URL.")
        return completion


def _is_usable(reply: Any, request: StructuredRequest[Any]) -> bool:
    try:
        request.parse(reply)
    except ValueError:
        return False
    return True


def _read_error(text: str, status: int, wait_s: float | None = None) -> ServerError:
    body = next(json_objects([text]), {})
    error = body.get("error") or body
    if not isinstance(error, dict):
        return ServerError(status, text_of(error), wait_s=wait_s)
    # OpenRouter keeps the words of the model's own server apart.
    said = [error.get("message") or text, mapping(error.get("metadata")).get("raw")]
    return ServerError(status, text_of(said), text_of([error.get("code"), error.get("param")]), wait_s)


def _read_text(content: object) -> str:
    """Some servers give a list of parts, with the model's reasoning as one of them."""
    if isinstance(content, list):
        content = [part for part in content if mapping(part).get("type") == "text"]
    return text_of(content)


def _read_usage(counts: dict[str, Any]) -> Usage:
    """The cost is known only where the server reports it, as OpenRouter does."""
    prompt = count(counts.get("prompt_tokens"))
    cached = count(mapping(counts.get("prompt_tokens_details")).get("cached_tokens"))
    return Usage(
        input_tokens=None if prompt is None else max(0, prompt - (cached or 0)),
        output_tokens=count(counts.get("completion_tokens")),
        cache_read_tokens=cached,
        cost_usd=amount(counts.get("cost")),
    )


def _check_prompt_was_whole(request: StructuredRequest[Any], tokens_read: int | None) -> None:
    """Ollama cuts a prompt down to its context and answers all the same. Only the token count tells."""
    if tokens_read is None or tokens_read < _SMALLEST_CONTEXT_TOKENS:
        return
    text = "\n".join([request.instructions, *(block.get("text", "") for block in request.content)])
    # A word is at least one token. A smaller cut shows as a count that is a context's size.
    has_more_words = len(re.findall(r"\w+", text)) > tokens_read
    fills_context = any(abs(tokens_read - size) <= 2 for size in _CONTEXT_SIZES)
    if has_more_words or (fills_context and len(text) > 4 * tokens_read):
        raise TrialError(
            f"The server read only {tokens_read:,} tokens of a request of {len(text):,} characters, "
            f"so it cut part of it. {MORE_CONTEXT}"
        )
