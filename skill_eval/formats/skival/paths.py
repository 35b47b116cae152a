"""Rewrites the paths in an eval's commands, which skival runs in the author's folder and a trial runs in a copy."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from skill_eval.models.document import Node, absolute
from skill_eval.models.file_fields import find_path, workspace_path
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.system import shell
from skill_eval.system.files import overlap

_WORK_DIR = "SKIVAL_WORK_DIR"
_PATH = r"""[^\s;&|<>()`"'$*?\[{}]*"""
_REFERENCE = re.compile(
    rf"""\$(?:\{{SKIVAL_(?P<braced>WORK|SUITE)_DIR\}}|SKIVAL_(?P<bare>WORK|SUITE)_DIR\b)(?P<rest>(?:/{_PATH})?)
    |(?<![^\s"'=<(])(?P<above>\.\./{_PATH})""",
    re.VERBOSE,
)
"""A path that starts with one of skival's two variables, or with `../`."""
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd)\s")


@dataclass(frozen=True)
class EvalPaths:
    """The folders that an eval's paths start from."""

    suite_dir: Path
    folder: Path
    """The eval's `dir`, of which the workspace is a copy."""
    isolated: bool
    """Whether skival too would work in a copy."""

    def script(self, command: str) -> Script:
        """`command`, rewritten to find from the workspace what it found from the eval's folder."""
        sources: list[Path] = []

        def rewrite(reference: re.Match[str]) -> str:
            variable, rest = self._resolve(reference)
            if variable is None:
                return reference[0]
            if variable == CASE_DIR:
                sources.extend(self._as_sources(absolute(self.suite_dir / rest.lstrip("/"))))
            return _quote_variable(variable, command, reference.start()) + rest

        run = _REFERENCE.sub(rewrite, command)
        if _WORK_DIR in run:
            run = f'{_WORK_DIR}="$PWD"\n{run}'
        return Script(run=run, sources=tuple(dict.fromkeys(sources)))

    def output_script(self, node: Node) -> Script:
        """A `check_output` command, whose program is looked for from the suite's folder."""
        command = node.words
        program = next(shell.tokenize(command)).text
        if not self._starts_from_suite(program):
            return self.script(command)
        path = find_path(node.with_text(program), "file", self.suite_dir)
        marker = "\0"  # Keeps the program's place while the arguments are rewritten.
        rest = self.script(marker + command.removeprefix(program))
        run = rest.run.replace(marker, f'"${CASE_DIR}"/{program.removeprefix("./")}', 1)
        return Script(run=run, sources=(*self._as_sources(path), *rest.sources))

    def workspace_path(self, node: Node) -> str:
        """A path in the workspace, which may start with one of skival's variables."""
        text = node.words
        reference = _REFERENCE.match(text)
        if reference and not reference["above"]:
            variable, rest = self._resolve(reference)
            if variable != _WORK_DIR:
                raise node.error(f'"{text}" is outside the workspace. Write a path inside the eval\'s "dir".')
            text = f".{rest}{text[reference.end() :]}"
        if "${" in text:
            raise node.error(f'"{text}" holds a variable that trials lack. Write a path in the workspace.')
        return workspace_path(node.with_text(text))

    def exists(self, word: str) -> bool:
        """Whether a word of a command names something, as a path from the eval's folder."""
        return os.path.exists(self.folder / word)  # noqa: PTH110 (no error for an odd word)

    def _starts_from_suite(self, program: str) -> bool:
        """Whether the program is a path from the suite's folder, and not on PATH or in the eval's folder."""
        if not re.fullmatch(_PATH, program) or program.startswith(("/", "~")) or "=" in program:
            return False
        if os.path.isfile(self.suite_dir / program):  # noqa: PTH113 (no error for an odd word)
            return True
        return "/" in program and not os.path.isfile(self.folder / program)  # noqa: PTH113

    def _resolve(self, reference: re.Match[str]) -> tuple[str | None, str]:
        """The variable that a reference starts from in a trial, and the path from there. None leaves it alone."""
        if above := reference["above"]:
            # After a `cd`, `..` may well be inside the workspace.
            if _CHANGES_FOLDER.search(reference.string, 0, reference.start()) or not self.exists(above):
                return None, ""
            folder = Path(os.path.relpath(self.folder, self.suite_dir)).as_posix()
            return CASE_DIR, f"/{folder}/{above}"
        rest = reference["rest"]
        if "WORK" in (reference["braced"], reference["bare"]):
            return _WORK_DIR, rest
        named = absolute(self.suite_dir / rest.lstrip("/"))
        if self.isolated or not named.is_relative_to(self.folder):
            return CASE_DIR, rest
        # With no isolation the agent works in that very folder, so the author means what it left there.
        slash = "/" if rest.endswith("/") else ""
        return _WORK_DIR, f"/{named.relative_to(self.folder).as_posix()}{slash}"

    def _as_sources(self, path: Path) -> list[Path]:
        """A source is left out of the workspace, so nothing that overlaps the eval's folder may be one."""
        return [path] if os.path.exists(path) and not overlap(path, self.folder) else []  # noqa: PTH110


def _quote_variable(variable: str, command: str, position: int) -> str:
    """skival fills in its variables before the shell sees them, so they must expand inside any quotes."""
    for quoted in _QUOTED.finditer(command):
        if quoted.start() < position < quoted.end():
            if quoted[0].startswith('"'):
                return f"${{{variable}}}"
            if quoted[0].startswith("'"):
                return f"'\"${variable}\"'"
    return f'"${variable}"'
