"""What started the workflow, and where: the runner's variables and the event's payload as one value."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

_NO_COMMIT = "0" * 40


@dataclass(frozen=True)
class Event:
    name: str = ""
    repository: str = ""
    server_url: str = "https://github.com"
    api_url: str = "https://api.github.com"
    graphql_url: str = ""
    run_id: str = ""
    sha: str = ""
    default_branch: str = ""
    is_on_default_branch: bool = False
    """False for every event that a pull request can cause, although some have that branch as their ref."""
    pull_number: int | None = None
    head_sha: str = ""
    """The pull request's own last commit. What is checked out is usually its merge with the base."""
    base: str = ""
    """The commit or branch that this change is measured from."""
    base_branch: str = ""
    workflow_file: str = ""
    """The running workflow, from the repository's root."""
    without_secrets: str | None = None
    """Whose pull request this is, if GitHub withholds the repository's secrets from it."""

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> Self:
        payload = _Payload(environ.get("GITHUB_EVENT_PATH", ""))
        return cls(
            name=environ.get("GITHUB_EVENT_NAME", ""),
            repository=environ.get("GITHUB_REPOSITORY", ""),
            server_url=(environ.get("GITHUB_SERVER_URL") or cls.server_url).rstrip("/"),
            api_url=(environ.get("GITHUB_API_URL") or cls.api_url).rstrip("/"),
            graphql_url=environ.get("GITHUB_GRAPHQL_URL", ""),
            run_id=environ.get("GITHUB_RUN_ID", ""),
            sha=environ.get("GITHUB_SHA", ""),
            default_branch=payload["repository.default_branch"],
            is_on_default_branch=_is_on_default_branch(payload, environ),
            pull_number=_pull_number(payload, environ),
            head_sha=payload["pull_request.head.sha"],
            base=_base(payload, environ),
            base_branch=payload["pull_request.base.ref"] or environ.get("GITHUB_BASE_REF", ""),
            workflow_file=_workflow_file(environ),
            without_secrets=_without_secrets(payload, environ),
        )

    @property
    def artifacts_url(self) -> str | None:
        known = self.repository and self.run_id
        return f"{self.server_url}/{self.repository}/actions/runs/{self.run_id}#artifacts" if known else None


class _Payload:
    """Gives the text at a dotted path, or "". GitHub may send an empty payload, and any part may be null."""

    def __init__(self, path: str) -> None:
        try:
            self._root = json.loads(Path(path).read_bytes())
        except (OSError, ValueError):
            self._root = {}

    def __getitem__(self, path: str) -> str:
        value: Any = self._root
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return str(value or "")


def _pull_number(payload: _Payload, environ: Mapping[str, str]) -> int | None:
    ref = re.fullmatch(r"refs/pull/(\d+)/\w+", environ.get("GITHUB_REF", ""))
    commented_on = payload["issue.pull_request.url"] and payload["issue.number"]
    number = payload["pull_request.number"] or commented_on or (ref[1] if ref else "")
    return int(number) if number.isdecimal() else None


def _is_on_default_branch(payload: _Payload, environ: Mapping[str, str]) -> bool:
    name = environ.get("GITHUB_EVENT_NAME")
    if name == "schedule":
        return True  # It runs nowhere else, and its payload may name no repository.
    default_ref = f"refs/heads/{payload['repository.default_branch']}"
    return name in ("push", "workflow_dispatch") and environ.get("GITHUB_REF") == default_ref


def _base(payload: _Payload, environ: Mapping[str, str]) -> str:
    default_branch = payload["repository.default_branch"]
    # A push to the default branch is measured from the commit before it, unless it created the branch.
    is_default_push = (
        environ.get("GITHUB_REF") == f"refs/heads/{default_branch}" and payload["before"] != _NO_COMMIT
    )
    return (
        payload["pull_request.base.sha"]
        or environ.get("GITHUB_BASE_REF")
        or payload["pull_request.base.ref"]
        or payload["merge_group.base_sha"]
        or (payload["before"] if is_default_push else "")
        or default_branch
    )


def _workflow_file(environ: Mapping[str, str]) -> str:
    found = re.search(r"/(\.github/workflows/[^/]+?\.ya?ml)@", environ.get("GITHUB_WORKFLOW_REF", ""))
    return found[1] if found else ""


def _without_secrets(payload: _Payload, environ: Mapping[str, str]) -> str | None:
    if not payload["pull_request"] or environ.get("GITHUB_EVENT_NAME") == "pull_request_target":
        return None
    if environ.get("GITHUB_ACTOR") == "dependabot[bot]":
        return "Dependabot"
    head = payload["pull_request.head.repo.full_name"].lower()
    base = (payload["pull_request.base.repo.full_name"] or environ.get("GITHUB_REPOSITORY", "")).lower()
    # Names first: `fork` is also true of a branch in a repository that is itself a fork.
    is_fork = head != base if head else payload["pull_request.head.repo.fork"]
    return "a fork" if is_fork else None
