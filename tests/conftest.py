import contextlib
import gc
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from skill_eval.testing import ScriptedModel
from tests.support import ROOT, need

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=15)

NO_SKIPS = bool(os.environ.get("SKILL_EVAL_NO_SKIPS"))
NPM_AGENTS = ROOT / ".tools" / "npm"
SYSTEM_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def pytest_configure(config):
    gc.set_threshold(250_000)  # As the program does. Collecting the tests makes many objects and no garbage.
    settings.load_profile("quick" if config.getoption("quick") else "seeded")


def pytest_collection_finish():
    gc.freeze()  # pytest collects garbage several times as it ends, and need not look at all that is imported.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if NO_SKIPS and report.skipped:
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def sealed_environment(monkeypatch, tmp_path_factory):
    """Each test starts from nothing, so no credential or model address of the machine can reach it."""
    base = tmp_path_factory.getbasetemp()  # Made now, or it would land in the folder that this test removes.
    # Outside pytest's own folder, whose long names would pass the limit on a socket's path.
    root = Path(tempfile.mkdtemp(prefix="se-"))
    for folder in ("home", "tmp"):
        (root / folder).mkdir()
    for name in list(os.environ):
        if name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    for name, value in {
        "PATH": SYSTEM_PATH,
        "HOME": root / "home",
        "TMPDIR": root / "tmp",
        "LANG": "C.UTF-8",
    }.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(tempfile, "tempdir", None)
    yield
    shutil.rmtree(root, ignore_errors=True)
    # pytest leaves a link for each test, and discovery would look at them all.
    for link in base.glob("*current"):
        link.unlink()


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def serve(monkeypatch):
    """`serve(script)` starts a scripted model and points the environment at it."""
    with contextlib.ExitStack() as stack:

        def start(script):
            model = stack.enter_context(ScriptedModel(script))
            for name, value in model.environ.items():
                monkeypatch.setenv(name, value)
            return model

        yield start


@pytest.fixture
def npm_agents(monkeypatch):
    """Puts the project's own Copilot and OpenCode first on PATH, so that no other copy is ever run."""
    need("rg")
    folder = Path(tempfile.mkdtemp())
    for name in ("copilot", "opencode"):
        program = NPM_AGENTS / "node_modules" / ".bin" / name
        if not program.exists():
            pytest.skip(f"{name} is not installed: `make agents` installs it")
        (folder / name).symlink_to(program)
    monkeypatch.setenv("PATH", os.pathsep.join([str(folder), os.environ["PATH"]]))
    monkeypatch.setenv("COPILOT_PKG_CACHE_HOME", str(NPM_AGENTS / "cache"))


@pytest.fixture
def cli(here):
    """`cli("run", "guide")` runs the program as a user would. `skill_eval.run` in-process is quicker."""

    def run(*arguments, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "skill_eval", *map(str, arguments)],
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            stdin=subprocess.DEVNULL,
            timeout=240,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run
