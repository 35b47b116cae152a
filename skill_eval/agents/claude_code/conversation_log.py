"""Reads a conversation from one of Claude Code's session files."""

import base64
import re
from collections.abc import Iterable
from pathlib import Path

from skill_eval.agents.conversation_log import (
    Action,
    ConversationLog,
    FileRead,
    FileWrite,
    Turn,
    read_command,
    read_rows,
    resolve,
    strip_line_numbers,
)
from skill_eval.agents.tool_rules import EDITORS
from skill_eval.errors import InputError
from skill_eval.models.document import source
from skill_eval.system.json_lines import Event, count, mapping, text_of

_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection", "user-prompt-submit-hook")
_NOT_TYPED = ("<local-command-", "<bash-stdout>", "<bash-stderr>", "<task-notification>", "<teammate-message")
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_SKILL_FOLDER = re.compile(r"Base directory for this skill: (.+)")
_LONGEST_COMMAND_OUTPUT = 29_000
"""Near this many characters, Claude Code cuts what a command printed."""
_LONGEST_WHOLE_READ = 2_000
"""In lines. A subagent's log does not say whether a read was cut, so one of this length may have been."""


def recognizes(row: Event) -> bool:
    return row.get("type") in ("user", "assistant") and isinstance(row.get("message"), dict)


def read_log(path: Path) -> ConversationLog:
    """Raises `InputError`."""
    reader = _Reader(path)
    reader.read(read_rows(path, reader.log.notes))
    if reader.has_subagent_rows and not reader.log.turns:
        raise InputError(
            f"{source(path)}: this is a subagent's log, in which nobody typed. "
            'Name the .jsonl file beside the folder that holds "subagents".'
        )
    return reader.log


class _Reader:
    def __init__(self, path: Path) -> None:
        self.log = ConversationLog("claude-code")
        self.has_subagent_rows = False
        self._subagents = path.with_suffix("") / "subagents"
        self._subagents_read: set[str] = set()
        self._calls: dict[str, tuple[Event, str]] = {}
        """Each tool call by its id, with the folder that it was made in."""
        self._turns_until: dict[str, int] = {}
        """By a row's id, how many turns there were with it."""
        self._command: Turn | None = None
        """A slash command that is a turn only if the model responds, as it does not to /model."""

    def read(self, rows: Iterable[Event]) -> None:
        for row in rows:
            row_id = text_of(row.get("uuid"))
            if row_id in self._turns_until:
                continue
            if row.get("isSidechain"):
                self.has_subagent_rows = True
                self._read_tools(row)
                continue
            self.log.project = self.log.project or resolve(text_of(row.get("cwd")))
            if row.get("type") == "user":
                self._read_user(row)
            elif row.get("type") == "assistant":
                self._read_assistant(row)
            elif row.get("type") == "attachment":
                self._read_attachment(mapping(row.get("attachment")))
            elif row.get("subtype") == "local_command":
                self._command = None
            if row_id:
                self._turns_until[row_id] = len(self.log.turns)
        if self._command and self._command.skills:  # The log ends before the model responds.
            self.log.turns.append(self._command)

    @property
    def _turn(self) -> Turn:
        """What comes before the first request goes to a turn that is not kept."""
        return self._command or (self.log.turns[-1] if self.log.turns else Turn(""))

    def _begin_turn(self, text: str, images: int = 0) -> None:
        self._command = None
        self.log.turns.append(Turn(text, images))

    def _read_user(self, row: Event) -> None:
        blocks = _blocks(mapping(row.get("message")).get("content"))
        text = _typed_text(blocks)
        if any(block.get("type") == "tool_result" for block in blocks):
            self._read_tools(row)
        elif row.get("isCompactSummary"):
            if not self.log.turns:
                self.log.note("The log begins with a summary, so the turns before that are missing.")
        elif row.get("isMeta"):
            if folder := _SKILL_FOLDER.match(text):
                self.log.skill_folders.add(resolve(folder[1]))
                self._turn.skills.append(resolve(folder[1]).rpartition("/")[2])
        elif text.startswith("[Request interrupted by user"):
            self._turn.is_interrupted = True
        elif text.startswith("<local-command-"):
            self._command = None
        elif text.startswith("<bash-input>"):
            self.log.note("Commands that were typed after ! are left out.")
        elif _is_from_person(row) and not text.startswith(_NOT_TYPED):
            self._read_request(row, text, _count_images(blocks))

    def _read_request(self, row: Event, text: str, images: int) -> None:
        if not (text or images):
            return
        # A request that follows on from an earlier row takes back what came between.
        if "parentUuid" in row:
            parent = text_of(row["parentUuid"])
            self.log.rewind(self._turns_until.get(parent, len(self.log.turns)) if parent else 0)
        if text.startswith("<command-") and (name := _COMMAND.search(text)):
            arguments = text.partition("<command-args>")[2].rpartition("</command-args>")[0]
            self._command = Turn(f"/{name[1]} {arguments}".strip(), images)
        else:
            self._begin_turn(text, images)

    def _read_assistant(self, row: Event) -> None:
        message = mapping(row.get("message"))
        # Claude Code writes such a row itself, for an API error or to close a turn that had no answer.
        if message.get("model") == "<synthetic>":
            return
        if self._command:
            self.log.turns.append(self._command)
            self._command = None
        self._turn.has_response = True
        self._turn.reply = _typed_text(_blocks(message.get("content"))) or self._turn.reply
        self._read_tools(row)

    def _read_attachment(self, attachment: Event) -> None:
        if attachment.get("type") == "file":  # Mentioned with @.
            path = resolve(text_of(attachment.get("filename")), self.log.project)
            self._turn.actions.append(
                _read_file(path, mapping(mapping(attachment.get("content")).get("file")))
            )
        elif attachment.get("type") == "queued_command" and _is_from_person(attachment):
            blocks = _blocks(attachment.get("prompt"))
            text = _typed_text(blocks)
            if text and not text.startswith(_NOT_TYPED) and not attachment.get("isMeta"):
                self._begin_turn(text, _count_images(blocks))

    def _read_tools(self, row: Event) -> None:
        for block in _blocks(mapping(row.get("message")).get("content")):
            if block.get("type") == "tool_use":
                folder = resolve(text_of(row.get("cwd"))) or self.log.project
                self._calls[text_of(block.get("id"))] = (block, folder)
            elif block.get("type") == "tool_result" and text_of(block.get("tool_use_id")) in self._calls:
                call, folder = self._calls.pop(text_of(block.get("tool_use_id")))
                self._read_result(call, folder, block, mapping(row.get("toolUseResult")))

    def _read_result(self, call: Event, folder: str, result: Event, details: Event) -> None:
        output = text_of(result.get("content"))
        if result.get("is_error") and output.startswith("The user doesn't want to"):
            self._turn.is_interrupted = True
            if said := _strip_added(output.partition("the user said:")[2]):
                self._begin_turn(said)
            return
        self._turn.actions += _actions_of(call, folder, result, details)
        self._turn.answers += map(text_of, mapping(details.get("answers")).values())
        if call.get("name") == "Skill":
            self._turn.skills.append(text_of(mapping(call.get("input")).get("skill")).rpartition(":")[2])
        if agent := text_of(details.get("agentId")):
            self._read_subagent(agent)

    def _read_subagent(self, agent: str) -> None:
        if agent in self._subagents_read or not re.fullmatch(r"[\w-]{1,100}", agent):
            return
        self._subagents_read.add(agent)
        path = self._subagents / f"agent-{agent}.jsonl"
        if path.is_file():
            for row in read_rows(path, self.log.notes):
                self._read_tools(row)
        else:
            self.log.note(
                "A subagent's log is not beside this one, so the files that it read may be missing."
            )


def _is_from_person(row: Event) -> bool:
    return text_of(mapping(row.get("origin")).get("kind")) in ("", "human")


def _blocks(content: object) -> list[Event]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(map(mapping, content)) if isinstance(content, list) else []


def _count_images(blocks: list[Event]) -> int:
    return sum(block.get("type") in ("image", "document") for block in blocks)


def _typed_text(blocks: list[Event]) -> str:
    texts = [_strip_added(text_of(block.get("text"))) for block in blocks if block.get("type") == "text"]
    return "\n".join(filter(None, texts))


def _strip_added(text: str) -> str:
    """Claude Code adds its own text before or after the person's. A tag in the middle was typed."""
    before = None
    while text != before:
        before = text = text.strip()
        for tag in _ADDED_TAGS:
            if text.startswith(f"<{tag}>") and f"</{tag}>" in text:
                text = text.partition(f"</{tag}>")[2]
            elif text.endswith(f"</{tag}>") and f"\n<{tag}>" in text:
                text = text.rpartition(f"\n<{tag}>")[0]
    return text


def _actions_of(call: Event, folder: str, result: Event, details: Event) -> list[Action]:
    arguments = mapping(call.get("input"))
    output = text_of(result.get("content"))
    if call.get("name") == "Bash":
        printed = text_of(details.get("stdout", output))
        is_cut = len(printed) > _LONGEST_COMMAND_OUTPUT or output.startswith("<persisted-output>")
        # Claude Code trims the last line break.
        whole = None if is_cut or result.get("is_error") else printed and printed + "\n"
        return read_command(text_of(arguments.get("command")), folder, whole, is_trimmed=True)
    path = resolve(text_of(arguments.get("file_path") or arguments.get("notebook_path")), folder)
    if result.get("is_error"):
        return []
    if call.get("name") in EDITORS:
        before = details.get("originalFile")
        is_new = details.get("type") == "create" or output.startswith("File created")
        return [FileWrite(path, is_new, before if isinstance(before, str) else None)]
    if call.get("name") != "Read":
        return []
    if details:
        return [_read_file(path, mapping(details.get("file")))]
    numbered = strip_line_numbers(output)
    if numbered is None:
        return [FileRead(path)]
    first, lines = numbered
    reaches_end = len(lines) < min(count(arguments.get("limit")) or _LONGEST_WHOLE_READ, _LONGEST_WHOLE_READ)
    return [FileRead(path, "\n".join(lines) + ("" if reaches_end else "\n"), first, reaches_end)]


def _read_file(path: str, file: Event) -> FileRead:
    if isinstance(text := file.get("content"), str):
        first = count(file.get("startLine")) or 1
        last = first - 1 + (count(file.get("numLines")) or 0)
        reaches_end = last >= (count(file.get("totalLines")) or 0)
        return FileRead(path, text if reaches_end else text + "\n", first, reaches_end)
    try:
        content = base64.b64decode(text_of(file.get("base64")), validate=True)
    except ValueError:
        return FileRead(path)
    # A large picture is logged as the model got it: smaller, and maybe in another format.
    return FileRead(path, content if len(content) == file.get("originalSize") else None)
