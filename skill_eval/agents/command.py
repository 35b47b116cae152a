"""Any program that takes a prompt and prints an answer, with an optional file of events."""

import os
import shutil
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from skill_eval.agents.base import Agent, Capability, RunControl, Session
from skill_eval.agents.programs import log_command
from skill_eval.agents.skill_use import is_about_skill
from skill_eval.errors import BrokenCaseError, TransientError, TrialError
from skill_eval.models.agent_config import Program
from skill_eval.models.transcript import Message, ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import (
    Event,
    EventLimit,
    amount,
    count,
    last_words,
    mapping,
    read_lines,
    text_of,
)
from skill_eval.system.trial_environment import CommandResult, TrialEnvironment

_PROMPT = "SKILL_EVAL_PROMPT"
_PROMPT_FILE = "SKILL_EVAL_PROMPT_FILE"
_EVENTS_PATH = "SKILL_EVAL_EVENTS_PATH"
_LONGEST_VARIABLE_BYTES = 32_000 if os.name == "nt" else 128_000
_LARGEST_EVENTS_BYTES = 4 * 1024 * 1024
_SHELL_COULD_NOT_START = (126, 127)
_FIX = "Name an executable file, or a program on PATH."


class CommandAgent(Agent):
    capabilities = frozenset({Capability.SHOW_TOOL_CALLS})

    def program(self) -> None:
        """Each case names its own."""

    def identity(self) -> str:
        """The program itself is in the key as `TrialConfig.program`."""
        return "command"

    def unsupported_reason(self, config: TrialConfig) -> str | None:
        """Refuses a program only if it is sure to be missing when the trial starts."""
        if not config.program or config.container or config.setup or config.prepare:
            return None  # An image or a script may yet install it.
        name = config.program.argv[0]
        is_in_workspace = Path(name).name != name and not Path(name).is_absolute()
        may_be_copied = config.fixture or config.files or config.overlay or self.skills_folder in name
        if is_in_workspace and may_be_copied:
            return None
        if name in config.mocks or "PATH" in config.env or "PATH" in config.agent_env:
            return None
        if shutil.which(name, path=self.environ.get("PATH")):
            return None
        return f"the agent's program {name} cannot be run. {_FIX}"

    def start(self, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl) -> Session:
        if config.program is None:
            raise BrokenCaseError("The command agent has no program. Name one with --agent-command.")
        return _CommandSession(config, config.program, trial_env, control)


class _CommandSession:
    def __init__(
        self, config: TrialConfig, program: Program, trial_env: TrialEnvironment, control: RunControl
    ) -> None:
        self._config = config
        self._program = program
        self._trial_env = trial_env
        self._clock = control.clock
        self._folder = trial_env.tmp / "run"
        self.transcript = Transcript(skills_loaded=None, shows_tool_calls=False, model=config.model)

    def send(self, text: str) -> None:
        self._update(events=(Message(role="user", text=text),))
        variables = self._prepare(text)
        done = self._run(text, variables)
        self._record(done, _read_events(Path(variables[_EVENTS_PATH])))
        self._trial_env.disk.read_output(done.stderr, failed=bool(done.exit_code), quotable=[text])
        if done.signal:
            raise TransientError(
                f"{self._program.argv[0]} was ended by {done.signal} (exit {done.exit_code}): "
                f"{last_words(done.stderr)}. Check that the machine has memory to spare."
            )
        is_for_a_check = self._program.exit_is_result and done.exit_code not in _SHELL_COULD_NOT_START
        if done.exit_code and not is_for_a_check:
            raise TrialError(
                f"{self._program.argv[0]} exited with {done.exit_code}: {last_words(done.stderr)}"
            )

    def _prepare(self, prompt: str) -> dict[str, str]:
        """Write the prompt's file, and return the variables that the program gets."""
        self._folder.mkdir(exist_ok=True)
        content = prompt.encode("utf-8", "replace")
        (self._folder / "prompt.txt").write_bytes(content)
        variables = {"SKILL_EVAL_RUN_DIR": str(self._folder), _PROMPT_FILE: str(self._folder / "prompt.txt")}
        if len(content) <= _LONGEST_VARIABLE_BYTES and "\0" not in prompt:
            variables |= dict.fromkeys((_PROMPT, self._program.prompt_env), prompt)
        elif self._program.prompt_via == "env":
            raise BrokenCaseError(
                f"The prompt ({len(content)} bytes) does not fit in the variable {self._program.prompt_env}. "
                "Pass it on stdin or in a file."
            )
        if skill := self._config.skill:
            variables["SKILL_EVAL_SKILL_DIR"] = str(
                self._trial_env.workspace / CommandAgent.skills_folder / skill.name
            )
        if self._config.model:
            variables["SKILL_EVAL_MODEL"] = self._config.model
        variables[_EVENTS_PATH] = str(self._events_path(self._with_aliases(variables)))
        return self._with_aliases(variables)

    def _with_aliases(self, variables: dict[str, str]) -> dict[str, str]:
        aliases = self._program.aliases.items()
        return {alias: variables[name] for alias, name in aliases if name in variables} | variables

    def _events_path(self, variables: Mapping[str, str]) -> Path:
        if not self._program.events_path:
            return self._folder / "events.jsonl"
        named = Template(self._program.events_path).safe_substitute({**self._trial_env.env, **variables})
        return self._trial_env.workspace / named

    def _run(self, prompt: str, variables: Mapping[str, str]) -> CommandResult:
        argv = [variables[_PROMPT_FILE] if word == "{prompt_file}" else word for word in self._program.argv]
        stdin = prompt if self._program.prompt_via == "stdin" else ""
        log_command(argv)
        time_left_s = self._config.timeout - self._clock.elapsed_s
        try:
            return self._trial_env.run(argv, timeout_s=time_left_s, stdin=stdin, env=variables)
        except OSError as error:
            raise BrokenCaseError(f"{argv[0]} could not start: {error.strerror}. {_FIX}") from error

    def _record(self, done: CommandResult, events: Sequence[Event] | None) -> None:
        finals = [event for event in events or () if event.get("type") == "final"]
        final = finals[-1] if finals else {}
        answer = done.stdout.rstrip("\r\n") if done.stdout.strip() else text_of(final.get("text"))
        steps = _transcript_events(events or ())
        self._update(
            events=(*self.transcript.events, *steps, Message(role="assistant", text=answer)),
            ending="timeout" if done.exit_code is None else "completed",
            exit_code=done.exit_code or 0,
            shows_tool_calls=events is not None,
            output_cut=done.stdout_cut,
            usage=_usage(final),
        )

    def _update(self, **fields: object) -> None:
        self.transcript = self.transcript.model_copy(update=fields)


def _read_events(path: Path) -> list[Event] | None:
    """None if the program wrote no events. An empty file means that it used no tool."""
    if not path.is_file():
        return None
    if path.stat().st_size > _LARGEST_EVENTS_BYTES:
        raise TrialError(
            f"The agent's file of events is over {_LARGEST_EVENTS_BYTES >> 20} MB, which is more than is kept. "
            "Have it write shorter tool results."
        )
    events = list(EventLimit().read(line.decode("utf-8-sig", "replace") for line in read_lines(path)))
    if not events and any(line.removeprefix(BOM_UTF8).strip() for line in read_lines(path)):
        return None  # It holds something other than events, which says nothing about tools.
    return events


def _transcript_events(events: Sequence[Event]) -> list[Message | ToolCall]:
    steps: list[Message | ToolCall] = []
    unanswered: list[int] = []
    for event in events:
        kind = event.get("type")
        by_subagent = event["subagent"] if isinstance(event.get("subagent"), bool) else None
        if kind == "tool_use":
            call = ToolCall(
                name=text_of(event.get("name")), input=mapping(event.get("input")), by_subagent=by_subagent
            )
            unanswered.append(len(steps))
            steps.append(call.model_copy(update={"about_skill": is_about_skill(call)}))
        elif kind == "tool_result" and unanswered:
            index = unanswered.pop()
            outcome = {"result": text_of(event.get("content")), "failed": event.get("is_error") is True}
            steps[index] = steps[index].model_copy(update=outcome)
        elif (
            kind == "message"
            and not by_subagent
            and (text := text_of(event.get("text") or event.get("content")))
        ):
            steps.append(Message(role="assistant", text=text))
    return steps


def _usage(final: Event) -> Usage:
    tokens = mapping(final.get("usage"))
    return Usage(
        input_tokens=count(tokens.get("input_tokens")),
        output_tokens=count(tokens.get("output_tokens")),
        cache_read_tokens=count(tokens.get("cache_read_input_tokens")),
        cache_write_tokens=count(tokens.get("cache_creation_input_tokens")),
        cost_usd=amount(final.get("cost_usd")),
    )
