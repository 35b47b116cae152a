"""Follows the API requests of Claude Code and of its subagents: who waits for one, and which have failed."""

import contextlib
import re
import time
from datetime import datetime
from pathlib import Path

from skill_eval.agents.silence import ApiWaits
from skill_eval.system.clock import awake_s
from skill_eval.system.json_lines import Event, json_objects, mapping, read_lines, text_of

MAIN = "main"

_TOOLS_THAT_ASK_THE_API = ("WebSearch", "WebFetch")
_API_ERROR = re.compile(
    r"API Error|Credit balance|Invalid API key|Failed to authenticate|Not logged in|Request timed out|You.ve hit your"
)
_STATUS = re.compile(r"(?:API Error:[^\d\n]{0,40}|HTTP )([45]\d\d)\b")
_STATUS_OF_CATEGORY = {
    "invalid_request": 400,
    "billing_error": 400,
    "authentication_failed": 401,
    "model_not_found": 404,
    "rate_limit": 429,
    "server_error": 500,
    "overloaded": 529,
}


class ApiRequests:
    def __init__(self, home: Path | None) -> None:
        self.waits = ApiWaits()
        self._home = home
        self._reply_is_whole = False
        self._open_calls: dict[str, set[str]] = {}
        """By subagent, the tools that it is running. With none, it waits for the API."""
        self._silent_subagents: set[str] = set()
        self._tool_names: dict[str, str] = {}

    def follow(self, event: Event) -> None:
        if event.get("subtype") == "task_started" and event.get("task_type") == "local_agent":
            self._open_calls[event["task_id"]] = set()
            self._silent_subagents.add(event["task_id"])
            self.waits.begin(event["task_id"])
        elif event.get("subtype") == "task_notification":
            self._open_calls.pop(event["task_id"], None)
            self._silent_subagents.discard(event["task_id"])
            self.waits.end(event["task_id"])
        elif event.get("parent_tool_use_id"):
            self._silent_subagents.discard(event.get("agent_id", ""))
            self._follow_subagent(event.get("agent_id", ""), event, awake_s())
        else:
            self._follow_main(event)
        self._follow_tools(event)

    def find_hidden_error(self, event: Event) -> tuple[int | None, str] | None:
        """The status and text of an API error that Claude Code hands to the agent, as if it were a result."""
        text = None
        if event.get("is_api_error_message") and event.get("parent_tool_use_id"):
            text = text_of(mapping(event.get("message")).get("content"))
        elif event.get("subtype") == "task_notification" and event.get("status") == "failed":
            summary = text_of(event.get("summary"))
            if summary.startswith("Agent terminated early due to an API error"):
                text = summary
        for block in _blocks(event, "tool_result"):
            if self._tool_names.get(block["tool_use_id"]) in _TOOLS_THAT_ASK_THE_API:
                result = text_of(block.get("content"))
                if _API_ERROR.match(result):
                    text = result
        if text is None:
            return None
        found = _STATUS.search(text)
        status = int(found[1]) if found else _STATUS_OF_CATEGORY.get(event.get("error", ""))
        if not status and "Credit balance" in text:
            status = 400
        return status, text

    def raise_if_api_was_silent(self, limit_s: float) -> None:
        """Raises `SilentApiError` unless the time-out was the agent's own doing."""
        for agent in self._silent_subagents:
            with contextlib.suppress(OSError, ValueError):
                self._read_session_file(agent)
        self.waits.raise_if_api_was_silent(limit_s)

    def _follow_main(self, event: Event) -> None:
        part = mapping(event.get("event")).get("type")
        if event.get("subtype") == "status" and event.get("status") in ("requesting", "compacting"):
            self._reply_is_whole = False
            self.waits.begin(MAIN)
        elif event.get("type") == "result" or event.get("subtype") == "compact_boundary":
            self.waits.end(MAIN)
        elif part == "message_stop":
            # Claude Code also makes this event up when a stream breaks off.
            if self._reply_is_whole:
                self.waits.end(MAIN)
        elif part and part != "ping":
            self._reply_is_whole = part == "message_delta"
            self.waits.progress(MAIN)
        elif event.get("type") == "assistant":
            self.waits.progress(MAIN)
            if mapping(event.get("message")).get("stop_reason"):  # The reply was not streamed.
                self.waits.end(MAIN)

    def _follow_subagent(self, agent: str, event: Event, at: float) -> None:
        """A subagent's reply is reported block by block, and not as it flows."""
        if agent not in self._open_calls or event.get("type") not in ("assistant", "user"):
            return
        if event["type"] == "assistant":
            self.waits.progress(agent, at)
        self._open_calls[agent] |= {block["id"] for block in _blocks(event, "tool_use")}
        self._open_calls[agent] -= {block["tool_use_id"] for block in _blocks(event, "tool_result")}
        if self._open_calls[agent]:
            self.waits.end(agent)
        else:
            self.waits.begin(agent, at)

    def _follow_tools(self, event: Event) -> None:
        """A web search is a request to the API, so time in one is a wait."""
        for block in _blocks(event, "tool_use"):
            self._tool_names[block["id"]] = block["name"]
            if block["name"] == "WebSearch":
                self.waits.begin(block["id"])
        for block in _blocks(event, "tool_result"):
            if self.waits.since(block["tool_use_id"]) is not None:
                self.waits.progress(block["tool_use_id"])
                self.waits.end(block["tool_use_id"])

    def _read_session_file(self, agent: str) -> None:
        """A skill that a slash command forks reports nothing until it ends, except to this file."""
        if not self._home:
            return
        for path in self._home.glob(f".claude/projects/*/*/subagents/agent-{agent}.jsonl"):
            for event in json_objects(line.decode("utf-8", "replace") for line in read_lines(path)):
                if "timestamp" in event:
                    age_s = time.time() - datetime.fromisoformat(event["timestamp"]).timestamp()
                    self._follow_subagent(agent, event, awake_s() - age_s)


def _blocks(event: Event, kind: str) -> list[Event]:
    content = mapping(event.get("message")).get("content")
    if not isinstance(content, list):
        return []
    return [block for block in content if mapping(block).get("type") == kind]
