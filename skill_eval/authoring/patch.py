"""A change to one file: as a patch for `git apply`, or made in place."""

import difflib
import re
import stat
from pathlib import Path

from skill_eval.errors import SkillEvalError
from skill_eval.models.document import shown
from skill_eval.system import git
from skill_eval.system.files import write_atomically

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
"""As git counts them. `str.splitlines` also breaks at a form feed or a lone carriage return."""


def patch_folder(file: Path) -> Path:
    """Where to run `git apply`: in the file's repository, or else here or beside the file."""
    real, here = file.resolve(), Path.cwd().resolve()
    root = git.repository_root(real.parent)
    if root:
        return root.resolve()
    return here if real.is_relative_to(here) else real.parent


def make_patch(file: Path, before: str, after: str) -> str:
    """It names the file that a link leads to, since git applies nothing through a link."""
    name = file.resolve().relative_to(patch_folder(file)).as_posix()
    old, new = _quote(f"a/{name}"), _quote(f"b/{name}")
    patch = f"diff --git {old} {new}\n"
    for line in difflib.unified_diff(_LINE.findall(before), _LINE.findall(after), old, new):
        patch += line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
    return patch


def _quote(name: str) -> str:
    if re.fullmatch(r"[\w./-]+", name):
        return name
    escaped = re.sub(r'["\\\x00-\x1f]', lambda found: f"\\{ord(found[0]):03o}", name)
    return f'"{escaped}"'


def replace_text(file: Path, before: str, after: str) -> None:
    """Keeps the file's mode, and any link to it. Raises `SkillEvalError` if it no longer holds `before`."""
    real = file.resolve()
    try:
        if real.read_bytes() != before.encode():
            raise SkillEvalError(f"{shown(file)} was edited during the search, so it is left as it is.")
        mode = stat.S_IMODE(real.stat().st_mode)
        write_atomically(real, after)
        real.chmod(mode)
    except OSError as error:
        raise SkillEvalError(f"{shown(file)} could not be changed: {error.strerror}.") from error
