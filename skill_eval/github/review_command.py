"""The commands with which a maintainer runs a fork's commit, after reading it."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from urllib.parse import urlsplit

from skill_eval.github.event import Event
from skill_eval.github.inputs import ActionInputs
from skill_eval.github.merge_base import CommitHistory
from skill_eval.github.workflow_files import FOLDER, find_review_workflow
from skill_eval.settings import FLAGS_ONLY, RankingWeights, Settings
from skill_eval.system.git import GitError

_EXAMPLE = "reviewed-fork.yml"
_OF_THE_JOB = {"out", "cache_dir", "shard", "base_ref", *FLAGS_ONLY}
"""These are about the runner, or would widen what trials reach on a maintainer's machine."""


def review_commands(
    event: Event, inputs: ActionInputs, flags: Settings, history: CommitHistory, base: str | None
) -> str:
    """Shell text. Empty if the event names no commit, since a branch can move after the review."""
    if not (event.pull_number and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", event.head_sha)):
        return ""
    workflow = None
    if base:
        with contextlib.suppress(GitError):
            workflow = find_review_workflow(history.root, base)
    dispatch = ["gh", "workflow", "run", _not_an_option(workflow or _EXAMPLE)]
    if event.repository:
        host = urlsplit(event.server_url).netloc
        dispatch += ["--repo", event.repository if host == "github.com" else f"{host}/{event.repository}"]
    dispatch += ["-f", f"pr-number={event.pull_number}", "-f", f"commit={event.head_sha}"]
    if workflow:
        return shlex.join(dispatch)

    run = [
        "skill-eval",
        "run",
        *(_not_an_option(path.as_posix()) for path in inputs.skill_path),
        *_spell(flags),
    ]
    if base and flags.base_ref:
        run += ["--base-ref", base]
    checkout = f"git fetch origin {event.head_sha} && git checkout --detach {event.head_sha}"
    return (
        f"# On GitHub, once skill-eval's examples/workflows/{_EXAMPLE} is in {FOLDER}\n{shlex.join(dispatch)}\n"
        f"# Or in a clone, with your own key\n{checkout} && {shlex.join(run)}"
    )


def _spell(flags: Settings) -> Iterator[str]:
    for name, value in sorted(flags.given().items()):
        flag = name.replace("_", "-")
        if name in _OF_THE_JOB or (value is False and name not in ("baseline", "siblings")):
            continue
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif isinstance(value, RankingWeights):
            yield f"--{flag}=" + ",".join(f"{part}={weight}" for part, weight in value)
        elif isinstance(value, tuple):
            yield from (f"--{flag}={entry}" for entry in value)
        else:
            yield f"--{flag}={value}"


def _not_an_option(path: str) -> str:
    return f"./{path}" if path.startswith("-") else path
