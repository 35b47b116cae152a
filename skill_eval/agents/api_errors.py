"""What an answer of Anthropic's API means for a trial, whether the CLI or the SDK met it."""

import re

from skill_eval.errors import FatalError, RateLimitError, TransientError, TrialError

REJECTED = (401, 403)
RATE_LIMITED = (429, 529)

# A spend cap or a plan's limit comes with the status of a rate limit, but lasts for hours or weeks.
_USAGE_LIMIT = re.compile(
    r"spend.limit|usage limit|out of (extra usage|usage credits)|you.ve hit your .{0,40}limit", re.IGNORECASE
)
_TEMPORARY_LIMIT = "not your usage limit"
_NO_CLOUD_LOGIN = re.compile(r"could not load (aws|google cloud|azure) credentials|cloud_credential_error")
_SIGN_IN = {
    "aws": "`aws sso login`",
    "google cloud": "`gcloud auth application-default login`",
    "azure": "`az login`",
}


class UnreachableError(TransientError):
    """No answer came from the API's address."""


class UnknownModelError(TrialError):
    """The API has no such model, or no such address."""


def api_fault(status: int | None, detail: str, credential: str, wait_s: float | None = None) -> TrialError:
    what = f"The API answered {status}" if status else "The API could not be reached"
    said = f"{what}: {detail.strip().removeprefix('unknown')[:400]}".rstrip(": .")
    if fix := _fix_for_account(detail, credential):
        return FatalError(f"{said}. {fix}")
    if status in REJECTED:
        return FatalError(f"{said}. Check {credential}.")
    if status == 402:
        return FatalError(f"{said}. Add credit to the account behind {credential}.")
    if status in RATE_LIMITED:
        return RateLimitError(f"{said}. Run again later, or with fewer --jobs.", wait_s)
    if status == 404:
        return UnknownModelError(f"{said}. Check the model's name and ANTHROPIC_BASE_URL.")
    if status is None:
        return UnreachableError(
            f"{said}. Check the network and ANTHROPIC_BASE_URL, and run again; finished trials are reused."
        )
    if status >= 500 or status in (408, 409):
        return TransientError(f"{said}. Run again; finished trials are reused.")
    return TrialError(f"{said}.")


def fallback_fault(reason: str, credential: str) -> TrialError:
    """Claude Code changed model by itself, for `reason`."""
    if fix := _fix_for_account(reason, credential):
        # The API's own words are in brackets at the end, and are what the reader needs first.
        cause = reason.partition("(")[2].removesuffix(")") or reason
        return FatalError(f"The API refused the model: {cause.rstrip('.')}. {fix}")
    why = reason or "Claude Code changed model"
    kind = UnknownModelError if "is not available" in reason or "(404 " in reason else TrialError
    return kind(f"{why}. That would not measure the model asked for. Check --model.")


def _fix_for_account(detail: str, credential: str) -> str | None:
    """What to do about a fault of the account, which every other request would meet too."""
    words = detail.lower()
    if "credit balance" in words:
        return f"Add credit to the account behind {credential}."
    if _USAGE_LIMIT.search(words) and _TEMPORARY_LIMIT not in words:
        return f"Raise the limit of {credential}, or run again once it resets; finished trials are reused."
    if cloud := _NO_CLOUD_LOGIN.search(words):
        sign_in = _SIGN_IN.get(cloud[1], "your cloud's login command")
        return f"Check {credential}, and sign in again with {sign_in}."
    if "data retention" in words:
        return "Choose a model that your organisation may use, with --model or --judge-model."
    return None
