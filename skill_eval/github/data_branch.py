"""The branch that keeps the history. It is worked on in a repository of its own, never in the job's checkout."""

import contextlib
import os
import random
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.models.history import HISTORY, HISTORY_FORMAT
from skill_eval.system.files import write_atomically
from skill_eval.system.git import GitError, git
from skill_eval.system.history_files import list_records, read_records
from skill_eval.system.scratch import scratch_folder

MARKER = "skill-eval-history.json"
_PAGE = "index.html"
_NO_JEKYLL = ".nojekyll"
_OWN_FILES = (MARKER, _PAGE, _NO_JEKYLL, "CNAME")
"""GitHub Pages adds CNAME for a custom domain."""
_MOST_PUSHES = 20
_MOST_REFUSALS = 3
"""Of pushes that failed although nobody else had pushed."""
_SETTINGS = (
    *("-c", f"core.hooksPath={os.devnull}", "-c", f"core.excludesFile={os.devnull}"),
    *("-c", "core.autocrlf=false", "-c", "commit.gpgSign=false", "-c", "maintenance.auto=false"),
    *("-c", "http.lowSpeedLimit=1000", "-c", "http.lowSpeedTime=60"),
)
_BOT = ("github-actions[bot]", "41898282+github-actions[bot]@users.noreply.github.com")


class WrongBranchError(InputError):
    """Trying again would not help."""


class DataBranch:
    """Its methods raise `InputError`. `credentials` are variables for git."""

    def __init__(self, remote: str, name: str, credentials: Mapping[str, str]) -> None:
        self._remote = remote
        self._name = name.removeprefix("refs/heads/")
        self._ref = f"refs/heads/{self._name}"
        self._credentials = credentials

    @contextlib.contextmanager
    def fetched(self) -> Iterator[Path]:
        """A folder with the branch's files. It is empty if there is no such branch yet."""
        with scratch_folder() as scratch:
            folder = scratch / "branch"
            folder.mkdir()
            self._git(folder, "init", "--quiet", "--template=")
            try:
                self._git(folder, "check-ref-format", self._ref)
            except GitError:
                raise WrongBranchError(
                    "That is no valid name for a branch. Use one such as skill-eval-history."
                ) from None
            self._update(folder)
            yield folder

    def add(self, record: Path) -> None:
        """Never by force. If another job pushed first, the record is added to what that job left."""
        with self.fetched() as folder:
            refusals = 0
            for attempt in range(1, _MOST_PUSHES + 1):
                tip = self._tip(folder)
                if not self._commit(folder, record):
                    return
                try:
                    self._git(folder, "push", "--quiet", "--", self._remote, f"HEAD:{self._ref}")
                    return
                except GitError as error:
                    time.sleep(random.uniform(0, min(attempt, 10) / 2))
                    self._update(folder)
                    if self._tip(folder) == tip:  # Nobody else has pushed, so it was no race.
                        refusals += 1
                    if refusals == _MOST_REFUSALS or attempt == _MOST_PUSHES:
                        raise InputError(
                            f"{error}\nGive the job the permission contents: write, and let it push to that branch."
                        ) from error

    def _update(self, folder: Path) -> None:
        listed = self._git(folder, "ls-remote", "--", self._remote, self._ref)
        if self._ref not in listed.split():
            self._git(folder, "update-ref", "-d", "HEAD")
            return
        self._git(folder, "fetch", "--quiet", "--depth=1", "--no-tags", "--", self._remote, self._ref)
        self._refuse_other_files(folder)
        self._git(folder, "reset", "--quiet", "--hard", "FETCH_HEAD")

    def _refuse_other_files(self, folder: Path) -> None:
        names, others = [], []
        for entry in self._git(folder, "ls-tree", "-r", "-z", "FETCH_HEAD").split("\0")[:-1]:
            name = entry.partition("\t")[2]
            is_record = name.endswith(".json") and name.rpartition("/")[0] == HISTORY
            names.append(name)
            # A link would lead reading and writing out of the folder.
            if not (entry.startswith("100") and (is_record or name in _OWN_FILES)):
                others.append(name)
        if MARKER not in names:
            others = names
        if others:
            raise WrongBranchError(
                f"That branch holds {others[0]}, which skill-eval did not put there, so it is left alone. "
                "Name a branch that does not exist yet."
            )

    def _commit(self, folder: Path, record: Path) -> bool:
        """False if the branch has the record already."""
        from skill_eval.analysis.drops import with_drops
        from skill_eval.analysis.history import build_trends
        from skill_eval.reports.page.history import render

        content, target = record.read_bytes(), folder / HISTORY / record.name
        if self._tip(folder) and target.is_file() and target.read_bytes() == content:
            return False
        write_atomically(target, content)
        runs, problems = read_records(list_records(folder))
        write_atomically(folder / _PAGE, render(with_drops(build_trends(runs)), problems))
        write_atomically(folder / _NO_JEKYLL, "")
        if not (folder / MARKER).exists():
            write_atomically(folder / MARKER, f'{{"format": {HISTORY_FORMAT}}}\n')
        self._git(folder, "add", "--all")
        self._git(folder, "commit", "--quiet", "--message", f"Add the run {record.stem}")
        return True

    def _tip(self, folder: Path) -> str | None:
        with contextlib.suppress(GitError):
            return self._git(folder, "rev-parse", "--verify", "HEAD")
        return None

    def _git(self, folder: Path, command: str, *arguments: str) -> str:
        # Named outright, so that no variable of the job can point git at the checkout or its index.
        env = {"GIT_DIR": str(folder / ".git"), "GIT_WORK_TREE": str(folder)}
        env["GIT_INDEX_FILE"] = str(folder / ".git" / "index")
        for role in ("AUTHOR", "COMMITTER"):
            env[f"GIT_{role}_NAME"], env[f"GIT_{role}_EMAIL"] = _BOT
        if command in ("ls-remote", "fetch", "push"):
            env |= self._credentials
        try:
            return git(folder, *_SETTINGS, command, *arguments, env=env)
        except GitError as error:
            raise GitError(
                str(error).replace(f"git -c failed in {folder}", f"git {command} failed")
            ) from error
