"""Runs one adapter in an environment of its own, with none of the planning and grading around it."""

import json
import os
import sys
import tempfile
from pathlib import Path

from skill_eval.agents.base import RunControl
from skill_eval.models.skill import Skill
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.clock import Clock
from skill_eval.system.trial_environment import TrialEnvironment
from tests.support import skill_md, write

GUIDE = Skill(name="guide", description="Use for questions about guide.")

# Stands in for Cursor: prints one prepared turn each time it is called, and notes how it was called.
_REPLAY = """\
import json, os, pathlib, sys, time
if "--version" in sys.argv:
    sys.exit(print("2026.11.19"))
folder = pathlib.Path(__file__).parent
number = len(list(folder.glob("call-*.json")))
config = json.loads(pathlib.Path(os.environ["CURSOR_CONFIG_DIR"], "cli-config.json").read_text())
call = {"argv": sys.argv[1:], "stdin": sys.stdin.read(), "key": os.environ["CURSOR_API_KEY"], "config": config}
(folder / f"call-{number}.json").write_text(json.dumps(call))
for event in json.loads((folder / "turns.json").read_text())[number]:
    if event == "hang":
        time.sleep(60)
    elif "exit" in event:
        sys.exit(event["exit"])
    else:
        print(json.dumps(event), flush=True)
"""


class Stage:
    def __init__(self, agent, *, path=None, files=None, env=None, stop_when_loaded=False, **config):
        self.agent = agent(os.environ, path)
        self.config = TrialConfig(**{"prompt": "Help me.", "skill": GUIDE, "timeout": 60, **config})
        root = Path(tempfile.mkdtemp())
        self.trial_env = TrialEnvironment(
            root, {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **(env or {})}
        )
        installed = {
            f"{agent.skills_folder}/{each.name}/SKILL.md": skill_md(each.name) for each in self.config.skills
        }
        write(self.trial_env.workspace, installed | (files or {}))
        self.waits = []
        self.controls = RunControl(Clock(self.config.timeout), stop_when_loaded, throttled=self.waits.append)
        self.session = None

    def run(self, *later_turns):
        try:
            self.session = self.agent.start(self.config, self.trial_env, self.controls)
            for text in (self.config.prompt, *later_turns):
                self.session.send(text)
            return self.session.transcript
        finally:
            self.trial_env.close()


def python_program(folder, source):
    return write(folder, {"program": f"#!{sys.executable} -IS\n{source}"}) / "program"


def replayed_cursor(folder, *turns):
    write(folder, {"turns.json": json.dumps(turns)})
    return python_program(folder, _REPLAY)


def cursor_turn(*steps, chat="chat-1"):
    """The events of one turn. A string is a message, and a list the events of a tool call."""
    events = [{"type": "system", "subtype": "init", "model": "Composer", "apiKeySource": "env"}]
    for step in steps:
        message = {"role": "assistant", "content": [{"type": "text", "text": step}]}
        events += [{"type": "assistant", "message": message}] if isinstance(step, str) else step
    glued = "".join(step for step in steps if isinstance(step, str))
    usage = {"inputTokens": 1000, "outputTokens": 100}
    events.append(
        {"type": "result", "subtype": "success", "is_error": False, "result": glued, "usage": usage}
    )
    return [event if isinstance(event, str) else {**event, "session_id": chat} for event in events]


def cursor_call(kind, args, result):
    call = {"type": "tool_call", "call_id": "call\n1"}
    return [
        {**call, "subtype": "started", "tool_call": {"hookContext": {}, kind: {"args": args}}},
        {**call, "subtype": "completed", "tool_call": {kind: {"args": args, "result": result}}},
    ]
