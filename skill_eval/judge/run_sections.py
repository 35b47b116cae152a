"""The sections of the judge's record that show what was said and done, in order."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from skill_eval.agents import tool_rules
from skill_eval.checks.context import CheckContext
from skill_eval.judge.blinding import blind_events
from skill_eval.judge.truncation import SMALL_SECTION, InputSection, Share
from skill_eval.models.transcript import Message, ToolCall
from skill_eval.system import shell
from skill_eval.system.file_names import find_file_names, is_named

_LONGEST_REPEATED_FILE = 200
_LONGEST_PATH = 300
_DELEGATING_TOOLS = ("agent", "task")
_LAUNCHERS = ("-m", "npx", "run", "exec")
_EVERYDAY_WORDS = frozenset(
    {"cat", "echo", "find", "head", "less", "more", "set", "sort", "tail", "test", "which"}
)
"""Programs that a criterion seldom means when it has the word."""


def run_sections(
    context: CheckContext, wanted: str, written_texts: Mapping[str, str], *, blind: bool
) -> Iterator[InputSection]:
    attempt, transcript = context.attempt, context.transcript
    if attempt.inputs and attempt.inputs.system_prompt:
        yield InputSection("system prompt", attempt.inputs.system_prompt, Share.MESSAGES)
    events = list(blind_events(transcript.events, context.config) if blind else transcript.events)
    last_reply = _find_last_reply(events)
    has_subagent = any(call.by_subagent for call in transcript.tool_calls)
    for index, event in enumerate(events):
        if isinstance(event, Message) and event.role == "user":
            yield InputSection("user", event.text, Share.MESSAGES)
        elif isinstance(event, Message):
            title = "agent (last reply)" if index == last_reply else "agent"
            yield InputSection(title, event.text, Share.MESSAGES, is_reply=True)
        else:
            name = event.name + (_whose(event) if has_subagent else "")
            share = Share.NAMED if _is_named(event, wanted) else Share.UNNAMED
            yield InputSection(f"tool call: {name}", _arguments(event, written_texts), share)
            yield InputSection(f"tool {_outcome(event)}: {name}", event.result, share)
    for note in _notes_on_gaps(context):
        yield InputSection("note", note, Share.MESSAGES)
    if attempt.mock_calls:
        calls = "\n".join(" ".join((call.command, *call.args)) for call in attempt.mock_calls)
        yield InputSection("calls that reached mock commands", calls, Share.UNNAMED)


def _find_last_reply(events: Sequence[Message | ToolCall]) -> int | None:
    last = None
    for index, event in enumerate(events):
        if isinstance(event, Message) and event.role == "assistant":
            last = index
    return last


def _notes_on_gaps(context: CheckContext) -> Iterator[str]:
    if not context.transcript.shows_tool_calls:
        yield "This agent does not show its tool calls."
    calls = context.transcript.tool_calls
    if all(call.by_subagent is None for call in calls) and any(
        call.name.lower() in _DELEGATING_TOOLS for call in calls
    ):
        yield "This record does not tell a subagent's calls from the main agent's, and may lack them."
    if context.attempt.inputs is None:
        yield "If this run had a system prompt, it was not recorded and is not shown."


def _whose(call: ToolCall) -> str:
    """An agent that marks any call marks all those of its subagents."""
    return " (by a subagent)" if call.by_subagent else " (by the main agent)"


def _is_named(call: ToolCall, wanted: str) -> bool:
    """Whether `wanted` names a program that the call runs, a file that it is about, or its MCP tool."""
    if len(call.result) <= SMALL_SECTION and len(str(call.input)) <= SMALL_SECTION:
        return False  # It needs no more room.
    subject = tool_rules.subject(call)
    if call.name.startswith("mcp__"):
        return is_named(call.name, wanted) or is_named(call.name.rpartition("__")[2], wanted)
    if call.name != "Bash":
        return bool(subject) and is_named(subject, wanted)
    for words in shell.parse(subject).commands:
        # A program may be started by another, as in `python -m pytest` and `npx eslint`.
        programs = [words[0], *(word for before, word in pairwise(words) if before in _LAUNCHERS)]
        for program in map(posixpath.basename, programs):
            if program not in _EVERYDAY_WORDS and is_named(program, wanted):
                return True
        if any(
            is_named(path, wanted) for word in words[1:] for path in find_file_names(word[:_LONGEST_PATH])
        ):
            return True
    return False


def _outcome(call: ToolCall) -> str:
    if call.refused:
        return "refused"
    return "failed" if call.failed else "result"


def _arguments(call: ToolCall, written_texts: Mapping[str, str]) -> str:
    """Texts are given as written and not as JSON, so that code can be read and quoted."""
    arguments = dict(call.input)
    written = written_texts.get(str(arguments.get("file_path")), "")
    # Otherwise every written file would be paid for twice.
    if len(written) > _LONGEST_REPEATED_FILE and arguments.get("content") == written:
        arguments["content"] = "(the text of this file, as shown below)"
    return "\n".join(
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in arguments.items()
    )
