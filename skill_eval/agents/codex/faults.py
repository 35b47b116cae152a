"""Tells what kind of fault one of Codex's error messages stands for."""

import re

from skill_eval.agents.codex.config import Endpoint
from skill_eval.errors import FatalError, TransientError, TrialError

_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_FOR_EVERY_TRIAL = re.compile(r"quota|usage limit|model_not_found|model .*(?:not exist|not supported)", re.I)
_PASSING = re.compile(r"high demand|at capacity|rate limit|connection|disconnected|timed? ?out", re.I)


def status_of(message: str) -> int | None:
    return int(found[1]) if (found := _STATUS.search(message)) else None


def is_throttling(message: str) -> bool:
    return status_of(message) in (429, 503, 529) or bool(re.search("rate limit|at capacity", message, re.I))


def fault_of(message: str, endpoint: Endpoint) -> TrialError:
    status = status_of(message)
    message = re.sub(r"^Reconnecting\.\.\. \d+/\d+ \((.*)\)$", r"\1", message, flags=re.DOTALL).rstrip(".")
    if status in (401, 403):
        return FatalError(f"Codex: the API rejected the key ({message}). Check {endpoint.key_name}.")
    if status == 404 or _FOR_EVERY_TRIAL.search(message):
        return FatalError(f"Codex: {message}. Check --model, OPENAI_BASE_URL and the account's limits.")
    passing = status in (408, 409, 429) or status >= 500 if status else _PASSING.search(message)
    return (TransientError if passing else TrialError)(f"Codex: {message}.")
