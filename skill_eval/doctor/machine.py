"""The checks of this machine, which cost nothing."""

import platform
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from skill_eval.agents.base import Ability, Agent
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.claude_code.credentials import find_credentials, read_credentials
from skill_eval.agents.codex.config import Endpoint
from skill_eval.agents.programs import version_of
from skill_eval.doctor.finding import Finding, Status
from skill_eval.domain.settings import Settings
from skill_eval.domain.spec import AttemptSpec
from skill_eval.errors import InputError
from skill_eval.system import environment, git
from skill_eval.version import __version__

_PROXIES = "HTTPS_PROXY https_proxy HTTP_PROXY http_proxy"


def check_agent(agent: Agent, settings: Settings, environ: Mapping[str, str]) -> Finding:
    try:
        program = agent.program()
        version = version_of(program, environ) if program else "your own program"
    except InputError as error:
        return Finding("FAIL", "agent", str(error))
    if settings.agent == "command" and not settings.agent_command:
        return Finding("FAIL", "agent", "The command agent has no command. Give one with --agent-command.")
    host = f"skill-eval {__version__}, Python {platform.python_version()}, {platform.system()}"
    return Finding("ok", "agent", f"{settings.agent}: {version}; {host}")


def check_login(agent: Agent, settings: Settings, environ: Mapping[str, str]) -> Finding:
    try:
        if isinstance(agent, ClaudeCode):
            require_claude_login(environ, dry_run=settings.dry_run)
        else:
            agent.check_credentials()
    except InputError as error:
        return Finding("FAIL", "login", str(error))
    if isinstance(agent, ClaudeCode):
        found = describe_claude_login(environ)
        if problem := agent.credentials.config.settings_problem():
            return Finding("warn", "login", f"{found}. {problem}")
        return Finding("ok", "login", found)
    if settings.agent == "codex":
        endpoint = Endpoint.read(environ)
        return Finding("ok", "login", f"{endpoint.key_name}, sent to {_origin(endpoint.url)}")
    if settings.agent == "cursor":
        return Finding("ok", "login", "CURSOR_API_KEY")
    return Finding("skip", "login", f"The {settings.agent} agent gets its credentials through --pass-env.")


def require_claude_login(environ: Mapping[str, str], *, dry_run: bool) -> None:
    """Raises `MissingCredentialsError`."""
    credentials = find_credentials(environ)
    # Trying a workload identity takes a request, which may use up its token.
    if not (dry_run and credentials.is_workload):
        credentials.current_env()


def describe_claude_login(environ: Mapping[str, str]) -> str:
    credentials = read_credentials(environ)
    text = credentials.name
    addresses = environment.pick(credentials.env, "ANTHROPIC_*BASE_URL")
    if credentials.cloud:
        addresses.pop("ANTHROPIC_BASE_URL", None)
    else:
        addresses = environment.pick(addresses, "ANTHROPIC_BASE_URL")
    for name, url in addresses.items():
        text += f", sent to {_origin(url)} ({credentials.config.name_of(name)})"
    if proxies := sorted(environment.pick(credentials.env, _PROXIES)):
        text += f", with {credentials.config.name_of(proxies[0])}"
    return text


def check_model(agent: Agent, settings: Settings) -> Finding:
    model = agent.model_for(AttemptSpec(prompt="", agent=settings.agent, model=settings.model))
    if model is None:
        return Finding("ok", "model", "The agent's own default. --model names another.")
    return Finding("ok", "model", model)


def check_sandbox(agent: Agent, settings: Settings) -> Finding:
    if settings.sandbox == "off":
        return Finding("skip", "sandbox", "It is turned off.")
    if Ability.SANDBOX not in agent.abilities:
        status: Status = "FAIL" if settings.sandbox == "on" else "skip"
        return Finding(status, "sandbox", f"The {settings.agent} agent has none.")
    if obstacle := agent.sandbox_obstacle():
        status = "FAIL" if settings.sandbox == "on" else "warn"
        return Finding(status, "sandbox", f"Cases that want a shell have no sandbox: {obstacle}.")
    return Finding("ok", "sandbox", "It starts.")


def check_git(path: Path) -> Finding:
    """Only --base-ref needs it, so nothing here is a failure."""
    root = git.repository_root(path)
    try:
        version = git.git(Path(), "--version")
        if root is None:
            return Finding("warn", "git", f"{version}. --base-ref needs a repository: run `git init`.")
        git.git(root, "rev-parse", "--git-dir")
    except git.GitError as error:
        return Finding("warn", "git", f"--base-ref will not work: {error}")
    return Finding("ok", "git", f"{version}, in a repository")


def _origin(url: str) -> str:
    """The scheme, host and port. Any other part of an address may hold a secret."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return "an invalid address"
    if not parts.netloc:
        return "an address with no https://"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
