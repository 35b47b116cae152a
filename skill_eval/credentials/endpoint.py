"""An API's address and its key, for the agents that have no login of Claude Code's kinds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

_OPENAI_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")


@dataclass(frozen=True)
class Endpoint:
    url: str
    key_name: str
    key: str = field(repr=False)

    @classmethod
    def of_openai(cls, environ: Mapping[str, str]) -> Self:
        name = next((name for name in _OPENAI_KEYS if environ.get(name, "").strip()), _OPENAI_KEYS[-1])
        url = environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        return cls(url, name, environ.get(name, "").strip())

    @classmethod
    def of_anthropic(cls, environ: Mapping[str, str]) -> Self:
        url = environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
        return cls(url.rstrip("/"), "ANTHROPIC_API_KEY", environ.get("ANTHROPIC_API_KEY", "").strip())
