"""Finds out what Claude Code lists, and how much room it has, by starting it against a scripted model."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.cells import cell_len

from skill_eval.agents.base import RunControl
from skill_eval.agents.claude_code.arguments import arguments_for
from skill_eval.agents.claude_code.listing import is_absent, read_listings, split_entries
from skill_eval.agents.claude_code.skill_names import command_name
from skill_eval.agents.claude_code.stream import Stream
from skill_eval.credentials.login import MODEL_NAMES, REQUEST_OPTIONS
from skill_eval.credentials.user_config import read_json
from skill_eval.errors import TrialError
from skill_eval.models.listing import Cause, Entry, Listing
from skill_eval.models.skill import Skill
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment
from skill_eval.system.clock import Clock
from skill_eval.system.json_lines import mapping
from skill_eval.system.trial_environment import TrialEnvironment

BUDGET_VARIABLE = "SLASH_COMMAND_TOOL_CHAR_BUDGET"
VARIABLES = f"{BUDGET_VARIABLE} CLAUDE_CODE_DISABLE_* {MODEL_NAMES} {REQUEST_OPTIONS}"
"""Those that decide the budget, or which of Claude Code's own skills share it."""

_SETTINGS = "model permissions skillListing* skillOverrides disableBundledSkills"
_UNLIMITED = 100_000_000
_NO_BUDGET = {"env": {BUDGET_VARIABLE: str(_UNLIMITED)}}
_NO_LIMITS = {**_NO_BUDGET, "skillListingMaxDescChars": _UNLIMITED}
_PADDING = "zz"
_PADDING_LENGTHS = (1024, 512, 256, 128, 64, 32, 16, 8, 4)


@dataclass(frozen=True)
class _Sent:
    model: str
    size: int
    descriptions: Mapping[str, str]
    """By the name in the listing. Empty for a skill that is listed by name only."""


class Observer:
    def __init__(
        self,
        config: TrialConfig,
        trial_env: TrialEnvironment,
        open_stream: Callable[[Sequence[str], RunControl], Stream],
    ) -> None:
        self._config = config
        self._trial_env = trial_env
        self._open_stream = open_stream

    def observe(self) -> Listing:
        for folder in (self._trial_env.workspace, self._trial_env.home):
            _keep_only_listing_settings(folder / ".claude" / "settings.json")
        names = [command_name(skill) for skill in self._config.skills]
        sent = self._start()
        needed = sent
        if any(sent.descriptions.get(name) == "" for name in names):
            needed = self._start(_NO_BUDGET)
        whole = needed
        if any(needed.descriptions.get(name, "").endswith("…") for name in names):
            whole = self._start(_NO_LIMITS)
        entries = tuple(_entry(skill, sent, needed, whole) for skill in self._config.skills)
        if not any(entry.cause == "budget" for entry in entries):
            return Listing(sent.model, entries)
        budget = self._measure_budget(sent)
        return Listing(sent.model, entries, needed.size - (budget or sent.size), budget, BUDGET_VARIABLE)

    def _measure_budget(self, sent: _Sent) -> int | None:
        """A description is sent whole or not at all, which leaves room over. Ever shorter ones fill that up.

        None if the budget is spent before any description that competes for it, so that it may be far lower.
        """
        padded = self._start(plugin=_write_padding(self._trial_env.harness / _PADDING))
        if any(text for name, text in padded.descriptions.items() if name.startswith(f"{_PADDING}:")):
            return max(sent.size, padded.size)
        if any(sent.descriptions.get(command_name(skill)) for skill in self._config.skills):
            return sent.size
        return None

    def _start(self, settings: Mapping[str, Any] | None = None, plugin: Path | None = None) -> _Sent:
        config, trial_env = self._config, self._trial_env
        if plugin:
            config = config.model_copy(update={"plugins": (*config.plugins, plugin)})
        control = RunControl(Clock(config.timeout))
        arguments = arguments_for(config, trial_env, control, secrets=())
        file = trial_env.harness / "settings.json"
        stated = read_json(file) | {"disableAllHooks": True, **(settings or {})}
        file.write_text(json.dumps(stated), encoding="utf-8")
        stream = self._open_stream(arguments, control)
        try:
            starts = [event for event in stream.turn(config.prompt) if event.get("subtype") == "init"]
            init = starts[0] if starts else {}
            listings = read_listings(trial_env.home, init.get("session_id", ""), None)
        except TimeoutError:
            raise TrialError(f"Claude Code did not answer within {config.timeout:g} s.") from None
        finally:
            stream.stop()
        if listings is None:
            raise TrialError("This Claude Code does not record what it lists. Use the packaged one.")
        names = {*init.get("slash_commands", ()), *init.get("skills", ()), *map(command_name, config.skills)}
        text = "\n".join(listings)
        # Claude Code counts a wide character as two.
        return _Sent(init.get("model", ""), cell_len(text.replace("\n", " ")), split_entries(text, names))


def _entry(skill: Skill, sent: _Sent, needed: _Sent, whole: _Sent) -> Entry:
    name = command_name(skill)
    if is_absent(skill, sent.descriptions.get(name)):
        return Entry(skill.name, "absent", _why_absent(skill))
    sent_length, needed_length, length = (
        cell_len(each.descriptions.get(name, "")) for each in (sent, needed, whole)
    )
    lengths = {"length": length, "sent": sent_length, "needed": needed_length}
    if not sent_length:
        return Entry(skill.name, "name-only", "budget" if needed_length else "unknown", **lengths)
    if sent_length < length:
        return Entry(skill.name, "cut", "length", **lengths)
    return Entry(skill.name, "whole", None, **lengths)


def _why_absent(skill: Skill) -> Cause:
    if not skill.model_invocable:
        return "user-only"
    return "paths" if skill.conditional else "unknown"


def _keep_only_listing_settings(file: Path) -> None:
    """A case's settings can also name an endpoint, a key helper, hooks and plugins to download."""
    if not file.is_file():
        return
    stated = read_json(file)
    kept: dict[str, Any] = dict(environment.pick(stated, _SETTINGS))
    kept["env"] = environment.pick(mapping(stated.get("env")), VARIABLES)
    file.unlink()  # It may be a link.
    file.write_text(json.dumps(kept), encoding="utf-8")


def _write_padding(plugin: Path) -> Path:
    files = {".claude-plugin/plugin.json": json.dumps({"name": _PADDING})}
    for number, length in enumerate(_PADDING_LENGTHS):
        files[f"skills/{number}/SKILL.md"] = f"---\ndescription: {'x' * length}\n---\n"
    for name, text in files.items():
        (plugin / name).parent.mkdir(parents=True, exist_ok=True)
        (plugin / name).write_text(text, encoding="utf-8")
    return plugin
