"""Finding an agent's program, and asking it about itself outside any trial."""

import functools
import logging
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval import logs
from skill_eval.errors import InputError
from skill_eval.system.files import digest_file
from skill_eval.system.json_lines import last_words
from skill_eval.system.trial_environment import CommandResult, TrialEnvironment

_TIMEOUT_S = 60
_LONGEST_LOGGED_WORD = 300

_logger = logging.getLogger(__name__)


def log_command(argv: Sequence[str]) -> None:
    """Credentials travel in the environment, which is not logged. A long prompt is cut short."""
    if not _logger.isEnabledFor(logging.DEBUG):
        return
    # Redacted before it is cut or quoted, since either could change a secret beyond recognition.
    words = [logs.redact(word)[:_LONGEST_LOGGED_WORD] for word in argv]
    _logger.debug("starting %s", shlex.join(words))


def find_executable(path: Path, environ: Mapping[str, str]) -> Path:
    """What `--agent-path` names: a file, or else a program on PATH."""
    found = shutil.which(path.absolute()) or shutil.which(path, path=environ.get("PATH"))
    if not found:
        raise InputError(f"--agent-path: {path} is not an executable file. Name the agent's program.")
    return Path(found).absolute()


def run_isolated(
    argv: Sequence[str], environ: Mapping[str, str], env: Mapping[str, str] | None = None
) -> CommandResult:
    """Run it with an empty home and no credentials, and with the variables in `env`."""
    with tempfile.TemporaryDirectory(prefix="skill-eval-", ignore_cleanup_errors=True) as folder:
        basic = {name: environ[name] for name in ("PATH", "SYSTEMROOT") if name in environ}
        trial_env = TrialEnvironment(Path(folder), basic)
        try:
            return trial_env.run(argv, timeout_s=_TIMEOUT_S, env=env)
        except OSError as error:
            raise InputError(f"{argv[0]} could not start: {error.strerror}. Check --agent-path.") from error
        finally:
            trial_env.close()


def version_of(program: Path, environ: Mapping[str, str], env: Mapping[str, str] | None = None) -> str:
    """Like `digest_program`, it is found once for as long as the file stays the same, since `--watch` asks often."""
    return _ask_version(program, _stamp(program), tuple(environ.items()), tuple((env or {}).items()))


def digest_program(program: Path) -> str:
    return _digest(program, _stamp(program))


def _stamp(program: Path) -> tuple[int, ...]:
    status = program.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.cache
def _digest(program: Path, stamp: tuple[int, ...]) -> str:
    return digest_file(program)


@functools.cache
def _ask_version(
    program: Path,
    stamp: tuple[int, ...],
    environ: tuple[tuple[str, str], ...],
    env: tuple[tuple[str, str], ...],
) -> str:
    done = run_isolated([str(program), "--version"], dict(environ), dict(env))
    if done.exit_code != 0:
        raise InputError(f"{program} --version failed: {last_words(done.stderr)}. Check --agent-path.")
    return done.stdout.strip()
