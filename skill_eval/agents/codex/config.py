"""The `config.toml` and the environment that one trial's Codex runs under."""

import json
from pathlib import Path

from skill_eval.agents.hook import EVENTS, TIMEOUT_S, Hook
from skill_eval.credentials.endpoint import Endpoint
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

_KEY_VARIABLE = "SKILL_EVAL_CODEX_KEY"
# Codex reports a reply only once it is whole. Its log shows whether one is flowing.
_LOG_FILTER = "error,codex_api::sse=trace"
_DROP_BUNDLED_PROGRAMS = "PATH=${PATH#*/codex-path:}\n"


def configure(
    home: Path, hook: Hook, endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment
) -> dict[str, str]:
    """Write the configuration into `home`, and return the variables that Codex needs."""
    lines = []
    for key, value in _settings(endpoint, config, trial_env).items():
        if value is not None:
            # JSON's strings, numbers, booleans and lists are TOML too, except that TOML forbids a raw DEL.
            toml = json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
            lines.append(f"{key} = {toml}\n")
    (home / "config.toml").write_text("".join(lines), encoding="utf-8")
    hooks = {}
    for event in EVENTS:
        entry = {"type": "command", "command": f"{hook.command(event)} || exit 2", "timeout": TIMEOUT_S}
        hooks[event] = [{"hooks": [entry]}]
    (home / "hooks.json").write_text(json.dumps({"hooks": hooks}), encoding="utf-8")
    variables = {"CODEX_HOME": str(home), _KEY_VARIABLE: endpoint.key, "RUST_LOG": _LOG_FILTER}
    if "rg" in config.mocks:
        # Codex puts its own ripgrep first on PATH, ahead of the mock.
        (home / "bash-env").write_bytes(_DROP_BUNDLED_PROGRAMS.encode())
        variables["BASH_ENV"] = str(home / "bash-env")
    return variables


def _settings(endpoint: Endpoint, config: TrialConfig, trial_env: TrialEnvironment) -> dict[str, object]:
    may_search = "WebSearch" in config.allowed_tools and "WebSearch" not in config.disallowed_tools
    return {
        "model": config.model,
        "developer_instructions": config.system_prompt,
        "web_search": "live" if may_search else "disabled",
        "model_provider": "skill-eval",
        "model_providers.skill-eval.name": "OpenAI",
        "model_providers.skill-eval.base_url": endpoint.url,
        "model_providers.skill-eval.wire_api": "responses",
        "model_providers.skill-eval.env_key": _KEY_VARIABLE,
        # Only retries of the stream are announced, and a wait that is not announced cannot be refunded.
        "model_providers.skill-eval.request_max_retries": 0,
        "model_providers.skill-eval.stream_max_retries": 4,
        "features.unbounded_connection_retries": False,
        "features.enable_request_compression": False,
        # Grants are the hook's business, with the sandbox or without.
        "approval_policy": "never",
        "sandbox_mode": "workspace-write" if config.sandboxed else "danger-full-access",
        "sandbox_workspace_write.exclude_slash_tmp": True,
        "sandbox_workspace_write.writable_roots": [str(trial_env.workspace / ".git")],
        # A login shell may reset PATH, and a snapshot of the shell would hold the key.
        "allow_login_shell": False,
        "features.shell_snapshot": False,
        "shell_environment_policy.exclude": [_KEY_VARIABLE, "RUST_LOG"],
        "shell_environment_policy.set.RUST_LOG": trial_env.env.get("RUST_LOG"),
        # Nothing from above the workspace, and no skill but those installed, each with its description.
        "project_root_markers": [],
        "skills.bundled.enabled": False,
        "features.omit_skill_descriptions": False,
        "features.plugins": False,
        "features.apps": False,
        "features.daemon_auto_start": False,
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
    }
