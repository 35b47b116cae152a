"""Telling a command that could not start from one that ran and said no, and whose doing that was.

The shell has no channel for this but its exit code and its complaints, so those are what is read.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Literal

from skill_eval.domain.assertion import CASE_DIR
from skill_eval.errors import BrokenCaseError
from skill_eval.grading.evidence import Evidence
from skill_eval.system.site import Completed

Trouble = Literal["is not installed", "does not exist", "cannot be executed"]

_NOT_STARTED = (126, 127)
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
_MENDS: dict[Trouble, str] = {
    "is not installed": "Install it, and list it under `requires`",
    "does not exist": "Check the path",
    "cannot be executed": "Give it a #! line that works here, and chmod +x it",
}


@dataclass(frozen=True)
class _Obstacle:
    what: str
    trouble: Trouble

    def __str__(self) -> str:
        return f"{self.what} {self.trouble}"


def explain_failed_start(command: str, done: Completed, evidence: Evidence) -> str | None:
    """Why the command did not start, if that is the agent's doing. Raises `BrokenCaseError` if it is not."""
    for obstacle in _obstacles(command, done, evidence.case_dir):
        if _is_the_agents(obstacle, command, evidence):
            return f"it could not start: {obstacle}".replace(f"{evidence.live_site.workspace}{os.sep}", "")
        raise BrokenCaseError(f"`{command}` could not start: {obstacle}. {_MENDS[obstacle.trouble]}")
    if done.exit_code not in _NOT_STARTED:
        return None
    if any(_names(command, change.path) for change in evidence.attempt.changes):
        return f"it exited with {done.exit_code}, which means that a program could not start"
    raise BrokenCaseError(
        f"`{command}` exited with {done.exit_code}, which means that a program could not start. "
        f"Check that it is installed and executable. {done.stderr.strip()[-200:]}".strip()
    )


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


def _is_the_agents(obstacle: _Obstacle, command: str, evidence: Evidence) -> bool:
    if obstacle.trouble == "is not installed":
        return _is_called_by_the_agents_code(obstacle.what, command, evidence)
    site = evidence.live_site
    path = Path(os.path.normpath(site.workspace / obstacle.what))
    if not (path.is_relative_to(site.root) or path.is_relative_to(site.root.resolve())):
        return False
    if any(PurePosixPath(change.path).name == path.name for change in evidence.attempt.changes):
        return True
    # What is missing from the workspace was the agent's to write, unless it is a grader that nobody asked for.
    is_grader = _GRADER_NAME.search(path.name) and not _names(evidence.spec.prompt, path.name)
    return obstacle.trouble == "does not exist" and not is_grader


def _is_called_by_the_agents_code(program: str, command: str, evidence: Evidence) -> bool:
    changes = evidence.attempt.changes
    if any(PurePosixPath(change.path).name == program for change in changes):
        return True
    if _names(command, program) or CASE_DIR in command:
        return False

    def mentions(digest: str | None) -> bool:
        return _names(((digest and evidence.read_blob(digest)) or b"").decode("utf-8", "replace"), program)

    return any(mentions(change.blob) and not mentions(change.before) for change in changes)


def _names(text: str, path: str) -> bool:
    """Whether the last part of `path` is a word of `text`."""
    return re.search(rf"(?<![\w.-]){re.escape(PurePosixPath(path).name)}(?![\w.-])", text) is not None
