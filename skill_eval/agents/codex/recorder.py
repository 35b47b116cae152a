"""Puts a transcript together from Codex's three sources: its output, its hook and its session files."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.agents.calls import relative
from skill_eval.agents.codex import calls
from skill_eval.agents.codex.rollout import CallResult, Rollout
from skill_eval.agents.grants import Grants
from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import Event, mapping, text_of

_NO_RESULT = "Codex reported no result."
_SHOWN_ABOVE = "Shown by the command before."
_ACTING_TOOLS = ("Bash", "Write", "Edit")


@dataclass
class _Step:
    """One call of Codex's own."""

    id: str
    calls: list[ToolCall]
    by_subagent: bool
    outcome: CallResult | None = None
    events: list[ToolCall] | None = None
    """The calls with that outcome, kept because the transcript is read at every poll."""


class Recorder:
    def __init__(self, config: TrialConfig, workspace: Path, rollout: Rollout) -> None:
        self._config = config
        self._workspace = workspace
        self._rollout = rollout
        self._entries: list[Message | ToolCall | _Step] = []
        self._responses: dict[str, str] = {}

    def add(self, event: Message | ToolCall) -> None:
        self._entries.append(event)

    def decide(self, request: Event) -> str | None:
        """Record a call that Codex is about to make. Returns why it is refused, if any part of it is."""
        grants = Grants(self._config, self._workspace, self.skills_loaded, reads_with_shell=True)
        wanted = calls.normalise(
            text_of(request.get("tool_name")), mapping(request.get("tool_input")), self._workspace
        )
        decided = list(map(grants.decide, wanted))
        self._entries.append(
            _Step(text_of(request.get("tool_use_id")), decided, bool(request.get("agent_id")))
        )
        return "\n".join(call.result for call in decided if call.refused) or None

    def note_response(self, response: Event) -> None:
        self._responses[text_of(response.get("tool_use_id"))] = text_of(response.get("tool_response"))

    @property
    def events(self) -> tuple[Message | ToolCall, ...]:
        events: list[Message | ToolCall] = []
        for entry in self._entries:
            if isinstance(entry, _Step):
                events += self._events_of(entry)
            else:
                events.append(entry)
        return tuple(events)

    @property
    def skills_loaded(self) -> tuple[str, ...]:
        loads = (event for event in self.events if isinstance(event, ToolCall) and event.name == "Skill")
        return tuple(dict.fromkeys([*self._rollout.injected, *map(tool_rules.subject, loads)]))

    def _events_of(self, step: _Step) -> list[ToolCall]:
        outcome = self._outcome(step)
        if step.events is None or outcome != step.outcome:
            step.events = []
            for call in step.calls:
                for part in self._expand(self._with_outcome(call, outcome)):
                    marks = {"about_skill": is_about_skill(part), "by_subagent": step.by_subagent}
                    step.events.append(part.model_copy(update=marks))
            step.outcome = outcome
        return step.events

    def _outcome(self, step: _Step) -> CallResult:
        if outcome := self._rollout.outcomes.get(step.id):
            return outcome
        # A command or patch with no outcome did not run to its end: most often the sandbox blocked it.
        result = self._responses.get(step.id, self._rollout.replies.get(step.id, _NO_RESULT))
        return CallResult(result, failed=step.calls[0].name in _ACTING_TOOLS)

    def _with_outcome(self, call: ToolCall, outcome: CallResult) -> ToolCall:
        if call.refused:
            return call
        arguments = call.input
        folder = relative(outcome.folder or ".", self._workspace)
        if call.name == "Bash" and folder != ".":
            arguments = {"command": f"cd {shlex.quote(folder)} && {call.input['command']}"}
        return call.model_copy(
            update={"input": arguments, "result": outcome.result, "failed": outcome.failed}
        )

    def _expand(self, call: ToolCall) -> Iterator[ToolCall]:
        """A command, then the `Skill` and `Read` calls that it amounts to. Reading a skill is no use of Bash."""
        if call.name != "Bash":
            yield call
            return
        loaded = dict.fromkeys(skills_read(call, self._config))
        reads = calls.reads_in(tool_rules.subject(call), self._workspace)
        stands_alone = bool(reads) and is_about_skill(call) and not call.refused
        if not stands_alone:
            yield call
        result = call.result if stands_alone or call.failed else _SHOWN_ABOVE
        for name in loaded:
            yield ToolCall(name="Skill", input={"skill": name}, result=result)
        for read in reads:
            if not loaded.keys() & skills_read(read, self._config):
                yield read.model_copy(update={"result": result, "failed": call.failed})
