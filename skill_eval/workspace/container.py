"""Runs a trial's programs in its case's image, through docker or podman."""

import csv
import hashlib
import io
import json
import logging
import os
import re
import shutil
import sys
import threading
import uuid
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from skill_eval.errors import BrokenCaseError, InputError, TrialError
from skill_eval.models.workspace_config import Container
from skill_eval.system import environment
from skill_eval.system.clock import Clock
from skill_eval.system.files import digest_file, walk
from skill_eval.system.process import Process
from skill_eval.system.trial_environment import CommandResult, TrialEnvironment, complete

_logger = logging.getLogger(__name__)

_ENGINES = ("docker", "podman")
_ENGINE_FAULT = 125
_ANSWER_TIMEOUT_S = 60
_START_TIMEOUT_S = 120
_STOP_TIMEOUT_S = 20
_BUILD_TIMEOUT_S = 3600

_LOOPBACK = re.compile(r"(?:^|//|@)(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])(?:[:/]|$)", re.IGNORECASE)
_ADDRESSES = "*_BASE_URL *_ENDPOINT HTTP_PROXY HTTPS_PROXY ALL_PROXY http_proxy https_proxy all_proxy"
_CERTIFICATES = "SSL_CERT_* NODE_EXTRA_CA_CERTS *_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT"
# The host's other general variables describe toolchains that the image does not have.
_PORTABLE = f"TZ TERM CI *_PROXY *_proxy {_CERTIFICATES}"
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH")

# The container lives until its input closes, so it ends even if this process is killed. `wait` reaps orphans.
_KEEPER = "exec 3<&0; read -r _ <&3 & echo ready; wait $!"


def find_engine(choice: str, environ: Mapping[str, str]) -> "Engine":
    """The first engine that answers. A client alone, with no daemon behind it, is not one."""
    if sys.platform != "linux":
        raise InputError(
            "A case has a Dockerfile, and containers need a Linux host, because the agent's program is "
            "mounted from it. Run on Linux (on Windows, in WSL 2), or pass --container off to run the case "
            "on this machine."
        )
    reasons = []
    names = _ENGINES if choice == "auto" else (choice,)
    for name in names:
        try:
            return Engine(name, environ)
        except OSError as error:
            reasons.append(f"{name} {error}")
    raise InputError(
        f"A case has a Dockerfile, and no container engine works here: {'; '.join(reasons)}. "
        "Install or start one, or pass --container off to run the case on this machine."
    )


class Engine:
    def __init__(self, name: str, environ: Mapping[str, str]) -> None:
        """Raises `OSError`, whose text follows the engine's name, if it does not work."""
        program = shutil.which(name, path=environ.get("PATH", os.defpath))
        if program is None:
            raise OSError("is not installed")
        self.name = name
        self.program = program
        self.environ = environment.without_model_credentials(environ)
        self._user = _user_flags(self._info())
        # Only a model or a proxy on loopback is worth giving up a trial's own ports for.
        on_loopback = any(map(_LOOPBACK.search, environment.pick(environ, _ADDRESSES).values()))
        self._network = ["--network", "host"] if on_loopback else []
        self._build_locks: dict[str, threading.Lock] = {}
        self._builds: dict[str, CommandResult] = {}
        self._startable: set[tuple[str, Path]] = set()

    def call(
        self, *arguments: str, timeout_s: float = _ANSWER_TIMEOUT_S, cancelled: threading.Event | None = None
    ) -> CommandResult:
        process = Process(
            [self.program, *arguments], cwd=Path(), env=self.environ, cancelled=cancelled or threading.Event()
        )
        try:
            done = complete(process, timeout_s)
        finally:
            process.stop()
        if done.exit_code is None:
            return CommandResult(None, "", f"no answer within {timeout_s:g} s")
        return done

    def build(self, container: Container, cancelled: threading.Event | None = None) -> str:
        """The image's id. Each content is built once, and one that fails is not tried again."""
        digest = _digest(container)
        with self._build_locks.setdefault(digest, threading.Lock()):
            if digest not in self._builds:
                self._builds[digest] = self._build(container, f"skill-eval:{digest[:16]}", cancelled)
        built = self._builds[digest]
        if built.exit_code != 0:
            raise BrokenCaseError(
                f"{container.dockerfile}: {self.name} could not build it: {_last_words(built.stderr)}\n"
                "Fix the Dockerfile, or pass --container off."
            )
        return built.stdout.strip()

    def start(self, trial_env: TrialEnvironment, image: str, read_only: Sequence[Path]) -> "RunningContainer":
        """Start a container for one trial. A binary among `read_only` must be able to start in it."""
        certificates = map(Path, environment.pick(self.environ, _CERTIFICATES).values())
        visible = dict.fromkeys([*read_only, *(path for path in certificates if path.is_absolute())])
        mounts = [
            *_mount(trial_env.root, str(trial_env.root)),
            *_mount(trial_env.workspace, Container.workspace),
        ]
        for path in visible:
            if path.exists():
                mounts += _mount(path, str(path), "readonly")
        container = RunningContainer(self, trial_env, [*self._user, *self._network, *mounts], image)
        try:
            container.await_start()
            for program in filter(_is_binary, read_only):
                if (image, program) not in self._startable:
                    container.try_program(program)
                    self._startable.add((image, program))
        except BaseException:
            container.close()
            raise
        return container

    def _info(self) -> dict[str, Any]:
        done = self.call("info", "--format", "{{json .}}")
        try:
            info = dict(json.loads(done.stdout))
        except (ValueError, TypeError):
            info = {}
        # Some docker clients report a missing daemon only here, and exit with 0.
        if done.exit_code != 0 or not info or info.get("ServerErrors"):
            reason = "\n".join(info.get("ServerErrors") or ()) or done.stderr
            raise OSError(f"does not answer ({_last_words(reason, lines=1)})")
        return info

    def _build(self, container: Container, tag: str, cancelled: threading.Event | None) -> CommandResult:
        _logger.debug("%s builds %s as %s", self.name, container.dockerfile, tag)
        arguments = ["--tag", tag, "--file", str(container.dockerfile), str(container.context)]
        built = self.call(
            "build", *self._network, *arguments, timeout_s=_BUILD_TIMEOUT_S, cancelled=cancelled
        )
        return built if built.exit_code != 0 else self.call("image", "inspect", "--format", "{{.Id}}", tag)


class RunningContainer:
    """One trial's container, as a `ContainerBackend`."""

    def __init__(self, engine: Engine, trial_env: TrialEnvironment, flags: Sequence[str], image: str) -> None:
        self._engine = engine
        self._trial_env = trial_env
        self._name = f"skill-eval-{uuid.uuid4().hex}"
        self._host = environment.general(engine.environ)
        self._portable = environment.pick(self._host, _PORTABLE)
        # With SELinux labels on, the container could not read the mounted folders.
        run = ["run", "--rm", "--interactive", "--name", self._name, "--security-opt", "label=disable"]
        self._keeper = Process(
            [engine.program, *run, *flags, "--entrypoint", "sh", image, "-c", _KEEPER],
            cwd=trial_env.root,
            env=engine.environ,
            cancelled=threading.Event(),  # A run that is stopping must still see it start and end.
        )

    def await_start(self) -> None:
        try:
            started = any(line.strip() == "ready" for line in self._keeper.lines(Clock(_START_TIMEOUT_S)))
        except TimeoutError:
            started = False
        if not started:
            raise TrialError(
                f"{self._engine.name} could not start the container: {_last_words(self._keeper.stderr)}\n"
                "The image needs sh. Fix it or the engine, or pass --container off."
            )

    def try_program(self, program: Path) -> None:
        done = self._exec('exec "$0" --version', str(program))
        if done.exit_code in (_ENGINE_FAULT, 126, 127) or "GLIBC" in done.stderr:
            raise BrokenCaseError(
                f"{program.name} cannot start in the case's image: {_last_words(done.stderr)}\n"
                "Base the image on a Linux with glibc, such as Debian, name a build that fits it "
                "with --agent-path, or pass --container off."
            )

    def wrap(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> tuple[list[str], dict[str, str]]:
        """Values are passed under other names, to keep them off the command line and away from the engine."""
        variables = self._inside(env)
        carried = {f"SKILL_EVAL_VALUE_{index}": value for index, value in enumerate(variables.values())}
        script = "".join(map(_export, variables, carried)) + 'exec "$@"'
        flags = ["--interactive", "--workdir", str(cwd), *(f"--env={name}" for name in carried)]
        command = [self._engine.program, "exec", *flags, self._name, "sh", "-c", script, "sh", *argv]
        return command, self._engine.environ | carried

    def confirm(self, exit_code: int | None) -> None:
        """Raises `TrialError` if it was the engine, and not the program, that ended with `exit_code`."""
        if exit_code == 0:
            return
        probe = self._exec(":")
        if probe.exit_code != 0 or exit_code == _ENGINE_FAULT:
            cause = _last_words(probe.stderr) if probe.exit_code != 0 else f"exit {_ENGINE_FAULT}"
            raise TrialError(
                f"The container failed during the trial: {cause}\n"
                f"Check that {self._engine.name} has memory and disk to spare, and run again."
            )

    def close(self) -> None:
        self._keeper.close_input()
        try:
            self._keeper.wait(Clock(_STOP_TIMEOUT_S))
        except TimeoutError:
            self._engine.call("rm", "--force", self._name)
        self._keeper.stop()

    def _exec(self, script: str, *arguments: str) -> CommandResult:
        home = f"--env=HOME={self._trial_env.home}"
        return self._engine.call("exec", home, self._name, "sh", "-c", script, *arguments)

    def _inside(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` without what only makes sense on the host."""
        kept = {
            name: value
            for name, value in env.items()
            if value != self._host.get(name) or name in self._portable
        }
        kept["PATH"] = os.pathsep.join([str(self._trial_env.harness / "bin"), kept.get("PATH", "")])
        for name in kept.keys() & _SEARCH_PATHS:
            hosts = {"", *self._host.get(name, "").split(os.pathsep)}
            own = (folder for folder in kept[name].split(os.pathsep) if folder not in hosts)
            kept[name] = ":".join(dict.fromkeys(own))
        return kept


def _export(name: str, carrier: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise BrokenCaseError(
            f'The variable "{name}" cannot be set in a container. Use letters, digits and _.'
        )
    images_own = f"${{{name}:+:${name}}}" if name in _SEARCH_PATHS else ""
    return f'export {name}="${carrier}{images_own}"; unset {carrier}; '


def _user_flags(info: Mapping[str, Any]) -> list[str]:
    """Run as whoever maps to the user, whatever the image says, so that the user can remove what is written."""
    if not hasattr(os, "getuid"):
        return []
    if "name=rootless" in (info.get("SecurityOptions") or ()):
        return ["--user", "0:0"]
    flags = ["--user", f"{os.getuid()}:{os.getgid()}"]
    is_rootless_podman = info.get("host", {}).get("security", {}).get("rootless")
    if is_rootless_podman:
        flags += ["--userns", "keep-id"]
    return flags


def _mount(source: Path, target: str, *options: str) -> Iterable[str]:
    # The engines read this flag as CSV, so a path with a comma needs quotes.
    row = io.StringIO()
    csv.writer(row, lineterminator="").writerow(
        ["type=bind", f"source={source}", f"target={target}", *options]
    )
    return "--mount", row.getvalue()


def _is_binary(path: Path) -> bool:
    """Scripts are not tried: one that ignores `--version` would do its work."""
    if not (path.is_file() and os.access(path, os.X_OK)):
        return False
    with path.open("rb") as file:
        return b"\0" in file.read(64)


def _digest(container: Container) -> str:
    try:
        digest = hashlib.sha256(container.dockerfile.read_bytes())
        for path in walk(container.context):
            content = ""
            if path.is_symlink():
                content = str(path.readlink())
            elif path.is_file():
                content = digest_file(path)
            digest.update(
                os.fsencode(f"{path.relative_to(container.context)} {path.lstat().st_mode} {content}\n")
            )
    except OSError as error:
        raise BrokenCaseError(f"{error.filename} cannot be read: {error.strerror}. Restore it.") from None
    return digest.hexdigest()


def _last_words(output: str, lines: int = 8) -> str:
    return "\n".join(output.strip().splitlines()[-lines:])[-1000:] or "it gave no reason"
