"""Builds each trial's sealed workspace, and removes it afterwards."""

import contextlib
import itertools
import logging
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skill_eval.agents.base import Agent
from skill_eval.errors import BrokenCaseError, CancelledError, TrialError
from skill_eval.models.case import Case
from skill_eval.models.script import Script
from skill_eval.models.suite import Suite
from skill_eval.models.trial import FileChange, MockCall
from skill_eval.models.trial_config import TrialConfig
from skill_eval.system.files import is_inside, remove_tree
from skill_eval.system.scratch import scratch_folder
from skill_eval.system.trial_environment import TrialEnvironment
from skill_eval.workspace import copy, mocks, variables
from skill_eval.workspace.case_script import run_script
from skill_eval.workspace.copy import InputCopies
from skill_eval.workspace.input_files import InputFiles
from skill_eval.workspace.install import Installation, install_skills
from skill_eval.workspace.packages import Packages
from skill_eval.workspace.snapshot import CACHES, Blobs, Snapshot
from skill_eval.workspace.suite_setup import SuiteSetup, ensure_success
from skill_eval.workspace.withheld_files import WithheldFiles

_logger = logging.getLogger(__name__)

_SETUP_TIMEOUT_S = 600


@dataclass
class Workspace:
    """A workspace that is ready for an agent."""

    trial_env: TrialEnvironment
    config: TrialConfig
    """With `ignore` complete, and with plugins and extra folders pointing at this trial's own copies."""
    snapshot: Snapshot
    input_files: InputFiles
    blobs: Blobs

    def changes(self) -> tuple[FileChange, ...]:
        return self.snapshot.changes(self.blobs)

    def mock_calls(self) -> tuple[MockCall, ...]:
        return mocks.calls(_mock_log(self.trial_env))

    @contextlib.contextmanager
    def as_agent(self) -> Iterator[None]:
        """Inside the block, the environment has the variables that only the agent gets."""
        shared = self.trial_env.env
        self.trial_env.env = variables.merge_env(
            shared, self.config.agent_env, self.trial_env.harness / "bin"
        )
        try:
            yield
        finally:
            self.trial_env.env = shared

    def keep(self) -> Path:
        """Copy the workspace to where clean-up does not reach."""
        kept = Path(tempfile.mkdtemp(prefix="skill-eval-kept-")) / "workspace"
        shutil.copytree(self.trial_env.workspace, kept, symlinks=True, copy_function=_link_or_copy)
        return kept


class WorkspaceFactory:
    """Opens workspaces inside a `with` block, from any thread."""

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
        self._suite_setup = SuiteSetup(self._root, self._environ, self._cancelled)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    @contextlib.contextmanager
    def open(
        self, suite: Suite, case: Case, config: TrialConfig, agent: Agent, inputs: InputCopies | None = None
    ) -> Iterator[Workspace]:
        """Raises `TrialError` if the workspace cannot be made."""
        inputs = inputs or self._suite_setup.inputs(suite)
        skill_folder = suite.skill.path if suite.skill else None
        root = self._root / str(next(self._numbers))
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(remove_tree, root)
            try:
                trial_env = TrialEnvironment(
                    root, variables.base_env(config, self._environ, skill_folder), self._cancelled
                )
                cleanup.callback(trial_env.close)
                variables.copy_tool_logins(config, self._environ, trial_env.home)
                packages = self._suite_setup.packages(suite, config, inputs)
                stated_ignore = config.ignore
                config = self._populate(trial_env, suite, config, agent, inputs, packages)
                _link_node_modules(trial_env, skill_folder)
                self._suite_setup.start_container(
                    trial_env, config, agent, suite.settings.container, packages
                )
                cleanup.callback(_tear_down, trial_env, case, config.teardown)
                for script in config.setup:
                    done = run_script(script, trial_env, case.folder, _SETUP_TIMEOUT_S)
                    _logger.debug("%s: setup `%s` exited with %s", root, script.run, done.exit_code)
                    ensure_success(done, f"{case.source}: setup `{script.run}`")
                _mock_log(trial_env).write_bytes(b"")  # Calls made by setup are not the agent's.
                withheld = WithheldFiles(suite, config, trial_env.workspace, inputs)
                snapshot = Snapshot(trial_env.workspace, config.ignore, withheld.includes)
                # A file whose changes the case ignores is an input all the same.
                no_inputs = (*CACHES, *config.ignore[len(stated_ignore) :])
                input_files = InputFiles(trial_env.workspace, no_inputs, case, withheld)
                workspace = Workspace(trial_env, config, snapshot, input_files, self.blobs)
            except OSError as error:
                raise TrialError(f"The workspace could not be made: {error}.") from error
            yield workspace

    def _populate(
        self,
        trial_env: TrialEnvironment,
        suite: Suite,
        config: TrialConfig,
        agent: Agent,
        inputs: InputCopies,
        packages: Packages,
    ) -> TrialConfig:
        prepared = self._suite_setup.prepared_copies(suite, config, inputs)
        _copy_case_files(trial_env.workspace, config, inputs)
        forced = config.skill if config.forced else None
        installed = install_skills(config.skills, trial_env, agent.skills_folder, inputs, prepared, forced)
        if config.skill:
            packages.link_into(installed.skills[config.skill.name])
        if config.config_dir:
            inputs.copy(config.config_dir, trial_env.home / ".claude")
        mocks.install(config.mocks, trial_env.harness / "bin", _mock_log(trial_env))
        # Merged twice, so that the mocks come before the packages' programs on PATH.
        env = packages.add_to(variables.merge_env(trial_env.env, config.env, trial_env.harness / "bin"))
        trial_env.env = variables.merge_env(env, {}, trial_env.harness / "bin")

        def copy_for_trial(kind: str, number: int, source: Path) -> Path:
            target = trial_env.harness / kind / str(number) / source.name
            copy.copy(prepared.get(source) or inputs.copy_of(source), target)
            return target

        _logger.debug("%s: installed skills %s", trial_env.root, list(installed.skills))
        ignored = _ignore_installed_files(trial_env, agent, installed)
        plugins = [copy_for_trial("plugins", *each) for each in enumerate(config.plugins)]
        # A full listing favours the first plugin, which must not be the tested skill's where skills compete.
        names = sorted(installed.plugins) if config.triggers_only else installed.plugins
        plugins += [installed.plugins[name] for name in names]
        return config.model_copy(
            update={
                "ignore": (*config.ignore, *ignored),
                "plugins": tuple(plugins),
                "read_only_dirs": tuple(
                    copy_for_trial("extra", *each) for each in enumerate(config.read_only_dirs)
                ),
                "history": config.history and copy_for_trial("history", 0, config.history),
                "skill_folders": installed.skills,
                "plugin_folders": installed.plugins,
                "linked_paths": tuple(installed.linked),
            }
        )


def _ignore_installed_files(trial_env: TrialEnvironment, agent: Agent, installed: Installation) -> list[str]:
    """Hide from git what the case did not put in the workspace. Returns the patterns that count as no change."""
    ignored = [*agent.own_files, *(f"/{agent.skills_folder}/{name}" for name in installed.skills)]
    hidden = list(ignored)
    agent_folder = trial_env.workspace / Path(agent.skills_folder).parts[0]
    for path in installed.linked:
        if path.is_relative_to(trial_env.workspace):
            pattern = f"/{path.relative_to(trial_env.workspace).as_posix()}"
            hidden.append(pattern)
            # A linked file outside the agent's own folder is one of the project's, and a change to it counts.
            if path.is_relative_to(agent_folder):
                ignored.append(pattern)
    trial_env.hide_from_git(hidden)
    return ignored


def _mock_log(trial_env: TrialEnvironment) -> Path:
    # The temporary folder is the one place outside the workspace that a sandboxed command can write to.
    return trial_env.tmp / ".mock-calls"


def _copy_case_files(workspace: Path, config: TrialConfig, inputs: InputCopies) -> None:
    if config.fixture:
        if not inputs.copy_of(config.fixture, "fixture").is_dir():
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


def _link_node_modules(trial_env: TrialEnvironment, skill_folder: Path | None) -> None:
    """Node's `import` ignores NODE_PATH, and looks only in parent folders."""
    found = variables.node_modules_above(skill_folder)
    links = dict(zip((trial_env.home, trial_env.root), found, strict=False))
    if found:
        links[trial_env.harness] = found[0]  # For a skill in a plugin.
    for parent, modules in links.items():
        with contextlib.suppress(OSError):
            (parent / "node_modules").symlink_to(modules, target_is_directory=True)


def _tear_down(trial_env: TrialEnvironment, case: Case, scripts: Sequence[Script]) -> None:
    """A failure here does not change what the trial showed."""
    for script in scripts:
        with contextlib.suppress(OSError, TrialError, CancelledError):
            run_script(script, trial_env, case.folder, _SETUP_TIMEOUT_S)


def _link_or_copy(source: str, target: str) -> None:
    try:
        Path(target).hardlink_to(source)
    except OSError:
        shutil.copy2(source, target)
