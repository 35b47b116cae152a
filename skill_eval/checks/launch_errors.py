"""Tells a command that could not start from one that ran and failed, and decides whose fault that was.

The shell reports this only through its exit code and its error messages, so those are parsed.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from skill_eval.agents.skill_use import SKILL_FOLDER
from skill_eval.checks.context import CheckContext
from skill_eval.errors import BrokenCaseError
from skill_eval.models.script import CASE_DIR
from skill_eval.system.text import decode
from skill_eval.system.trial_environment import CommandResult

Cause = Literal["is not installed", "does not exist", "cannot be executed"]

_NOT_STARTED = (126, 127)
_READ_CHARACTERS = 4000
_GRADER_NAME = re.compile(
    r"(?i)(?<![a-z])(grader?|check(s|er)?|verify|validat(e|or))(?![a-z]).*\.(sh|py|[cm]?js|rb|pl)$"
)
_LINE_NUMBER = r"(?:line \d+: |\d+: )"
_SHELL = rf"^(?:(?:[^\n:]*/)?(?:ba|da|z)?sh: {_LINE_NUMBER}?|[^\n:]+: {_LINE_NUMBER})(?:exec: )?"
_PYTHON_TOOLS = "pytest|mypy|ruff|flake8|pylint|black|coverage|tox|build|pip"
_ERROR_PATTERNS: tuple[tuple[str, Cause], ...] = (
    (_SHELL + r"([^\s:/]+): (?:command )?not found$", "is not installed"),
    (
        r"^(?:\S*/)?(?:env|xargs|timeout): [^\n:]*?([\w.+-]+)\W?: No such file or directory$",
        "is not installed",
    ),
    (rf"^\S*python[\d.]*: No module named ({_PYTHON_TOOLS})$", "is not installed"),
    (_SHELL + r"(?:cd: )?([^\n:]+): (?:not found|No such file or directory)$", "does not exist"),
    (_SHELL + r"cannot open ([^\n:]+): No such file", "does not exist"),
    (r"^\S+: can't open file '(.+)': \[Errno 2\]", "does not exist"),
    (r"^Error: Cannot find module '(/.+)'$", "does not exist"),
    (r"^\S*ruby: No such file or directory -- (.+) \(LoadError\)$", "does not exist"),
    (r"^Can't open perl script \"(.+)\": No such file", "does not exist"),
    (_SHELL + r"([^\n:]+): (?:Permission denied|Is a directory)$", "cannot be executed"),
    (_SHELL + r"([^\n:]+): (?:cannot execute|.*bad interpreter)", "cannot be executed"),
)
_SYNTAX_ERRORS = (
    r"^{grader}: {place}(?:[Ss]yntax error|unexpected EOF).*",
    r'^  File "{grader}", line \d+\n(?:    .*\n)*(?:Syntax|Indentation|Tab)Error: .*',
    r"^{grader}:\d+\n(?:.*\n){{1,3}}SyntaxError: .*",
)
_OWN_SYNTAX_ERROR = rf"^(?:\S*/)?(?:ba|da)?sh: (?:-c: )?{_LINE_NUMBER}(?:[Ss]yntax error|unexpected EOF).*"
_MISSING_IMPORTS = (
    r"""^  File "{grader}", line .*\n(?:    .*\n)*ModuleNotFoundError: No module named '(\w+)'""",
    r"^Error: Cannot find module '([\w@][^']*)'\nRequire stack:\n- {grader}$",
    r"Cannot find package '([^']+)' imported from {grader}$",
)
_FIXES: dict[Cause, str] = {
    "is not installed": "Install it, and list it under `requires`",
    "does not exist": "Put a grader beside the case, or name in the prompt what the agent must write",
    "cannot be executed": "Give it a #! line that works here, and chmod +x it",
}


@dataclass(frozen=True)
class _LaunchError:
    name: str
    """The program or file."""
    cause: Cause

    def __str__(self) -> str:
        return f"{self.name} {self.cause}"


def explain_failed_start(command: str, done: CommandResult, context: CheckContext) -> str | None:
    """Why the command did not start, if that is the agent's doing. Raises `BrokenCaseError` if it is not."""
    if fault := _find_grader_fault(command, done, context):
        raise BrokenCaseError(f"`{command}` could not start: {fault}")
    for error in _find_launch_errors(command, done, context.case_dir):
        why = f"could not start: {error}".replace(f"{context.live_trial_env.workspace}{os.sep}", "")
        if _is_agents_fault(error, command, context):
            return f"it {why}"
        raise BrokenCaseError(f"`{command}` {why}. {_FIXES[error.cause]}")
    if done.exit_code not in _NOT_STARTED:
        return None
    if any(_mentions_name(command, change.path) for change in context.attempt.changes):
        return f"it exited with {done.exit_code}, which means that a program could not start"
    raise BrokenCaseError(
        f"`{command}` exited with {done.exit_code}, which means that a program could not start. "
        f"Check that it is installed and executable. {context.redactor.text(done.stderr).strip()[-200:]}".strip()
    )


def _find_grader_fault(command: str, done: CommandResult, context: CheckContext) -> str | None:
    """What stopped the author's own code before it could look at anything."""
    beside, workspace = (
        re.escape(str(path)) for path in (context.case_dir, context.live_trial_env.workspace)
    )
    grader = rf'(?!.*{workspace})[^\n"]*{beside}[^\n:"]*'
    stderr = done.stderr[-_READ_CHARACTERS:]
    syntax_errors = [pattern.format(grader=grader, place=_LINE_NUMBER) for pattern in _SYNTAX_ERRORS]
    # If the command starts a second shell, that shell's syntax error may be in the agent's text.
    if not re.search(r"\b(?:ba|da)?sh\b(?<!\.sh)", command):
        syntax_errors.append(_OWN_SYNTAX_ERROR)
    for pattern in syntax_errors:
        if found := re.search(pattern, stderr, re.MULTILINE):
            return f"{' '.join(found[0].split())}. Fix its syntax"
    for pattern in _MISSING_IMPORTS:
        found = re.search(pattern.format(grader=grader), stderr, re.MULTILINE)
        if found and not _is_agents_missing_module(found[1], context):
            return f"it cannot import {found[1]}. Install that, or put its folder on the grader's search path"
    return None


def _is_agents_missing_module(module: str, context: CheckContext) -> bool:
    """Whether a module that a grader imports is the agent's work, and is missing."""
    if any((context.live_trial_env.workspace / name).exists() for name in (module, f"{module}.py")):
        return False
    mentions = "\n".join([context.config.prompt, *(change.path for change in context.attempt.changes)])
    return re.search(rf"(?<![\w.-]){re.escape(module)}(?![\w-])", mentions) is not None


def _find_launch_errors(command: str, done: CommandResult, case_dir: Path) -> Iterator[_LaunchError]:
    stopped = done.exit_code in _NOT_STARTED
    messages = done.stderr
    if stopped or "2>&1" in command:
        messages += "\n" + done.stdout[-2000:]
    lines = "\n".join(line for line in messages.splitlines() if len(line) < 1000)
    for pattern, cause in _ERROR_PATTERNS:
        for message in re.finditer(pattern, lines, re.MULTILINE):
            stopped_a_grader = done.exit_code and cause == "is not installed" and str(case_dir) in message[0]
            # A pipe or a `!` hides the exit code. Then a message must be the command's or its grader's.
            if stopped or stopped_a_grader or _mentions_name(command, message[1]):
                yield _LaunchError(message[1], cause)


def _is_agents_fault(error: _LaunchError, command: str, context: CheckContext) -> bool:
    if error.cause == "is not installed":
        return _is_called_by_agents_code(error.name, command, context)
    trial_env = context.live_trial_env
    path = Path(os.path.normpath(trial_env.workspace / error.name))
    is_inside = path.is_relative_to(trial_env.root) or path.is_relative_to(trial_env.root.resolve())
    if not is_inside or path.is_relative_to(trial_env.harness):
        return False
    if any(PurePosixPath(change.path).name == path.name for change in context.attempt.changes):
        return True
    if error.cause != "does not exist":
        return False
    # What is missing was the agent's to write, unless nobody asked for it and it looks like a grader.
    # An installed skill's script is one: failing a variant with no skill for it would invent a gain.
    is_grader = _GRADER_NAME.search(path.name) or re.search(SKILL_FOLDER, path.as_posix())
    return not is_grader or _mentions_name(context.config.prompt, path.name)


def _is_called_by_agents_code(program: str, command: str, context: CheckContext) -> bool:
    changes = context.attempt.changes
    if any(PurePosixPath(change.path).name == program for change in changes):
        return True
    if _mentions_name(command, program) or CASE_DIR in command:
        return False

    def mentions(digest: str | None) -> bool:
        content = context.read_blob(digest) if digest else None
        return _mentions_name(decode(content or b""), program)

    return any(mentions(change.blob) and not mentions(change.before) for change in changes)


def _mentions_name(text: str, path: str) -> bool:
    """Whether the last part of `path` is a word of `text`."""
    return re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(path).name)}(?![\w.-])", text) is not None
