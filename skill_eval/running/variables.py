"""Which of the host's variables go into a reuse key: all that reach a trial, except credentials."""

import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from skill_eval.domain.spec import AttemptSpec
from skill_eval.system import environment

_SURE_NAME = re.compile(
    r"(?:^|_)(?:(?:API|ACCESS|SECRET|PRIVATE)_?KEY(?:_ID)?|SECRET|PASSWORD|PASSWD|PAT"
    r"|(?:API|ACCESS|AUTH|BEARER|BOT|ID|OAUTH|REFRESH|REQUEST|RUNTIME|SESSION|GH|GITHUB|GITLAB|ENTERPRISE)_TOKEN)$"
)
_POSSIBLE_NAME = re.compile(r"(?:^|_)(?:TOKEN|CREDENTIALS?)$")
_POSITION_NAME = re.compile(r"PAGE|NEXT|CONTINUATION|CURSOR|SYNC|RESUME|IDEMPOTEN")
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16,}|^(?=\S{20,}$)(?=\D).*?\d{6}")
_SHORTEST = 8
_ROUTE_NAME = re.compile(r"(?i)_PROXY$|^SSL_CERT_|_CA_(?:CERTS|BUNDLE)$|CAINFO$|^PIP_CERT$")
"""They say how to reach the network, and an attempt that reached it is not kept."""


def is_credential(name: str, value: str) -> bool:
    """Only where that is sure. A credential taken for a setting costs a rerun; the reverse gives a stale result."""
    name = name.upper()
    if len(value) < _SHORTEST or value.startswith(("/", "~", "./")):
        return False
    if _SURE_NAME.search(name):
        return True
    return bool(_POSSIBLE_NAME.search(name) and not _POSITION_NAME.search(name) and _RANDOM.search(value))


def general_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Those that every trial gets, spelled so that they are the same from one shell and one home to the next."""
    variables = {
        name: value for name, value in environment.general(environ).items() if not _ROUTE_NAME.search(name)
    }
    # Version managers put a link of its own on the PATH of each shell.
    folders = (os.path.realpath(folder) for folder in variables["PATH"].split(os.pathsep))
    variables["PATH"] = os.pathsep.join(dict.fromkeys(folder for folder in folders if Path(folder).is_dir()))
    home = environment.home_of(environ)
    return {name: value.replace(f"{home}{os.sep}", "~/") for name, value in variables.items()}


def granted_variables(
    spec: AttemptSpec, environ: Mapping[str, str], mentioned: Collection[str]
) -> dict[str, str]:
    """Those passed to the trial, and those that its `prepare` command mentions."""
    names = [*spec.passed_env, *(name for name in environ if name in mentioned)]
    # A job's tokens change on every run, so only their presence counts.
    return {name: "credential" if is_credential(name, environ[name]) else environ[name] for name in names}
