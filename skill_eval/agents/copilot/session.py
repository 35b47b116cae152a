"""One Copilot session, followed through its output, its hook and its session file."""

import html
import re
import tempfile
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.agents.api_errors import api_fault
from skill_eval.agents.base import RunControl
from skill_eval.agents.copilot import tools
from skill_eval.agents.copilot.config import GITHUB_TOKEN, configure, refusal, uses_github
from skill_eval.agents.hook import Hook
from skill_eval.agents.steps import StepSession
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import BrokenCaseError, FatalError, TrialError
from skill_eval.models.transcript import Ending, Message
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.files import is_inside
from skill_eval.system.json_lines import Event, GrowingFile, count, last_words, mapping, text_of
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

_FLAGS = (
    "--output-format=json",
    "--no-auto-update",
    "--disable-client-telemetry",
    "--disable-builtin-mcps",
    "--no-remote-export",
    "--no-ask-user",
    f"--secret-env-vars={GITHUB_TOKEN}",
)
_LONGEST_LAG_S = 3
_SKILL_LIST = re.compile(r"<available_skills>\n(.*?)</available_skills>", re.DOTALL)
_DESCRIBED = re.compile(r"<name>([^<]*)</name>\s*<description>([^<]*)</description>")
_NAMES_ONLY = re.compile(r"^Additional skills available \(invoke by name\): (.*)$", re.MULTILINE)


class CopilotSession(StepSession):
    title = "Copilot"
    free_tools = tools.FREE
    listing_advice = "Give it a description of at most 1,024 characters, in quotes if it has a colon."

    def __init__(
        self,
        program: Path,
        env: Mapping[str, str],
        endpoint: Endpoint,
        skills: Path,
        config: TrialConfig,
        trial_env: TrialEnvironment,
        control: RunControl,
    ) -> None:
        home = Path(tempfile.mkdtemp(prefix="copilot-", dir=trial_env.harness))
        self._id = str(uuid.uuid4())
        state = home / "session-state" / self._id
        super().__init__(skills, (trial_env.tmp, state), config, trial_env, control)
        self._program = program
        self._endpoint = endpoint
        self._hook = Hook(home)
        self._env = {**env, **configure(home, self._hook, endpoint, config, trial_env)}
        self._session_file = GrowingFile(state / "events.jsonl")
        self._hook_ran = False
        self._answered = False
        self._replies = 0
        self._goes_on: dict[str, bool] = {}
        """Whether the last reply called a tool, by the subagent that it was for, if any."""

    def _launch(self, prompt: str) -> Process:
        self._hook_ran = self._answered = False
        argv = [str(self._program), *_FLAGS, f"--{'resume' if self._steps else 'session-id'}={self._id}"]
        if self._config.model:
            argv.append(f"--model={self._config.model}")
        return self._start(argv, self._env, prompt)

    def _poll(self, process: Process) -> None:
        self._read_session_file()
        if not self._ending and not self._early_ending():
            self._hook.serve(self._handle_hook)

    def _catch_up(self) -> None:
        """Copilot writes its session file in batches, a moment after it prints the same events."""
        clock = Clock(_LONGEST_LAG_S)
        self._read_session_file()
        while len(self._usages) < self._replies and not clock.expired:
            time.sleep(0.01)
            self._read_session_file()

    def _ending_at_exit(self, exit_code: int, stderr: str) -> Ending:
        if exit_code or not self._answered:
            raise TrialError(f"Copilot exited with {exit_code} and no answer: {last_words(stderr)}")
        return "completed"

    def _handle(self, event: Event) -> None:
        kind, data = text_of(event.get("type")), mapping(event.get("data"))
        who = text_of(event.get("agentId"))
        if kind.startswith("model.") or kind.endswith("_delta"):
            self._follow_request(kind, data, who)
        elif kind == "session.skills_loaded":
            self._check_sources(data.get("skills"))
        elif kind == "assistant.message":
            self._handle_reply(data, who)
        elif kind == "assistant.turn_end" and who in self._goes_on:
            if self._config.max_budget_usd or self._control.allowance_usd is not None:
                self._catch_up()
            self._end_step(goes_on=self._goes_on.pop(who), by_subagent=bool(who))
        elif kind == "tool.execution_start":
            self._begin_call(data, who)
        elif kind == "tool.execution_complete":
            self._finish_call(data)
        elif kind == "session.error":
            raise self._session_fault(data)
        elif kind == "subagent.failed":
            raise TrialError(f"A subagent of Copilot failed: {last_words(text_of(data.get('error')))}")

    def _follow_request(self, kind: str, data: Event, who: str) -> None:
        if kind == "model.call_start":
            self._start_clock()
            self._waits.begin(who)
        elif kind.endswith("_delta") and self._waits.since(who) is not None:
            self._waits.progress(who)
        elif kind == "model.call_failure":
            self._waits.end(who)
            detail = text_of(data.get("errorMessage"))
            self._request_failed(api_fault(count(data.get("statusCode")), detail, self._endpoint.key_name))

    def _handle_reply(self, reply: Event, who: str) -> None:
        self._waits.progress(who)
        self._waits.end(who)
        self._retries = 0
        self._check_hook()
        if who not in self._goes_on:  # One reply may come as several messages.
            self._replies += 1
        self._goes_on[who] = self._goes_on.get(who) or bool(reply.get("toolRequests"))
        if who:
            return
        self._answered = not self._goes_on[who]
        self._model = text_of(reply.get("model")) or self._model
        if text := text_of(reply.get("content")):
            self._recorder.add(Message(role="assistant", text=text))

    def _begin_call(self, start: Event, who: str) -> None:
        identifier = text_of(start.get("toolCallId"))
        given = tools.normalise(
            text_of(start.get("toolName")), start.get("arguments"), self._trial_env.workspace
        )
        call, *_ = self._recorder.begin(identifier, given, by_subagent=bool(who))
        if call.name == "Skill" and self._trigger_is_known([tool_rules.subject(call)]):
            # Copilot now waits for the hook. Stopping here saves the request that would follow the load.
            self._catch_up()
            if tool_rules.subject(given[0]) in (self.descriptions or ()) and not self._recorder.decide(given):
                self._recorder.finish(identifier, "It was stopped once it had chosen.", failed=False)

    def _finish_call(self, completion: Event) -> None:
        result, failed = tools.outcome(completion)
        calls = self._recorder.finish(text_of(completion.get("toolCallId")), result, failed=failed)
        was_denied = mapping(completion.get("error")).get("code") == "denied"
        if was_denied and calls and not any(call.refused for call in calls):
            raise TrialError(
                f"Copilot refused {tool_rules.describe(calls[0])}, and no rule of the case did: {result}"
            )

    def _session_fault(self, error: Event) -> TrialError:
        message = " ".join(text_of(error.get("message")).split())
        if status := count(error.get("statusCode")):
            return api_fault(status, message, self._endpoint.key_name)
        if message.startswith("No response was returned"):
            return self._empty_reply()
        if error.get("errorType") in ("authentication", "authorization", "quota"):
            return FatalError(f"Copilot: {message} Check {self._endpoint.key_name}.")
        return TrialError(f"Copilot: {message}")

    def _handle_hook(self, request: Event) -> str | None:
        self._hook_ran = True
        if "toolName" not in request:
            return None
        name, arguments = text_of(request["toolName"]), request.get("toolArgs")
        reason = self._recorder.decide(tools.normalise(name, arguments, self._trial_env.workspace))
        return reason and refusal(reason)

    def _check_hook(self) -> None:
        """The hook hears of each prompt before the model does. If not, Copilot has skipped it in silence."""
        if not self._hook_ran:
            self._hook.serve(self._handle_hook)
        if not self._hook_ran:
            raise FatalError(
                "Copilot did not run skill-eval's hook, so grants would not hold. It needs bash, /bin/sh, "
                "mktemp and mv, and no policy or setting against hooks."
            )

    def _check_sources(self, found: object) -> None:
        """Copilot also reads other folders, where a skill of the same name takes the place of the installed one."""
        installed = {skill.alias or skill.name for skill in self._config.skills}
        for skill in map(mapping, found if isinstance(found, list) else ()):
            name, path = text_of(skill.get("name")), Path(text_of(skill.get("path")))
            if name in installed and not is_inside(path, self._skills):
                raise BrokenCaseError(
                    f'Copilot would load "{name}" from {path} in place of the installed skill. '
                    "Remove that copy from the case's files."
                )

    def _read_session_file(self) -> None:
        """It holds what the output leaves out: each request's tokens, and the system prompt."""
        for event in self._session_file.read_new():
            data = mapping(event.get("data"))
            if event.get("type") == "session.usage_record":
                self._record_usage(mapping(data.get("usage")))
            elif event.get("type") == "system.message" and self.descriptions is None:
                self._check_listing(read_descriptions(text_of(data.get("content"))))

    def _record_usage(self, usage: Event) -> None:
        sent, output, read, written = (
            count(usage.get(name)) or 0
            for name in ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
        )
        priced_as = "" if uses_github(self._endpoint) else text_of(usage.get("model"))
        fresh = max(sent - read - written, 0)
        self._add_usage(priced_as, fresh=fresh, output=output, read=read, written=written)


def read_descriptions(system_prompt: str) -> dict[str, str]:
    """By each skill's name. Once its list is full, Copilot sends only names, whose description here is empty."""
    descriptions: dict[str, str] = {}
    for listing in _SKILL_LIST.findall(system_prompt):
        for names in _NAMES_ONLY.findall(listing):
            descriptions |= dict.fromkeys(html.unescape(names).split(", "), "")
        for name, description in _DESCRIBED.findall(listing):
            descriptions[html.unescape(name)] = html.unescape(description)
    return descriptions
