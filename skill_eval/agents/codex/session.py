"""One Codex thread. Each turn is a process of its own, and later ones resume the first."""

import contextlib
import logging
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval.agents.base import RunControl
from skill_eval.agents.codex.api_errors import classify_error
from skill_eval.agents.codex.config import configure
from skill_eval.agents.codex.guards import check_sandbox, check_skills
from skill_eval.agents.codex.listing import read_entries
from skill_eval.agents.codex.recorder import Recorder
from skill_eval.agents.codex.rollout import Rollout
from skill_eval.agents.hook import Hook
from skill_eval.agents.turns import TurnSession
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import FatalError, RateLimitError, TrialError
from skill_eval.models.transcript import Ending, Listed, Message, ToolCall, Transcript
from skill_eval.models.trial_config import TURNS_TO_CHOOSE, TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.json_lines import Event, EventLimit, last_words, mapping, text_of
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

_logger = logging.getLogger(__name__)

_FLAGS = ("exec", "--json", "--skip-git-repo-check", "--dangerously-bypass-hook-trust")
_EXIT_GRACE_S = 10
_LOGGED_EVENT = "SSE event: "
_LOGGED_PART = re.compile(r'^(\S+) TRACE .{0,99}"type": ?"response\.(?:\S+\.delta|output_item\.added)"', re.M)


class CodexSession(TurnSession):
    title = "Codex"

    def __init__(
        self,
        program: Path,
        endpoint: Endpoint,
        skills: Path,
        config: TrialConfig,
        trial_env: TrialEnvironment,
        control: RunControl,
    ) -> None:
        super().__init__(config, trial_env, control)
        self._program = program
        self._endpoint = endpoint
        self._skills = skills
        home = Path(tempfile.mkdtemp(prefix="codex-", dir=trial_env.harness))
        self._hook = Hook(home)
        self._env = configure(home, self._hook, endpoint, config, trial_env)
        self._rollout = Rollout(home)
        self._waits = self._rollout.waits
        self._recorder = Recorder(config, trial_env.workspace, self._rollout)
        self._thread: str | None = None
        self._listed: dict[str, Listed] = {}
        self._hook_ran = False
        self._limit = EventLimit()
        self._log = ""
        self._last_part_at = ""

    @property
    def transcript(self) -> Transcript:
        return Transcript(
            events=self._recorder.events,
            ending=self._ending or "completed",
            skills_loaded=self._recorder.skills_loaded,
            listed=self._listed,
            model=self._rollout.model or self._config.model,
            turns=self._rollout.requests or None,
            usage=self._rollout.usage,
        )

    @property
    def descriptions(self) -> Mapping[str, str]:
        """What the model was sent of each skill's description, by the skill's folder."""
        return self._rollout.listed

    def send(self, text: str) -> None:
        self._recorder.add(Message(role="user", text=text))
        self._hook_ran = False
        self._stop_clock()
        with self._with_git_folder():
            process = self._launch(text)
            try:
                self._follow(process)
                if self._ending == "completed":
                    self._wait_for_exit(process)
            finally:
                process.stop()
                self._rollout.read_new_lines()
        self._check_hook()
        if self.descriptions and not self._config.forced:
            entries = read_entries(self._config.skills, self._skills, self.descriptions)
            # A skill that asks not to be listed is missing by no fault.
            self._listed = {entry.skill: entry.listed for entry in entries if entry.cause != "user-only"}
        check_skills(self._config, self._skills, self._rollout)
        check_sandbox(self._config, self._recorder.events)

    @contextlib.contextmanager
    def _with_git_folder(self) -> Iterator[None]:
        """The sandbox lets `git init` write only to a `.git` that is already there."""
        folder = self._trial_env.workspace / ".git"
        is_placeholder = self._config.sandboxed and not folder.exists()
        if is_placeholder:
            folder.mkdir()
        try:
            yield
        finally:
            if is_placeholder:
                with contextlib.suppress(OSError):
                    folder.rmdir()

    def _launch(self, text: str) -> Process:
        resume = ("resume", self._thread) if self._thread else ()
        if self._config.forced and self._config.skill and not resume:
            # By path, since Codex knows a skill by the name in its frontmatter.
            text = f"[$skill]({self._skills / self._config.skill.name / 'SKILL.md'}) {text}"
        return self._start([str(self._program), *_FLAGS, *resume, "-"], self._env, text)

    def _wait_for_exit(self, process: Process) -> None:
        """The next turn resumes from a session file that is only whole once Codex has exited."""
        with contextlib.suppress(TimeoutError), self._control.clock.paused():
            process.wait(Clock(_EXIT_GRACE_S))

    def _poll(self, process: Process) -> None:
        self._rollout.read_new_lines()
        self._note_progress(process.stderr)
        self._serve_hook()
        if self._rollout.errors:
            raise classify_error(self._rollout.errors[0], self._endpoint)

    def _note_progress(self, log: str) -> None:
        """Only Codex's trace log shows that a reply is still arriving."""
        if log == self._log:
            return
        self._log = log
        times = _LOGGED_PART.findall(log)
        if times and times[-1] != self._last_part_at:
            self._last_part_at = times[-1]
            self._rollout.waits.progress_any()

    def _ending_at_exit(self, exit_code: int, stderr: str) -> Ending:
        _, logged, said = stderr.rpartition(_LOGGED_EVENT)
        if logged:
            said = said.partition("\n")[2]  # What follows the last line of the trace log.
        raise TrialError(f"Codex exited with {exit_code} in mid-turn: {last_words(said)}")

    def _early_ending(self) -> Ending | None:
        if self._trigger_is_known(self._recorder.skills_loaded):
            return "skill_loaded"
        return "no_skill_loaded" if self._is_out_of_turns() else None

    def _is_out_of_turns(self) -> bool:
        return self._config.triggers_only and self._rollout.finished_requests >= TURNS_TO_CHOOSE

    def _serve_hook(self) -> None:
        self._hook.serve(self._handle_hook, hold=self._call_is_too_late)

    def _call_is_too_late(self) -> bool:
        """A skill that is loaded after the last turn must not count, however quick the model is."""
        if self._config.triggers_only:
            self._rollout.read_new_lines()  # The last turn may have ended since the poll began.
        return self._is_out_of_turns()

    def _handle(self, event: Event) -> None:
        match event.get("type"):
            case "thread.started":
                self._thread = text_of(event.get("thread_id"))
            case "item.started" | "item.completed":
                self._handle_item(mapping(event.get("item")), is_whole=event["type"] == "item.completed")
            case "error":
                self._handle_error(text_of(event.get("message")))
            case "turn.failed":
                raise classify_error(text_of(mapping(event.get("error")).get("message")), self._endpoint)
            case "turn.completed":
                self._ending = "completed"
                self._start_clock()

    def _handle_item(self, item: Event, is_whole: bool) -> None:
        if item.get("type") == "error":
            return  # Only a warning.
        self._start_clock()
        self._check_hook()
        self._limit.count(len(text_of(item.get("text"))))
        if is_whole and item.get("type") == "agent_message":
            self._recorder.add(Message(role="assistant", text=text_of(item.get("text"))))
        elif is_whole and item.get("type") == "web_search":
            self._recorder.add(
                ToolCall(name="WebSearch", input={"query": text_of(item.get("query"))}, by_subagent=False)
            )

    def _handle_error(self, message: str) -> None:
        fault = classify_error(message, self._endpoint)
        if isinstance(fault, FatalError):
            raise fault
        if isinstance(fault, RateLimitError):
            self._control.throttled(1)
        if message.startswith("Reconnecting"):
            _logger.debug("Codex retries a request: %s", message)
            self._serve_hook()  # What the hook sent earlier must not end this wait.
            self._stop_clock()

    def _handle_hook(self, event: Event) -> str | None:
        self._hook_ran = True
        match event.get("hook_event_name"):
            case "UserPromptSubmit":
                self._start_clock()
            case "PreToolUse":
                self._start_clock()
                self._limit.count(len(text_of(event.get("tool_input"))))
                return self._recorder.decide(event)
            case "PostToolUse":
                self._limit.count(len(text_of(event.get("tool_response"))))
                self._recorder.note_response(event)
        return None

    def _check_hook(self) -> None:
        """The hook hears of each prompt before the model does. If not, Codex has skipped it in silence."""
        if not self._hook_ran:
            self._serve_hook()
        if not self._hook_ran:
            raise FatalError(
                f"{self._program} did not run skill-eval's hook, so grants would not hold and tool calls would "
                "be missed. Use the packaged Codex, with /bin/sh, mktemp and mv at hand and no policy against hooks."
            )
