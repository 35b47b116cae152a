"""The isolated environment of one trial: its folders, its variables and its processes."""

import contextlib
import os
import re
import shutil
import signal
import threading
import uuid
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

from skill_eval.errors import CancelledError
from skill_eval.system.clock import Clock
from skill_eval.system.disk import DiskWatch
from skill_eval.system.process import Process, end_processes

LONGEST_OUTPUT_BYTES = 8 * 1024 * 1024
"""Of a longer output, only the two ends are kept. Stored and reported, a text takes many times its size."""

GAP = re.compile(r"\[\.\.\. [\d,]+ bytes left out \.\.\.\]")
"""The mark between those two ends."""

_KEPT_END_BYTES = 256 * 1024
_SIGNALLED = 128
_LAST_STANDARD_SIGNAL = 31
_MARKER = "SKILL_EVAL_TRIAL"
_GIT_CONFIG = "[user]\nname = skill-eval\nemail = trial@skill-eval.invalid\n"


@dataclass(frozen=True)
class CommandResult:
    exit_code: int | None
    """None if it ran out of time."""
    stdout: str
    stderr: str
    stdout_cut: bool = False
    """The middle of `stdout` is left out."""
    found: bool = False
    """The text that was looked for is in the output, even if in the part that is left out."""

    @property
    def signal(self) -> str | None:
        """The name of the signal that ended it. A shell reports signal N as the exit code 128 + N."""
        number = (self.exit_code or 0) - _SIGNALLED
        if not 0 < number <= _LAST_STANDARD_SIGNAL:
            return None
        try:
            return signal.Signals(number).name
        except ValueError:
            return f"signal {number}"


def complete(process: Process, timeout_s: float, stdin: str = "", look_for: str = "") -> CommandResult:
    """Wait for a process to end, and keep a bounded part of its output."""
    process.write(stdin)
    process.close_input()
    clock = Clock(timeout_s)
    kept = bytearray()
    left_out = 0
    wanted = look_for.encode("utf-8", "replace")
    found = False
    try:
        for chunk in process.chunks(clock):
            kept += chunk
            found = found or wanted in kept[-len(chunk) - len(wanted) :]
            if left_out or len(kept) > LONGEST_OUTPUT_BYTES:
                left_out += len(kept) - 2 * _KEPT_END_BYTES
                del kept[_KEPT_END_BYTES:-_KEPT_END_BYTES]
        exit_code: int | None = process.wait(clock)
        # As a shell would report a signal, so that it does not matter whether one was in between.
        if exit_code and exit_code < 0:
            exit_code = _SIGNALLED - exit_code
    except TimeoutError:
        process.stop()
        exit_code = None
    if left_out:
        kept[_KEPT_END_BYTES:_KEPT_END_BYTES] = f"\n[... {left_out:,} bytes left out ...]\n".encode()
    return CommandResult(exit_code, kept.decode("utf-8", "replace"), process.stderr, bool(left_out), found)


class ContainerBackend(Protocol):
    """Runs a trial's programs somewhere other than the host, with the trial's folders at the same paths."""

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> tuple[list[str], dict[str, str]]:
        """The host command and environment that run `argv` inside."""

    def confirm(self, exit_code: int | None) -> None:
        """Raises `TrialError` if it was the container, and not the program in it, that ended this way."""

    def close(self) -> None: ...


class TrialEnvironment:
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
        self.container: ContainerBackend | None = None
        self._started: list[Process] = []
        self._older_pids = set(psutil.pids())
        self._abandoned = False
        self.disk = DiskWatch(root, self.workspace)
        if os.name == "nt":
            for name, kind in (("APPDATA", "Roaming"), ("LOCALAPPDATA", "Local")):
                (self.home / "AppData" / kind).mkdir(parents=True, exist_ok=True)
                self.env[name] = str(self.home / "AppData" / kind)
        with _ENVIRONMENTS_LOCK:
            _ENVIRONMENTS.add(self)

    def confirm(self) -> None:
        """Raises if what happened here cannot be trusted: the disk was full, or the run abandoned the trial."""
        if self._abandoned:
            raise CancelledError
        self.disk.confirm()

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
        if self.container:
            argv, env = self.container.wrap(argv, env, cwd)
        if self._abandoned:
            raise CancelledError
        process = Process(
            argv, cwd=cwd, env=env, cancelled=self.cancelled, pass_fds=pass_fds, on_poll=self.disk.sample
        )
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
        look_for: str = "",
    ) -> CommandResult:
        """Run a program, or a string through the shell. What it leaves in the background lives until `close`."""
        process = self.spawn(self._shell(command) if isinstance(command, str) else command, env=env, cwd=cwd)
        done = complete(process, timeout_s, stdin, look_for)
        if self.container:
            self.container.confirm(done.exit_code)
        return done

    def abandon(self) -> None:
        """Kill its processes from another thread, when the one that works here will not finish in time."""
        self._abandoned = True
        for process in self._started:
            process.stop(at_once=True)
        if self._started:
            end_processes(self._orphans(), at_once=True)

    def close(self) -> None:
        """End every process that was started here, and no other. The folders stay."""
        for process in self._started:
            process.stop()
        if self.container:
            self.container.close()
        if self._started:
            end_processes(self._orphans())

    def _shell(self, command: str) -> list[str]:
        if self.container:
            return ["sh", "-c", command]
        if shell := _find_shell(self.env):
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


_ENVIRONMENTS: weakref.WeakSet[TrialEnvironment] = weakref.WeakSet()
_ENVIRONMENTS_LOCK = threading.RLock()


def abandon_environments(cancelled: threading.Event) -> None:
    """Abandon every trial environment of the run that `cancelled` stops. Other runs keep theirs."""
    with _ENVIRONMENTS_LOCK:
        environments = [each for each in _ENVIRONMENTS if each.cancelled is cancelled]
    for environment in environments:
        environment.abandon()


def _find_shell(env: Mapping[str, str]) -> str | None:
    if os.name != "nt":
        return shutil.which("bash") or shutil.which("sh")
    # The bash on Windows' PATH is often WSL's launcher, so take Git's, as Claude Code does.
    if named := env.get("CLAUDE_CODE_GIT_BASH_PATH"):
        return named
    if git := shutil.which("git"):
        for folder in Path(git).parents:
            if (folder / "bin" / "bash.exe").is_file():
                return str(folder / "bin" / "bash.exe")
    return None
