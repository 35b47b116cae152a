"""The files and the environment that one trial's OpenCode runs under."""

import json
import os
import shutil
from pathlib import Path

from skill_eval.credentials.endpoint import Endpoint
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.trial_environment import TrialEnvironment

OFFLINE = dict.fromkeys(
    (
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    ),
    "1",
)
_ISOLATED = dict.fromkeys(
    (
        # Outside a git repository it looks for these in every parent folder, the user's home perhaps among them.
        "OPENCODE_DISABLE_PROJECT_CONFIG",
        "OPENCODE_DISABLE_EXTERNAL_SKILLS",
        # An index of the workspace would not pay for itself in one trial.
        "OPENCODE_DISABLE_FFF",
        "OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER",
    ),
    "1",
)
_KEY_VARIABLE = "SKILL_EVAL_OPENCODE_KEY"
_KEY_PLACEHOLDER = "set-by-the-plugin"
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")


def configure(
    home: Path,
    ripgrep: Path | None,
    endpoint: Endpoint,
    skills: Path,
    config: TrialConfig,
    trial_env: TrialEnvironment,
) -> dict[str, str]:
    """Write the configuration into `home`, and return the variables that OpenCode needs."""
    env = OFFLINE | _ISOLATED | {_KEY_VARIABLE: endpoint.key, "PWD": str(trial_env.workspace)}
    for kind in ("config", "data", "cache", "state"):
        env[f"XDG_{kind.upper()}_HOME"] = str(home / kind)
    if ripgrep:  # Ahead of a mock of it, which is only for the agent's commands.
        env["PATH"] = os.pathsep.join([str(ripgrep.parent), trial_env.env.get("PATH", "")])

    folder = home / "config" / "opencode"
    # Unless these say that it is there, OpenCode downloads its package for plugins at each start.
    (folder / "node_modules").mkdir(parents=True)
    _write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    _write(folder / "opencode.json", _settings(home, endpoint, skills, config, trial_env.workspace))

    shutil.copyfile(Path(__file__).with_name("plugin.js"), home / "plugin.js")
    for_plugin = {
        "keyVariable": _KEY_VARIABLE,
        "keyPlaceholder": _KEY_PLACEHOLDER,
        "systemPrompt": config.system_prompt,
        "commandVariables": {name: trial_env.env.get(name) for name in env},
    }
    _write(home / "plugin.json", for_plugin)
    return env


def _settings(
    home: Path, endpoint: Endpoint, skills: Path, config: TrialConfig, workspace: Path
) -> dict[str, object]:
    # Grants are the plugin's business. A question of OpenCode's own would end the turn with no answer.
    permission: dict[str, object] = {"*": "allow"}
    if config.withheld_skill:
        permission["skill"] = {"*": "allow", config.withheld_skill: "deny"}
    instructions = [str(workspace / name) for name in _INSTRUCTION_FILES if (workspace / name).is_file()]
    # A model that is newer than OpenCode's own list would be unknown, and then be shown no image.
    model = {"attachment": True, "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]}}
    # Only the plugin adds the key, so no tool is called if OpenCode should run without the plugin.
    options = {"baseURL": f"{endpoint.url}/v1", "apiKey": _KEY_PLACEHOLDER}
    return {
        "model": f"anthropic/{config.model}",
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": options, "models": {config.model: model}}},
        "plugin": [(home / "plugin.js").as_uri()],
        "permission": permission,
        "skills": {"paths": [str(skills)]},
        "instructions": instructions[:1],
        "share": "disabled",
        "snapshot": False,
        "formatter": False,
        "lsp": False,
    }


def _write(path: Path, value: object) -> None:
    path.write_text(json.dumps(value), encoding="utf-8")
