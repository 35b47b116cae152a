"""Work that trials share, done once by the first that needs it: `prepare` and container images."""

import contextlib
import itertools
import logging
import shutil
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from skill_eval.agents.base import Agent
from skill_eval.errors import BrokenCaseError, TrialError
from skill_eval.models.skill import Skill
from skill_eval.models.suite import Suite
from skill_eval.models.trial_config import TrialConfig
from skill_eval.settings import PREPARE_AUTO
from skill_eval.system import environment
from skill_eval.system.files import remove_tree
from skill_eval.system.json_lines import last_words
from skill_eval.system.trial_environment import CommandResult, TrialEnvironment
from skill_eval.workspace import copy
from skill_eval.workspace.copy import InputCopies
from skill_eval.workspace.install import install_skills
from skill_eval.workspace.packages import Packages, install_packages

_logger = logging.getLogger(__name__)

T = TypeVar("T")

_PREPARE_TIMEOUT_S = 1800


def ensure_success(done: CommandResult, what: str) -> None:
    if done.signal:
        raise TrialError(f"{what} was ended by {done.signal}. Check the machine's memory, and run again.")
    if done.exit_code == 0:
        return
    ending = "ran out of time" if done.exit_code is None else f"exited with {done.exit_code}"
    said = done.stderr.strip() or done.stdout.strip()
    if said:
        raise BrokenCaseError(f"{what} {ending}: {last_words(said)}")
    raise BrokenCaseError(f"{what} {ending}. Run it by hand to see why.")


class SuiteSetup:
    def __init__(self, root: Path, environ: Mapping[str, str], cancelled: threading.Event) -> None:
        self._root = root
        self._environ = environ
        self._cancelled = cancelled
        self._numbers = itertools.count()
        self._done: dict[Hashable, Future[Any]] = {}

    def inputs(self, suite: Suite) -> InputCopies:
        """For work that has no plan, and so no copies of the plan's."""
        return self._once(
            ("inputs", suite.name), lambda: InputCopies(copy.private_paths(suite), self._new_folder())
        )

    def prepared_copies(self, suite: Suite, config: TrialConfig, inputs: InputCopies) -> dict[Path, Path]:
        """The prepared copy of each folder under test. Every variant waits for the suite's own."""
        if not (command := config.prepare) or command == PREPARE_AUTO:
            return {}
        tested = [skill.path for skill in (suite.skill, config.skill) if skill and skill.path]
        copies = {}
        for folder in [*tested, *config.plugins] or [suite.root]:
            prepare = partial(self._prepare, command, folder, suite, inputs)
            copies[folder] = self._once((suite.name, folder), prepare)
        return copies

    def packages(self, suite: Suite, config: TrialConfig, inputs: InputCopies) -> Packages:
        skill = config.skill or suite.skill
        if not (skill and config.manifests):
            return Packages()
        return self._once(("packages", suite.name, skill.path), partial(self._install, skill, config, inputs))

    def start_container(
        self, trial_env: TrialEnvironment, config: TrialConfig, agent: Agent, choice: str, packages: Packages
    ) -> None:
        if config.container:
            from skill_eval.workspace.container import find_engine

            engine = self._once(choice, lambda: find_engine(choice, self._environ))
            mounts = [*_agent_mounts(agent), *packages.folders]
            if config.program:
                mounts += config.program.sources
            trial_env.container = engine.start(
                trial_env, engine.build(config.container, trial_env.cancelled), mounts
            )

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        """The first thread does the work. The others wait for it, and get its result or its exception."""
        new: Future[T] = Future()
        future: Future[T] = self._done.setdefault(key, new)
        if future is new:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
        return future.result()

    def _prepare(self, command: str, folder: Path, suite: Suite, inputs: InputCopies) -> Path:
        """In a copy, so that the source stays as it is. The evals are there meanwhile, for a script among them."""
        source = folder.resolve()
        private = {path for path in (source / "evals", *inputs.private) if source in path.parents}
        private -= copy.written_paths(suite)
        with self._installer_env() as trial_env:
            prepared = trial_env.workspace / folder.name
            inputs.copy(folder, prepared)
            for path in private:
                if path.exists() and private.isdisjoint(path.parents):
                    _copy_private(path, prepared / path.relative_to(source))
            done = trial_env.run(command, timeout_s=_PREPARE_TIMEOUT_S, env=self._host_home(), cwd=prepared)
        _logger.debug("%s: prepare `%s` exited with %s", suite.name, command, done.exit_code)
        ensure_success(done, f"{suite.name}: prepare `{command}`")
        for path in private:
            _remove(prepared / path.relative_to(source))
        return prepared

    def _install(self, skill: Skill, config: TrialConfig, inputs: InputCopies) -> Packages:
        with self._installer_env() as trial_env:

            def run(argv: Sequence[str], folder: Path) -> None:
                env = self._host_home() | {"PIP_REQUIRE_VIRTUALENV": "0"}
                done = trial_env.run(argv, timeout_s=_PREPARE_TIMEOUT_S, env=env, cwd=folder)
                ensure_success(
                    done,
                    f"{skill.name}: prepare auto: the installer for {folder.name}",
                )

            # A manifest may name files around it, so the skill is laid out as in a trial.
            whole = skill.model_copy(update={"linked": skill.linked + config.manifests})
            folder = install_skills([whole], trial_env, ".claude/skills", inputs).skills[skill.name]
            search_path = environment.general(self._environ)["PATH"]
            return install_packages(config.manifests, folder, trial_env.root / "python", search_path, run)

    def _installer_env(self) -> contextlib.closing[TrialEnvironment]:
        env = environment.without_model_credentials(self._environ)
        return contextlib.closing(TrialEnvironment(self._new_folder(), env, self._cancelled))

    def _host_home(self) -> dict[str, str]:
        """The user's own, where installers have their settings and caches."""
        return environment.pick(self._environ, "HOME USERPROFILE")

    def _new_folder(self) -> Path:
        return self._root / f"p{next(self._numbers)}"


def _copy_private(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)
    else:
        copy.copy(source, target)


def _agent_mounts(agent: Agent) -> list[Path]:
    """Its program, and for one in a package's `bin`, the helpers around it."""
    program = agent.program()
    if program and any(program.parent.parent.glob("*-package.json")):
        return [program.parent.parent]
    return [program] if program else []


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
