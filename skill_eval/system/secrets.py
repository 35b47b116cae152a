"""Keeps the host's secrets out of everything that is stored or printed."""

import base64
import json
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from skill_eval.domain.record import Record

MASK = "[redacted]"

_SHORTEST = 8
_SECRET_NAME = re.compile(
    r"(?:^|_)(?:KEY|PAT|PASS|PWD(?=_)|AUTH|DSN)(?:_|$)|APIKEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.I
)
_WORD = re.compile(r"[A-Z]?[a-z]{,14}")
_NAME = re.compile(r"(?!.{20})[A-Za-z][a-z]*\d?(?:[-_.](?:[a-z]+\d?|\d{1,3}))*")
_ADDRESS = re.compile(r"\w+://[\w.-]+(?::\d+)?/?")
_URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_CONFIG_SECRET = re.compile(
    r"""(?:token|secret|password|key-data|_key)\w*"?\s*[:=]\s*["']?([^\s"',]+)""", re.I
)
_LARGEST_CONFIG_BYTES = 1024 * 1024

Model = TypeVar("Model", bound=Record)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def in_environment(environ: Mapping[str, str]) -> set[str]:
    """Values with a secret's name, and passwords in URLs."""
    found = {value for name, value in environ.items() if is_secret_name(name) and not _is_path(value)}
    return found | {password for value in environ.values() for password in _URL_PASSWORD.findall(value)}


def in_passed(values: Iterable[str]) -> set[str]:
    """Whatever their names, all but what reads as a region, a host or a path: a judge may need those."""
    words = (word for value in values if not _is_path(value) for word in value.split())
    return {word for word in words if not (_NAME.fullmatch(word) or _ADDRESS.fullmatch(word))}


def is_word(value: str) -> bool:
    return _WORD.fullmatch(value) is not None


def in_config(path: Path) -> set[str]:
    """Tokens in a tool's config file, or in the files at the top of its config folder."""
    try:
        files = [file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file()]
        small = (file for file in files if file.stat().st_size <= _LARGEST_CONFIG_BYTES)
        return {
            secret for file in small for secret in _CONFIG_SECRET.findall(file.read_text("utf-8", "replace"))
        }
    except OSError:
        return set()


def _is_path(value: str) -> bool:
    first = value.split(os.pathsep)[0]
    return os.path.isabs(first) and os.path.exists(first)  # noqa: PTH110, PTH117 (Path raises on a long name)


class Redactor:
    """Masks known values only. Masking whatever looks like a key would change what a skill is graded on."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        values = {secret.strip() for secret in secrets if len(secret.strip()) >= _SHORTEST}
        values |= {line.strip() for value in values for line in value.splitlines() if len(line.strip()) >= 24}
        spellings = {spelling for value in values for spelling in _spellings(value)}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        """It also comes out as valid UTF-8, which a file's name or half of a surrogate pair may not be."""
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text if text.isascii() else text.encode("utf-8", "replace").decode()

    def data(self, content: bytes) -> bytes:
        """The mask keeps the secret's length, so that offsets in a binary file still hold."""
        for secret in (spelling.encode("utf-8", "replace") for spelling in self._spellings):
            content = content.replace(secret, MASK.encode().ljust(len(secret), b"*")[: len(secret)])
        return content

    def record(self, record: Model) -> Model:
        return record.with_text(self.text)


def _spellings(secret: str) -> set[str]:
    raw = secret.encode("utf-8", "replace")
    return {secret, json.dumps(secret)[1:-1], base64.b64encode(raw[: len(raw) // 3 * 3]).decode()}
