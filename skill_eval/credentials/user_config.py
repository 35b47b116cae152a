"""What the user's own Claude Code keeps on this machine. All of it is read, and none of it is changed."""

import hashlib
import json
import sys
import unicodedata
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from skill_eval.credentials import fetched_secrets
from skill_eval.system import environment
from skill_eval.system.json_lines import json_objects, mapping


def read_json(file: Path | None) -> dict[str, Any]:
    """Empty for a file that is missing or invalid, which Claude Code ignores too."""
    try:
        return mapping(json.loads(file.read_bytes())) if file else {}
    except (OSError, ValueError):
        return {}


class UserConfig:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._host = environ
        self._custom_folder = environ.get("CLAUDE_CONFIG_DIR")
        self._home = environment.home_of(environ)

    @cached_property
    def settings(self) -> dict[str, Any]:
        return read_json(self._file("settings.json"))

    @cached_property
    def environ(self) -> dict[str, str]:
        """The variables that Claude Code runs with: those of its settings win. An empty one is unset."""
        merged = {**self._host, **self._settings_env}
        return {name: value for name, value in merged.items() if value.strip()}

    @property
    def settings_name(self) -> str:
        return self._display_name("settings.json")

    def setting(self, name: str) -> str | None:
        value = self.settings.get(name)
        return value if isinstance(value, str) and value.strip() else None

    def name_of(self, variable: str) -> str:
        """The variable, with its place unless that is the environment."""
        return f"{variable} in {self.settings_name}" if variable in self._settings_env else variable

    def settings_problem(self) -> str | None:
        file = self._file("settings.json")
        if file is None or not file.exists():
            return None
        try:
            json.loads(file.read_bytes().strip() or b"{}")
        except (OSError, ValueError) as error:
            return f"{self.settings_name} is ignored, because it cannot be read as JSON ({error}). Fix it."
        return None

    def claude_login(self) -> tuple[dict[str, Any], str]:
        """A subscription's login, and where it was found."""
        for stored in json_objects([self._from_keychain("Claude Code-credentials")]):
            if login := mapping(stored.get("claudeAiOauth")):
                return login, "the macOS keychain"
        stored = read_json(self._file(".credentials.json"))
        return mapping(stored.get("claudeAiOauth")), self._display_name(".credentials.json")

    def console_key(self) -> tuple[str, str]:
        """The API key that a Console login made, and where it was found."""
        if key := self._from_keychain("Claude Code"):
            return key, "the macOS keychain"
        if self._custom_folder:
            file = self._file(".claude.json")
            place = self._display_name(".claude.json")
        else:
            file = self._home / ".claude.json" if self._home else None
            place = "~/.claude.json"
        return str(read_json(file).get("primaryApiKey") or ""), place

    @cached_property
    def _settings_env(self) -> dict[str, str]:
        # People write `1` and `true` without quotes.
        return {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in mapping(self.settings.get("env")).items()
            if value is not None
        }

    def _file(self, name: str) -> Path | None:
        if self._custom_folder:
            return Path(self._custom_folder) / name
        return self._home / ".claude" / name if self._home else None

    def _display_name(self, name: str) -> str:
        return f"$CLAUDE_CONFIG_DIR/{name}" if self._custom_folder else f"~/.claude/{name}"

    def _from_keychain(self, service: str) -> str:
        if sys.platform != "darwin" or self._home is None:
            return ""
        if self._custom_folder:
            # Each config folder has its own item. The plain name would find another account's.
            digest = hashlib.sha256(unicodedata.normalize("NFC", self._custom_folder).encode()).hexdigest()
            service += f"-{digest[:8]}"
        account = ("-a", self._host["USER"]) if self._host.get("USER") else ()
        command = ("security", "find-generic-password", *account, "-s", service, "-w")
        try:
            return fetched_secrets.fetch(command, self._host)
        except fetched_secrets.FetchError:
            return ""
