"""The server of `--judge-provider openai`. Only the environment names it, so no file can redirect the key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import urlsplit

from skill_eval.credentials.addresses import origin_of
from skill_eval.errors import InputError, MissingCredentialsError

_OPENAI_HOST = "api.openai.com"
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
# Codex sends its own key to the same address.
_KEY_NAMES = ("OPENAI_API_KEY", "CODEX_API_KEY")


@dataclass(frozen=True)
class ChatServer:
    url: str = field(repr=False)
    key_name: str
    key: str = field(repr=False)
    """Empty for a server that needs none."""

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Self:
        url = environ.get("OPENAI_BASE_URL", "").strip() or f"https://{_OPENAI_HOST}/v1"
        name = next((name for name in _KEY_NAMES if environ.get(name, "").strip()), _KEY_NAMES[0])
        return cls(url.rstrip("/").removesuffix("/chat/completions"), name, environ.get(name, "").strip())

    @property
    def is_openai(self) -> bool:
        return urlsplit(self.url).hostname == _OPENAI_HOST

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in _LOOPBACK_HOSTS

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    def check(self) -> None:
        """Raises `InputError` for what can be seen without a request."""
        if not _is_address(self.url):
            raise InputError("OPENAI_BASE_URL is not an address. Write it like http://localhost:11434/v1.")
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{self.key_name} holds a character that no key has. Copy the key again.")
        if self.is_openai and not self.key:
            raise MissingCredentialsError(
                "--judge-provider openai has no key. Set OPENAI_API_KEY, "
                "or OPENAI_BASE_URL for a server that needs none."
            )

    def describe(self) -> str:
        if self.key:
            return f"{self.key_name}, sent to {self.origin}"
        return f"no key, at {self.origin}"


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            url.isprintable()
            and parts.scheme in ("http", "https")
            and bool(parts.hostname)
            and parts.port != 0
        )
    except ValueError:
        return False
