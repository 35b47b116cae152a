"""Which model Claude Code will use, found without a request."""

import contextlib
import functools
import json
import socket
import threading
from collections.abc import Mapping
from pathlib import Path

from skill_eval.credentials import aws
from skill_eval.credentials.login import MODEL_NAMES, PLAN, REQUEST_OPTIONS, Credentials, custom_headers
from skill_eval.credentials.user_config import read_json
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import environment
from skill_eval.system.clock import Clock
from skill_eval.system.json_lines import json_objects, mapping
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.trial_environment import TrialEnvironment

_ROUTING = f"ANTHROPIC_*BASE_URL CLAUDE_CODE_USE_* {MODEL_NAMES} {REQUEST_OPTIONS}"
# A cloud gives the newest model that this account may use in this region.
_CLOUD_ACCOUNT = """
    AWS_PROFILE AWS_ROLE_ARN AWS_ENDPOINT_URL* ANTHROPIC_BEDROCK_REGION_PREFIX CLOUD_ML_REGION VERTEX_REGION_*
    *_PROJECT *_PROJECT_ID *_LOCATION *_WORKSPACE_ID ANTHROPIC_FOUNDRY_RESOURCE
"""
_SECRET_HEADERS = ("auth", "authorization", "key", "token", "secret", "password", "cookie")
_ARGUMENTS = ("-p", "--verbose", "--input-format=stream-json", "--output-format=stream-json")
_QUESTION = {"type": "control_request", "request_id": "model", "request": {"subtype": "get_settings"}}
_TIMEOUT_S = 20
_ASKING = threading.Lock()
"""A second thread waits for the first one's answer, and starts no Claude Code of its own."""


def routing(credentials: Credentials) -> dict[str, object]:
    """The settings that decide which endpoint and model answer, except the main model's name and any secret."""
    env = credentials.env
    found: dict[str, object] = dict(environment.pick(env, _ROUTING))
    found.pop("ANTHROPIC_MODEL", None)
    if credentials.cloud:
        found |= environment.pick(env, _CLOUD_ACCOUNT)
        found["AWS_REGION"] = aws.region(env)
    # A gateway can choose the model by a header.
    headers = custom_headers(env)
    found["headers"] = {name: headers[name] for name in headers if not _is_secret_header(name)}
    found["modelOverrides"] = credentials.config.settings.get("modelOverrides")
    for text in credentials.profile_files.values():
        found.setdefault("profile's address", json.loads(text).get("base_url"))
    return {name: value for name, value in found.items() if value}


def pinned(name: str, env: Mapping[str, str]) -> str:
    """What an alias such as `sonnet` stands for, where the user has said so."""
    return env.get(f"ANTHROPIC_DEFAULT_{name.upper()}_MODEL", name).strip()


def named_in(*folders: Path) -> str | None:
    """The `model` of the first of these Claude Code config folders that sets one."""
    for folder in folders:
        if model := read_json(folder / "settings.json").get("model"):
            return str(model)
    return None


def resolve(program: Path, identity: str, credentials: Credentials, config: TrialConfig) -> str | None:
    case_env = environment.pick({**config.env, **config.agent_env}, MODEL_NAMES)
    env = case_env | credentials.env
    case_folders = [folder / ".claude" for folder in (config.overlay, config.fixture) if folder]
    if config.config_dir:
        case_folders.append(config.config_dir)
    name = (
        config.model
        or env.get("ANTHROPIC_MODEL")
        or named_in(*case_folders)
        or credentials.config.setting("model")
    )
    if credentials.cloud:
        # On a cloud, Claude Code starts by sending a paid request to each model that it might use.
        return pinned(name, env) if name else None
    if name and name.startswith("claude-"):
        return name
    # The default depends on the kind of login, but not on the secret, so no real one is handed over.
    kind = "CLAUDE_CODE_OAUTH_TOKEN" if "CLAUDE_CODE_OAUTH_TOKEN" in env else "ANTHROPIC_API_KEY"
    variables = environment.pick(env, f"{MODEL_NAMES} {PLAN}") | {kind: "unused"}
    if name:
        variables["ANTHROPIC_MODEL"] = name
    variables |= environment.pick(credentials.config.environ, "PATH SYSTEMROOT CLAUDE_CODE_GIT_BASH_PATH")
    with _ASKING:
        model = _ask_claude_code(program, identity, frozenset(variables.items()))
    if model:
        return model
    # An older Claude Code does not say. Naming what it chooses by still keeps its models apart in a key.
    return f"{name or 'the default'} with {env.get('CLAUDE_CODE_SUBSCRIPTION_TYPE', kind)}"


def _is_secret_header(name: str) -> bool:
    return name.lower().endswith(_SECRET_HEADERS)


@functools.cache
def _ask_claude_code(program: Path, identity: str, variables: frozenset[tuple[str, str]]) -> str | None:
    """Start Claude Code and ask for its settings. `identity` only keeps the answers of two versions apart."""
    with socket.socket() as closed_port, scratch_folder() as root:
        # Nothing listens here, so whatever it might fetch as it starts fails at once.
        closed_port.bind(("127.0.0.1", 0))
        offline = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{closed_port.getsockname()[1]}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        with (
            contextlib.closing(TrialEnvironment(root, dict(variables) | offline)) as trial_env,
            contextlib.suppress(OSError),
        ):
            process = trial_env.spawn([str(program), *_ARGUMENTS, "--setting-sources="])
            process.write(json.dumps(_QUESTION) + "\n")
            process.close_input()
            for event in json_objects(process.lines(Clock(_TIMEOUT_S))):
                if event.get("type") == "control_response":
                    settings = mapping(mapping(event.get("response")).get("response"))
                    model = mapping(settings.get("applied")).get("model")
                    return str(model) if model else None
    return None
