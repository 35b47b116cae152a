"""skival runs commands in the author's folder, and a trial runs them in a copy. Paths must mean the same in both."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from skill_eval.loading.reading import Node, absolute, existing, workspace_path
from skill_eval.loading.reading.read import words
from skill_eval.models.script import CASE_DIR, Script
from skill_eval.system import shell

_WORK_DIR = "SKIVAL_WORK_DIR"
_PATH = r"""[^\s;&|<>()`"'$*?\[{}]*"""
_REFERENCE = re.compile(
    rf"""\$(?:\{{SKIVAL_(?P<braced>WORK|SUITE)_DIR\}}|SKIVAL_(?P<bare>WORK|SUITE)_DIR\b)(?P<rest>(?:/{_PATH})?)
    |(?<![^\s"'=<(])(?P<above>\.\./{_PATH})""",
    re.VERBOSE,
)
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd)\s")
_RESTORING = re.compile(r"git (checkout( HEAD)? \.|restore \.|reset( HEAD)?|clean( \.)?|stash)")


@dataclass(frozen=True)
class Place:
    suite_dir: Path
    folder: Path
    """The eval's `dir`, of which the workspace is a copy."""
    isolated: bool

    def script(self, command: str) -> Script:
        sources: list[Path] = []

        def point(found: re.Match[str]) -> str:
            variable, rest = self._target(found)
            if variable is None:
                return found[0]
            if variable == CASE_DIR:
                sources.extend(self._sources(absolute(self.suite_dir / rest.lstrip("/"))))
            return _spelled(variable, command, found.start()) + rest

        run = _REFERENCE.sub(point, command)
        prefix = f'{_WORK_DIR}="$PWD"\n' if _WORK_DIR in run else ""
        return Script(run=prefix + run, sources=tuple(dict.fromkeys(sources)))

    def output_script(self, node: Node) -> Script:
        """A `check_output` command, whose program is looked for from the suite's folder."""
        command = words(node)
        program = next(shell.tokenize(command)).text
        is_relative = (
            re.fullmatch(_PATH, program) and not program.startswith(("/", "~")) and "=" not in program
        )
        is_beside = os.path.isfile(self.suite_dir / program)  # noqa: PTH113 (no error for an odd word)
        if not is_relative or not (is_beside or "/" in program):
            return self.script(command)
        if not is_beside and os.path.isfile(self.folder / program):  # noqa: PTH113
            return self.script(command)
        path = existing("file", self.suite_dir)(Node(program, node.document, node.line, key=node.key))
        marker = "\0"
        rest = self.script(marker + command.removeprefix(program))
        run = rest.run.replace(marker, f'"${CASE_DIR}"/{program.removeprefix("./")}', 1)
        return Script(run=run, sources=(*self._sources(path), *rest.sources))

    def path(self, node: Node) -> str:
        """A path in the workspace, which may start with one of skival's variables."""
        text = words(node)
        found = _REFERENCE.match(text)
        if found and not found["above"]:
            variable, rest = self._target(found)
            if variable != _WORK_DIR:
                raise node.error(f'"{text}" is outside the workspace. Write a path inside the eval\'s "dir".')
            text = f".{rest}{text[found.end() :]}"
        if "${" in text:
            raise node.error(f'"{text}" holds a variable that trials lack. Write a path in the workspace.')
        return workspace_path(Node(text, node.document, node.line, key=node.key))

    def _target(self, found: re.Match[str]) -> tuple[str | None, str]:
        """The variable that a reference starts from, and the path from there."""
        if above := found["above"]:
            if _CHANGES_FOLDER.search(found.string, 0, found.start()) or not self._names_something(above):
                return None, ""
            return CASE_DIR, f"/{Path(os.path.relpath(self.folder, self.suite_dir)).as_posix()}/{above}"
        rest = found["rest"]
        if "WORK" in (found["braced"], found["bare"]):
            return _WORK_DIR, rest
        named = absolute(self.suite_dir / rest.lstrip("/"))
        if self.isolated or not named.is_relative_to(self.folder):
            return CASE_DIR, rest
        # With no isolation the agent works in that very folder, so the author means what it left there.
        return _WORK_DIR, f"/{named.relative_to(self.folder).as_posix()}" + "/" * rest.endswith("/")

    def _names_something(self, path: str) -> bool:
        return os.path.exists(self.folder / path)  # noqa: PTH110 (no error for an odd word)

    def _sources(self, path: Path) -> list[Path]:
        """What is in the eval's folder, or holds it, is part of the fixture and has to stay there."""
        overlaps = path.is_relative_to(self.folder) or self.folder.is_relative_to(path)
        return [path] if os.path.exists(path) and not overlaps else []  # noqa: PTH110


def _spelled(variable: str, command: str, position: int) -> str:
    """skival fills in its variables before the shell sees them, so they expand inside any quotes."""
    quote = next(
        (text[0][0] for text in _QUOTED.finditer(command) if text.start() < position < text.end()), ""
    )
    return {'"': f"${{{variable}}}", "'": f"'\"${variable}\"'"}.get(quote, f'"${variable}"')


def only_restores_files(hook: str) -> bool:
    """Whether a hook just asks git for the folder as it was. A fresh copy is that, and has no repository to ask."""
    commands = (
        [word for word in command if not word.startswith("-")] for command in shell.parse(hook).commands
    )
    return all(_RESTORING.fullmatch(" ".join(command)) for command in commands)
