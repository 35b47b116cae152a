"""Rebuilds from a log the files that a conversation began with. Only the log is read, and never the disk."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from skill_eval.agents import tool_rules
from skill_eval.agents.conversation_log import Action, CommandRun, ConversationLog, FileRead, FileWrite
from skill_eval.agents.skill_use import AGENT_SKILLS_FOLDER
from skill_eval.authoring.masking import Masker, is_secret_file
from skill_eval.authoring.new_cases import find_path_problem
from skill_eval.english import pluralize
from skill_eval.system import shell
from skill_eval.system.file_names import is_named
from skill_eval.system.redaction import MASK

MOST_FILES = 200
LARGEST_FILE_BYTES = 2 * 1024 * 1024
MOST_BYTES = 20 * 1024 * 1024


class _NotCopiedError(Exception):
    """Its message is the reason."""


@dataclass
class Fixture:
    files: dict[str, bytes] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """By a file's name, how the copy may differ from what the agent found."""
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """The names of the other files that were read, by the reason."""


@dataclass
class _History:
    """What the log shows of one file, until the agent first wrote to it."""

    reads: list[FileRead] = field(default_factory=list)
    write: FileWrite | None = None
    is_read_later: bool = False
    is_named_by_command: bool = False


def learn_secrets(log: ConversationLog, masker: Masker) -> None:
    for turn in log.turns:
        for action in turn.actions:
            if (
                isinstance(action, FileRead)
                and isinstance(action.content, str)
                and is_secret_file(action.path)
            ):
                masker.learn(action.content)


def rebuild_files(log: ConversationLog, turns: int, skill_folder: str, masker: Masker) -> Fixture:
    """Those that the agent read or changed in the first `turns` turns."""
    histories = _follow_files([action for turn in log.turns[:turns] for action in turn.actions])
    skill_folders = {skill_folder, *log.skill_folders} - {log.project}
    fixture = Fixture()
    for path, history in histories.items():
        name = _name_in(log.project, path)
        is_new = history.write and history.write.is_new and not history.reads
        if is_new and not history.is_read_later:
            continue
        try:
            if any(_name_in(folder, path) for folder in skill_folders) or _is_installed(path, skill_folder):
                raise _NotCopiedError("part of a skill")
            if is_new:
                raise _NotCopiedError("written by the agent itself")
            _add_file(fixture, name, history, masker)
        except _NotCopiedError as reason:
            fixture.left_out.setdefault(str(reason), []).append(name or path)

    later = _follow_files([action for turn in log.turns[turns:] for action in turn.actions])
    for path, history in later.items():
        if history.reads and path not in histories and (name := _name_in(log.project, path)):
            fixture.left_out.setdefault("read only after the turn that went wrong", []).append(name)
    return fixture


def _follow_files(actions: Sequence[Action]) -> dict[str, _History]:
    histories: dict[str, _History] = {}
    commands = ""
    for action in actions:
        if isinstance(action, CommandRun):
            if not all(map(tool_rules.is_read_only, shell.parse(action.command).commands)):
                commands += f"{action.command}\n"
            continue
        if action.path not in histories:
            histories[action.path] = _History(is_named_by_command=is_named(action.path, commands))
        history = histories[action.path]
        if isinstance(action, FileWrite):
            history.write = history.write or action
        elif history.write:
            history.is_read_later = True
        else:
            history.reads.append(action)
    return histories


def _name_in(folder: str, path: str) -> str | None:
    if folder and path != folder and PurePosixPath(path).is_relative_to(folder):
        return PurePosixPath(path).relative_to(folder).as_posix()
    return None


def _is_installed(path: str, skill_folder: str) -> bool:
    """The log may come from a machine that keeps the skill in another place."""
    name = re.escape(PurePosixPath(skill_folder).name)
    return re.search(rf"/(?:{AGENT_SKILLS_FOLDER}|skills/{name})/|/{name}/SKILL\.md$", path) is not None


def _add_file(fixture: Fixture, name: str | None, history: _History, masker: Masker) -> None:
    if name is None:
        raise _NotCopiedError("outside the project")
    if is_secret_file(name) or masker.mask(name) != name:
        raise _NotCopiedError("it may hold secrets")
    if len(fixture.files) >= MOST_FILES:
        raise _NotCopiedError(f"past the limit of {MOST_FILES} files")
    if problem := find_path_problem(name, list(fixture.files)):
        raise _NotCopiedError(f"it {problem}")
    content, remarks = _rebuild_content(history)
    if len(content) > LARGEST_FILE_BYTES:
        raise _NotCopiedError(f"over {LARGEST_FILE_BYTES >> 20} MB")
    if isinstance(content, str):
        masked = masker.mask(content)
        if secrets := masked.count(MASK) - content.count(MASK):
            remarks.append(f"{pluralize(secrets, 'secret')} masked")
        content = masked.encode()
    elif masker.finds_secret_in(name, content):
        raise _NotCopiedError("it may hold secrets")
    else:
        remarks.append("not text, so look for secrets in it yourself")
    if len(content) + sum(map(len, fixture.files.values())) > MOST_BYTES:
        raise _NotCopiedError(f"past the limit of {MOST_BYTES >> 20} MB in all")
    if history.is_named_by_command:
        remarks.append("a command had named it before it was read, and may have made or changed it")
    fixture.files[name] = content
    fixture.remarks[name] = remarks


def _rebuild_content(history: _History) -> tuple[str | bytes, list[str]]:
    """From the earliest reads that hold each line."""
    lines: dict[int, str] = {}
    ends = []
    for read in history.reads:
        if isinstance(read.content, bytes):
            return read.content, []
        if read.content is not None:
            shown = re.findall(r"[^\n]*\n|[^\n]+", read.content)
            lines = dict(enumerate(shown, read.first_line)) | lines
            if read.reaches_end:
                ends.append(read.first_line + len(shown) - 1)
    known = 0
    while known + 1 in lines:
        known += 1
    if ends and known >= ends[0]:
        return "".join(lines[number] for number in range(1, ends[0] + 1)), []
    if history.write and history.write.before is not None:
        return history.write.before, []
    if known:
        text = "".join(lines[number] for number in range(1, known + 1))
        return text, [f"only the first {pluralize(known, 'line')}, since the log lacks what follows"]
    if lines:
        raise _NotCopiedError("read only in part")
    raise _NotCopiedError("the log does not hold it as it was")
