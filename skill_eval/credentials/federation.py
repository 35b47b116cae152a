"""Exchanges a workload's identity token for an access token that all trials share.

An identity token may be good for one exchange only, so trials cannot each make their own.
"""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.credentials import fetched_secrets
from skill_eval.errors import MissingCredentialsError

_USUAL_LIFE_S = 600


@dataclass(frozen=True)
class AccessToken:
    value: str = field(repr=False)
    renew_at: float
    expires_at: float


_lock = threading.Lock()
_tokens: dict[frozenset[tuple[str, str]], AccessToken] = {}


def access_token(env: Mapping[str, str]) -> AccessToken:
    """Raises `MissingCredentialsError`."""
    key = frozenset(env.items())
    with _lock:
        current = _tokens.get(key)
        if current is None or time.time() >= current.renew_at:
            try:
                _tokens[key] = _exchange(env)
            except MissingCredentialsError:
                # A failed renewal does no harm while the old token is valid.
                if current is None or time.time() >= current.expires_at:
                    raise
        return _tokens[key]


def _exchange(env: Mapping[str, str]) -> AccessToken:
    import anthropic

    identity = _identity_token(env)
    try:
        with anthropic.WorkloadIdentityCredentials(
            identity_token_provider=lambda: identity,
            federation_rule_id=env["ANTHROPIC_FEDERATION_RULE_ID"],
            organization_id=env["ANTHROPIC_ORGANIZATION_ID"],
            service_account_id=env.get("ANTHROPIC_SERVICE_ACCOUNT_ID"),
            workspace_id=env.get("ANTHROPIC_WORKSPACE_ID"),
        ) as workload:
            workload.bind_base_url(env.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
            token = workload()
    except anthropic.AnthropicError as error:
        reason = str(error).replace(identity, "the identity token").rstrip(".")
        raise MissingCredentialsError(
            f"The workload identity was not accepted: {reason}. Check ANTHROPIC_FEDERATION_RULE_ID."
        ) from None
    fetched_secrets.remember([token.token])
    now = time.time()
    expires_at = token.expires_at or now + _USUAL_LIFE_S
    # A trial keeps the token that it started with, so it gets one with at least half its life left.
    return AccessToken(token.token, (now + expires_at) / 2, expires_at)


def _identity_token(env: Mapping[str, str]) -> str:
    token = env.get("ANTHROPIC_IDENTITY_TOKEN", "")
    if file := env.get("ANTHROPIC_IDENTITY_TOKEN_FILE"):
        try:
            token = Path(file).read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            raise MissingCredentialsError(
                f"ANTHROPIC_IDENTITY_TOKEN_FILE: {file} cannot be read: {error.strerror}. Check the path."
            ) from None
    if not token.strip():
        raise MissingCredentialsError(
            "The workload identity has no token. Set ANTHROPIC_IDENTITY_TOKEN_FILE."
        )
    fetched_secrets.remember([token])
    return token.strip()
