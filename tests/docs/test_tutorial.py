"""Follows the tutorial word for word: it saves each file, runs each command and compares each output."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.support import ROOT, need, write

STEP = re.compile(r"([^\n]*)\n\n```(\w+)\n(.*?)```", re.DOTALL)
STEPS = STEP.findall((ROOT / "docs/tutorial.md").read_text("utf-8").replace("```\n\n```", "```\n\n\n\n```"))
AUTHOR = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def run_commands(block, cli):
    printed = ""
    for line in block.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            os.chdir(*arguments)
        elif program == "skill-eval":
            done = cli(*arguments)
            assert done.returncode == int("# exits with 1" in line), done.stdout + done.stderr
            printed += done.stdout
        else:
            subprocess.run([need(program), *arguments], env=os.environ | AUTHOR, check=True)
    return printed


def test_the_tutorial_works_as_written(here, cli):
    printed, compared = "", 0
    for sentence, language, block in STEPS:
        if language == "sh":
            printed = run_commands(block, cli)
        elif language == "text":
            for part in block.split("...\n"):
                assert part in printed
            compared += 1
        elif sentence.startswith("Save this as"):
            write(Path(), {sentence.split("`")[1]: block})
        else:
            assert sentence.startswith("Add this line at the end of")
            with Path(sentence.split("`")[1]).open("a", encoding="utf-8") as file:
                file.write(block)
    assert compared == (ROOT / "docs/tutorial.md").read_text("utf-8").count("```text")


@pytest.mark.parametrize(
    ("name", "case", "unknown"),
    [
        ("tf-guide", "prompt: Write a poem\ncriteria: [Mentions for_each]", "this prompt"),
        ("tf-guide", "prompt: Add three queues\ncriteria: [Is short]", 'the criterion "Is short"'),
        ("my-guide", "prompt: Add three queues\ncriteria: [Uses for_each]", "any skill but tf-guide"),
    ],
)
def test_the_demo_scores_nothing_that_it_has_no_script_for(here, cli, name, case, unknown):
    write(here / name, {"SKILL.md": f"---\nname: {name}\ndescription: Use it.\n---\n", "evals/a.yaml": case})
    done = cli("demo", name)
    assert done.returncode == 2
    assert f"evals/a.yaml:1: the scripted model does not know {unknown}." in done.stderr
    assert not (here / ".skill-eval").exists()
