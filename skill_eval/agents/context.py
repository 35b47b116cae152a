"""Runs an adapter that implements `Agent.run`, and turns what it records into a transcript."""

import inspect
import json
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any

from skill_eval.agents.base import Agent, Capability, RunControl
from skill_eval.agents.programs import log_command
from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.errors import CancelledError, TrialError
from skill_eval.models.transcript import Ending, Message, ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import last_words
from skill_eval.system.trial_environment import TrialEnvironment

_POLL_S = 0.05
_GRACE_S = 1.0
"""How long after the time limit `run` is waited for, so that `run_program` can stop its process."""


class _OutOfTime(BaseException):
    """Not an `Exception`, so that an adapter's own `except Exception` does not take it for an answer."""


class AgentContext:
    """One conversation, as `Agent.run` sees it."""

    def __init__(
        self, agent: Agent, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> None:
        self.workspace: Path = trial_env.workspace
        """The folder to work in. It is not the process's current folder, since trials run in parallel."""
        self.skills: dict[str, Path] = dict(config.skill_folders)
        """The folder of each installed skill, by its name. Empty in a variant without one."""
        self.model: str | None = config.model
        self.system_prompt: str | None = config.system_prompt
        self.options: Any = agent.parse_options(config.agent_options)
        """The case's `agent_options`, as an instance of the adapter's `Options`."""
        self.env: dict[str, str] = dict(trial_env.env)
        """The trial's environment variables. They hold no credentials of a model."""
        self.state: dict[str, Any] = {}
        """The adapter's own, kept from one turn to the next."""
        self._config = config
        self._trial_env = trial_env
        self._clock = control.clock
        self._events: list[Message | ToolCall] = []
        self._loaded: list[str] = []
        self._usages: list[Usage] = []
        self._output_cut = False

    @property
    def time_left_s(self) -> float:
        return max(self._clock.limit_s - self._clock.elapsed_s, 0)

    def run_program(
        self, argv: Sequence[str | Path], *, stdin: str = "", env: Mapping[str, str] | None = None
    ) -> str:
        """Run a program in the workspace, with `env` added to the trial's, and return what it printed.

        An exit code other than 0 makes the trial an error. The program is stopped when the time runs out.
        """
        if isinstance(argv, str):
            raise TypeError("run_program takes a list of the program and its arguments, not a string")
        if not self.time_left_s:
            raise _OutOfTime
        words = [str(word) for word in argv]
        log_command(words)
        try:
            done = self._trial_env.run(words, timeout_s=self.time_left_s, stdin=stdin, env=env)
        except OSError as error:
            raise TrialError(f"{words[0]} could not start: {error.strerror}. Install it.") from error
        if done.exit_code is None:
            raise _OutOfTime
        if done.exit_code:
            raise TrialError(f"{words[0]} exited with {done.exit_code}: {last_words(done.stderr)}")
        self._output_cut |= done.stdout_cut
        return done.stdout.rstrip("\r\n")

    def record_tool_call(
        self,
        name: str,
        arguments: Mapping[str, Any],
        result: str = "",
        *,
        failed: bool = False,
        by_subagent: bool | None = None,
    ) -> None:
        """Use Claude Code's names: `Bash` has `command`, and `Read` has `file_path`."""
        storable = json.loads(_storable(json.dumps(dict(arguments), default=str, ensure_ascii=False)))
        call = ToolCall(
            name=name, input=storable, result=_storable(result), failed=failed, by_subagent=by_subagent
        )
        self._events.append(call.model_copy(update={"about_skill": is_about_skill(call)}))
        self._loaded += skills_read(call, self._config)

    def record_skill_loaded(self, name: str) -> None:
        """A recorded tool call that reads the skill's `SKILL.md` already counts as loading it."""
        self._loaded.append(name)

    def record_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Adds to what was recorded before. Leave out a figure that is not known."""
        self._usages.append(Usage(input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost_usd))


class RunSession:
    """Calls `Agent.run` once for each turn."""

    def __init__(
        self, agent: Agent, config: TrialConfig, trial_env: TrialEnvironment, control: RunControl
    ) -> None:
        self._agent = agent
        self._forced_skill = config.skill if config.forced else None
        self._cancelled = trial_env.cancelled
        self._clock = control.clock
        self._context = AgentContext(agent, config, trial_env, control)
        self._ending: Ending = "completed"

    @property
    def transcript(self) -> Transcript:
        context, capabilities = self._context, self._agent.capabilities
        loaded = tuple(dict.fromkeys(context._loaded))
        return Transcript(
            events=tuple(context._events),
            ending=self._ending,
            skills_loaded=loaded if Capability.SHOW_TRIGGER in capabilities else None,
            shows_tool_calls=Capability.SHOW_TOOL_CALLS in capabilities,
            output_cut=context._output_cut,
            model=context.model,
            usage=Usage.total(context._usages) if context._usages else Usage(),
        )

    def send(self, text: str) -> None:
        prompt = text
        if self._forced_skill and not self._context._events:
            folder = self._context.skills[self._forced_skill.name].relative_to(self._context.workspace)
            prompt = f"Read {folder.as_posix()}/SKILL.md and follow it.\n\n{text}"
        self._context._events.append(Message(role="user", text=text))
        try:
            answer = self._run_in_thread(prompt)
        except _OutOfTime:
            self._ending = "timeout"
            return
        if not isinstance(answer, str):
            raise TrialError(
                f"{type(self._agent).__name__}.run returned {type(answer).__name__}. "
                "Make it return what the agent said, as a string."
            )
        self._context._events.append(Message(role="assistant", text=_storable(answer)))

    def _run_in_thread(self, prompt: str) -> object:
        """Python cannot stop a thread, so a call that never returns is left behind as a daemon."""
        future: Future[object] = Future()

        def call() -> None:
            try:
                answer = self._agent.run(prompt, self._context)
                if inspect.iscoroutine(answer):
                    import asyncio

                    answer = asyncio.run(answer)
                future.set_result(answer)
            except BaseException as error:  # Raised again in the trial's own thread.
                future.set_exception(error)

        threading.Thread(target=call, daemon=True).start()
        while not wait([future], timeout=_POLL_S).done:
            if self._cancelled.is_set():
                raise CancelledError
            if self._clock.elapsed_s > self._clock.limit_s + _GRACE_S:
                raise _OutOfTime
        answer = future.result()
        if not self._context.time_left_s:
            raise _OutOfTime
        return answer


def _storable(text: str) -> str:
    """Without lone surrogates, which cannot be written as UTF-8."""
    return text.encode("utf-8", "replace").decode("utf-8")
