"""Helpers that tests share."""

import shutil
import textwrap
from pathlib import Path

import pytest

from skill_eval.testing import Say, Use, verdicts

ROOT = Path(__file__).parents[2]


def write(root, files):
    """Write `{relative path: text or bytes}` under `root`. Text is dedented, and a #! file is executable."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
    return root


def skill_md(name="guide", body="Answer with care.", frontmatter=""):
    return f"---\nname: {name}\ndescription: Use for questions about {name}.\n{frontmatter}---\n{body}\n"


def need(program):
    """The path of a system program. Skips without it, which `.ci/run` turns into a failure."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def quoting_judge(request):
    """Passes a criterion such as "Says hello" when its last word is in the record, apart from the criteria."""
    asked = "\n".join(request.criteria.values())

    def evidence(criterion):
        word = criterion.split()[-1]
        return word if request.text.count(word) > asked.count(word) else None

    return verdicts(request, evidence)


def play(*steps, judge=quoting_judge):
    """A script in which the agent takes these steps in each turn. A string is its answer."""

    def script(request):
        if request.schema:
            return judge(request)
        step = steps[min(request.step, len(steps) - 1)]
        return Say(step) if isinstance(step, str) else step

    return script


def load_skill(name="guide"):
    return Use("Skill", {"skill": name})


def bash(command):
    return Use("Bash", {"command": command})
