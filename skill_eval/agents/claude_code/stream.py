"""Claude Code's stream-json protocol, one turn at a time. Faults of the API or the CLI leave here as errors."""

import contextlib
import itertools
import json
import logging
import os
import re
import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from skill_eval.agents.api_errors import RATE_LIMITED, REJECTED, api_fault, fallback_fault
from skill_eval.agents.base import RunControl
from skill_eval.agents.claude_code.api_requests import MAIN, ApiRequests
from skill_eval.errors import TransientError, TrialError
from skill_eval.models.transcript import Ending, Usage
from skill_eval.system.clock import Clock, awake_s
from skill_eval.system.json_lines import Event, EventLimit, json_objects, last_words, mapping
from skill_eval.system.process import Process

_logger = logging.getLogger(__name__)

LIMITS: dict[str, Ending] = {"error_max_turns": "max_turns", "error_max_budget_usd": "max_budget"}

SILENCE_S = 60
"""The API begins even a long reply at once. One that is silent for this long is down, and the agent is not slow."""

_FALLBACKS = ("model_fallback", "model_refusal_fallback", "model_consent_fallback")
_START_UP_S = 120
_CORES = threading.Semaphore(os.cpu_count() or 1)
_LONGEST_WAIT_FOR_A_CORE_S = 5
_RETRIES_OF_A_SERVER_ERROR = 3
_ATTACHMENT = re.compile(rb'("(?:data|base64)":")[A-Za-z0-9+/=]{65536,}')
_TOKEN_FIELDS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadInputTokens",
    "cache_write_tokens": "cacheCreationInputTokens",
}


def usage_of(result: Event) -> Usage:
    """The whole session's, subagents included."""
    models = result.get("modelUsage", {}).values()
    tokens = {name: sum(model.get(key, 0) for model in models) for name, key in _TOKEN_FIELDS.items()}
    return Usage(**tokens, cost_usd=result.get("total_cost_usd"))


def _without_attachments(line: bytes) -> bytes:
    """An image or a PDF that the agent read comes whole, and twice. No transcript keeps it."""
    return _ATTACHMENT.sub(rb"\1", line)


@contextlib.contextmanager
def _start_up_slot() -> Iterator[None]:
    """Start-up is CPU-bound. With one start per core, the first agents reach the model sooner."""
    acquired = _CORES.acquire(timeout=_LONGEST_WAIT_FOR_A_CORE_S)
    try:
        yield
    finally:
        if acquired:
            _CORES.release()


class Stream:
    def __init__(
        self, launch: Callable[[], Process], control: RunControl, credential: str, home: Path | None = None
    ) -> None:
        self._launch = launch
        self._control = control
        self._credential = credential
        self._started = False
        self._reports_state = False
        self._requests = ApiRequests(home)
        self._limit = EventLimit()
        self._waiting_since = self._refunded_until = awake_s()

    @cached_property
    def _process(self) -> Process:
        return self._launch()

    def stop(self) -> None:
        self._process.stop()

    def write(self, event: Event) -> None:
        self._process.write(json.dumps(event) + "\n")

    def turn(self, content: Any) -> Iterator[Event]:
        """Send `content`, and yield each event up to the end of the turn.

        Raises `TimeoutError` if the agent used up its time, and `SilentApiError` if the API did.
        """
        try:
            yield from self._turn(content)
        except TimeoutError:
            self._requests.raise_if_api_was_silent(self._control.clock.limit_s)
            raise

    def _turn(self, content: Any) -> Iterator[Event]:
        opening = self._send({"type": "user", "message": {"role": "user", "content": content}})
        self._waiting_since = awake_s()
        answered = False
        for event in itertools.chain(opening, self._read(self._control.clock)):
            self._requests.follow(event)
            if event.get("type") == "stream_event":
                continue  # Only a sign that the reply flows. Each block also comes whole.
            self._check_event(event)
            yield event
            if event.get("type") == "result":
                self._check_result(event)
                answered = True
                if event.get("subtype") in LIMITS or not self._reports_state:
                    return
            elif answered and event.get("state") == "idle":
                return
        raise self._ended_early()

    def _send(self, message: Event) -> list[Event]:
        """The first message starts the CLI. That is not the agent's time, so its first event is awaited here."""
        if self._started:
            self.write(message)
            return []
        self._started = True
        with self._control.clock.paused(), _start_up_slot():
            self.write(message)
            try:
                return list(itertools.islice(self._read(Clock(_START_UP_S)), 1))
            except TimeoutError:
                raise TransientError(f"Claude Code did not start within {_START_UP_S} s.") from None

    def _read(self, clock: Clock) -> Iterator[Event]:
        for line in self._process.lines(clock, _without_attachments):
            for event in json_objects([line]):
                if event.get("type") in ("assistant", "user", "result"):
                    self._limit.count(len(line))
                yield event

    def _check_event(self, event: Event) -> None:
        self._reports_state |= event.get("subtype") == "session_state_changed"
        self._check_model(event)
        if error := self._requests.find_hidden_error(event):
            raise api_fault(*error, self._credential)
        if event.get("subtype") == "api_retry":
            self._waiting_since = self._allow_retry(event, MAIN, self._waiting_since)
        elif retry := mapping(event.get("subagent_retry")):
            agent = retry.get("agent_id", "")
            self._allow_retry(retry, agent, self._requests.waits.since(agent) or awake_s())
        else:
            self._waiting_since = max(awake_s(), self._waiting_since)

    def _allow_retry(self, retry: Event, who: str, asked_at: float) -> float:
        """Refund the failed request and the back-off, and return the time of the next try. Or raise."""
        status, wait_s = retry.get("error_status"), retry.get("retry_delay_ms", 0) / 1000
        now = awake_s()
        if status in RATE_LIMITED:
            self._control.throttled(wait_s)
        elif status is None and now - asked_at >= SILENCE_S * 0.9:
            raise api_fault(None, f"it was silent for {now - asked_at:.0f} s", self._credential)
        elif status in REJECTED or retry.get("attempt", 0) > _RETRIES_OF_A_SERVER_ERROR:
            raise api_fault(
                status, str(retry.get("error") or retry.get("error_category", "")), self._credential
            )
        _logger.debug("Claude Code retries in %.1f s after status %s (%s)", wait_s, status, who)
        next_try: float = now + wait_s
        # Subagents back off side by side, and no second is refunded twice.
        refund_from = max(min(asked_at, now), self._refunded_until)
        self._control.clock.refund(max(0, next_try - refund_from))
        self._refunded_until = max(self._refunded_until, next_try)
        self._requests.waits.begin(who, next_try)
        return next_try

    def _check_model(self, event: Event) -> None:
        """These are the model's own doing, so another try would be a second chance and not a repair."""
        if event.get("subtype") in _FALLBACKS:
            raise fallback_fault(str(event.get("content") or ""), self._credential)
        if event.get("error") == "max_output_tokens":
            raise TrialError("The model's reply kept passing its output limit. Ask for less in one reply.")
        if event.get("type") == "result" and event.get("is_error") and event.get("stop_reason") == "refusal":
            raise TrialError("The API's safeguards refused the conversation. Reword the prompt or the skill.")

    def _check_result(self, result: Event) -> None:
        if result.get("is_error") and result.get("subtype") not in LIMITS:
            detail = str(result.get("result") or " ".join(result.get("errors", ())) or result.get("subtype"))
            if result.get("api_error_status") or result.get("terminal_reason") == "api_error":
                raise api_fault(result.get("api_error_status"), detail, self._credential)
            raise TransientError(f"Claude Code failed: {detail[:400]}")

    def _ended_early(self) -> TrialError:
        self.stop()
        said = last_words(self._process.stderr)
        if not self._reports_state:
            return TrialError(f"Claude Code did not start: {said}")
        return TransientError(f"Claude Code ended with no result: {said}")
