"""Reuse keys. A key covers a whole record, so a field added later cannot be forgotten."""

import json
import os
import re
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from skill_eval.models.assertion import LABELS, Assertion, Criterion
from skill_eval.models.base import FrozenModel
from skill_eval.models.check_types import CHECKS
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment
from skill_eval.system.files import digest_bytes
from skill_eval.workspace import copy
from skill_eval.workspace.copy import InputCopies, Kind

_KINDS: dict[str, Kind] = {"fixture": "fixture", "origin": "fixture", "source": "shared"}
"""By the name of the field that holds the path. Any other is copied as a skill is."""


class CacheKeys:
    """Digests each folder once, however many trials use it."""

    def __init__(self, private: Collection[Path] = (), inputs: InputCopies | None = None) -> None:
        """With `inputs`, a path counts by the copy that trials are made from."""
        self._private = private
        self._inputs = inputs
        self._this_run = uuid.uuid4().hex
        self._digests: dict[tuple[Path, Kind], str] = {}

    def hash(self, *parts: object) -> str:
        """Every path counts by its content, so that a key holds on another machine."""
        return digest_bytes(json.dumps(self._plain(parts), sort_keys=True, default=str).encode())

    def hash_assertion(self, assertion: Assertion, *context: object) -> str:
        """Without the fields at their defaults, so that a stored grade outlives a release that adds one."""
        stated = assertion.model_dump(exclude={"type", *LABELS}, exclude_defaults=True)
        return self.hash(assertion.type, stated, *context, *self._identify_code(assertion))

    def _identify_code(self, assertion: Assertion) -> list[str]:
        """Nothing for what is built in, which the release's version covers."""
        if type(assertion) is Criterion:
            return []
        if CHECKS.get(assertion.type) is not type(assertion):
            # A class in a test or a notebook has no version, and may change between any two runs.
            return [self._this_run]
        version = CHECKS.version(assertion.type)
        return [version] if version else []

    def _plain(self, value: Any, field: str = "") -> Any:
        if isinstance(value, FrozenModel):
            value = dict(value)
        if isinstance(value, dict):
            return {str(name): self._plain(entry, name) for name, entry in value.items()}
        if isinstance(value, list | tuple):
            return [self._plain(entry, field) for entry in value]
        if not isinstance(value, Path):
            return value
        # A grader's own files are private, and count all the same.
        kind = "shared" if field == "sources" else _KINDS.get(field, "skill")
        if (value, kind) not in self._digests:
            path = self._inputs.copy_of(value, kind) if self._inputs else value
            private = () if kind == "shared" else self._private
            self._digests[value, kind] = copy.digest(path, private, fixture=kind == "fixture")
        return self._digests[value, kind]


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
    config: TrialConfig, environ: Mapping[str, str], mentioned: Collection[str]
) -> dict[str, str]:
    """Those passed to the trial, and those that its `prepare` command mentions."""
    names = [*config.passed_env, *(name for name in environ if name in mentioned)]
    # A job's tokens change on every run, so only their presence counts.
    return {name: "credential" if is_credential(name, environ[name]) else environ[name] for name in names}
