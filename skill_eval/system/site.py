"""The sealed place where one trial happens: its folders, its environment and its processes."""

import collections
import contextlib
import os
import shutil
import threading
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

from skill_eval.system.process import Clock, Process, end_processes

_MARKER = "SKILL_EVAL_TRIAL"
_KEPT_STDOUT_CHARACTERS = 8 * 1024 * 1024
_GIT_CONFIG = "[user]\nname = skill-eval\nemail = trial@skill-eval.invalid\n"


@dataclass(frozen=True)
class Completed:
    exit_code: int | None
    """None if it ran out of time."""
    stdout: str
    stderr: str


class Enclosure(Protocol):
    """Runs a site's programs somewhere other than the host, with the site's folders at the same paths."""

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> tuple[list[str], dict[str, str]]:
        """The host command and environment that run `argv` inside."""

    def confirm(self, exit_code: int | None) -> None:
        """Raises `TrialError` if it was the enclosure, and not the program in it, that ended this way."""

    def close(self) -> None: ...


class Site:
    def __init__(self, root: Path, env: Mapping[str, str], cancelled: threading.Event | None = None) -> None:
        self.root = root
        self.home = root / "home"
        # Claude Code looks for skills in each parent folder up to the home, so the search ends here.
        self.workspace = self.home / "workspace"
        self.tmp = root / "tmp"
        self.harness = root / "harness"
        """For the harness's own files: settings, mocks, logs."""
        for folder in (self.home, self.workspace, self.tmp, self.harness):
            folder.mkdir(parents=True, exist_ok=True)
        (self.home / ".gitconfig").write_text(_GIT_CONFIG, encoding="utf-8")
        self._id = uuid.uuid4().hex
        self.env = {
            **env,
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.tmp)),
            "GIT_CEILING_DIRECTORIES": str(self.home),
            _MARKER: self._id,
        }
        """The allow-listed environment. It holds no model credentials."""
        self.cancelled = cancelled or threading.Event()
        self.enclosure: Enclosure | None = None
        self._started: list[Process] = []
        self._older_pids = set(psutil.pids())

    def hide_from_git(self, patterns: Iterable[str]) -> None:
        """So that what the harness puts in the workspace shows in no repository that is made there."""
        ignore = self.home / ".config" / "git" / "ignore"
        ignore.parent.mkdir(parents=True, exist_ok=True)
        with ignore.open("a", encoding="utf-8") as file:
            file.writelines(f"{pattern}\n" for pattern in patterns)

    def spawn(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> Process:
        """Start a program, by default in the workspace, with `env` added. Raises `OSError` if it cannot."""
        cwd, env = cwd or self.workspace, {**self.env, **(env or {})}
        if self.enclosure:
            argv, env = self.enclosure.wrap(argv, env, cwd)
        process = Process(argv, cwd=cwd, env=env, cancelled=self.cancelled, pass_fds=pass_fds)
        self._started.append(process)
        return process

    def run(
        self,
        command: str | Sequence[str],
        *,
        timeout_s: float,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> Completed:
        """Run a program, or a string through the shell. What it leaves in the background lives until `close`."""
        process = self.spawn(self._shell(command) if isinstance(command, str) else command, env=env, cwd=cwd)
        process.write(stdin)
        process.close_input()
        clock, size = Clock(timeout_s), 0
        lines: collections.deque[str] = collections.deque()
        try:
            for line in process.lines(clock):
                lines.append(line)
                size += len(line)
                while size > _KEPT_STDOUT_CHARACTERS and len(lines) > 1:
                    size -= len(lines.popleft())
            exit_code = process.wait(clock)
        except TimeoutError:
            process.stop()
            exit_code = None
        if self.enclosure:
            self.enclosure.confirm(exit_code)
        return Completed(exit_code, "".join(lines), process.stderr)

    def close(self) -> None:
        """End every process that was started here, and no other. The folders stay."""
        for process in self._started:
            process.stop()
        if self.enclosure:
            self.enclosure.close()
        if self._started:
            end_processes(self._orphans())

    def _shell(self, command: str) -> list[str]:
        if self.enclosure:
            return ["sh", "-c", command]
        if shell := shutil.which("bash") or shutil.which("sh"):
            return [shell, "-c", command]
        return [os.environ.get("COMSPEC", "cmd.exe"), "/c", command]

    def _orphans(self) -> list[psutil.Process]:
        """Descendants that outlived their parents (`nohup ... &`), known by the marker they inherited."""
        orphans = []
        for pid in set(psutil.pids()) - self._older_pids:
            with contextlib.suppress(psutil.Error):
                process = psutil.Process(pid)
                if process.environ().get(_MARKER) == self._id:
                    orphans += [process, *process.children(recursive=True)]
        return orphans
