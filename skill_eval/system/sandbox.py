"""Whether this machine can run Claude Code's sandbox, and how to fix it if it cannot."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from skill_eval.system import environment

PACKAGES = {"bwrap": "bubblewrap", "socat": "socat"}
"""Each program that the sandbox needs on Linux, and the package that has it."""
ALLOW_NAMESPACES = ("sysctl", "-w", "kernel.apparmor_restrict_unprivileged_userns=0")
"""Ubuntu 24.04 and later keep user namespaces from ordinary users."""
UNLOAD_PROFILE = ("apparmor_parser", "-R", "/etc/apparmor.d/bwrap-userns-restrict")
"""Ubuntu 25.04 and later also keep them from whatever bubblewrap starts."""

# A socket's path holds 107 bytes, and the run, the trial and Claude Code add about 62 to this folder's.
_LONGEST_TMPDIR = 45
_CONTAINER_MARKERS = (Path("/.dockerenv"), Path("/run/.containerenv"))
# Claude Code makes a second user namespace inside the first, which a machine may refuse on its own.
_PROBE = (
    *("bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--unshare-all"),
    *("bwrap", "--ro-bind", "/", "/", "--unshare-user", "true"),
)


def find_startup_error(environ: Mapping[str, str]) -> str | None:
    """Why the sandbox does not start, with the fix, as a clause for a message. None if it starts."""
    if sys.platform == "darwin":
        return None
    if sys.platform != "linux":
        return "it needs Linux or macOS (on Windows, run skill-eval in WSL 2)"
    if find_missing_packages(environ):
        return "it needs the packages bubblewrap and socat (run `sudo apt-get install bubblewrap socat`)"
    if len(os.fsencode(Path(tempfile.gettempdir()).resolve())) > _LONGEST_TMPDIR:
        return "the path in TMPDIR is too long for its sockets (set TMPDIR to a short one, such as /tmp)"
    probe = subprocess.run(
        _PROBE, env=environment.general(environ), capture_output=True, encoding="utf-8", errors="replace"
    )
    if probe.returncode == 0:
        return None
    return f"bubblewrap does not start: {probe.stderr.strip()} ({_suggest_fix()})"


def find_missing_packages(environ: Mapping[str, str]) -> list[str]:
    path = environment.general(environ)["PATH"]
    return [package for program, package in PACKAGES.items() if not shutil.which(program, path=path)]


def _suggest_fix() -> str:
    if any(marker.exists() for marker in _CONTAINER_MARKERS):
        return "a container needs the option --privileged for it"
    return (
        f"it needs user namespaces: on Ubuntu, run `sudo {' '.join(ALLOW_NAMESPACES)}`, "
        f"and from 25.04 on also `sudo {' '.join(UNLOAD_PROFILE)}`"
    )
