"""Claude Code: where its program is, and how to start it in a trial."""

import dataclasses
import importlib.util
import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from skill_eval.agents.base import Agent, Capability, RunControl, Session
from skill_eval.agents.claude_code import model_lookup, observation
from skill_eval.agents.claude_code.arguments import arguments_for
from skill_eval.agents.claude_code.session import ClaudeSession
from skill_eval.agents.claude_code.stream import SILENCE_S, Stream
from skill_eval.agents.programs import digest_program, find_executable, log_command
from skill_eval.credentials.login import (
    MODEL_NAMES,
    PIPED,
    PLAN,
    REQUEST_OPTIONS,
    Credentials,
    read_credentials,
)
from skill_eval.credentials.user_config import read_json
from skill_eval.english import join_names
from skill_eval.errors import FatalError, InputError, MissingCredentialsError
from skill_eval.models.listing import Listing
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment, sandbox
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

_DEFAULT_MODEL = "opus"
_HEADLESS = (
    *("-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    # It tells a reply that is flowing from an API that is silent.
    "--include-partial-messages",
)
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # The memory folder's path is in the system prompt, and would give each trial its own prompt cache.
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
    # A `result` can come while subagents still work. Only the `idle` state ends a turn.
    "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS": "1",
    # Without it, an API error in a forked skill looks like that skill's answer.
    "CLAUDE_CODE_FORWARD_SUBAGENT_TEXT": "1",
    "CLAUDE_CODE_MAX_RETRIES": "6",
    # On Windows it would be a second shell, which no Bash rule, check or mock covers.
    "CLAUDE_CODE_USE_POWERSHELL_TOOL": "0",
}
# Commands in the sandbox see a device in place of each of these, and `git add` refuses devices.
_SANDBOX_STUBS = """
    .bash_profile .bashrc .claude .gitconfig .gitmodules .idea .mcp.json .profile .ripgreprc .vscode .zprofile .zshrc
"""


class ClaudeCode(Agent):
    capabilities = frozenset(Capability)
    skills_folder = ".claude/skills"
    own_files = (
        ".claude/.cc-writes",
        ".claude/settings.local.json",
        ".claude/*.lock",
    )
    listing_variables = observation.VARIABLES

    @cached_property
    def credentials(self) -> Credentials:
        return read_credentials(self.environ)

    def model_for(self, config: TrialConfig) -> str | None:
        return model_lookup.resolve(self.program(), self.identity(), self.credentials, config)

    def priced_model(self, config: TrialConfig) -> str:
        return self.model_for(config) or _DEFAULT_MODEL

    def check_credentials(self) -> None:
        self.credentials.current_env()

    def program(self) -> Path:
        if self.path:
            return find_executable(self.path, self.environ)
        program = _sdk_folder() / "_bundled" / ("claude.exe" if os.name == "nt" else "claude")
        if not program.is_file():
            raise InputError(
                "claude-agent-sdk has no Claude Code for this platform. Give one with --agent-path."
            )
        return program

    def identity(self) -> str:
        return self._identity

    @cached_property
    def _identity(self) -> str:
        # The SDK states its CLI's version in a small file, which is much quicker to read than to ask.
        stamp = self.program() if self.path else self.program().parents[1] / "_cli_version.py"
        routing = json.dumps(model_lookup.routing(self.credentials), sort_keys=True)
        return f"claude-code {digest_program(stamp)} {routing}"

    def sandbox_error(self) -> str | None:
        return sandbox.find_startup_error(self.environ)

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        if config.sandboxed:
            trial_env.hide_from_git(f"/{name}" for name in _SANDBOX_STUBS.split())
        login = self._login(trial_env, control)
        self._add_users_model(login, trial_env)
        secrets = [name for name in _cli_only_names(login) if name not in trial_env.env]
        stream = self._open(arguments_for(config, trial_env, control, secrets), trial_env, control, login)
        return ClaudeSession(stream, config, trial_env, control)

    def observe_listing(self, config: TrialConfig, trial_env: TrialEnvironment, url: str) -> Listing:
        # The model and its context window depend on the kind of login, but not on the secret.
        real = self.credentials.env
        kind = "CLAUDE_CODE_OAUTH_TOKEN" if "CLAUDE_CODE_OAUTH_TOKEN" in real else "ANTHROPIC_API_KEY"
        login = environment.pick(real, f"{MODEL_NAMES} {PLAN} {REQUEST_OPTIONS}")
        login |= {kind: "unused", "ANTHROPIC_BASE_URL": url}
        self._add_users_model(login, trial_env)

        def open_stream(arguments: Sequence[str], control: RunControl) -> Stream:
            return Stream(
                lambda: self._launch(arguments, trial_env, login), control, "a made-up key", trial_env.home
            )

        listing = observation.Observer(config, trial_env, open_stream).observe()
        return dataclasses.replace(listing, notes=tuple(self._notes_on_listing(config, trial_env)))

    def _notes_on_listing(self, config: TrialConfig, trial_env: TrialEnvironment) -> Iterator[str]:
        if bare := sorted(
            each.name for each in config.skills if each.model_invocable and not each.description
        ):
            yield f"Add a description to {join_names(bare)}. Without one, Claude Code makes do with the first line."
        variable, user = observation.BUDGET_VARIABLE, self.credentials.config
        if variable in trial_env.env:
            yield f"{variable} sets the budget here. Users who do not set it may be sent less."
        elif variable in user.environ:
            yield f"Your {user.name_of(variable)} does not reach trials, so this is the budget that other users have."
        if self.credentials.cloud and "claude-" not in (self.model_for(config) or ""):
            yield "Your cloud may choose another model, which may have another budget. Give --model a full name."

    def _add_users_model(self, login: dict[str, str], trial_env: TrialEnvironment) -> None:
        """A trial does not read the user's settings. Their model applies where the case names none."""
        case_names_one = "ANTHROPIC_MODEL" in trial_env.env or model_lookup.named_in(
            trial_env.workspace / ".claude", trial_env.home / ".claude"
        )
        if not case_names_one and (model := self.credentials.config.setting("model")):
            login.setdefault("ANTHROPIC_MODEL", model)

    def open(self, arguments: Sequence[str], trial_env: TrialEnvironment, control: RunControl) -> Stream:
        """Start Claude Code with these arguments and the login, for a request that is not a trial."""
        return self._open(arguments, trial_env, control, self._login(trial_env, control))

    def _login(self, trial_env: TrialEnvironment, control: RunControl) -> dict[str, str]:
        try:
            with control.clock.paused():
                return self.credentials.env_in(trial_env)
        except MissingCredentialsError as error:  # A helper that worked when the run began.
            raise FatalError(str(error)) from error

    def _open(
        self,
        arguments: Sequence[str],
        trial_env: TrialEnvironment,
        control: RunControl,
        login: dict[str, str],
    ) -> Stream:
        if overrides := self.credentials.config.settings.get("modelOverrides"):
            file = trial_env.harness / "settings.json"
            file.write_text(json.dumps(read_json(file) | {"modelOverrides": overrides}), encoding="utf-8")
            arguments = [*arguments, f"--settings={file}"]
        return Stream(
            lambda: self._launch(arguments, trial_env, login), control, self.credentials.name, trial_env.home
        )

    def _launch(
        self, arguments: Sequence[str], trial_env: TrialEnvironment, login: dict[str, str]
    ) -> Process:
        env = login | _SWITCHES | {"CLAUDE_CODE_TMPDIR": str(trial_env.tmp)}
        env.setdefault("API_TIMEOUT_MS", f"{SILENCE_S * 1000:.0f}")
        # The CLI reads this file before each command, so commands do not inherit what only the CLI needs.
        before_commands = trial_env.harness / "before-commands.sh"
        before_commands.write_text(_script_to_hide_login(login, trial_env.env), encoding="utf-8")
        env["CLAUDE_ENV_FILE"] = str(before_commands)
        pipes = []
        if os.name == "posix" and not trial_env.container:  # Elsewhere a child cannot inherit a pipe.
            for name in PIPED.keys() & env.keys():
                pipe = _pipe_holding(env.pop(name))
                pipes.append(pipe)
                env[PIPED[name]] = str(pipe)
        argv = [str(self.program()), *_HEADLESS, *arguments]
        log_command(argv)
        try:
            return trial_env.spawn(argv, env=env, pass_fds=pipes)
        except OSError as error:
            raise FatalError(f"Claude Code could not start: {error}. Check {self.program()}.") from error
        finally:
            for pipe in pipes:
                os.close(pipe)


def _cli_only_names(login: Mapping[str, str]) -> list[str]:
    """The variables that commands must not get. They need proxies and certificates as much as the CLI does."""
    shared = environment.pick(login, environment.NETWORK)
    return [name for name in login if name not in shared and name.isidentifier()]


def _script_to_hide_login(login: Mapping[str, str], own: Mapping[str, str]) -> str:
    lines = []
    for name in _cli_only_names(login):
        if name not in own:
            lines.append(f"unset {name}\n")
        elif own[name] != login[name]:
            lines.append(f"export {name}={shlex.quote(own[name])}\n")
    return "".join(lines)


def _sdk_folder() -> Path:
    # Found without importing the package, which takes most of a second.
    package = importlib.util.find_spec("claude_agent_sdk")
    if not (package and package.origin):
        raise InputError("claude-agent-sdk is not installed. Install skill-eval again, or give --agent-path.")
    return Path(package.origin).parent


def _pipe_holding(secret: str) -> int:
    reading, writing = os.pipe()
    with os.fdopen(writing, "w", encoding="utf-8") as pipe:
        pipe.write(secret)
    return reading
