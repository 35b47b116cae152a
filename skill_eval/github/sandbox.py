"""Sets up the agent's sandbox on GitHub's Linux runners, which come without it."""

import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence

from skill_eval import loading
from skill_eval.agents.base import Agent
from skill_eval.github.workflow_commands import Annotation, WorkflowCommands
from skill_eval.models.suite import Catalog
from skill_eval.runner.plan import build_plan
from skill_eval.runner.resolve import wants_sandbox
from skill_eval.settings import Settings
from skill_eval.system import environment, sandbox
from skill_eval.system.scratch import scratch_folder

_TIMEOUT_S = 300
# A runner that has just started may still be holding the lock.
_APT_GET = ("apt-get", "-qq", "-o", "DPkg::Lock::Timeout=120")


def may_set_up(environ: Mapping[str, str]) -> bool:
    """Only a machine that is thrown away after the job is ours to change."""
    return environ.get("RUNNER_ENVIRONMENT") == "github-hosted" and environ.get("RUNNER_OS") == "Linux"


def set_up(catalog: Catalog, flags: Settings, environ: Mapping[str, str], workflow: WorkflowCommands) -> None:
    """Change no more than this run needs. Raises `InputError` first if the run could not start anyway."""
    if not _is_wanted(catalog, flags):
        return
    agents = _find_sandboxed_agents(catalog, flags, environ)
    error = _find_startup_error(agents)
    if not error:
        return
    workflow.log("Setting up the sandbox, since a case wants a shell.")
    failures = []
    for command in _list_commands(environ):
        if failure := _run_as_root(command, environ, workflow):
            failures.append(failure)
        error = _find_startup_error(agents)
        if not error:
            return
    # Planning decides what each case does without one.
    lines = [
        f"The sandbox could not be set up: {error}.",
        "Fix that in an earlier step, or run commands unconfined with sandbox: off and allowed-tools: Bash.",
        *failures,
    ]
    workflow.annotate(Annotation("warning", "\n".join(lines)))


def _is_wanted(catalog: Catalog, flags: Settings) -> bool:
    for suite in (*loading.select(catalog, flags).suites, *catalog.trigger_checks):
        if any(case.is_valid and wants_sandbox(suite, case) for case in suite.cases):
            return True
    return False


def _find_sandboxed_agents(catalog: Catalog, flags: Settings, environ: Mapping[str, str]) -> set[Agent]:
    """The plan knows this shard's cases, their agents, and whether they are valid and have a key."""
    with scratch_folder() as scratch:
        plan = build_plan(catalog, flags, environ, scratch, assume_sandbox=True)
    plan.check_credentials(environ)
    return {plan.agents[planned.key] for planned in plan.trials if planned.config.sandboxed}


def _find_startup_error(agents: Iterable[Agent]) -> str | None:
    for agent in agents:
        if error := agent.sandbox_error():
            return error
    return None


def _list_commands(environ: Mapping[str, str]) -> list[Sequence[str]]:
    commands: list[Sequence[str]] = []
    if packages := sandbox.find_missing_packages(environ):
        commands.append((*_APT_GET, "update"))
        commands.append((*_APT_GET, "install", "--yes", "--no-install-recommends", *packages))
    return [*commands, sandbox.ALLOW_NAMESPACES, sandbox.UNLOAD_PROFILE]


def _run_as_root(
    command: Sequence[str], environ: Mapping[str, str], workflow: WorkflowCommands
) -> str | None:
    """Run the command, and return why it failed if it did."""
    env = environment.without_model_credentials(environ)
    # A container job has no sudo, and is usually root already.
    if shutil.which("sudo", path=env.get("PATH")):
        command = ("sudo", "--non-interactive", *command)
    line = " ".join(command)
    workflow.log(f"  {line}")
    try:
        done = subprocess.run(
            command,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"`{line}` failed: {error}"
    if done.returncode == 0:
        return None
    last_line = done.stderr.strip().rpartition("\n")[2]
    return f"`{line}` exited with {done.returncode}. {last_line}"
