"""AWS logins that work only in the user's own home, such as single sign-on."""

import configparser
import contextlib
import json
from collections.abc import Mapping
from pathlib import Path

from skill_eval.credentials import fetched_secrets
from skill_eval.credentials.fetched_secrets import FetchError
from skill_eval.system import environment

EXPORT = ("aws", "configure", "export-credentials", "--format", "process")

_SSO_CACHE = Path(".aws/sso/cache")
# Without the refresh token, a trial cannot renew the login, which could end the user's own session.
_SSO_FIELDS = ("accessToken", "expiresAt", "startUrl", "region")
_NEEDS_HOME = ("sso_", "credential_process", "login_session")
_VARIABLES = {
    "AWS_ACCESS_KEY_ID": "AccessKeyId",
    "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
    "AWS_SESSION_TOKEN": "SessionToken",
}


def needs_home(environ: Mapping[str, str]) -> bool:
    """Whether any profile signs in through the home folder."""
    config = _config(environ)
    return any(option.startswith(_NEEDS_HOME) for section in config.values() for option in section)


def export(command: str | tuple[str, ...], environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that replace the current profile, from the JSON that `command` prints."""
    output = fetched_secrets.fetch(command, environ)
    try:
        printed = json.loads(output)
        keys = printed.get("Credentials", printed)
        env = {name: str(keys[field]) for name, field in _VARIABLES.items() if keys.get(field)}
    except (ValueError, AttributeError):
        env = {}
    if "AWS_SECRET_ACCESS_KEY" not in env:
        raise FetchError("printed no JSON with a SecretAccessKey")
    fetched_secrets.remember(env.values())
    if found := region(environ):
        env["AWS_REGION"] = found
    return env


def region(environ: Mapping[str, str]) -> str | None:
    profile = environ.get("AWS_PROFILE") or "default"
    section = "default" if profile == "default" else f"profile {profile}"
    of_profile = _config(environ).get(section, "region", fallback=None)
    return environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION") or of_profile


def copy_sso_tokens(environ: Mapping[str, str], trial_home: Path) -> None:
    """No variable names the folder of these tokens: AWS looks for them only in the home."""
    home = environment.home_of(environ)
    if home is None:
        return
    for file in (home / _SSO_CACHE).glob("*.json"):
        try:
            cached = json.loads(file.read_bytes())
            fetched_secrets.remember([str(cached["accessToken"])])
        except (OSError, ValueError, KeyError, TypeError):
            continue  # The folder also holds client registrations.
        copy = trial_home / _SSO_CACHE / file.name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(json.dumps({name: cached[name] for name in _SSO_FIELDS if name in cached}), "utf-8")


def _config(environ: Mapping[str, str]) -> configparser.ConfigParser:
    config = configparser.ConfigParser(strict=False, interpolation=None)
    files = environment.at_home(environ, environment.LIVE_TOOLS["aws"].config)
    with contextlib.suppress(configparser.Error, UnicodeError):  # AWS's own tools report a broken file.
        config.read(files.values(), encoding="utf-8-sig")
    return config
