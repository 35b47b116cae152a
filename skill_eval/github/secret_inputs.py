"""Moves the action's inputs, which hold the token and the keys, out of this process's environment.

A command that the agent runs can read the environment with which each of its ancestors was started.
Deleting a variable does not change that copy, so the process replaces itself with one that never had them.
"""

import json
import os
import sys
import tempfile

INPUT_PREFIX = "INPUT_"
_DESCRIPTOR = "SKILL_EVAL_INPUTS_DESCRIPTOR"


def take_environment() -> dict[str, str]:
    """The environment as the step was given it. From here on the inputs are only in this mapping."""
    if descriptor := os.environ.pop(_DESCRIPTOR, None):
        with os.fdopen(int(descriptor), encoding="utf-8") as file:
            return {**os.environ, **json.load(file)}
    inputs = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(INPUT_PREFIX)}
    if inputs and os.name == "posix":
        _restart(inputs)
    return {**os.environ, **inputs}


def _restart(inputs: dict[str, str]) -> None:
    with tempfile.TemporaryFile("w+", encoding="utf-8") as nameless:
        json.dump(inputs, nameless)
        nameless.seek(0)
        os.set_inheritable(nameless.fileno(), True)
        environment = {**os.environ, _DESCRIPTOR: str(nameless.fileno())}
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], environment)
