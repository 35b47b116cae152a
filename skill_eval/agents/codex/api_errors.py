"""Tells what kind of fault one of Codex's error messages stands for."""

import re

from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError

_STATUS = re.compile(r"(?:unexpected status|last status:) (\d{3})")
_FATAL = re.compile(r"quota|usage limit|model_not_found|model .*(?:not exist|not supported)", re.I)
_TRANSIENT = re.compile(r"high demand|connection|disconnected|timed? ?out", re.I)
_THROTTLED = (429, 529)


def classify_error(message: str, endpoint: Endpoint) -> TrialError:
    found = _STATUS.search(message)
    status = int(found[1]) if found else None
    message = re.sub(r"^Reconnecting\.\.\. \d+/\d+ \((.*)\)$", r"\1", message, flags=re.DOTALL).rstrip(".")
    if status in (401, 403):
        return FatalError(f"Codex: the API rejected the key ({message}). Check {endpoint.key_name}.")
    if status and (status >= 500 or status in (408, 409)) and status not in _THROTTLED:
        return TransientError(f"Codex: {message}.")
    if status == 404 or _FATAL.search(message):
        return FatalError(f"Codex: {message}. Check --model, OPENAI_BASE_URL and the account's limits.")
    if status in _THROTTLED or re.search("rate limit|at capacity", message, re.I):
        return RateLimitError(f"Codex: {message}. Run again later, or with fewer --jobs.")
    if _TRANSIENT.search(message):
        return TransientError(f"Codex: {message}.")
    return TrialError(f"Codex: {message}.")
