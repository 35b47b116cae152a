"""Work that trials share, done once by the first that needs it: private paths, `prepare` and container images."""

import contextlib
import itertools
import shutil
import threading
from collections.abc import Callable, Hashable, Mapping
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from skill_eval.agents.base import Agent
from skill_eval.domain.spec import AttemptSpec
from skill_eval.domain.suite import Suite
from skill_eval.errors import BrokenCaseError
from skill_eval.running import sources
from skill_eval.system import environment
from skill_eval.system.files import remove_tree
from skill_eval.system.site import Completed, Site

T = TypeVar("T")

_PREPARE_TIMEOUT_S = 1800


def ensure_success(done: Completed, what: str) -> None:
    if done.exit_code != 0:
        ending = "ran out of time" if done.exit_code is None else f"exited with {done.exit_code}"
        said = (done.stderr.strip() or done.stdout.strip())[-600:]
        raise BrokenCaseError(f"{what} {ending}" + (f": {said}" if said else ". Run it by hand to see why."))


class Preparations:
    def __init__(self, root: Path, environ: Mapping[str, str], cancelled: threading.Event) -> None:
        self._root = root
        self._environ = environ
        self._cancelled = cancelled
        self._numbers = itertools.count()
        self._done: dict[Hashable, Future[Any]] = {}

    def private_paths(self, suite: Suite) -> frozenset[Path]:
        """They grow with the number of cases, so working them out for each trial would be quadratic."""
        return self._once(("private", suite.name), partial(sources.private_paths, suite))

    def of(self, suite: Suite, spec: AttemptSpec) -> dict[Path, Path]:
        """The prepared copy of each folder under test. Every variant waits for the suite's own."""
        if not (command := spec.prepare):
            return {}
        tested = [skill.path for skill in (suite.skill, spec.skill) if skill and skill.path] + list(
            spec.plugins
        )
        return {
            folder: self._once((suite.name, folder), partial(self._prepare, command, folder, suite))
            for folder in tested or [suite.root]
        }

    def enclose(self, site: Site, spec: AttemptSpec, agent: Agent, choice: str) -> None:
        if spec.container:
            from skill_eval.running.container import find_engine

            engine = self._once(choice, lambda: find_engine(choice, self._environ))
            mounts = [*_needed_by(agent), *(spec.program.sources if spec.program else ())]
            site.enclosure = engine.enclose(site, engine.build(spec.container), mounts)

    def _once(self, key: Hashable, work: Callable[[], T]) -> T:
        mine: Future[T] = Future()
        future: Future[T] = self._done.setdefault(key, mine)
        if future is mine:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
        return future.result()

    def _prepare(self, command: str, folder: Path, suite: Suite) -> Path:
        """In a copy, so the source stays as it is, and with the user's own home, so that installers work."""
        env = environment.without_model_credentials(self._environ)
        with contextlib.closing(Site(self._root / f"p{next(self._numbers)}", env, self._cancelled)) as site:
            copy = site.workspace / folder.name
            sources.copy(folder, copy)
            if (folder / "evals").is_dir():
                shutil.copytree(folder / "evals", copy / "evals", symlinks=True)
            home = environment.pick(self._environ, "HOME USERPROFILE")
            done = site.run(command, timeout_s=_PREPARE_TIMEOUT_S, env=home, cwd=copy)
        ensure_success(done, f"{suite.name}: prepare `{command}`")
        for path in self.private_paths(suite):
            if path != folder.resolve() and path.is_relative_to(folder.resolve()):
                _remove(copy / path.relative_to(folder.resolve()))
        return copy


def _needed_by(agent: Agent) -> list[Path]:
    """Its program, and for one that lies in a package's `bin`, the helpers around it."""
    program = agent.program()
    if program and any(program.parent.parent.glob("*-package.json")):
        return [program.parent.parent]
    return [program] if program else []


def _remove(path: Path) -> None:
    if path.is_dir():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)
