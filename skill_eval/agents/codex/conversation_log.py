"""Reads a conversation from one of Codex's session files."""

import re
import shlex
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skill_eval.agents.conversation_log import (
    ConversationLog,
    FileRead,
    FileWrite,
    Turn,
    read_command,
    read_rows,
    resolve,
)
from skill_eval.errors import InputError
from skill_eval.models.document import source
from skill_eval.system.json_lines import Event, count, mapping, text_of

_INJECTED_SKILL = re.compile(r"<skill>\s*<name>[^<]*</name>\s*<path>([^<]*)</path>")
_CUT = re.compile(r"output truncated for persistence|\d (?:tokens|chars|bytes) (?:truncated|omitted)")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


def recognizes(row: Event) -> bool:
    is_known = row.get("type") in ("session_meta", "turn_context", "event_msg", "response_item")
    return is_known and isinstance(row.get("payload"), dict)


def read_log(path: Path) -> ConversationLog:
    """Goes by the events, which hold what was typed apart from what Codex added. Raises `InputError`."""
    log = ConversationLog("codex")
    for row in read_rows(path, log.notes):
        payload = mapping(row.get("payload"))
        if row.get("type") in ("session_meta", "turn_context"):
            if "subagent" in mapping(payload.get("source")):
                raise InputError(
                    f"{source(path)}: this is a subagent's log, in which nobody typed. "
                    "Name the log of the conversation that started it."
                )
            log.project = log.project or resolve(text_of(payload.get("cwd")))
        elif row.get("type") == "event_msg":
            _read_event(log, payload)
        elif row.get("type") == "response_item" and log.turns:
            _read_response_item(log, payload)
        elif row.get("type") == "compacted" and not log.turns:
            log.note("The log begins with a summary, so the turns before that are missing.")
    return log


def _read_event(log: ConversationLog, event: Event) -> None:
    item = mapping(event.get("item")) if event.get("type") == "item_completed" else {}
    if item.get("type") == "UserMessage":
        parts = list(map(mapping, _entries(item.get("content"))))
        text = text_of([part.get("text") for part in parts])
        _begin_turn(log, text, sum("image" in text_of(part.get("type")) for part in parts))
    elif event.get("type") == "user_message":  # As a session that is not paginated has it.
        images = [*_entries(event.get("images")), *_entries(event.get("local_images"))]
        _begin_turn(log, text_of(event.get("message")), len(images))
        log.note("This log does not list commands with their output, so no file can be copied from it.")
    elif event.get("type") == "thread_rolled_back":
        log.rewind(max(0, len(log.turns) - (count(event.get("num_turns")) or 0)))
    elif log.turns and event.get("type") == "turn_aborted":
        log.turns[-1].is_interrupted = True
    elif log.turns:
        _read_item(log, log.turns[-1], item)


def _begin_turn(log: ConversationLog, text: str, images: int) -> None:
    if text.startswith("# ") and _AFTER_EDITOR_CONTEXT in text:
        text = text.partition(_AFTER_EDITOR_CONTEXT)[2]
    if text.strip() or images:
        log.turns.append(Turn(text.strip(), images))


def _read_item(log: ConversationLog, turn: Turn, item: Event) -> None:
    if item.get("type") == "CommandExecution":
        _read_command(log, turn, item)
    elif item.get("type") == "ImageView":
        turn.actions.append(FileRead(_path_of(item.get("path"), log.project)))
    elif item.get("type") == "FileChange" and item.get("status") == "completed":
        for name, value in mapping(item.get("changes")).items():
            change = mapping(value)
            before = text_of(change.get("content")) if change.get("type") == "delete" else None
            turn.actions.append(FileWrite(resolve(name, log.project), change.get("type") == "add", before))
            if moved_to := text_of(change.get("move_path")):
                turn.actions.append(FileWrite(resolve(moved_to, log.project), is_new=True))


def _read_command(log: ConversationLog, turn: Turn, item: Event) -> None:
    if item.get("source") == "user_shell":
        log.note("Commands that were typed after ! are left out.")
        return
    words = list(map(text_of, _entries(item.get("command"))))
    command = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    output = text_of(item.get("aggregated_output"))
    is_whole = item.get("exit_code") == 0 and not _CUT.search(output)
    actions = read_command(command, _path_of(item.get("cwd"), log.project), output if is_whole else None)
    turn.actions += actions
    for action in actions:
        if isinstance(action, FileRead):
            _note_skill(log, turn, action.path)


def _read_response_item(log: ConversationLog, item: Event) -> None:
    turn = log.turns[-1]
    if item.get("role") == "assistant":
        turn.reply = text_of(item.get("content"))
        turn.has_response = True
    elif item.get("role") == "user":
        if skill := _INJECTED_SKILL.match(text_of(item.get("content"))):
            _note_skill(log, turn, resolve(skill[1], log.project))
    elif text_of(item.get("type")).endswith("_call"):
        turn.has_response = True
        if item.get("name") == "spawn_agent":
            log.note("A subagent has a log of its own, so the files that it read are missing.")


def _note_skill(log: ConversationLog, turn: Turn, path: str) -> None:
    """Codex loads a skill by reading its file."""
    folder, _, name = path.rpartition("/")
    if name == "SKILL.md" and "/skills/" in path:
        log.skill_folders.add(folder)
        turn.skills.append(folder.rpartition("/")[2])


def _path_of(value: object, project: str) -> str:
    text = text_of(value)
    return resolve(unquote(urlsplit(text).path) if text.startswith("file:///") else text, project)


def _entries(value: object) -> list[object]:
    return value if isinstance(value, list) else []
