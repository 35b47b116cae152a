"""One OpenCode session, followed through what `plugin.js` reports."""

import html
import re
import tempfile
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.agents.api_errors import api_fault
from skill_eval.agents.base import RunControl
from skill_eval.agents.opencode import tools
from skill_eval.agents.opencode.config import configure
from skill_eval.agents.steps import StepSession
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.errors import BrokenCaseError, FatalError, TransientError, TrialError
from skill_eval.models.transcript import Ending, Message
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import write_atomically
from skill_eval.system.json_lines import Event, GrowingFile, amount, count, last_words, mapping, text_of
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import TrialEnvironment

# With a title it does not ask a second model for one.
_ARGUMENTS = ("run", "--format", "json", "--title", "skill-eval")
_LISTED = re.compile(
    r"<name>([^\n]*)</name>\s*<description>(.*?)</description>\s*<location>([^\n]*)</location>", re.DOTALL
)
_CUT_OFF = ("unknown", "other", "error")
"""The reasons with which a step ends when the reply never said why it stopped."""


class OpenCodeSession(StepSession):
    title = "OpenCode"
    free_tools = (tools.UNKNOWN,)
    listing_advice = "Start its SKILL.md with valid YAML frontmatter that has a name and a description."

    def __init__(
        self,
        program: Path,
        ripgrep: Path | None,
        endpoint: Endpoint,
        skills: Path,
        config: TrialConfig,
        trial_env: TrialEnvironment,
        control: RunControl,
    ) -> None:
        self._home = Path(tempfile.mkdtemp(prefix="opencode-", dir=trial_env.harness))
        long_results = self._home / "data" / "opencode" / "tool-output"
        super().__init__(skills, (long_results,), config, trial_env, control)
        self._program = program
        self._key_name = endpoint.key_name
        self._env = configure(self._home, ripgrep, endpoint, skills, config, trial_env)
        self._reports = GrowingFile(self._home / "events.jsonl")
        self._id = ""
        self._plugin_ran = False
        self._answered = False
        self._in_step: set[str] = set()
        """The sessions whose current step has said or called something. A subagent has one of its own."""
        self._requests: set[str] = set()
        """Those whose reply has not come whole."""

    def _launch(self, prompt: str) -> Process:
        self._plugin_ran = self._answered = False
        resume = ("--session", self._id) if self._id else ()
        return self._start([str(self._program), *_ARGUMENTS, *resume], self._env, prompt)

    def _handle(self, event: Event) -> None:
        """Its output adds only the errors that come before the plugin is loaded, or in its absence."""
        self._read_reports()
        if not self._plugin_ran:
            said = text_of(mapping(mapping(event.get("error")).get("data")).get("message"))
            raise FatalError(
                "OpenCode did not load skill-eval's plugin, so grants would not hold. "
                f"Use the tested version of it, without OPENCODE_PURE. {said}".rstrip()
            )
        if event.get("type") == "error":
            self._handle_error(mapping(event.get("error")))

    def _poll(self, process: Process) -> None:
        self._read_reports()

    def _early_ending(self) -> Ending | None:
        # A step's tokens are known only at its end, and the next request waits for a verdict in any case.
        return None if self._in_step else super()._early_ending()

    def _ending_at_exit(self, exit_code: int, stderr: str) -> Ending:
        if not self._answered:
            raise TrialError(f"OpenCode exited with {exit_code} and no answer: {last_words(stderr)}")
        return "completed"

    def _read_reports(self) -> None:
        for report in self._reports.read_new():
            if self._ending:
                return
            kind, session = report.get("type"), text_of(report.get("sessionID"))
            if kind == "ready":
                self._plugin_ran = True
            elif kind == "prompt":
                self._id = self._id or session
            elif kind == "system":
                self._read_listing(text_of(report.get("text")))
            elif kind == "error":
                self._handle_error(mapping(report.get("error")))
            elif session:
                self._follow_step(report, session)
            else:
                self._follow_request(report)

    def _follow_request(self, report: Event) -> None:
        request, detail = text_of(report.get("id")), text_of(report.get("detail"))
        match report.get("type"):
            case "request":
                self._start_clock()
                self._requests.add(request)
                self._waits.begin(request)
                self._answer(report, None)
            case "progress":
                self._waits.progress(request)
            case "answered":
                self._requests.discard(request)
                self._waits.end(request)
            case "failure":
                self._waits.end(request)
                status, wait_s = count(report.get("status")), amount(report.get("wait"))
                self._request_failed(api_fault(status, detail, self._key_name, wait_s or None))
            case "retry" if not self._pause:  # A reply that began well, and broke off.
                while self._requests:
                    self._waits.end(self._requests.pop())
                self._request_failed(TransientError(f"A reply of the API broke off: {detail}. Run again."))

    def _follow_step(self, report: Event, session: str) -> None:
        by_subagent = session != self._id
        match report.get("type"):
            case "text" if text_of(report.get("text")).strip():
                self._in_step.add(session)
                if not by_subagent:
                    self._recorder.add(Message(role="assistant", text=text_of(report["text"])))
            case "call" | "tool":
                self._in_step.add(session)
                self._follow_call(report, by_subagent)
            case "step-finish":
                self._finish_step(report, session)

    def _follow_call(self, report: Event, by_subagent: bool) -> None:
        identifier = text_of(report.get("callID"))
        arguments = mapping(report.get("args") or mapping(report.get("state")).get("input"))
        calls = tools.normalise(text_of(report.get("tool")), arguments, self._trial_env.workspace)
        self._recorder.begin(identifier, calls, by_subagent=by_subagent)
        if report["type"] == "call":
            self._answer(report, self._recorder.decide(calls))
            return
        result, failed = tools.outcome(report)
        for call in self._recorder.finish(identifier, result, failed=failed):
            is_listed = tool_rules.subject(calls[0]) in (self.descriptions or ())
            if call.name == "Skill" and is_listed and failed and not call.refused:
                raise TrialError(f"OpenCode could not load {tool_rules.subject(call)}: {last_words(result)}")

    def _finish_step(self, step: Event, session: str) -> None:
        tokens = mapping(step.get("tokens"))
        cache = mapping(tokens.get("cache"))
        self._add_usage(
            self._model or "",
            fresh=count(tokens.get("input")) or 0,
            output=(count(tokens.get("output")) or 0) + (count(tokens.get("reasoning")) or 0),
            read=count(cache.get("read")) or 0,
            written=count(cache.get("write")) or 0,
        )
        # OpenCode takes both of these for a success.
        if session not in self._in_step:
            raise self._empty_reply()
        if step.get("reason") in _CUT_OFF:
            raise TransientError("A reply of the API broke off before its end. Run again.")
        self._in_step.remove(session)
        self._retries = 0
        goes_on = step.get("reason") == "tool-calls"
        if session == self._id:
            self._answered = not goes_on
        self._end_step(goes_on=goes_on, by_subagent=session != self._id)

    def _answer(self, question: Event, refusal: str | None) -> None:
        write_atomically(self._home / Path(text_of(question.get("verdict"))).name, refusal or "")

    def _handle_error(self, error: Event) -> None:
        name, data = text_of(error.get("name")), mapping(error.get("data"))
        if name == "ContextOverflowError":
            return  # It compacts the conversation and goes on, or else exits with no answer.
        message = text_of(data.get("message")) or name
        if name == "APIError":
            raise api_fault(count(data.get("statusCode")), message, self._key_name)
        raise TrialError(f"OpenCode: {last_words(message)}")

    def _read_listing(self, system_prompt: str) -> None:
        if self.descriptions is not None:
            return
        listed = _LISTED.findall(system_prompt.rpartition("<available_skills>")[2])
        folders = {skill.alias or skill.name: skill.name for skill in self._config.skills}
        for name, _, location in listed:
            found = Path(html.unescape(location))
            if name in folders and found.parent.resolve() != (self._skills / folders[name]).resolve():
                raise BrokenCaseError(
                    f'OpenCode would load "{name}" from {found} in place of the installed skill. '
                    "Remove that copy, or rename it."
                )
        self._check_listing({name: description for name, description, _ in listed})
