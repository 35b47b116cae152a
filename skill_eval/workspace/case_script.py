"""Runs a command of the case's author, which may name files beside the case."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path

from skill_eval.models.script import CASE_DIR, Script
from skill_eval.system.files import remove_tree
from skill_eval.system.trial_environment import CommandResult, TrialEnvironment

_NOT_COPIED = shutil.ignore_patterns(".git", ".skill-eval")


def run_script(
    script: Script,
    trial_env: TrialEnvironment,
    case_dir: Path,
    timeout_s: float,
    stdin: str = "",
    look_for: str = "",
) -> CommandResult:
    """Raises `OSError` if it cannot start."""
    with _visible_case_dir(script, trial_env, case_dir) as folder:
        return trial_env.run(
            script.run, timeout_s=timeout_s, stdin=stdin, look_for=look_for, env={CASE_DIR: str(folder)}
        )


@contextlib.contextmanager
def _visible_case_dir(script: Script, trial_env: TrialEnvironment, case_dir: Path) -> Iterator[Path]:
    """A container sees only the trial's folders. It gets copies, since a mount would also show the agent."""
    if not (trial_env.container and CASE_DIR in script.run):
        yield case_dir
        return
    mirror = trial_env.harness / "case"
    try:
        for source in (case_dir, *(path for path in script.sources if not path.is_relative_to(case_dir))):
            _copy(source, mirror.joinpath(*source.parts[1:]))
        yield mirror.joinpath(*case_dir.parts[1:])
    finally:
        remove_tree(mirror)


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, ignore=_NOT_COPIED, ignore_dangling_symlinks=True, dirs_exist_ok=True)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
