"""Commands run in the workspace, yet may name a script that lives beside the case, out of the agent's reach."""

import glob
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from skill_eval.loading.reading.paths import absolute
from skill_eval.models.check import CASE_DIR, Script

_TOKEN = re.compile(
    r"""(?P<heredoc><<-?\s*["']?(?P<end>\w+)["']?.*?\n\s*(?P=end)$)
    |(?P<comment>\#[^\n]*)
    |(?P<word>(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;&|<>()`"'\\])+)
    |(?P<operator>[;&|(`\n>])""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_IN_CASE_DIR = re.compile(rf"""\$\{{?{CASE_DIR}\b\}}?((?:"?/[^\s;&|<>()`"'$*?\[]*)*)""")
_KEYWORDS = frozenset({"!", "if", "then", "else", "elif", "while", "until", "do", "{", "exec", "time", "env"})
# What these are given is text, or a path in the workspace, whatever lies beside the case.
_WORKSPACE_ONLY = frozenset(
    {"test", "[", "[[", "ls", "rm", "mv", "touch", "mkdir", "chmod", "tee", "echo", "printf"}
)
_NEVER_MEANT = re.compile(r"(?i)(readme.*|skill\.md|\.git\w+|evals\.json|eval-config\.ya?ml)")


def script(command: str, folder: Path, in_workspace: Callable[[str], bool] = lambda path: False) -> Script:
    """`command`, with each word that names a file in `folder`, and none in the workspace, pointed there."""
    sources = [_named_part(folder, path) for path in _IN_CASE_DIR.findall(command)]
    program, is_written = "", False

    def point(token: re.Match[str]) -> str:
        nonlocal program, is_written
        word, was_written = token["word"], is_written
        is_written = token["operator"] == ">"
        if token["operator"] and not is_written:
            program = ""
        if not word or was_written or program in _WORKSPACE_ONLY:
            return token[0]
        path = _unquoted(word)
        is_on_path = not program and "/" not in path and "." not in path
        if not program and word not in _KEYWORDS and "=" not in word:
            program = word
        if is_on_path or not _is_beside(folder, path) or in_workspace(path.removeprefix("./")):
            return word
        sources.append(absolute(folder / path))
        return f'"${CASE_DIR}"/{shlex.quote(path.removeprefix("./"))}'

    return Script(run=_TOKEN.sub(point, command), sources=tuple(dict.fromkeys(sources)))


def missing_parts(command: str, folder: Path) -> list[str]:
    """The paths after `$SKILL_EVAL_CASE_DIR` that no name in `folder` even starts with."""
    paths = (path.replace('"', "").lstrip("/") for path in _IN_CASE_DIR.findall(command))
    return [path for path in paths if path and not glob.glob(glob.escape(str(folder / path)) + "*")]  # noqa: PTH207


def _named_part(folder: Path, path: str) -> Path:
    """What `$SKILL_EVAL_CASE_DIR/path` names, or its folder where a wildcard or a space cut it short."""
    named = absolute(folder / path.replace('"', "").lstrip("/"))
    return named if os.path.exists(named) else named.parent  # noqa: PTH110


def _unquoted(word: str) -> str:
    if "$" in word:
        return ""
    return "".join(shlex.split(word)) if re.search(r"""["'\\]""", word) else word


def _is_beside(folder: Path, path: str) -> bool:
    if not path or path.startswith(("/", "-", "~")) or _NEVER_MEANT.fullmatch(path.removeprefix("./")):
        return False
    return os.path.isfile(folder / path)  # noqa: PTH113 (false, and no error, for any odd word)
