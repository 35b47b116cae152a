"""Whether an attempt depended on something outside its workspace, which no reuse key can cover."""

import re

from skill_eval.agents import tool_rules
from skill_eval.models.transcript import ToolCall, Transcript
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system import shell
from skill_eval.system.redaction import is_secret_name

_NETWORK_PROGRAMS = re.compile(
    r"(?:curl|wget|ssh|scp|rsync|nc|dig|ping|gh|kubectl|helm|gcloud|aws|az|docker|podman|psql|mysql|redis-cli)\b"
    r"|git (?:clone|fetch|pull|push|ls-remote)|(?:npm|pnpm|yarn|pip3?|uv|cargo|go) (?:install|add|get|ci)\b"
    r"|terraform (?:init|plan|apply|destroy)"
)
_OUTSIDE = re.compile(r"/(?!dev/|usr/|bin/)[\w.-]+/|[A-Za-z]:[\\/]|\.\./\.\./")
_PRINTERS = ("echo", "printf")


def reached_outside(transcript: Transcript, config: TrialConfig) -> bool:
    """Judged from the tool calls, in a transcript whose own paths are already relative."""
    return any(_reaches(call, config) for call in transcript.tool_calls if not call.refused)


def uses_network(command: str) -> bool:
    return _NETWORK_PROGRAMS.match(command) is not None


def _reaches(call: ToolCall, config: TrialConfig) -> bool:
    if call.name.startswith("mcp__"):
        return not any(call.name == f"mcp__{mock.server}__{mock.tool}" for mock in config.mcp_mocks)
    if call.name != "Bash":
        return call.name in ("WebFetch", "WebSearch") or bool(_OUTSIDE.match(tool_rules.subject(call)))
    line = shell.parse(tool_rules.subject(call))
    real = [words for words in line.commands if words[0] not in (*config.mocks, *_PRINTERS)]
    # A script may use credentials or an open host without naming either.
    has_access = config.live_tools or config.network or any(map(is_secret_name, config.passed_env))
    if has_access and not all(map(tool_rules.is_read_only, real)):
        return True
    if any(_OUTSIDE.match(word) for words in (*real, line.written) for word in words):
        return True
    texts = (" ".join([words[0].rpartition("/")[2], *words[1:]]) for words in real)
    return not config.sandboxed and any(uses_network(text) or "://" in text for text in texts)
