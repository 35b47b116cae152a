"""The checks of this machine, which cost nothing."""

import platform
from collections.abc import Mapping
from pathlib import Path

from skill_eval.agents.base import Agent, Capability
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.plugin import PluginAgent
from skill_eval.credentials.addresses import origin_of
from skill_eval.credentials.login import find_credentials, read_credentials
from skill_eval.doctor.diagnosis import Diagnosis, Status
from skill_eval.errors import InputError
from skill_eval.judge import client
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import Settings
from skill_eval.system import environment, git
from skill_eval.version import __version__

_PROXIES = "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy"


def check_agent(agent: Agent, settings: Settings) -> Diagnosis:
    try:
        if isinstance(agent, PluginAgent):
            agent.program()
            version = agent.package
        else:
            version = agent.version() or "your own program"
    except InputError as error:
        return Diagnosis("FAIL", "agent", str(error))
    if settings.agent == "command" and not settings.agent_command:
        return Diagnosis("FAIL", "agent", "The command agent has no command. Give one with --agent-command.")
    host = f"skill-eval {__version__}, Python {platform.python_version()}, {platform.system()}"
    return Diagnosis("ok", "agent", f"{settings.agent}: {version}; {host}")


def check_login(agent: Agent, settings: Settings, environ: Mapping[str, str]) -> Diagnosis:
    try:
        if isinstance(agent, ClaudeCode):
            require_claude_login(environ, dry_run=settings.dry_run)
        else:
            agent.check_credentials()
    except InputError as error:
        return Diagnosis("FAIL", "login", str(error))
    if isinstance(agent, ClaudeCode):
        found = describe_claude_login(environ)
        if problem := agent.credentials.config.settings_problem():
            return Diagnosis("warn", "login", f"{found}. {problem}")
        return Diagnosis("ok", "login", found)
    if login := agent.describe_login():
        return Diagnosis("ok", "login", login)
    if settings.agent != "command":
        return Diagnosis("skip", "login", f"The {settings.agent} agent finds its own credentials.")
    return Diagnosis("skip", "login", f"The {settings.agent} agent gets its credentials through --pass-env.")


def require_claude_login(environ: Mapping[str, str], *, dry_run: bool) -> None:
    """Raises `MissingCredentialsError`."""
    credentials = find_credentials(environ)
    # Trying a workload identity takes a request, which may use up its token.
    if not (dry_run and credentials.is_workload):
        credentials.current_env()


def require_judge(settings: Settings, environ: Mapping[str, str]) -> None:
    """Raises `InputError`."""
    if settings.judge_provider == "openai":
        client.check_credentials(environ, settings)
        client.check_model(settings.judge_model, settings)
    else:
        require_claude_login(environ, dry_run=settings.dry_run)


def describe_claude_login(environ: Mapping[str, str]) -> str:
    credentials = read_credentials(environ)
    text = credentials.name
    addresses = environment.pick(credentials.env, "ANTHROPIC_*BASE_URL")
    if credentials.cloud:
        addresses.pop("ANTHROPIC_BASE_URL", None)
    else:
        addresses = environment.pick(addresses, "ANTHROPIC_BASE_URL")
    for name, url in addresses.items():
        text += f", sent to {origin_of(url)} ({credentials.config.name_of(name)})"
    if proxies := sorted(environment.pick(credentials.env, _PROXIES)):
        text += f", with {credentials.config.name_of(proxies[0])}"
    return text


def check_model(agent: Agent, settings: Settings) -> Diagnosis:
    model = agent.model_for(TrialConfig(prompt="", agent=settings.agent, model=settings.model))
    if model is None:
        return Diagnosis("ok", "model", "The agent's own default. --model names another.")
    return Diagnosis("ok", "model", model)


def check_sandbox(agent: Agent, settings: Settings) -> Diagnosis:
    if settings.sandbox == "off":
        return Diagnosis("skip", "sandbox", "It is turned off.")
    if Capability.SANDBOX not in agent.capabilities:
        status: Status = "FAIL" if settings.sandbox == "on" else "skip"
        return Diagnosis(status, "sandbox", f"The {settings.agent} agent has none.")
    if error := agent.sandbox_error():
        status = "FAIL" if settings.sandbox == "on" else "warn"
        return Diagnosis(status, "sandbox", f"Cases that want a shell have no sandbox: {error}.")
    return Diagnosis("ok", "sandbox", "It starts.")


def check_git(path: Path) -> Diagnosis:
    """Only --base-ref needs it, so nothing here is a failure."""
    root = git.repository_root(path)
    try:
        version = git.git(Path(), "--version")
        if root is None:
            return Diagnosis("warn", "git", f"{version}. --base-ref needs a repository: run `git init`.")
        git.git(root, "rev-parse", "--git-dir")
    except git.GitError as error:
        return Diagnosis("warn", "git", f"--base-ref will not work: {error}")
    return Diagnosis("ok", "git", f"{version}, in a repository")
