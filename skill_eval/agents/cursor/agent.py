"""Starts Cursor once for each turn, and reads its stream of events."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from skill_eval.agents.base import Agent, Capability, RunControl, Session
from skill_eval.agents.cursor.tools import permissions, tool_call
from skill_eval.agents.programs import find_executable, version_of
from skill_eval.agents.skill_use import skills_read
from skill_eval.agents.turns import TurnSession
from skill_eval.errors import (
    BrokenCaseError,
    FatalError,
    InputError,
    MissingCredentialsError,
    RateLimitError,
    TransientError,
    TrialError,
)
from skill_eval.models.transcript import Ending, Message, ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import Event, EventLimit, count, last_words, mapping, text_of
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

_AUTO_MODEL = "auto"
"""What a fresh configuration uses: Cursor chooses a model for each request, and does not say which."""

_KEY = "CURSOR_API_KEY"
# `agent` is the documented name, and also the likelier to be some other program.
_PROGRAM_NAMES = ("cursor-agent", "agent")
_LONGEST_ARGUMENT_BYTES = 30_000 if os.name == "nt" else 128_000

# Cursor documents no exit codes or error texts, so these go by the usual words.
_REJECTED = re.compile(r"\b40[13]\b|unauthori[sz]ed|authenticat|api key|not logged in", re.IGNORECASE)
_THROTTLED = re.compile(r"\b[45]29\b|rate.?limit|overloaded|resource.exhausted", re.IGNORECASE)
_TRANSIENT = re.compile(r"\b50[0234]\b|unavailable|connection|econn|timed? ?out", re.IGNORECASE)


class Cursor(Agent):
    capabilities = frozenset({Capability.SHOW_TOOL_CALLS, Capability.ENFORCE_GRANTS, Capability.CONVERSE})
    skills_folder = ".cursor/skills"

    def program(self) -> Path:
        if self.path:
            return find_executable(self.path, self.environ)
        for name in _PROGRAM_NAMES:
            if found := shutil.which(name, path=self.environ.get("PATH")):
                return Path(found).absolute()
        raise InputError(
            "Cursor's CLI (cursor-agent or agent) is not on PATH. Install it, or name it with --agent-path."
        )

    def identity(self) -> str:
        return f"cursor {version_of(self.program(), self.environ)}"

    def model_for(self, config: TrialConfig) -> str | None:
        return config.model or _AUTO_MODEL

    def comparison_warning(self, config: TrialConfig) -> str | None:
        if config.model:
            return None
        return (
            "Cursor chooses a model for each request (Auto), so the variants may differ in model too. "
            "Name one with --model to compare them on the same model."
        )

    def describe_login(self) -> str:
        return _KEY

    def check_credentials(self) -> None:
        if not self.environ.get(_KEY):
            raise MissingCredentialsError(
                f"Cursor has no key. Set {_KEY}: a trial does not see a stored login."
            )

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        try:
            permissions(config)
        except BrokenCaseError as error:
            return str(error)
        return None

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        folder = trial_env.home / ".cursor"
        folder.mkdir(exist_ok=True)
        cli_config = {"version": 1, "editor": {"vimMode": False}, "permissions": permissions(config)}
        (folder / "cli-config.json").write_text(json.dumps(cli_config), encoding="utf-8")
        env = {_KEY: self.environ.get(_KEY, ""), "CURSOR_CONFIG_DIR": str(folder)}
        if sys.platform == "darwin":
            # A trial's home has no keychain. Only here, since it also turns off the system's certificates.
            env["AGENT_CLI_CREDENTIAL_STORE"] = "file"
        return _CursorSession(self.program(), env, config, trial_env, control)


class _CursorSession(TurnSession):
    title = "Cursor"

    def __init__(
        self,
        program: Path,
        env: Mapping[str, str],
        config: TrialConfig,
        trial_env: TrialEnvironment,
        control: RunControl,
    ) -> None:
        super().__init__(config, trial_env, control)
        self._program = program
        self._env = env
        self._events: list[Message | ToolCall] = []
        self._open_calls: dict[str, tuple[int, ToolCall]] = {}
        self._loaded = [config.skill.name] if config.forced and config.skill else []
        self._usages: list[Usage] = []
        self._id: str | None = None
        self._model = config.model
        self._limit = EventLimit()

    @property
    def transcript(self) -> Transcript:
        return Transcript(
            events=tuple(self._events),
            ending=self._ending or "completed",
            # Cursor may load a skill with no event, so only a load that was seen says anything.
            skills_loaded=tuple(dict.fromkeys(self._loaded)) or None,
            model=self._model,
            usage=Usage.total(self._usages) if self._usages else Usage(),
        )

    def send(self, text: str) -> None:
        self._events.append(Message(role="user", text=text))
        process = self._launch(text)
        self._waits.begin(self)
        try:
            self._follow(process)
        finally:
            process.stop()

    def _launch(self, text: str) -> Process:
        if self._config.forced and self._config.skill and not self._id:
            text = f"/{self._config.skill.name} {text}"
        argv = self._command()
        stdin = ""
        if len(text.encode("utf-8", "replace")) > _LONGEST_ARGUMENT_BYTES or "\0" in text:
            stdin = text  # It cannot be an argument.
        elif text.startswith("-"):
            argv += ["--", text]
        else:
            argv.append(text)
        return self._start(argv, self._env, stdin)

    def _command(self) -> list[str]:
        argv = [str(self._program), "-p", "--output-format", "stream-json", "--trust"]
        # In its sandbox Cursor runs commands that were never granted.
        argv += ["--sandbox", "disabled", "--workspace", str(self._trial_env.workspace)]
        if self._config.permission_mode == "bypassPermissions":
            argv.append("--force")
        if self._config.permission_mode == "plan":
            argv += ["--mode", "plan"]
        if self._config.model:
            argv += ["--model", self._config.model]
        if self._id:
            argv += ["--resume", self._id]
        return argv

    def _early_ending(self) -> Ending | None:
        return "skill_loaded" if self._trigger_is_known(self._loaded) else None

    def _ending_at_exit(self, exit_code: int, stderr: str) -> Ending:
        raise self._classify_error(f"Cursor exited with {exit_code} and no result", last_words(stderr))

    def _handle(self, event: Event) -> None:
        self._limit.count(len(json.dumps(event, ensure_ascii=False)))
        if event.get("type") == "result":
            self._ending = self._finish(event)
        elif (event.get("type"), event.get("subtype")) == ("system", "init"):
            self._begin(event)
        elif event.get("type") == "assistant":
            if text := text_of(mapping(event.get("message")).get("content")):
                self._events.append(Message(role="assistant", text=text))
        elif event.get("type") == "tool_call":
            self._handle_tool_call(event)
        self._follow_requests(event)
        self._ending = self._ending or self._early_ending()

    def _follow_requests(self, event: Event) -> None:
        """Cursor waits for its API whenever it runs no tool. It reports a reply only once that is whole."""
        if event.get("type") not in ("assistant", "thinking", "tool_call"):
            return
        self._waits.progress(self)
        if self._open_calls:
            self._waits.end(self)

    def _begin(self, event: Event) -> None:
        chat = text_of(event.get("session_id"))
        if self._id and chat != self._id:
            raise TrialError(f"Cursor began the chat {chat} in place of resuming {self._id}.")
        self._id = chat
        self._model = text_of(event.get("model")) or self._model

    def _handle_tool_call(self, event: Event) -> None:
        identifier = text_of(event.get("call_id"))
        index, started = self._open_calls.pop(identifier, (len(self._events), None))
        call = tool_call(mapping(event.get("tool_call")), self._config, started)
        self._events[index : index + 1] = [call]  # Replaces the started call, or appends a new one.
        if event.get("subtype") == "completed":
            self._loaded += skills_read(call, self._config)
        else:
            self._open_calls[identifier] = (index, call)

    def _finish(self, result: Event) -> Ending:
        tokens = mapping(result.get("usage"))
        self._usages.append(
            Usage(
                input_tokens=count(tokens.get("inputTokens")),
                output_tokens=count(tokens.get("outputTokens")),
                cache_read_tokens=count(tokens.get("cacheReadTokens")),
                cache_write_tokens=count(tokens.get("cacheWriteTokens")),
            )
        )
        if result.get("is_error") or result.get("subtype") != "success":
            raise self._classify_error("Cursor failed", last_words(text_of(result.get("result"))))
        self._id = self._id or text_of(result.get("session_id"))
        return "completed"

    def _classify_error(self, what: str, why: str) -> TrialError:
        if _THROTTLED.search(why):
            self._control.throttled(1)
            return RateLimitError(f"{what}: {why}")
        if _REJECTED.search(why):
            return FatalError(f"{what}: {why} Check {_KEY}.")
        if _TRANSIENT.search(why):
            return TransientError(f"{what}: {why}")
        return TrialError(f"{what}: {why}")
