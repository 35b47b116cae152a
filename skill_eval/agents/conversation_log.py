"""A conversation as an agent's own log records it: what was typed, and what the agent saw of each file."""

import json
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from skill_eval.agents import tool_rules
from skill_eval.english import pluralize
from skill_eval.errors import InputError
from skill_eval.models.document import source
from skill_eval.system import shell
from skill_eval.system.json_lines import Event, json_objects

LARGEST_LOG_BYTES = 256 * 1024 * 1024
WHERE_LOGS_ARE = "Claude Code keeps its logs in ~/.claude/projects/, and Codex in ~/.codex/sessions/."

_SHOWING_PROGRAMS = frozenset({"cat", "head", "tail", "nl", "sed"})
_TRIMMED_BLANK_LINES = 3
"""Output that was trimmed may be this much shorter than was asked for, and yet not reach the file's end."""
_LINE_NUMBER = re.compile(r" *(\d+)(?:\t|→|$)")


@dataclass(frozen=True)
class FileRead:
    path: str
    """Absolute, with forward slashes."""
    content: str | bytes | None = None
    """None where the log does not hold it."""
    first_line: int = 1
    reaches_end: bool = True


@dataclass(frozen=True)
class FileWrite:
    path: str
    is_new: bool = False
    before: str | None = None
    """What the file held, where the log says."""


@dataclass(frozen=True)
class CommandRun:
    command: str


Action = FileRead | FileWrite | CommandRun


@dataclass
class Turn:
    """One thing that the person typed, and what the agent then did."""

    text: str
    images: int = 0
    actions: list[Action] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    """The person's answers to questions that the agent asked through a tool."""
    skills: list[str] = field(default_factory=list)
    reply: str = ""
    has_response: bool = False
    is_interrupted: bool = False


@dataclass
class ConversationLog:
    agent: str
    project: str = ""
    """The folder that the conversation began in."""
    turns: list[Turn] = field(default_factory=list)
    skill_folders: set[str] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    """What the log lacks, or holds and `turns` does not."""

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def rewind(self, kept_turns: int) -> None:
        if kept_turns < len(self.turns):
            del self.turns[kept_turns:]
            self.note("The conversation was rewound. The turns that were taken back are left out.")


def read_rows(path: Path, notes: list[str]) -> Iterator[Event]:
    """The log's rows. `notes` is told of the lines that are none. Raises `InputError`."""
    if not path.is_file():
        raise InputError(f"{source(path)}: there is no such file. Name a .jsonl log. {WHERE_LOGS_ARE}")
    damaged = []
    try:
        if path.stat().st_size > LARGEST_LOG_BYTES:
            raise InputError(
                f"{source(path)}: the log is over {LARGEST_LOG_BYTES >> 20} MB. "
                "Copy its lines up to the complaint into another file, and name that."
            )
        with path.open("rb") as file:
            encoding = json.detect_encoding(file.read(4))
        with path.open(encoding=encoding, errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                rows = list(json_objects([line]))
                yield from rows
                if not rows and line.strip():
                    damaged.append(number)
    except OSError as error:
        raise InputError(
            f"{source(path)}: cannot be read: {error.strerror}. Check its permissions."
        ) from None
    if damaged:
        notes.append(
            f"Skipped {pluralize(len(damaged), 'line')} of {path.name} as cut off or damaged, "
            f"from line {damaged[0]:,}. A turn or a file may be missing."
        )


def resolve(path: str, folder: str = "") -> str:
    """A path of the machine that wrote the log, which need not be this one or of its kind."""
    if re.match(r"/?[A-Za-z]:", folder or path):
        path = path.replace("\\", "/")
    if re.match(r"/?[A-Za-z]:/", path):
        path = path.lstrip("/")
    elif not path.startswith(("~", "$")):
        path = posixpath.join(folder, path)
    return posixpath.normpath(path) if path else ""


def strip_line_numbers(text: str) -> tuple[int, list[str]] | None:
    """The first number, and the lines that follow on from it. None if the text has no numbers."""
    first, lines = 0, list[str]()
    for line in text.split("\n"):
        found = _LINE_NUMBER.match(line)
        if not found or (lines and int(found[1][:12]) != first + len(lines)):
            break
        first = first or int(found[1][:12])
        lines.append(line[found.end() :])
    return (first, lines) if lines else None


def read_command(command: str, folder: str, output: str | None, *, is_trimmed: bool = False) -> list[Action]:
    """What a shell command read and wrote. `output` is None if it failed, or if the log has only part of it."""
    line = shell.parse(command)
    steps = []
    reads: list[str] = []
    writes = [(name, f">> {name}" not in command and f">>{name}" not in command) for name in line.written]
    actions: list[Action] = [CommandRun(command)]
    for words in line.commands:
        operands = _operands(words)
        if words[0] == "cd" and operands:
            folder = resolve(operands[0], folder)
            continue
        steps.append(words)
        if words[0] in _SHOWING_PROGRAMS and tool_rules.is_read_only(words):
            reads += [resolve(name, folder) for name in operands]
        writes += _written_by(words)
    shown = None
    is_pipeline = len([step for step in shell.split_steps(command) if not step.startswith("cd ")]) == 1
    if output is not None and len(reads) == 1 and is_pipeline and line.readable and not writes:
        shown = _read_output(reads[0], steps, output, is_trimmed)
    actions += [shown] if shown else map(FileRead, reads)
    return actions + [FileWrite(resolve(name, folder), is_new) for name, is_new in writes]


def _operands(words: list[str]) -> list[str]:
    operands = [word for word in words[1:] if not word.startswith("-")]
    if words[0] in ("head", "tail", "sed"):
        return [word for word in operands if not re.fullmatch(r"[+\d,$]+p?", word)]
    return operands


def _written_by(words: list[str]) -> list[tuple[str, bool]]:
    """The files that a command plainly writes, each with whether it makes the whole of it."""
    operands = _operands(words)
    if words[0] in ("tee", "touch"):
        return [(name, "-a" not in words) for name in operands]
    if words[0] in ("cp", "mv"):
        return [(name, True) for name in operands[-1:]]
    if words[0] in ("sed", "perl") and any(re.match(r"-[a-zE]{0,3}i|--in-place", word) for word in words):
        return [(name, False) for name in operands[1:]]
    if tool_rules.is_read_only(words):
        return []
    pairs = zip(words, words[1:], strict=False)  # noqa: RUF007
    return [(name, True) for option, name in pairs if option in ("-o", "--out", "--output") and "." in name]


def _read_output(path: str, steps: list[list[str]], output: str, is_trimmed: bool) -> FileRead | None:
    """The part of the file that a pipeline printed. None if any step of it may have changed the text."""
    if re.search(r"[*?{$`]", path):  # The shell made one name or several of it.
        return None
    first, most, is_numbered = 1, None, False
    for words in steps:
        options = " ".join(word for word in words if word not in _operands(words))
        lines = re.fullmatch(r"sed -n (\d{1,9}),(\d{1,9}|\$)p", options)
        head = re.fullmatch(r"head(?: -(?:n ?)?(\d{1,9}))?", options)
        if options in ("nl -ba", "cat -n"):
            is_numbered = True
        elif (lines or head) and (first, most) != (1, None):
            return None
        elif lines:
            first = int(lines[1])
            most = None if lines[2] == "$" else int(lines[2]) - first + 1
        elif head:
            most = int(head[1] or 10)
        elif options != "cat":
            return None
    if is_numbered and output:
        numbered = strip_line_numbers(output)
        if numbered is None:
            return None
        output = "".join(f"{line}\n" for line in numbered[1])
    printed = output.count("\n") + (_TRIMMED_BLANK_LINES if is_trimmed and not is_numbered else 0)
    return FileRead(path, output, first, reaches_end=most is None or printed < most)
