"""Copies the files that validation needs into the workspace, and removes them afterwards."""

import contextlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from skill_eval.checks.context import CheckContext
from skill_eval.formats.comet.conventions import SKILL_COPIES, WORKSPACE_MENTION
from skill_eval.formats.comet.validation.events import build_events
from skill_eval.system.files import walk
from skill_eval.system.trial_environment import TrialEnvironment

if TYPE_CHECKING:
    from skill_eval.formats.comet.validation import ValidationScripts

_KIT = Path(__file__).parent / "kit"
_NOT_COPIED = {"__pycache__", ".git", "node_modules"}
_CODE = {".py", ".js", ".mjs", ".cjs", ".ts", ".sh"}
_READS_THE_SKILL = re.compile(f"skill_package_path|skill_sources|{SKILL_COPIES}".encode())


class StagedFiles:
    """Whatever the agent left at a staged file's path is moved aside, so nothing is written through its links."""

    def __init__(self, trial_env: TrialEnvironment, undo: contextlib.ExitStack) -> None:
        self._trial_env, self._undo = trial_env, undo

    def clear(self, name: str) -> Path:
        """Make this path of the workspace free, and create its folders."""
        path = self._trial_env.workspace
        *folders, file = PurePosixPath(name).parts
        for folder in folders:
            path /= folder
            if path.is_symlink() or not path.is_dir():
                self._vacate(path)
                path.mkdir()
        self._vacate(path / file)
        return path / file

    def copy(self, folder: Path, to: str) -> list[Path]:
        """Copy the folder into the workspace, and return the paths of the new files."""
        copies = []
        for path in walk(folder, lambda path: path.name in _NOT_COPIED):
            if path.is_file():
                target = self.clear(f"{to}/{path.relative_to(folder).as_posix()}")
                shutil.copy(path, target)
                copies.append(target)
        return copies

    def _vacate(self, path: Path) -> None:
        # Undone in reverse: the staged file goes, then the agent's own comes back.
        if os.path.lexists(path):
            self._undo.callback(move_away(path, self._trial_env).rename, path)
        self._undo.callback(move_away, path, self._trial_env)


def move_away(path: Path, trial_env: TrialEnvironment) -> Path:
    """Move whatever is at `path` out of the workspace, to a folder that is deleted after the trial."""
    place = trial_env.harness / f"aside-{uuid.uuid4().hex}"
    with contextlib.suppress(FileNotFoundError):
        path.rename(place)
    return place


@contextlib.contextmanager
def stage_files(check: "ValidationScripts", context: CheckContext) -> Iterator[None]:
    trial_env = context.live_trial_env
    with contextlib.ExitStack() as undo:
        files = StagedFiles(trial_env, undo)
        code = [path for path in files.copy(check.folder, "validation") if path.suffix in _CODE]
        if not trial_env.container:
            _point_at_workspace(code, trial_env.workspace)
        if check.data:
            files.copy(check.data, "data")
        files.copy(_KIT / "scaffold", "scaffold")
        shutil.copy(_KIT / "comet_checks.py", files.clear("comet_checks.py"))
        # Skills can be large, so they are copied only for scripts that mention them.
        if any(_READS_THE_SKILL.search(path.read_bytes()) for path in code):
            for skill in context.config.skills:
                if skill.path:
                    files.copy(skill.path, f"{SKILL_COPIES}/{skill.name}")
        files.clear(check.results_file)
        files.clear(check.context_file).write_text(
            json.dumps(_build_context(check, context)), encoding="utf-8"
        )
        yield


def _point_at_workspace(scripts: list[Path], workspace: Path) -> None:
    """With no container there is no `/workspace`, which many scripts spell out."""
    for path in scripts:
        text = path.read_bytes().decode("utf-8", "surrogateescape")
        pointed = WORKSPACE_MENTION.sub(lambda _: workspace.as_posix(), text)
        if pointed != text:
            path.chmod(path.stat().st_mode | 0o200)
            path.write_bytes(pointed.encode("utf-8", "surrogateescape"))


def _build_context(check: "ValidationScripts", context: CheckContext) -> dict[str, Any]:
    copies = context.live_trial_env.workspace / SKILL_COPIES
    sources = [
        {"name": skill.name, "source_type": "path", "path": str(copies / skill.name)}
        for skill in context.config.skills
        if skill.path
    ]
    return {
        "treatment_name": context.variant,
        "agent": context.config.agent,
        "target_artifacts": check.artifacts,
        "skill_package_path": sources[0]["path"] if sources else None,
        "skill_sources": sources,
        **check.context,
        "events": build_events(context),
    }
