"""The environment variables of one trial, and the secrets among them."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from skill_eval import logs
from skill_eval.credentials import aws, fetched_secrets
from skill_eval.credentials.login import read_credentials
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment, redaction
from skill_eval.system.redaction import Redactor


def forwarded_env(config: TrialConfig, environ: Mapping[str, str]) -> dict[str, str]:
    """The host's variables that this trial was granted. A mocked tool gets none of its own."""
    env = {name: environ[name] for name in config.passed_env if name in environ}
    for tool in config.mocks.keys() & environment.LIVE_TOOLS.keys():
        for name in environment.for_tool(environ, tool):
            env.pop(name, None)
    for tool in config.live_tools:
        env |= environment.for_tool(environ, tool)
    return env


def base_env(config: TrialConfig, environ: Mapping[str, str], skill_folder: Path | None) -> dict[str, str]:
    env = environment.general(environ) | forwarded_env(config, environ)
    if "gh" in config.live_tools:
        env |= _gh_token(env, environ)
    modules = [str(folder) for folder in node_modules_above(skill_folder)]
    if env.get("NODE_PATH"):
        modules.append(env["NODE_PATH"])
    if modules:
        env["NODE_PATH"] = os.pathsep.join(modules)
    return env


def copy_tool_logins(config: TrialConfig, environ: Mapping[str, str], home: Path) -> None:
    """Give a granted tool the logins that it looks for only in the home."""
    if "aws" in config.live_tools and aws.needs_home(environ):
        # A trial cannot renew its copy, so the user's own aws gets the chance first.
        with contextlib.suppress(fetched_secrets.FetchError):
            aws.export(aws.EXPORT, environ)
        aws.copy_sso_tokens(environ, home)


def _gh_token(env: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    """gh keeps its token in the system's keyring, which a trial cannot reach."""
    is_logged_in = "GH_CONFIG_DIR" in env and (Path(env["GH_CONFIG_DIR"]) / "hosts.yml").exists()
    if env.get("GH_TOKEN") or env.get("GITHUB_TOKEN") or not is_logged_in:
        return {}
    host = env.get("GH_HOST") or "github.com"
    name = "GH_TOKEN" if host == "github.com" or host.endswith(".ghe.com") else "GH_ENTERPRISE_TOKEN"
    try:
        return {name: fetched_secrets.fetch(("gh", "auth", "token", "--hostname", host), environ)}
    except fetched_secrets.FetchError:
        return {}


def node_modules_above(folder: Path | None) -> list[Path]:
    """The packages that a skill's scripts find where the skill lives, and so should find in a trial."""
    if folder is None:
        return []
    candidates = [parent / "node_modules" for parent in folder.parents]
    return [path for path in candidates if path.is_dir()]


def merge_env(env: Mapping[str, str], own: Mapping[str, str], mocks: Path) -> dict[str, str]:
    """With a case's own variables. Mocks stay first on PATH, whatever it sets."""
    path = re.sub(r"\$PATH\b|\$\{PATH\}", lambda _: env["PATH"], own.get("PATH", "$PATH"))
    return {**env, **own, "PATH": os.pathsep.join(dict.fromkeys([str(mocks), *path.split(os.pathsep)]))}


def missing_programs(required: Sequence[str], config: TrialConfig, environ: Mapping[str, str]) -> list[str]:
    """The programs that the trial would not find. What a container holds is not known until it is built."""
    if config.container or not required:
        return []
    path = merge_env(environment.general(environ), config.env, Path(os.devnull))["PATH"]
    return [name for name in required if name not in config.mocks and not shutil.which(name, path=path)]


def redactor_for(configs: Iterable[TrialConfig], environ: Mapping[str, str]) -> Redactor:
    """Masks the host's secrets, the model's, and those in the config files of the tools that trials may run."""
    credentials = read_credentials(environ)
    of_user = redaction.in_environment(environ) | redaction.in_environment(credentials.config.environ)
    # Masking the `postgres` of a CI job's POSTGRES_PASSWORD would rewrite answers that never saw it.
    known = {value for value in of_user if not redaction.is_word(value)}
    distinct = {(config.passed_env, config.live_tools): config for config in configs}
    live_tools: set[str] = set()
    for config in distinct.values():
        known |= redaction.in_environment(forwarded_env(config, environ))
        known |= redaction.in_passed(environ[name] for name in config.passed_env if name in environ)
        live_tools.update(config.live_tools)
    for tool in live_tools:
        for value in environment.for_tool(environ, tool).values():
            for path in map(Path, value.split(os.pathsep)):
                if path.is_absolute():
                    known |= redaction.in_config(path)
    known |= credentials.known_secrets()
    redactor = Redactor(known)
    fetched_secrets.register_redactor(redactor)
    logs.mask_with(redactor)
    return redactor
