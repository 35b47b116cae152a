"""Finds the commit that a change starts from, in a checkout that may hold one commit and no credentials."""

import base64
import contextlib
from collections.abc import Mapping
from pathlib import Path

from skill_eval.errors import InputError
from skill_eval.github.event import Event
from skill_eval.system.git import GitError, git, merge_base, repository_root

AUTO = "auto"
_DEPTHS = ("--depth=1", "--deepen=50", "--deepen=1000", "--unshallow")


class CommitHistory:
    def __init__(self, path: Path, event: Event, token: str, environ: Mapping[str, str]) -> None:
        self.root = repository_root(path) or path.resolve()
        self._event = event
        self._credentials = git_credentials(event.server_url, token, environ) if token else {}
        self._commits: dict[str, str] = {}

    def base_commit(self, ref: str = AUTO) -> str:
        """The merge base of HEAD and `ref`, or of HEAD and the event's own base."""
        if not repository_root(self.root):
            raise InputError(
                f"input base-ref: {self.root} is not in a git repository. Check out with actions/checkout. "
                "In a container job, install git before that step, or it only downloads the files."
            )
        try:
            if ref not in self._commits:
                self._commits[ref] = self._merge_base(self._event_base() if ref == AUTO else ref)
            return self._commits[ref]
        except GitError as error:
            raise InputError(
                f'input base-ref: "{ref}" was not found: {error}\n'
                "Check the name, give the job the permission contents: read, or check out with fetch-depth: 0."
            ) from error

    def changed_files(self) -> list[str]:
        """From the repository's root. A renamed file is there under both names."""
        names = git(self.root, "diff", "--name-only", "--no-renames", "-z", self.base_commit(), "HEAD", "--")
        return names.split("\0")[:-1]

    def _event_base(self) -> str:
        # Raw, since a shallow checkout hides a commit's parents from every other command.
        header = git(self.root, "cat-file", "commit", "HEAD").partition("\n\n")[0]
        parents = [line.split()[1] for line in header.split("\n") if line.startswith("parent ")]
        # The payload's base can be older than the one that GitHub merged into.
        if parents[1:] == [self._event.head_sha]:
            return parents[0]
        if not self._event.base:
            raise GitError("this event has no base. Name a branch instead.")
        return self._event.base

    def _merge_base(self, ref: str) -> str:
        for known in (ref, f"origin/{ref}"):
            with contextlib.suppress(GitError):
                return merge_base(self.root, known)
        # A depth would make a full clone shallow.
        depths = _DEPTHS if self._is_shallow() else ("--no-tags",)
        for depth in depths:
            self._fetch(ref, depth)
            with contextlib.suppress(GitError):
                return merge_base(self.root, "FETCH_HEAD")
            if not self._is_shallow():
                break
        raise GitError(f"HEAD shares no commit with {ref}.")

    def _is_shallow(self) -> bool:
        return git(self.root, "rev-parse", "--is-shallow-repository") == "true"

    def _fetch(self, ref: str, depth: str) -> None:
        """Into FETCH_HEAD alone: no branch of the job's moves."""
        options = (depth, "--no-tags", "--no-recurse-submodules", "--refmap=", "--end-of-options")
        git(self.root, "fetch", *options, "origin", f"{ref.removeprefix('origin/')}:", env=self._credentials)


def git_credentials(server_url: str, token: str, environ: Mapping[str, str]) -> dict[str, str]:
    """Git settings for one command, in no file and on no command line."""
    basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value drops a header that the checkout left behind: GitHub refuses two.
    values = ("", f"AUTHORIZATION: basic {basic}")
    first = int(environ.get("GIT_CONFIG_COUNT") or 0)
    settings = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for index, value in enumerate(values, start=first):
        settings[f"GIT_CONFIG_KEY_{index}"] = f"http.{server_url}/.extraheader"
        settings[f"GIT_CONFIG_VALUE_{index}"] = value
    return settings
