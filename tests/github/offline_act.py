"""Runs act, the scripted model and the mock GitHub together, inside a network namespace made for them.

Usage: python -m tests.github.offline_act SCRIPT ACT ARGUMENT... It prints one JSON object.
"""

import json
import os
import subprocess
import sys
from dataclasses import asdict

from skill_eval.testing import ScriptedModel
from tests.support import load_skill, play
from tests.support.github import MockGitHub
from tests.support.team_plugin import follow_the_skills

SCRIPTS = {"greet": play(load_skill(), "hello"), "team-plugin": follow_the_skills}


def main(script, command):
    # act looks for an outside address when it starts, so it runs only where there is no way out.
    assert not subprocess.check_output(["ip", "-oneline", "link", "show", "up"]), "this namespace is not new"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with ScriptedModel(SCRIPTS[script]) as model, MockGitHub() as github:
        variables = {
            "ANTHROPIC_BASE_URL": model.url,
            "GITHUB_API_URL": github.url,
            "GITHUB_GRAPHQL_URL": f"{github.url}/graphql",
        }
        command += [f"--env={name}={value}" for name, value in variables.items()]
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
    report = {
        "exit_code": done.returncode,
        "log": done.stdout + done.stderr,
        "writes": list(map(asdict, github.writes)),
        "comments": github.comments,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
