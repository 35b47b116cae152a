"""Builds a transcript from Claude Code's events."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from skill_eval.agents import tool_rules
from skill_eval.agents.claude_code import stop_hook
from skill_eval.agents.claude_code.refusals import explain_failed_load, explain_refusal
from skill_eval.agents.claude_code.skill_names import identify
from skill_eval.agents.claude_code.stream import usage_of
from skill_eval.agents.prices import usage_at_list_price
from skill_eval.agents.skill_use import is_about_skill, skills_read
from skill_eval.models.transcript import Ending, Listed, Message, ToolCall, Transcript, Usage
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.json_lines import Event, mapping


class Recorder:
    def __init__(self, config: TrialConfig, workspace: Path) -> None:
        self._config = config
        self._workspace_prefix = f"{workspace}{os.sep}"
        linked = [path.as_posix() for path in config.linked_paths]
        self._linked = linked + [path.removeprefix(f"{workspace.as_posix()}/") for path in linked]
        self.commands: Collection[str] = ()
        """Every name that Claude Code has for a skill or a command."""
        self.tools: tuple[str, ...] | None = None
        self.listed: dict[str, Listed] = {}
        self.failed_loads: dict[str, str] = {}
        self.events: list[Message | ToolCall] = []
        self.skills_loaded: list[str] = []
        self.ending: Ending = "completed"
        self.model: str | None = None
        self._call_indexes: dict[str, int] = {}
        self._reply_ids: set[str] = set()
        self._reported_usage = Usage.total([])
        self._estimated_usage: dict[str, Usage] = {}
        """By reply, at list price, until a `result` reports the real total. A stopped agent sends none."""

    @property
    def transcript(self) -> Transcript:
        return Transcript(
            events=tuple(self.events),
            ending=self.ending,
            skills_loaded=tuple(dict.fromkeys(self.skills_loaded)),
            failed_loads=self.failed_loads,
            listed=self.listed,
            tools=self.tools,
            model=self.model,
            turns=len(self._reply_ids),
            usage=Usage.total([self._reported_usage, *self._estimated_usage.values()]),
        )

    def add(self, event: Event) -> None:
        message = event.get("message")
        # A skill with `context: fork` is at work long before its call returns.
        if (parent := self._call(event.get("parent_tool_use_id"))) and parent.name == "Skill":
            self._note_load(parent)
        if event.get("type") == "assistant" and isinstance(message, dict):
            self._add_reply(message, from_subagent=bool(event.get("parent_tool_use_id")))
        elif event.get("type") == "user" and isinstance(message, dict):
            for block in _blocks(message.get("content"), "tool_result"):
                self._add_result(block)
        elif event.get("subtype") == "permission_denied":
            self.refuse(event.get("tool_use_id"), event.get("decision_reason_type") or "", str(message or ""))
        elif event.get("type") == "result":
            self._reported_usage = usage_of(event)
            self._estimated_usage = {}
            for denial in event.get("permission_denials", ()):
                self.refuse(denial.get("tool_use_id"))

    def refuse(self, call_id: str | None, reason_type: str = "", message: str = "") -> None:
        call = self._call(call_id)
        if not call or call.refused:  # A refusal is reported twice, and only the first has its reason.
            return
        if stop_hook.was_stopped(call):
            return
        local = call.with_text(lambda text: text.replace(self._workspace_prefix, ""))
        if any(tool_rules.matches(rule, local) for rule in self._config.disallowed_tools):
            self._update(call_id, refused=True)
        elif advice := explain_refusal(local, self._config, reason_type, message or call.result):
            self._update(call_id, refused=True, advice=advice)
        else:
            self._update(
                call_id, refused=True, allow_with=tool_rules.rule_for(local, self._config.allowed_tools)
            )

    def identify(self, name: str) -> str:
        return identify(name, self._config.skills, self.commands)

    def _add_reply(self, message: Event, from_subagent: bool) -> None:
        reply_id = message.get("id", "")
        self._reply_ids.add(reply_id)
        self._estimated_usage[reply_id] = usage_at_list_price(
            message.get("model", ""), message.get("usage", {})
        )
        for block in _blocks(message.get("content"), "text", "tool_use"):
            if block["type"] == "tool_use":
                call = ToolCall(name=block["name"], input=mapping(block["input"]), by_subagent=from_subagent)
                about_skill = is_about_skill(call, self._linked)
                self._call_indexes[block["id"]] = len(self.events)
                self.events.append(call.model_copy(update={"about_skill": about_skill}))
            elif not from_subagent and block["text"].strip():
                self._add_text(block["text"])

    def _add_text(self, text: str) -> None:
        """One answer can come in pieces: as several blocks, or continued after the output limit."""
        last = self.events[-1]
        if isinstance(last, Message) and last.role == "assistant":
            text = f"{last.text}\n\n{text}"
            self.events.pop()
        self.events.append(Message(role="assistant", text=text))

    def _add_result(self, block: Event) -> None:
        call_id, failed = block.get("tool_use_id"), bool(block.get("is_error"))
        pieces = _blocks(block.get("content"), "text", "image", "document")
        result = "\n".join(piece.get("text", f"[{piece['type']}]") for piece in pieces)
        self._update(call_id, result=result, failed=failed)
        if not (call := self._call(call_id)):
            return
        if stop_hook.was_stopped(call):
            failed = False
            self._update(call_id, result=stop_hook.CHOSEN, failed=False)
        if failed and "is disabled for this session" in result:
            self.refuse(call_id)
        if call.name == "Skill" and not failed:
            self._note_load(call)
        elif call.name == "Skill" and not _was_not_available(result):
            name = self.identify(tool_rules.subject(call))
            self.failed_loads[name] = explain_failed_load(name, result)
        self.skills_loaded += skills_read(call, self._config)

    def _note_load(self, call: ToolCall) -> None:
        self.skills_loaded.append(self.identify(tool_rules.subject(call)))

    def _call(self, call_id: str | None) -> ToolCall | None:
        event = self.events[self._call_indexes[call_id]] if call_id in self._call_indexes else None
        return event if isinstance(event, ToolCall) else None

    def _update(self, call_id: str | None, **changes: Any) -> None:
        if call_id and (call := self._call(call_id)):
            self.events[self._call_indexes[call_id]] = call.model_copy(update=changes)


def _was_not_available(result: str) -> bool:
    """A skill that only a user may load is meant to be refused to the model."""
    return "disable-model-invocation" in result or "Unknown skill" in result


def _blocks(content: Any, *kinds: str) -> list[Event]:
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [block for block in blocks if block.get("type") in kinds]
