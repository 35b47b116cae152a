"""Which environment variables go into a cache key, and in what form."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment

_CREDENTIAL_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)_?KEY(?:_ID)?|SECRET|PASSWORD|PASSWD|PAT"
    r"|(?:API|ACCESS|AUTH|BEARER|BOT|ID|OAUTH|REFRESH|REQUEST|RUNTIME|SESSION|GH|GITHUB|GITLAB|ENTERPRISE)_TOKEN)$"
)
_POSSIBLE_CREDENTIAL_NAME = re.compile(r"(?:^|_)(?:TOKEN|CREDENTIALS?)$")
_PAGINATION_NAME = re.compile(r"PAGE|NEXT|CONTINUATION|CURSOR|SYNC|RESUME|IDEMPOTEN")
_RANDOM_VALUE = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}|^(?=\S{20,}$)(?=\D).*?\d{6}")
_MIN_CREDENTIAL_LENGTH = 8
_NETWORK_SETTING_NAME = re.compile(r"(?i)_PROXY$|^SSL_CERT_|_CA_(?:CERTS|BUNDLE)$|CAINFO$|^PIP_CERT$")
"""They say how to reach the network, and an attempt that reached it is not kept."""


def is_credential(name: str, value: str) -> bool:
    """True only when certain: a missed credential costs a rerun, but a missed setting gives a stale result."""
    name = name.upper()
    if len(value) < _MIN_CREDENTIAL_LENGTH or value.startswith(("/", "~", "./")):
        return False
    if _CREDENTIAL_NAME.search(name):
        return True
    if not _POSSIBLE_CREDENTIAL_NAME.search(name) or _PAGINATION_NAME.search(name):
        return False
    return _RANDOM_VALUE.search(value) is not None


def general_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """The variables that every trial gets, normalized so that they do not vary by shell or home folder."""
    variables = {
        name: value
        for name, value in environment.general(environ).items()
        if not _NETWORK_SETTING_NAME.search(name)
    }
    # Version managers put a link of its own on the PATH of each shell.
    folders = (os.path.realpath(folder) for folder in variables["PATH"].split(os.pathsep))
    variables["PATH"] = os.pathsep.join(dict.fromkeys(folder for folder in folders if Path(folder).is_dir()))
    home = environment.home_of(environ)
    return {name: value.replace(f"{home}{os.sep}", "~/") for name, value in variables.items()}


def granted_variables(
    config: TrialConfig, environ: Mapping[str, str], mentioned: Collection[str]
) -> dict[str, str]:
    """The variables passed to the trial, and those that its `prepare` command mentions."""
    names = [*config.passed_env, *(name for name in environ if name in mentioned)]
    # A CI job's tokens change on every run, so only their presence counts.
    return {name: "credential" if is_credential(name, environ[name]) else environ[name] for name in names}
