"""The login that the user's own Claude Code would use, as variables that work in a trial's empty home.

Every kind is looked up here, outside the trial. The trial gets the result and nothing that could renew it.
"""

import contextlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from skill_eval.credentials import aws, federation, fetched_secrets
from skill_eval.credentials.fetched_secrets import FetchError
from skill_eval.credentials.user_config import UserConfig, read_json
from skill_eval.errors import MissingCredentialsError
from skill_eval.system import environment, redaction
from skill_eval.system.json_lines import amount, mapping
from skill_eval.system.trial_environment import TrialEnvironment

MODEL_NAMES = """
    ANTHROPIC_MODEL ANTHROPIC_DEFAULT_* ANTHROPIC_SMALL_FAST_MODEL* ANTHROPIC_CUSTOM_MODEL_OPTION*
    CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP
"""
REQUEST_OPTIONS = """
    ANTHROPIC_BETAS CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING
    CLAUDE_CODE_DISABLE_1M_CONTEXT CLAUDE_CODE_EXTRA_BODY CLAUDE_CODE_ATTRIBUTION_HEADER
    CLAUDE_CODE_MAX_CONTEXT_TOKENS CLAUDE_CODE_MAX_OUTPUT_TOKENS DISABLE_PROMPT_CACHING*
"""
PLAN = "CLAUDE_CODE_SUBSCRIPTION_TYPE CLAUDE_CODE_RATE_LIMIT_TIER"
PIPED = {
    "ANTHROPIC_API_KEY": "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR",
    "CLAUDE_CODE_OAUTH_TOKEN": "CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR",
}
"""Secrets that the CLI can read from a pipe, which keeps them out of every process's environment."""

_CONNECTION = f"""
    ANTHROPIC_*BASE_URL ANTHROPIC_CUSTOM_HEADERS API_TIMEOUT_MS NODE_TLS_REJECT_UNAUTHORIZED
    CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY* CLAUDE_CODE_CERT_STORE CLAUDE_CODE_PROXY_RESOLVES_HOSTS
    {environment.NETWORK} {MODEL_NAMES} {REQUEST_OPTIONS}
"""
_KEYS = ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY")
_FEDERATION = """
    ANTHROPIC_FEDERATION_RULE_ID ANTHROPIC_ORGANIZATION_ID ANTHROPIC_SERVICE_ACCOUNT_ID ANTHROPIC_WORKSPACE_ID
    ANTHROPIC_IDENTITY_TOKEN* ANTHROPIC_SCOPE
"""
_AWS_KEYS = "AWS_ACCESS_KEY_ID AWS_BEARER_TOKEN_BEDROCK ANTHROPIC_AWS_API_KEY CLAUDE_CODE_SKIP_*_AUTH"
_HELPER_MAX_AGE_MS = 300_000


@dataclass(frozen=True)
class Cloud:
    variables: str
    config: Mapping[str, str]
    """The variable that points at each of its config files, and where that is by default, from the home."""


_AWS = Cloud("AWS_* ANTHROPIC_BEDROCK_* ANTHROPIC_AWS_*", environment.LIVE_TOOLS["aws"].config)
_GOOGLE = Cloud(
    "ANTHROPIC_VERTEX_* ANTHROPIC_GOOGLE_CLOUD_* CLOUD_ML_REGION VERTEX_REGION_* GOOGLE_* GCLOUD_PROJECT "
    "CLOUDSDK_* GCE_METADATA_* METADATA_SERVER_DETECTION",
    {
        "GOOGLE_APPLICATION_CREDENTIALS": ".config/gcloud/application_default_credentials.json",
        **environment.LIVE_TOOLS["gcloud"].config,
    },
)
_AZURE = Cloud(
    "ANTHROPIC_FOUNDRY_* AZURE_* IDENTITY_ENDPOINT IDENTITY_HEADER",
    environment.LIVE_TOOLS["az"].config,
)
_CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": _AWS,
    "CLAUDE_CODE_USE_MANTLE": _AWS,
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": _AWS,
    "CLAUDE_CODE_USE_VERTEX": _GOOGLE,
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": _GOOGLE,
    "CLAUDE_CODE_USE_FOUNDRY": _AZURE,
}


@dataclass(frozen=True)
class Credentials:
    name: str
    """What they are and where they came from: what to tell the user to check when they are rejected."""
    config: UserConfig
    login_env: dict[str, str] = field(default_factory=dict, repr=False)
    """The variables of this kind of login."""
    cloud: Cloud | None = None
    key_helper: str | None = field(default=None, repr=False)
    profile_files: dict[str, str] = field(default_factory=dict, repr=False)
    is_workload: bool = False
    problem: str | None = None
    """Why they cannot work."""

    @cached_property
    def env(self) -> dict[str, str]:
        """The login's variables and the connection's, without those that a program must fetch."""
        return environment.pick(self.config.environ, _CONNECTION) | self.login_env

    def current_env(self) -> dict[str, str]:
        """`env`, with what the user's helpers print. Raises `MissingCredentialsError`."""
        if self.problem:
            raise MissingCredentialsError(self.problem)
        env = dict(self.env)
        if self.key_helper:
            # Claude Code sends a helper's key in both headers, wherever no variable fills one.
            env = dict.fromkeys(_KEYS, self._helper_key(self.key_helper)) | env
        if self.cloud is _AWS and (exported := self._aws_keys()):
            env.pop("AWS_PROFILE", None)  # It would win over the keys.
            env |= exported
        if self.is_workload:
            federation.access_token(self.env)  # It reaches a trial as a profile, in `env_in`.
            env = {name: value for name, value in env.items() if name not in self.login_env}
        return env

    def env_in(self, trial_env: TrialEnvironment) -> dict[str, str]:
        """`current_env`, after copying to `trial_env` what no variable can carry."""
        env = self.current_env()
        if self.cloud is _AWS and not environment.pick(env, _AWS_KEYS):
            aws.copy_sso_tokens(self.config.environ, trial_env.home)
        files = self.profile_files
        if self.is_workload:
            token = federation.access_token(self.env)
            login = {"type": "oauth_token", "access_token": token.value, "expires_at": int(token.expires_at)}
            files = _profile_files({"authentication": {"type": "user_oauth"}}, login)
        for name, text in files.items():
            folder = trial_env.harness / "anthropic"
            (folder / name).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (folder / name).touch(mode=0o600)
            (folder / name).write_text(text, encoding="utf-8")
            env["ANTHROPIC_CONFIG_DIR"] = str(folder)
        return env

    def known_secrets(self) -> set[str]:
        """All but the fetched ones, which `fetched_secrets` reports itself."""
        env = self.env
        known = redaction.in_environment(env) | redaction.in_passed(custom_headers(env).values())
        for name, value in (self.login_env | environment.pick(env, "CLAUDE_CODE_CLIENT_KEY")).items():
            if name.endswith(("_TOKEN_FILE", "_CLIENT_KEY")):
                known |= _lines_in(Path(value))
            elif self.cloud and name in self.cloud.config:
                known |= redaction.in_config(Path(value))
                known.update(str(read_json(Path(value)).get("private_key", "")).splitlines())
        # The first and last lines of a PEM key are the same in everyone's.
        return {secret for secret in known if not secret.startswith("-----")}

    def _helper_key(self, command: str) -> str:
        max_age_ms = self.config.environ.get("CLAUDE_CODE_API_KEY_HELPER_TTL_MS", "")
        max_age_s = (int(max_age_ms) if max_age_ms.isdecimal() else _HELPER_MAX_AGE_MS) / 1000
        try:
            key = fetched_secrets.fetch(command, self.config.environ, max_age_s)
        except FetchError as error:
            raise self._helper_failed("apiKeyHelper", str(error)) from None
        if not (key.isascii() and key.isprintable()):
            raise self._helper_failed("apiKeyHelper", "printed more than a key")
        return key

    def _aws_keys(self) -> dict[str, str]:
        environ = self.config.environ
        if command := self.config.setting("awsCredentialExport"):
            try:
                return aws.export(command, environ)
            except FetchError as error:
                raise self._helper_failed("awsCredentialExport", str(error)) from None
        if not environment.pick(environ, _AWS_KEYS) and aws.needs_home(environ):
            # Without the aws program, Claude Code still has the config files and the SSO tokens to try.
            with contextlib.suppress(FetchError):
                return aws.export(aws.EXPORT, environ)
        return {}

    def _helper_failed(self, setting: str, how: str) -> MissingCredentialsError:
        return MissingCredentialsError(
            f"{setting} in {self.config.settings_name} {how}. Run its command yourself to see why."
        )


def find_credentials(environ: Mapping[str, str]) -> Credentials:
    """Raises `MissingCredentialsError`. Runs none of the user's helpers."""
    credentials = read_credentials(environ)
    if credentials.problem:
        raise MissingCredentialsError(credentials.problem)
    return credentials


def read_credentials(environ: Mapping[str, str]) -> Credentials:
    """The first that is set up, in Claude Code's own order. Missing ones have a `problem`."""
    config = UserConfig(environ)
    for find_login in (
        _cloud,
        _key,
        _token,
        _named_profile,
        _federation,
        _claude_login,
        _console_login,
        _profile,
    ):
        if credentials := find_login(config):
            return credentials
    problem = "No credentials for Claude: set ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN, or log in to Claude Code."
    if invalid := config.settings_problem():
        problem += f" {invalid}"
    return Credentials("no credentials", config, problem=problem)


def custom_headers(env: Mapping[str, str]) -> dict[str, str]:
    headers = {}
    for line in env.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines():
        name, _, value = line.partition(":")
        if value.strip():
            headers[name.strip()] = value.strip()
    return headers


def _cloud(config: UserConfig) -> Credentials | None:
    environ = config.environ
    switches = [
        name for name in _CLOUDS if environ.get(name, "").strip().lower() in ("1", "true", "yes", "on")
    ]
    if not switches:
        return None
    cloud = _CLOUDS[switches[0]]
    login_env = environment.pick(environ, f"{' '.join(switches)} {cloud.variables} CLAUDE_CODE_SKIP_*_AUTH")
    login_env |= environment.at_home(environ, cloud.config)
    helper = None
    if environment.pick(login_env, "CLAUDE_CODE_SKIP_*_AUTH"):
        # A gateway signs in to the cloud, and wants a key of its own.
        login_env |= environment.pick(environ, " ".join(_KEYS))
        helper = config.setting("apiKeyHelper")
    name = f"the cloud credentials for {config.name_of(switches[0])}"
    return Credentials(name, config, login_env, cloud, helper)


def _key(config: UserConfig) -> Credentials | None:
    login_env = {name: config.environ[name].strip() for name in _KEYS if name in config.environ}
    names = [config.name_of(name) for name in login_env]
    helper = config.setting("apiKeyHelper") if len(login_env) < len(_KEYS) else None
    if helper:
        names.append(f"apiKeyHelper in {config.settings_name}")
    return Credentials(" and ".join(names), config, login_env, key_helper=helper) if names else None


def _token(config: UserConfig) -> Credentials | None:
    name = "CLAUDE_CODE_OAUTH_TOKEN"
    if name not in config.environ:
        return None
    login_env = environment.pick(config.environ, PLAN) | {name: config.environ[name].strip()}
    return Credentials(config.name_of(name), config, login_env)


def _claude_login(config: UserConfig) -> Credentials | None:
    """Only the access token: a trial that refreshed a copy of the login would sign the user out."""
    login, place = config.claude_login()
    if not login.get("accessToken"):
        return None
    fetched_secrets.remember([str(login.get("refreshToken") or "")])
    # Claude Code chooses its default model by the plan.
    values = {
        "CLAUDE_CODE_OAUTH_TOKEN": login["accessToken"],
        "CLAUDE_CODE_SUBSCRIPTION_TYPE": login.get("subscriptionType"),
        "CLAUDE_CODE_RATE_LIMIT_TIER": login.get("rateLimitTier"),
    }
    login_env = {name: str(value) for name, value in values.items() if value}
    problem = None
    if _has_expired(login.get("expiresAt"), per_second=1000):
        problem = (
            "Your Claude login has expired: start Claude Code once to renew it, or set ANTHROPIC_API_KEY."
        )
    return Credentials(f"your Claude login in {place}", config, login_env, problem=problem)


def _console_login(config: UserConfig) -> Credentials | None:
    key, place = config.console_key()
    return Credentials(f"your Console login in {place}", config, {"ANTHROPIC_API_KEY": key}) if key else None


def _federation(config: UserConfig) -> Credentials | None:
    login_env = environment.pick(config.environ, _FEDERATION)
    if not login_env.keys() >= {"ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_ORGANIZATION_ID"}:
        return None
    name = f"the workload identity for {config.name_of('ANTHROPIC_FEDERATION_RULE_ID')}"
    return Credentials(name, config, login_env, is_workload=True)


def _named_profile(config: UserConfig) -> Credentials | None:
    if "ANTHROPIC_PROFILE" not in config.environ:
        return None
    name = config.name_of("ANTHROPIC_PROFILE")
    problem = f"{name} names a profile that does not exist. Run `ant auth login`, or unset it."
    return _profile(config) or Credentials(name, config, problem=problem)


def _profile(config: UserConfig) -> Credentials | None:
    """A profile of Anthropic's `ant` program."""
    found = environment.at_home(config.environ, {"ANTHROPIC_CONFIG_DIR": ".config/anthropic"})
    if not found:
        return None
    folder = Path(found["ANTHROPIC_CONFIG_DIR"])
    active = min(_lines_in(folder / "active_config"), default="default")
    name = config.environ.get("ANTHROPIC_PROFILE") or active
    profile = read_json(folder / "configs" / f"{name}.json")
    if not profile:
        return None
    credentials_path = mapping(profile.get("authentication")).pop("credentials_path", None)
    login = read_json(Path(credentials_path) if credentials_path else folder / "credentials" / f"{name}.json")
    fetched_secrets.remember(str(login.get(token) or "") for token in ("access_token", "refresh_token"))
    # A trial that used the refresh token would sign the user out.
    is_renewed_by_user = login.pop("refresh_token", None)
    files = _profile_files(profile, login)
    problem = None
    if is_renewed_by_user and _has_expired(login.get("expires_at"), per_second=1):
        problem = f'The token of your ant profile "{name}" has expired: start Claude Code once to renew it.'
    login_env = environment.pick(config.environ, _FEDERATION)
    return Credentials(f'your ant profile "{name}"', config, login_env, profile_files=files, problem=problem)


def _profile_files(profile: Mapping[str, object], login: Mapping[str, object]) -> dict[str, str]:
    files = {"configs/default.json": json.dumps(profile)}
    if login:
        files["credentials/default.json"] = json.dumps(login)
    return files


def _has_expired(moment: object, per_second: int) -> bool:
    number = amount(moment)
    return bool(number and number < time.time() * per_second)


def _lines_in(file: Path) -> set[str]:
    try:
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
    except OSError:
        return set()
    return {line.strip() for line in lines if line.strip()}
