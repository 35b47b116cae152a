"""What an answer of Anthropic's API means for a trial, whether the CLI or the SDK met it."""

from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError

REJECTED = (401, 403)
RATE_LIMITED = (429, 529)


def api_fault(status: int | None, detail: str, credential: str, wait_s: float | None = None) -> TrialError:
    what = f"The API answered {status}" if status else "The API could not be reached"
    said = f"{what}: {detail.strip().removeprefix('unknown')[:400]}".rstrip(": .")
    if status in REJECTED:
        return FatalError(f"{said}. Check {credential}.")
    if status == 402 or "credit balance" in detail.lower():
        return FatalError(f"{said}. Add credit to the account behind {credential}.")
    if status in RATE_LIMITED:
        return RateLimitError(f"{said}. Run again later, or with fewer --jobs.", wait_s)
    if status == 404:
        return TrialError(f"{said}. Check the model's name and ANTHROPIC_BASE_URL.")
    if status is None or status >= 500 or status in (408, 409):
        mend = "Run again" if status else "Check the network and ANTHROPIC_BASE_URL, and run again"
        return TransientError(f"{said}. {mend}; finished trials are reused.")
    return TrialError(f"{said}.")
