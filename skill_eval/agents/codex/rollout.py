"""Follows Codex's session files. They hold what its output leaves out: skills, and where a command ran."""

import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from skill_eval.agents.silence import ApiWaits
from skill_eval.models.transcript import Usage
from skill_eval.system.json_lines import Event, EventLimit, count, json_objects, mapping, read_lines, text_of

_LISTED = re.compile(
    r"^- \S.*?: ?(?P<description>.*?) ?\(file: .*?(?P<folder>[^/\\]+)[/\\]SKILL\.md\)$", re.M
)
_CALLS = ("function_call", "custom_tool_call")
_CALL_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_INJECTED = re.compile(r"<skill>\s*<name>.*?</name>\s*<path>.*?([^/\\]+)[/\\]SKILL\.md</path>")


@dataclass(frozen=True)
class CallResult:
    result: str
    failed: bool
    folder: str | None = None


class Rollout:
    def __init__(self, codex_home: Path) -> None:
        self._folder = codex_home / "sessions"
        self._read_to: dict[Path, int] = {}
        self._usages: list[Usage] = []
        self.listed: dict[str, str] = {}
        """The description that the model was given, by the skill's folder."""
        self.injected: list[str] = []
        """Skills that a mention in the prompt loaded."""
        self.outcomes: dict[str, CallResult] = {}
        """By call id, for the commands and patches that ran."""
        self.replies: dict[str, str] = {}
        """By call id, what the model was told."""
        self.model: str | None = None
        self.waits = ApiWaits()
        self.errors: list[str] = []
        """Why a turn failed. For a sub-agent, Codex's output does not say."""
        self.finished_requests = 0
        """Those whose tool calls have all ended. The hook may hear of a call only after its request was counted."""
        self._open_calls: dict[Path, set[str]] = {}
        self._limit = EventLimit()

    @property
    def requests(self) -> int:
        return len(self._usages)

    @property
    def usage(self) -> Usage:
        return Usage.total(self._usages) if self._usages else Usage()

    def read_new_lines(self) -> None:
        """Read the whole lines that are new. Each sub-agent has a file of its own."""
        for path in sorted(self._folder.rglob("rollout-*.jsonl")):
            for line in read_lines(path, self._read_to.setdefault(path, 0)):
                if not line.endswith(b"\n"):
                    break
                self._read_to[path] += len(line)
                for record in json_objects([line.decode("utf-8", "replace")]):
                    self._note(record.get("type"), mapping(record.get("payload")))
                    self._follow_requests(path, mapping(record.get("payload")))
                    if not any(self._open_calls.values()):
                        self.finished_requests = self.requests

    def _follow_requests(self, thread: Path, payload: Event) -> None:
        """From the start of a turn to its end, a thread waits for the API whenever it runs no tool."""
        kind = text_of(payload.get("type"))
        if kind == "task_started":
            self._open_calls[thread] = set()
            self.waits.begin(thread)
        elif kind in ("task_complete", "turn_aborted"):
            self._open_calls.pop(thread, None)
            self.waits.end(thread)
            if error := mapping(payload.get("error")):
                self.errors.append(text_of(error.get("message")))
        elif thread in self._open_calls:
            self._follow_turn(thread, kind, payload)

    def _follow_turn(self, thread: Path, kind: str, payload: Event) -> None:
        open_calls = self._open_calls[thread]
        call = text_of(payload.get("call_id"))
        is_reply = kind in ("reasoning", "web_search_call") or payload.get("role") == "assistant"
        if kind in _CALLS:
            open_calls.add(call)
            self.waits.progress(thread)
            self.waits.end(thread)
        elif kind in _CALL_OUTPUTS:
            open_calls.discard(call)
            if not open_calls:
                self.waits.begin(thread)
        elif is_reply and not open_calls:
            self.waits.progress(thread)

    def _note(self, kind: object, payload: Event) -> None:
        if kind == "turn_context":
            self.model = self.model or text_of(payload.get("model")) or None
        elif kind == "token_usage_record":
            self._usages.append(_usage_of(mapping(payload.get("usage"))))
        elif payload.get("type") == "message" and payload.get("role") != "assistant":
            self._note_skills(text_of(payload.get("content")))
        elif payload.get("type") in _CALL_OUTPUTS:
            reply = text_of(payload.get("output"))
            self.replies[text_of(payload.get("call_id"))] = reply
            self._limit.count(len(reply))
        elif payload.get("type") == "item_completed":
            self._note_item(mapping(payload.get("item")))

    def _note_skills(self, text: str) -> None:
        if injected := _INJECTED.match(text):
            self.injected.append(injected[1])
        elif "<skills_instructions>" in text:
            self.listed |= {found["folder"]: found["description"] for found in _LISTED.finditer(text)}

    def _note_item(self, item: Event) -> None:
        if item.get("type") in ("CommandExecution", "FileChange"):
            output = "".join(text_of(item.get(key)) for key in ("stdout", "stderr"))
            output = text_of(item.get("aggregated_output")) or output
            self._limit.count(len(output))
            self.outcomes[text_of(item.get("id"))] = CallResult(
                result=output,
                failed=item.get("status") != "completed",
                folder=url2pathname(urlsplit(text_of(item.get("cwd"))).path) or None,
            )


def _usage_of(tokens: Event) -> Usage:
    """Codex counts cached tokens among the input, and reports no cost."""
    total = count(tokens.get("input_tokens"))
    read = count(tokens.get("cached_input_tokens"))
    written = count(tokens.get("cache_write_input_tokens"))
    return Usage(
        input_tokens=None if total is None else max(0, total - (read or 0) - (written or 0)),
        output_tokens=count(tokens.get("output_tokens")),
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
