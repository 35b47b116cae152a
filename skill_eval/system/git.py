"""The little that skill-eval asks of git. Nothing here touches the working tree or the index."""

import logging
import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from skill_eval.errors import InputError

_log = logging.getLogger(__name__)


class GitError(InputError):
    """git could not start, or failed."""


def git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    try:
        done = subprocess.run(
            ["git", "-C", str(folder), *arguments],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            stdin=subprocess.DEVNULL,
            env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **_trust_checkout(folder), **(env or {})},
        )
    except OSError as error:
        raise GitError(f"git could not start: {error}. Install git and put it on PATH.") from error
    _log.debug("git %s in %s: exit code %d", " ".join(arguments), folder, done.returncode)
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip() or 'it found nothing'}")
    return done.stdout.removesuffix("\n")


def _trust_checkout(folder: Path) -> dict[str, str]:
    """In a container job the checkout belongs to another user, and git refuses to discover it.

    Naming the repository works in every version of git. Before 2.38, `safe.directory` needs a config file.
    """
    workspace = os.environ.get("GITHUB_WORKSPACE")
    root = repository_root(folder)
    if not (workspace and root and root.is_relative_to(Path(workspace).resolve())):
        return {}
    return {"GIT_DIR": str(root / ".git"), "GIT_WORK_TREE": str(root)}


def repository_root(path: Path) -> Path | None:
    path = path.resolve()
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def merge_base(folder: Path, ref: str) -> str:
    if not repository_root(folder):
        raise GitError(f"--base-ref: {folder} is not in a git repository. Use --variant base=PATH instead.")
    try:
        return git(folder, "merge-base", "--end-of-options", ref, "HEAD")
    except GitError as error:
        raise GitError(
            f'--base-ref: no commit is shared by HEAD and "{ref}" ({error}). '
            "Check the name, and fetch it with enough history."
        ) from error


def ignored(folder: Path) -> set[Path]:
    """The untracked files and folders under `folder` that git ignores, relative to it."""
    names = git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {Path(name) for name in names.split("\0") if name}


def export(folder: Path, commit: str, destination: Path) -> Path | None:
    """Write `folder` as it is at `commit` under `destination`, and say where. None if it did not exist."""
    root = Path(git(folder, "rev-parse", "--show-toplevel"))
    prefix = git(folder, "rev-parse", "--show-prefix")
    if not git(root, "ls-tree", "--name-only", commit, "--", prefix or "."):
        return None
    # Through a private index and not `git archive`, which would drop files marked export-ignore.
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch) / "index")}
        git(root, "read-tree", "--no-sparse-checkout", commit, env=index)
        check_out = ("checkout-index", "-f", f"--prefix={destination.as_posix()}/")
        if not prefix:
            git(root, *check_out, "--all", env=index)
            return destination
        wanted = git(root, "ls-files", "-z", "--", prefix, env=index).split("\0")[:-1]
        wanted += _link_targets(root, prefix, index)
        # In batches, since a command line has a limited length.
        for start in range(0, len(wanted), 200):
            git(root, *check_out, "--", *wanted[start : start + 200], env=index)
    return destination / prefix


def _link_targets(root: Path, prefix: str, index: Mapping[str, str]) -> list[str]:
    """The tracked files that links under `prefix` lead to, so that those links still work in the export."""
    targets: list[str] = []
    for entry in git(root, "ls-files", "-z", "--stage", "--", prefix, env=index).split("\0"):
        if entry.startswith("120000 "):  # The mode of a link.
            details, _, path = entry.partition("\t")
            target = os.path.normpath(Path(path).parent / git(root, "cat-file", "blob", details.split()[1]))
            if not target.startswith("..") and not Path(target).is_absolute():
                targets += git(root, "ls-files", "-z", "--", target, env=index).split("\0")[:-1]
    return targets


def files_at(root: Path, commit: str) -> set[str]:
    return set(git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1])


def changed_since(root: Path, commit: str) -> set[str]:
    """The files that may differ from `commit`, committed or not. One that was only touched is among them."""
    changed = git(root, "diff-index", "-z", "--name-only", "--ignore-submodules=dirty", commit, "--")
    untracked = git(root, "ls-files", "-z", "--others", "--exclude-standard")
    return {name.rstrip("/") for name in (changed + untracked).split("\0") if name}


def renamed_since(root: Path, commit: str) -> dict[str, str]:
    """By its name today, the name that each renamed file had at `commit`."""
    fields = git(root, "diff-index", "-z", "--name-status", "-M", "--diff-filter=R", commit, "--").split("\0")
    return dict(zip(fields[2::3], fields[1::3], strict=True))
