"""Keeps the host's secrets out of everything that is stored or printed."""

import base64
import html
import json
import math
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote, quote_plus

from skill_eval.models.base import FrozenModel
from skill_eval.system.fragments import FragmentIndex

MASK = "[redacted]"

_SHORTEST = 8
_SHORTEST_LINE = 24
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

Model = TypeVar("Model", bound=FrozenModel)


def is_secret_name(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def in_environment(environ: Mapping[str, str]) -> set[str]:
    """Values with a secret's name, and passwords in URLs."""
    secrets = set()
    for name, value in environ.items():
        if is_secret_name(name) and not _is_path(value):
            secrets.add(value)
        secrets.update(_URL_PASSWORD.findall(value))
    return secrets


def in_passed(values: Iterable[str]) -> set[str]:
    """Every word of these values, except a region, a host or a path, which a judge may need to see."""
    secrets = set()
    for value in values:
        if _is_path(value):
            continue
        for word in value.split():
            if not (_NAME.fullmatch(word) or _ADDRESS.fullmatch(word)):
                secrets.add(word)
    return secrets


def is_word(value: str) -> bool:
    return _WORD.fullmatch(value) is not None


def in_config(path: Path) -> set[str]:
    """Tokens in a tool's config file, or in the files at the top of its config folder."""
    secrets: set[str] = set()
    try:
        files = list(path.iterdir()) if path.is_dir() else [path]
        for file in files:
            if file.is_file() and file.stat().st_size <= _LARGEST_CONFIG_BYTES:
                secrets.update(_CONFIG_SECRET.findall(file.read_text("utf-8", "replace")))
    except OSError:
        return set()
    return secrets


def _is_path(value: str) -> bool:
    first = value.split(os.pathsep)[0]
    return os.path.isabs(first) and os.path.exists(first)  # noqa: PTH110, PTH117 (Path raises on a long name)


class Redactor:
    """Masks known values only. Masking whatever looks like a key would change what a skill is graded on.

    It also masks any long fragment of one, since other programs cut text before we see it.
    """

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._lock = threading.Lock()
        self._spellings: set[bytes] = set()
        self._index = FragmentIndex(())
        self.add(secrets)

    def add(self, secrets: Iterable[str]) -> None:
        """For secrets that turn up during a run. Other threads may be masking meanwhile."""
        values = {secret.strip() for secret in secrets if len(secret.strip()) >= _SHORTEST}
        # A key of several lines may be printed a line at a time.
        for value in list(values):
            lines = map(str.strip, value.splitlines())
            values.update(line for line in lines if len(line) >= _SHORTEST_LINE)
        with self._lock:
            for value in values:
                self._spellings |= _spellings_of(value)
            self._index = FragmentIndex(self._spellings)

    def locate(self, text: str) -> list[tuple[int, int]]:
        """The start and end of each part of `text` that must be masked, in order."""
        if not self._spellings or len(text) < _SHORTEST:
            return []
        return _merge((span.start, span.stop) for span in self._find(_low_bytes(text)))

    def text(self, text: str) -> str:
        """Masks secrets, and replaces what UTF-8 cannot carry, such as half of a surrogate pair."""
        if spans := self.locate(text):
            kept, position = [], 0
            for start, end in spans:
                kept.append(text[position:start])
                position = end
            text = MASK.join([*kept, text[position:]])
        return text if text.isascii() else text.encode("utf-8", "replace").decode()

    def data(self, content: bytes) -> bytes:
        """The mask keeps the secret's length, so that offsets in a binary file still hold."""
        spans = list(self._find(content)) if self._spellings else []
        if not spans:
            return content
        masked = bytearray(content)
        for span in spans:
            masked[span.start : span.stop : span.step] = MASK.encode().ljust(len(span), b"*")[: len(span)]
        return bytes(masked)

    def record(self, record: Model) -> Model:
        return record.with_text(self.text)

    def _find(self, content: bytes) -> Iterator[range]:
        # In UTF-16 and UTF-32, of either byte order, every second or fourth byte spells the text.
        widths = (1, 2, 4) if b"\0" in content else (1,)
        for width in widths:
            for first in range(width):
                for start, end in _merge(self._index.find(content[first::width])):
                    yield range(first + start * width, first + (end - 1) * width + 1, width)


def _merge(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _low_bytes(text: str) -> bytes:
    """One byte for each character, so that a place in the bytes is the same place in the text."""
    return text.encode() if text.isascii() else text.encode("utf-32-le", "surrogatepass")[::4]


def _spellings_of(secret: str) -> set[bytes]:
    """The ways in which programs commonly write a value."""
    raw = secret.encode("utf-8", "replace")
    escaped = json.dumps(secret)[1:-1]
    texts = {
        secret,
        escaped,
        escaped.replace("/", "\\/"),
        json.dumps(escaped)[1:-1],
        repr(secret)[1:-1],
        re.sub(r"[^\w/.:=@%+,-]", r"\\\g<0>", secret),  # As a shell escapes it.
        html.escape(secret),
        html.escape(secret, quote=False),
        quote(raw),
        quote(raw, safe=""),
        quote(raw, safe="!*'()"),
        quote_plus(raw),
        re.sub("%..", lambda found: found[0].lower(), quote(raw, safe="")),
        raw.hex(),
        raw.hex().upper(),
    }
    spellings = {raw, *map(_low_bytes, texts)}
    # Base64 takes three bytes at a time, so what comes before the secret decides how it is spelled.
    for before in range(3):
        first, last = math.ceil(before * 4 / 3), (before + len(raw)) * 4 // 3
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            spellings.add(encode(bytes(before) + raw)[first:last])
    return spellings
