"""Asks the model through Claude Code, for logins that only it can use."""

import contextlib
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from skill_eval.agents.base import RunControl
from skill_eval.agents.claude_code import ClaudeCode
from skill_eval.agents.claude_code.stream import usage_of
from skill_eval.errors import TransientError
from skill_eval.judge.request import StructuredRequest
from skill_eval.models.transcript import Usage
from skill_eval.system import environment
from skill_eval.system.clock import Clock
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.throttle import Throttle
from skill_eval.system.trial_environment import TrialEnvironment

_TIMEOUT_S = 300


@dataclass(frozen=True)
class CliTransport:
    """For logins and connections that only Claude Code can use. It gets no tools, no settings and no memory."""

    claude_code: ClaudeCode
    environ: Mapping[str, str]
    throttle: Throttle

    def send(self, request: StructuredRequest[Any], spend: Callable[[Usage], None]) -> Any:
        env = environment.general(self.environ) | {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
        with (
            scratch_folder() as root,
            contextlib.closing(TrialEnvironment(root, env, self.throttle.cancelled)) as trial_env,
        ):
            system = trial_env.harness / "system-prompt.md"
            system.write_text(request.instructions, encoding="utf-8")
            arguments = [
                "--tools=",
                "--setting-sources=",
                "--disable-slash-commands",
                "--max-turns=3",
                f"--model={request.model}",
                f"--system-prompt-file={system}",
                f"--json-schema={json.dumps(request.accepted_schema)}",
            ]
            controls = RunControl(Clock(_TIMEOUT_S), throttled=self.throttle.slow_down)
            stream = self.claude_code.open(arguments, trial_env, controls)
            try:
                events = stream.turn(list(request.content))
                results = [event for event in events if event["type"] == "result"]
            except TimeoutError:
                raise TransientError(f"{request.model} did not answer within {_TIMEOUT_S} s.") from None
        result = results[-1]
        spend(usage_of(result))
        if result.get("structured_output") is None:
            raise TransientError(f"The reply of {request.model} was not in the form asked for.")
        return result["structured_output"]
