"""Commands run in the workspace, yet may name a script that lives beside the case, out of the agent's reach."""

import glob
import os
import re
import shlex
from collections.abc import Callable
from pathlib import Path

from skill_eval.models.document import absolute
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.system import shell

_IN_CASE_DIR = re.compile(rf"""\$\{{?{CASE_DIR}\b\}}?((?:"?/[^\s;&|<>()`"'$*?\[]*)*)""")
_BEFORE_PROGRAM = shell.KEYWORDS | {"exec", "time", "env"}
# What these are given is text, or a path in the workspace, whatever lies beside the case.
_WORKSPACE_ONLY = frozenset(
    {"test", "[", "[[", "ls", "rm", "mv", "touch", "mkdir", "chmod", "tee", "echo", "printf"}
)
_NEVER_A_SCRIPT = re.compile(r"(?i)(readme.*|skill\.md|\.git\w+|evals\.json|eval-config\.ya?ml)")


def script(command: str, folder: Path, in_workspace: Callable[[str], bool] = lambda path: False) -> Script:
    """Rewrites each word of `command` that names a file in `folder`, and none in the workspace, to its full path."""
    sources = [_named_part(folder, path) for path in _IN_CASE_DIR.findall(command)]

    def resolve_word(word: str, is_program: bool) -> str:
        path = shell.unquote(word)
        is_on_path = is_program and "/" not in path and "." not in path
        if "$" in word or is_on_path or not _is_beside(folder, path) or in_workspace(path.removeprefix("./")):
            return word
        sources.append(absolute(folder / path))
        return f'"${CASE_DIR}"/{shlex.quote(path.removeprefix("./"))}'

    run = _rewrite_inputs(command, resolve_word)
    return Script(run=run, sources=tuple(dict.fromkeys(sources)))


def _rewrite_inputs(command: str, rewrite: Callable[[str, bool], str]) -> str:
    """Applies `rewrite(word, is_program)` to each word that may name a file to be read or run."""
    pieces = []
    program = redirect = ""
    for kind, text in shell.tokenize(command):
        piece = text
        if kind == "separator":
            program = ""
        elif kind == "redirect":
            redirect = text
        elif kind == "word":
            piece = shell.rewrite_substitutions(text, lambda inner: _rewrite_inputs(inner, rewrite))
            is_program = not program and not redirect
            if ">" not in redirect and program not in _WORKSPACE_ONLY:
                piece = rewrite(piece, is_program)
            if is_program and text not in _BEFORE_PROGRAM and "=" not in text:
                program = text
            redirect = ""
        pieces.append(piece)
    return "".join(pieces)


def missing_parts(command: str, folder: Path) -> list[str]:
    """The paths after `$SKILL_EVAL_CASE_DIR` that no name in `folder` even starts with."""
    missing = []
    for typed in _IN_CASE_DIR.findall(command):
        path = typed.replace('"', "").lstrip("/")
        if path and not glob.glob(glob.escape(str(folder / path)) + "*"):  # noqa: PTH207
            missing.append(path)
    return missing


def _named_part(folder: Path, path: str) -> Path:
    """What `$SKILL_EVAL_CASE_DIR/path` names, or its folder where a wildcard or a space cut it short."""
    named = absolute(folder / path.replace('"', "").lstrip("/"))
    return named if os.path.exists(named) else named.parent  # noqa: PTH110


def _is_beside(folder: Path, path: str) -> bool:
    if not path or path.startswith(("/", "-", "~")) or _NEVER_A_SCRIPT.fullmatch(path.removeprefix("./")):
        return False
    return os.path.isfile(folder / path)  # noqa: PTH113 (false, and no error, for any odd word)
