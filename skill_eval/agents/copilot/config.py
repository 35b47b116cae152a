"""The files and the environment that one trial's Copilot runs under."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path

import platformdirs

from skill_eval.agents.hook import TIMEOUT_S, Hook
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

GITHUB_TOKEN = "COPILOT_GITHUB_TOKEN"
OFFLINE = {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}

_CACHE_VARIABLE = "COPILOT_PKG_CACHE_HOME"
_ALLOW = json.dumps({"permissionDecision": "allow"})


def uses_github(endpoint: Endpoint) -> bool:
    return endpoint.key_name == GITHUB_TOKEN


def shared_cache(environ: Mapping[str, str]) -> dict[str, str]:
    """Copilot unpacks 235 MB into its cache, which each trial would do again in its empty home."""
    folder = environ.get(_CACHE_VARIABLE) or platformdirs.user_cache_path("skill-eval") / "copilot"
    return {_CACHE_VARIABLE: str(Path(folder).absolute())}


def refusal(reason: str) -> str:
    return json.dumps({"permissionDecision": "deny", "permissionDecisionReason": reason})


def configure(
    home: Path, hook: Hook, endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment
) -> dict[str, str]:
    """Write the configuration into `home`, and return the variables that Copilot needs."""
    # Copilot itself is granted nothing, so a call on which the hook gives no verdict is refused.
    commands = {
        "userPromptSubmitted": hook.command("UserPromptSubmit"),
        "preToolUse": f"{hook.command('PreToolUse')} 2>&1 && echo {shlex.quote(_ALLOW)} || true",
    }
    hooks = {
        event: [{"type": "command", "bash": command, "timeoutSec": TIMEOUT_S}]
        for event, command in commands.items()
    }
    settings = {"hooks": hooks, "disabledSkills": [config.withheld_skill] if config.withheld_skill else []}
    (home / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
    if config.system_prompt:
        (home / "copilot-instructions.md").write_text(config.system_prompt, encoding="utf-8")
    _keep_path(trial_env)
    if uses_github(endpoint):
        return {"COPILOT_HOME": str(home), GITHUB_TOKEN: endpoint.key}
    return OFFLINE | {
        "COPILOT_HOME": str(home),
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": endpoint.url,
        "COPILOT_PROVIDER_API_KEY": endpoint.key,
    }


def _keep_path(trial_env: TrialEnvironment) -> None:
    """Copilot gives commands the PATH of a login shell, which may put the system's programs before mocks."""
    path = trial_env.env.get("PATH", "")
    if trial_env.container:
        path = trial_env.run('printf %s "$PATH"', timeout_s=60).stdout
    with (trial_env.home / ".bash_profile").open("a", encoding="utf-8") as profile:
        profile.write(f"\nexport PATH={shlex.quote(path)}\n")
