import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from skill_eval.system.trial_environment import TrialEnvironment
from tests.support import need, write

# These let podman work inside a container of its own, as in CI, and keep it out of the user's store.
CONTAINERS_CONF = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "host"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
tmp_dir = "{root}/libpod"
"""
STORAGE_CONF = """
[storage]
driver = "vfs"
graphroot = "{root}/graph"
runroot = "{root}/run"
"""
BASE_PROGRAMS = ("sh", "bash", "cat", "env", "sleep")
AGENT_LIBRARIES = ("librt.so.1", "libpthread.so.0", "libdl.so.2", "libm.so.6")
LIST_PYTHON = """
import __future__, encodings.utf_8, json, os, pathlib, re, sys, typing
print(*(module.__file__ for module in list(sys.modules.values()) if getattr(module, "__file__", None)), sep="\\n")
"""


def _output(*argv):
    return subprocess.run(argv, env={"PATH": os.defpath}, capture_output=True, text=True).stdout


def _base_files():
    """A few programs of this machine, a small Python and their libraries, so that no image has to be pulled."""
    python = os.path.realpath(sys.executable)
    modules = _output(python, "-I", "-S", "-c", LIST_PYTHON).splitlines()
    programs = {f"/bin/{name}": need(name) for name in BASE_PROGRAMS}
    binaries = [*programs.values(), python, *(path for path in modules if path.endswith(".so"))]
    libraries = set(re.findall(r"\s(/\S+) \(", _output(need("ldd"), *binaries)))
    libc = next(Path(path) for path in libraries if "libc.so" in path)
    libraries |= {str(libc.with_name(name)) for name in AGENT_LIBRARIES}
    origins = programs | {path: path for path in (python, *modules, *libraries)}
    files = {os.path.normpath(place): Path(origin).read_bytes() for place, origin in origins.items()}
    return files | {"/bin/python3": f'#!/bin/sh\nexec {python} -S "$@"\n'.encode()}


@pytest.fixture(scope="session")
def podman_store():
    """The variables that point podman at a store of its own, which holds the image `localhost/base`."""
    program = need("podman")
    root = Path(tempfile.mkdtemp(prefix="se-podman-"))
    write(
        root,
        {
            "containers.conf": CONTAINERS_CONF.format(root=root),
            "storage.conf": STORAGE_CONF.format(root=root),
        },
    )
    variables = {
        "CONTAINERS_CONF": f"{root}/containers.conf",
        "CONTAINERS_STORAGE_CONF": f"{root}/storage.conf",
    }
    for place, content in _base_files().items():
        write(root / "base", {place.lstrip("/"): content})
        (root / "base" / place.lstrip("/")).chmod(0o755)
    archive = shutil.make_archive(root / "base", "tar", root / "base")
    env = {"PATH": os.environ["PATH"], "HOME": str(root), **variables}
    subprocess.run([program, "import", archive, "localhost/base"], env=env, check=True, capture_output=True)
    yield variables
    subprocess.run([program, "rmi", "--all", "--force"], env=env, capture_output=True)
    shutil.rmtree(root, ignore_errors=True)


@pytest.fixture
def podman(podman_store, monkeypatch):
    """`podman("ps")` asks the tests' own store, which the environment now points at."""
    for name, value in podman_store.items():
        monkeypatch.setenv(name, value)
    return lambda *arguments: subprocess.run(["podman", *arguments], capture_output=True, text=True).stdout


@pytest.fixture
def trial_env(tmp_path):
    trial_env = TrialEnvironment(tmp_path / "site", {"PATH": os.environ["PATH"]})
    yield trial_env
    trial_env.close()
