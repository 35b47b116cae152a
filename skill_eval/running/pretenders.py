"""Stand-ins for an agent, which need no model. Each acts on a workspace and gives its final text."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from skill_eval.domain.checks import Command
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.suite import Case, Solution
from skill_eval.errors import BrokenCaseError
from skill_eval.grading.case_script import run_script
from skill_eval.grading.text import decode
from skill_eval.running.plan import case_folder
from skill_eval.running.preparation import ensure_success
from skill_eval.system.files import walk
from skill_eval.system.site import Site

_REPEATED_BYTES_A_FILE = 1024 * 1024
_SCRIPT_SUFFIXES = (".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


class SolutionError(Exception):
    """The solution's own command failed."""


@dataclass(frozen=True)
class Stage:
    case: Case
    spec: AttemptSpec
    site: Site
    skills_folder: str

    def files(self) -> Iterator[Path]:
        found = walk(self.site.workspace, skip=lambda path: path.name == ".git")
        return (path for path in found if path.is_symlink() or path.is_file())


def do_nothing(stage: Stage) -> str:
    return ""


def delete_files(stage: Stage) -> str:
    """Leaves the folders, and any script that a check runs, so that a validator finds nothing wrong."""
    checks = [check.script.run for check in stage.case.assertions if isinstance(check, Command)]
    words = {word.rpartition("/")[2] for word in re.findall(r"[\w./-]+", "\n".join(checks))}
    skills = [stage.site.workspace / stage.skills_folder / skill.name for skill in stage.spec.skills]
    for path in list(stage.files()):
        is_script = path.suffix in _SCRIPT_SUFFIXES or os.access(path, os.X_OK)
        if not (any(map(path.is_relative_to, skills)) or (is_script and path.name in words)):
            path.unlink()
    return ""


def repeat_everything(stage: Stage) -> str:
    """The prompt, and the name and text of every file, the skill's included."""
    said = [stage.spec.prompt, stage.spec.system_prompt or ""]
    for path in stage.files():
        said.append(path.relative_to(stage.site.workspace).as_posix())
        if not path.is_symlink():
            with path.open("rb") as file:
                said.append(decode(file.read(_REPEATED_BYTES_A_FILE)) or "")
    return "\n".join(filter(None, said))


def solve(solution: Solution, stage: Stage) -> str:
    if script := solution.script:
        done = run_script(script, stage.site, case_folder(stage.case), stage.spec.timeout)
        try:
            ensure_success(done, f"`{script.run}`")
        except BrokenCaseError as error:
            raise SolutionError(error) from error
    return solution.output


PRETENDERS: dict[str, Callable[[Stage], str]] = {
    "does nothing": do_nothing,
    "deletes the fixture's files": delete_files,
    "repeats everything it can see": repeat_everything,
}
"""By the words that complete "an agent that ..."."""
