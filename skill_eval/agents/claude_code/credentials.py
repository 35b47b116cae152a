"""How Claude is paid for: an API key, a cloud provider, or a subscription."""

import json
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.errors import MissingCredentialsError
from skill_eval.system import environment

_PROVIDERS = {
    "CLAUDE_CODE_USE_BEDROCK": "AWS_* ANTHROPIC_BEDROCK_* CLAUDE_CODE_SKIP_BEDROCK_AUTH",
    "CLAUDE_CODE_USE_VERTEX": (
        "ANTHROPIC_VERTEX_* CLOUD_ML_REGION VERTEX_REGION_* GOOGLE_* GCLOUD_PROJECT CLAUDE_CODE_SKIP_VERTEX_AUTH"
    ),
    "CLAUDE_CODE_USE_FOUNDRY": "ANTHROPIC_FOUNDRY_* AZURE_* CLAUDE_CODE_SKIP_FOUNDRY_AUTH",
}
_PROVIDER_CONFIG = {
    "CLAUDE_CODE_USE_BEDROCK": environment.LIVE_TOOLS["aws"].config,
    "CLAUDE_CODE_USE_VERTEX": {
        "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json"
    },
    "CLAUDE_CODE_USE_FOUNDRY": environment.LIVE_TOOLS["az"].config,
}
_ROUTING = "ANTHROPIC_*BASE_URL ANTHROPIC_MODEL ANTHROPIC_DEFAULT_*_MODEL ANTHROPIC_FOUNDRY_RESOURCE CLAUDE_CODE_USE_*"
_SECRETS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")

PIPED = {
    "ANTHROPIC_API_KEY": "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
    "CLAUDE_CODE_OAUTH_TOKEN": "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
}
"""Secrets that the CLI can read from a pipe, which keeps them out of every process's environment."""


@dataclass(frozen=True)
class Credentials:
    name: str
    """What to tell the user to check when they are rejected."""
    env: dict[str, str] = field(repr=False)


def routing(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that decide which endpoint and model answer."""
    return {name: value for name, value in environment.pick(environ, _ROUTING).items() if value}


def find_credentials(environ: Mapping[str, str]) -> Credentials:
    shared = routing(environ) | environment.pick(environ, "ANTHROPIC_CUSTOM_HEADERS")
    for switch, variables in _PROVIDERS.items():
        if environ.get(switch, "").lower() not in ("", "0", "false"):
            own = environment.pick(environ, variables) | environment.at_home(
                environ, _PROVIDER_CONFIG[switch]
            )
            return Credentials(f"the cloud credentials for {switch}", shared | own)
    for name in _SECRETS:
        if secret := environ.get(name, "").strip():
            return Credentials(name, shared | {name: secret})
    if token := _login_token(environ):
        return Credentials("your Claude login", shared | {"CLAUDE_CODE_OAUTH_TOKEN": token})
    raise MissingCredentialsError(
        "No credentials for Claude: set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN, or log in to Claude Code."
    )


def _login_token(environ: Mapping[str, str]) -> str | None:
    """Only the access token: a trial that refreshed a copy of the login would sign the user out."""
    try:
        login = json.loads(_stored_login(environ))["claudeAiOauth"]
        token, expired = (
            str(login["accessToken"]),
            (login.get("expiresAt") or float("inf")) < time.time() * 1000,
        )
    except (OSError, ValueError, KeyError, TypeError, subprocess.SubprocessError):
        return None
    if expired:
        raise MissingCredentialsError(
            "Your Claude login has expired: start Claude Code once to renew it, or set ANTHROPIC_API_KEY."
        )
    return token


def _stored_login(environ: Mapping[str, str]) -> str:
    folder = environment.at_home(environ, {"CLAUDE_CONFIG_DIR": ".claude"}).get("CLAUDE_CONFIG_DIR")
    if not folder:
        return ""
    file = Path(folder) / ".credentials.json"
    if sys.platform == "darwin" and not file.exists():
        keychain = ["security", "find-generic-password", "-s", "Claude Code-credentials", "-w"]
        return subprocess.run(keychain, capture_output=True, encoding="utf-8", timeout=30).stdout
    return file.read_text(encoding="utf-8")
