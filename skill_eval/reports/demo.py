"""What the demo says around the result of its run."""

import shlex
from pathlib import Path
from typing import TextIO

from skill_eval.english import pluralize
from skill_eval.models.results import Results
from skill_eval.reports.screen import Screen
from skill_eval.settings import Settings

INTRODUCTION = (
    "Running the real Claude Code with and without a small Terraform skill, against a scripted model."
)


def show_next_steps(results: Results, out: Path, stream: TextIO) -> None:
    screen = Screen(stream)
    (suite,) = results.suites
    gains = [
        each for comparison in suite.comparisons for each in comparison.effects if each.kind == "only_subject"
    ]
    if not gains:
        return  # The run broke, and its errors say what to do.
    met = pluralize(len(gains), "criterion", "criteria")
    screen.paragraph([f'The agent met {met} only with the skill, such as "{gains[0].text}".'])
    show = ["skill-eval", "show", f"{suite.name}/{gains[0].case}"]
    if out != Settings().out:
        show += ["--out", str(out)]
    screen.heading("Try next")
    screen.say_unwrapped(f"  {shlex.join(show)}   # read what the agent did")
    screen.say_unwrapped("  skill-eval init PATH   # write starter cases for your own skill")
    screen.say_unwrapped("  Follow docs/tutorial.md in skill-eval's repository. It needs no key either.")
