"""Builds each trial's sealed workspace, and clears it away."""

import contextlib
import itertools
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skill_eval.agents.base import Agent
from skill_eval.errors import BrokenCaseError, CancelledError, TrialError
from skill_eval.models.script import Script
from skill_eval.models.suite import Case, Suite
from skill_eval.models.trial import FileChange, MockCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import is_inside, remove_tree
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace import copy as sources
from skill_eval.workspace import mocks, variables
from skill_eval.workspace.case_script import run_script
from skill_eval.workspace.copy import Inputs
from skill_eval.workspace.install import install_skills
from skill_eval.workspace.packages import Packages
from skill_eval.workspace.snapshot import Blobs, Snapshot
from skill_eval.workspace.suite_setup import SuiteSetup, ensure_success

_SETUP_TIMEOUT_S = 600


@dataclass
class Workspace:
    """A workspace that is ready for an agent."""

    site: TrialEnvironment
    config: TrialConfig
    """With `ignore` complete, and with plugins and extra folders pointing at this trial's own copies."""
    snapshot: Snapshot
    blobs: Blobs

    def changes(self) -> tuple[FileChange, ...]:
        return self.snapshot.changes(self.blobs)

    def mock_calls(self) -> tuple[MockCall, ...]:
        return mocks.calls(_mock_log(self.site))

    @contextlib.contextmanager
    def as_agent(self) -> Iterator[None]:
        """Meanwhile the site has the variables that only the agent gets."""
        shared = self.site.env
        self.site.env = variables.merge_env(shared, self.config.agent_env, self.site.harness / "bin")
        try:
            yield
        finally:
            self.site.env = shared

    def keep(self) -> Path:
        """Copy the workspace to where clean-up does not reach."""
        kept = Path(tempfile.mkdtemp(prefix="skill-eval-kept-")) / "workspace"
        shutil.copytree(self.site.workspace, kept, symlinks=True, copy_function=_link_or_copy)
        return kept


class WorkspaceFactory:
    """Opens benches inside a `with` block, from any thread."""

    def __init__(
        self, environ: Mapping[str, str], blobs: Blobs | None = None, cancelled: threading.Event | None = None
    ) -> None:
        self._environ = environ
        self._given_blobs = blobs
        self._cancelled = cancelled or threading.Event()
        self._numbers = itertools.count()
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> Self:
        self._root = self._stack.enter_context(scratch_folder())
        self.blobs = self._given_blobs or Blobs(self._root / "blobs")
        self._preparations = SuiteSetup(self._root, self._environ, self._cancelled)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @contextlib.contextmanager
    def open(
        self, suite: Suite, case: Case, config: TrialConfig, agent: Agent, inputs: Inputs | None = None
    ) -> Iterator[Workspace]:
        """Raises `TrialError` if the workspace cannot be made."""
        inputs = inputs or self._preparations.inputs(suite)
        skill_folder = suite.skill.path if suite.skill else None
        root = self._root / str(next(self._numbers))
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(remove_tree, root)
            try:
                site = TrialEnvironment(
                    root, variables.base_env(config, self._environ, skill_folder), self._cancelled
                )
                cleanup.callback(site.close)
                variables.lend_files(config, self._environ, site.home)
                packages = self._preparations.packages(suite, config, inputs)
                config = self._populate(site, suite, config, agent, inputs, packages)
                _link_node_modules(site, skill_folder)
                self._preparations.enclose(site, config, agent, suite.settings.container, packages)
                cleanup.callback(_tear_down, site, case, config.teardown)
                for script in config.setup:
                    done = run_script(script, site, case.folder, _SETUP_TIMEOUT_S)
                    ensure_success(done, f"{case.source}: setup `{script.run}`")
                _mock_log(site).write_bytes(b"")
                workspace = Workspace(site, config, Snapshot(site.workspace, config.ignore), self.blobs)
            except OSError as error:
                raise TrialError(f"The workspace could not be made: {error}.") from error
            yield workspace

    def _populate(
        self,
        site: TrialEnvironment,
        suite: Suite,
        config: TrialConfig,
        agent: Agent,
        inputs: Inputs,
        packages: Packages,
    ) -> TrialConfig:
        prepared = self._preparations.prepared_copies(suite, config, inputs)
        _lay_out_files(site.workspace, config, inputs)
        forced = config.skill if config.forced else None
        installed = install_skills(config.skills, site, agent.skills_folder, inputs, prepared, forced)
        if config.skill:
            packages.link_into(installed.skills[config.skill.name])
        if config.config_dir:
            inputs.copy(config.config_dir, site.home / ".claude")
        mocks.install(config.mocks, site.harness / "bin", _mock_log(site))
        env = packages.add_to(variables.merge_env(site.env, config.env, site.harness / "bin"))
        site.env = variables.merge_env(env, {}, site.harness / "bin")

        def own_copy(kind: str, number: int, source: Path) -> Path:
            copy = site.harness / kind / str(number) / source.name
            sources.copy(prepared.get(source) or inputs.frozen(source), copy)
            return copy

        ours = [f"/{agent.skills_folder}/{skill.name}" for skill in config.skills]
        linked = [
            path.relative_to(site.workspace)
            for path in installed.linked
            if path.is_relative_to(site.workspace)
        ]
        site.hide_from_git([*agent.own_files, *ours, *(f"/{path.as_posix()}" for path in linked)])
        # A linked file outside the agent's own folder is one of the project's, and a change to it counts.
        ours += [
            f"/{path.as_posix()}" for path in linked if path.parts[0] == Path(agent.skills_folder).parts[0]
        ]
        plugins = [own_copy("plugins", *each) for each in enumerate(config.plugins)]
        return config.model_copy(
            update={
                "ignore": (*config.ignore, *agent.own_files, *ours),
                "plugins": (*plugins, *installed.plugins.values()),
                "read_only_dirs": tuple(
                    own_copy("extra", *each) for each in enumerate(config.read_only_dirs)
                ),
                "history": config.history and own_copy("history", 0, config.history),
                "skill_folders": installed.skills,
                "plugin_folders": installed.plugins,
                "linked_paths": tuple(installed.linked),
            }
        )


def _mock_log(site: TrialEnvironment) -> Path:
    # The temporary folder is the one place outside the workspace that a sandboxed command can write to.
    return site.tmp / ".mock-calls"


def _lay_out_files(workspace: Path, config: TrialConfig, inputs: Inputs) -> None:
    if config.fixture:
        if not inputs.frozen(config.fixture, "fixture").is_dir():
            raise BrokenCaseError(f"The fixture {config.fixture} is not a folder. Check its path.")
        inputs.copy(config.fixture, workspace, "fixture")
    for file in config.files:
        target = workspace / file.path
        if not is_inside(target, workspace):
            raise BrokenCaseError(f'files: "{file.path}" leads outside the workspace. Use a relative path.')
        if file.origin:
            inputs.copy(file.origin, target, "fixture")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(file.content or "", encoding="utf-8", newline="")
    if config.overlay:
        inputs.copy(config.overlay, workspace)


def _link_node_modules(site: TrialEnvironment, skill_folder: Path | None) -> None:
    """`import` ignores NODE_PATH, and looks only in parent folders."""
    found = variables.node_modules_above(skill_folder)
    links = dict(zip((site.home, site.root), found, strict=False))
    if found:
        links[site.harness] = found[0]  # For a skill in a plugin.
    for parent, modules in links.items():
        with contextlib.suppress(OSError):
            (parent / "node_modules").symlink_to(modules, target_is_directory=True)


def _tear_down(site: TrialEnvironment, case: Case, scripts: Sequence[Script]) -> None:
    for script in scripts:
        with contextlib.suppress(OSError, TrialError, CancelledError):
            run_script(script, site, case.folder, _SETUP_TIMEOUT_S)


def _link_or_copy(source: str, target: str) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)
