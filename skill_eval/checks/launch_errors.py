"""Telling a command that could not start from one that ran and said no, and whose doing that was.

The shell has no channel for this but its exit code and its complaints, so those are what is read.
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
from skill_eval.system.trial_environment import Completed

Trouble = Literal["is not installed", "does not exist", "cannot be executed"]

_NOT_STARTED = (126, 127)
_READ_CHARACTERS = 4000
_GRADER_NAME = re.compile(
    r"(?i)(?<![a-z])(grader?|check(s|er)?|verify|validat(e|or))(?![a-z]).*\.(sh|py|[cm]?js|rb|pl)$"
)
_PLACE = r"(?:line \d+: |\d+: )"
_SHELL = rf"^(?:(?:[^\n:]*/)?(?:ba|da|z)?sh: {_PLACE}?|[^\n:]+: {_PLACE})(?:exec: )?"
_PYTHON_TOOLS = "pytest|mypy|ruff|flake8|pylint|black|coverage|tox|build|pip"
_COMPLAINTS: tuple[tuple[str, Trouble], ...] = (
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
_OWN_SYNTAX_ERROR = rf"^(?:\S*/)?(?:ba|da)?sh: (?:-c: )?{_PLACE}(?:[Ss]yntax error|unexpected EOF).*"
_MISSING_IMPORTS = (
    r"""^  File "{grader}", line .*\n(?:    .*\n)*ModuleNotFoundError: No module named '(\w+)'""",
    r"^Error: Cannot find module '([\w@][^']*)'\nRequire stack:\n- {grader}$",
    r"Cannot find package '([^']+)' imported from {grader}$",
)
_MENDS: dict[Trouble, str] = {
    "is not installed": "Install it, and list it under `requires`",
    "does not exist": "Put a grader beside the case, or name in the prompt what the agent must write",
    "cannot be executed": "Give it a #! line that works here, and chmod +x it",
}


@dataclass(frozen=True)
class _Obstacle:
    what: str
    trouble: Trouble

    def __str__(self) -> str:
        return f"{self.what} {self.trouble}"


def explain_failed_start(command: str, done: Completed, context: CheckContext) -> str | None:
    """Why the command did not start, if that is the agent's doing. Raises `BrokenCaseError` if it is not."""
    if flaw := _flaw_of_the_grader(command, done, context):
        raise BrokenCaseError(f"`{command}` could not start: {flaw}")
    for obstacle in _obstacles(command, done, context.case_dir):
        why = f"could not start: {obstacle}".replace(f"{context.live_trial_env.workspace}{os.sep}", "")
        if _is_the_agents(obstacle, command, context):
            return f"it {why}"
        raise BrokenCaseError(f"`{command}` {why}. {_MENDS[obstacle.trouble]}")
    if done.exit_code not in _NOT_STARTED:
        return None
    if any(_names(command, change.path) for change in context.attempt.changes):
        return f"it exited with {done.exit_code}, which means that a program could not start"
    raise BrokenCaseError(
        f"`{command}` exited with {done.exit_code}, which means that a program could not start. "
        f"Check that it is installed and executable. {context.redactor.text(done.stderr).strip()[-200:]}".strip()
    )


def _flaw_of_the_grader(command: str, done: Completed, context: CheckContext) -> str | None:
    """What stopped the author's own code before it could look at anything."""
    beside, workspace = (
        re.escape(str(path)) for path in (context.case_dir, context.live_trial_env.workspace)
    )
    grader = rf'(?!.*{workspace})[^\n"]*{beside}[^\n:"]*'
    stderr = done.stderr[-_READ_CHARACTERS:]
    syntax = [pattern.format(grader=grader, place=_PLACE) for pattern in _SYNTAX_ERRORS]
    # A second shell may have been handed the agent's text.
    for pattern in (
        syntax if re.search(r"\b(?:ba|da)?sh\b(?<!\.sh)", command) else [*syntax, _OWN_SYNTAX_ERROR]
    ):
        if found := re.search(pattern, stderr, re.MULTILINE):
            return f"{' '.join(found[0].split())}. Fix its syntax"
    for pattern in _MISSING_IMPORTS:
        found = re.search(pattern.format(grader=grader), stderr, re.MULTILINE)
        if found and not _was_to_be_written(found[1], context):
            return f"it cannot import {found[1]}. Install that, or put its folder on the grader's search path"
    return None


def _was_to_be_written(module: str, context: CheckContext) -> bool:
    """Whether a module that a grader imports is the agent's work, and is missing."""
    if any((context.live_trial_env.workspace / name).exists() for name in (module, f"{module}.py")):
        return False
    mentions = "\n".join([context.config.prompt, *(change.path for change in context.attempt.changes)])
    return re.search(rf"(?<![\w.-]){re.escape(module)}(?![\w-])", mentions) is not None


def _obstacles(command: str, done: Completed, case_dir: Path) -> Iterator[_Obstacle]:
    stopped = done.exit_code in _NOT_STARTED
    complaints = done.stderr + ("\n" + done.stdout[-2000:] if stopped or "2>&1" in command else "")
    lines = "\n".join(line for line in complaints.splitlines() if len(line) < 1000)
    for pattern, trouble in _COMPLAINTS:
        for complaint in re.finditer(pattern, lines, re.MULTILINE):
            stopped_a_grader = (
                done.exit_code and trouble == "is not installed" and str(case_dir) in complaint[0]
            )
            # A pipe or a `!` hides the exit code. Then a complaint must be the command's or its grader's.
            if stopped or stopped_a_grader or _names(command, complaint[1]):
                yield _Obstacle(complaint[1], trouble)


def _is_the_agents(obstacle: _Obstacle, command: str, context: CheckContext) -> bool:
    if obstacle.trouble == "is not installed":
        return _is_called_by_the_agents_code(obstacle.what, command, context)
    trial_env = context.live_trial_env
    path = Path(os.path.normpath(trial_env.workspace / obstacle.what))
    is_inside = path.is_relative_to(trial_env.root) or path.is_relative_to(trial_env.root.resolve())
    if not is_inside or path.is_relative_to(trial_env.harness):
        return False
    if any(PurePosixPath(change.path).name == path.name for change in context.attempt.changes):
        return True
    # What is missing was the agent's to write, unless nobody asked for it and it looks like a grader.
    # An installed skill's script is one: held against a variant with no skill, it would make up a gain.
    is_grader = _GRADER_NAME.search(path.name) or re.search(SKILL_FOLDER, path.as_posix())
    return obstacle.trouble == "does not exist" and (
        not is_grader or _names(context.config.prompt, path.name)
    )


def _is_called_by_the_agents_code(program: str, command: str, context: CheckContext) -> bool:
    changes = context.attempt.changes
    if any(PurePosixPath(change.path).name == program for change in changes):
        return True
    if _names(command, program) or CASE_DIR in command:
        return False

    def mentions(digest: str | None) -> bool:
        return _names(decode((digest and context.read_blob(digest)) or b""), program)

    return any(mentions(change.blob) and not mentions(change.before) for change in changes)


def _names(text: str, path: str) -> bool:
    """Whether the last part of `path` is a word of `text`."""
    return re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(path).name)}(?![\w.-])", text) is not None
