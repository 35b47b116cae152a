"""examples/team-plugin, from the command line, on the real Claude Code."""

import json
import os
import subprocess
import sys

import pytest

from tests.support import need
from tests.support.team_plugin import PIP_OFFLINE, TEAM_PLUGIN, follow_the_skills


@pytest.fixture
def bare_python(here, serve):
    """The environment of a machine whose Python has no package, not even pip."""
    need("bwrap"), need("socat")
    serve(follow_the_skills)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "python"], check=True)
    return {"PATH": f"{here / 'python' / 'bin'}{os.pathsep}{os.environ['PATH']}", **PIP_OFFLINE}


def test_it_passes_with_prepare_auto(cli, bare_python, here):
    done = cli("run", TEAM_PLUGIN, "--prepare", "auto", env=bare_python)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads((here / ".skill-eval/results.json").read_bytes())
    rates = {suite["name"]: suite["pass_rate"] for suite in results["suites"]}
    assert rates == {"commit-message": 100, "on-call": 100, "release-notes": 100}
    assert not list(here.glob("python/lib/*/site-packages/*"))


def test_without_prepare_the_missing_package_is_an_error(cli, bare_python):
    done = cli("run", TEAM_PLUGIN / "skills/on-call", "--case", "1", env=bare_python)
    assert done.returncode == 3
    assert 'who.py needs "yaml"' in " ".join(done.stdout.split())
    assert "--prepare auto" in " ".join(done.stdout.split())


def test_validate_names_only_the_packages(cli):
    *warnings, _ = cli("validate", TEAM_PLUGIN).stdout.splitlines()
    assert len(warnings) == 1
    assert "requirements.txt: warning: nothing installs these packages" in warnings[0]
