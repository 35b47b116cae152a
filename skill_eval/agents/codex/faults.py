"""Tells what kind of fault one of Codex's error messages stands for."""

import re

from skill_eval.agents.codex.config import Endpoint
from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError

_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_FOR_EVERY_TRIAL = re.compile(r"quota|usage limit|model_not_found|model .*(?:not exist|not supported)", re.I)
_PASSING = re.compile(r"high demand|connection|disconnected|timed? ?out", re.I)
_THROTTLED = (429, 529)


def fault_of(message: str, endpoint: Endpoint) -> TrialError:
    status = int(found[1]) if (found := _STATUS.search(message)) else None
    message = re.sub(r"^Reconnecting\.\.\. \d+/\d+ \((.*)\)$", r"\1", message, flags=re.DOTALL).rstrip(".")
    if status in (401, 403):
        return FatalError(f"Codex: the API rejected the key ({message}). Check {endpoint.key_name}.")
    if status and (status >= 500 or status in (408, 409)) and status not in _THROTTLED:
        return TransientError(f"Codex: {message}.")
    if status == 404 or _FOR_EVERY_TRIAL.search(message):
        return FatalError(f"Codex: {message}. Check --model, OPENAI_BASE_URL and the account's limits.")
    if status in _THROTTLED or re.search("rate limit|at capacity", message, re.I):
        return RateLimitError(f"Codex: {message}. Run again later, or with fewer --jobs.")
    return (TransientError if _PASSING.search(message) else TrialError)(f"Codex: {message}.")
