"""A run's temporary folder."""

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

import psutil

from skill_eval.system.files import remove_tree

_log = logging.getLogger(__name__)

_OWNER = "owner"


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Removed on the way out. Should the run be killed outright, a later one removes it."""
    # The name is short because sandboxes put sockets under it, whose paths have a low limit.
    root = Path(tempfile.mkdtemp(prefix="skill-eval-")).resolve()
    try:
        (root / _OWNER).write_text(f"{_namespace()}\n{os.getpid()}", encoding="utf-8")
        _remove_abandoned(root.parent)
        yield root
    finally:
        remove_tree(root)


def _namespace() -> str:
    """Containers can share a temporary folder without seeing each other's processes."""
    with contextlib.suppress(OSError):
        return str(Path("/proc/self/ns/pid").readlink())
    return ""


def _remove_abandoned(folder: Path) -> None:
    for owner in folder.glob(f"skill-eval-*/{_OWNER}"):
        with contextlib.suppress(OSError, UnicodeError, psutil.Error):
            found = re.fullmatch(r"(.*)\n(\d+)", owner.read_text(encoding="utf-8"))
            if found and found[1] == _namespace() and not psutil.pid_exists(int(found[2])):
                _log.debug("removing %s, whose run was killed", owner.parent)
                remove_tree(owner.parent)
