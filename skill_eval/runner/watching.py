"""`run --watch`: a run after each edit. Each is of all the chosen cases, and reuses what the edit left alone."""

import contextlib
import functools
import importlib
import os
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval import loading
from skill_eval.errors import (
    EXIT_CODES,
    EXIT_INTERRUPTED,
    InputError,
    MissingCredentialsError,
    SkillEvalError,
)
from skill_eval.judge import background
from skill_eval.models.suite import Catalog
from skill_eval.models.trial import Trial
from skill_eval.reports.watch import WatchDisplay
from skill_eval.runner import execution
from skill_eval.runner.output import RunOutput
from skill_eval.runner.plan import Plan
from skill_eval.runner.scheduler import interruptible
from skill_eval.runner.series import RunSeries
from skill_eval.runner.store import Store
from skill_eval.runner.watched_files import WatchedFiles
from skill_eval.settings import REPORTERS, Settings
from skill_eval.system.file_watcher import FileWatcher
from skill_eval.system.scratch import scratch_folder

_MOST_RUNS_WITHOUT_AN_AUTHOR = 3
"""In a row, counted from an edit that is surely a person's: of a skill or a case, or made between two runs."""


class _NothingChangedError(Exception):
    pass


def watch(
    paths: Sequence[Path],
    flags: Settings,
    environ: Mapping[str, str],
    display: WatchDisplay,
    notes: Sequence[str] = (),
) -> int:
    """Goes on until Ctrl-C or `--max-cost`, and gives the exit code. Raises for what no edit can fix."""
    stopped = threading.Event()
    with interruptible(stopped), scratch_folder() as scratch, contextlib.closing(FileWatcher()) as watcher:
        series = _Watch(paths, flags, environ, display, notes, watcher, scratch)
        try:
            exit_code = series.run_until(stopped)
        except KeyboardInterrupt:
            exit_code = EXIT_INTERRUPTED
        display.stop(series.spent_usd, over_budget=exit_code != EXIT_INTERRUPTED)
        return exit_code


class _Watch(RunSeries):
    def __init__(
        self,
        paths: Sequence[Path],
        flags: Settings,
        environ: Mapping[str, str],
        display: WatchDisplay,
        notes: Sequence[str],
        watcher: FileWatcher,
        scratch: Path,
    ) -> None:
        super().__init__(private_cache=scratch)
        self._paths = paths
        self._flags = flags
        self._environ = environ
        self._display = display
        self._notes = notes
        self._watcher = watcher
        self._files = WatchedFiles(paths)
        self._edits: set[Path] = set()
        self._plan: Plan | None = None
        self._done: object = None
        """What the last run that was shown was made of."""
        self._publishing_at = self._ended_at = 0.0
        self._runs_without_an_author = 0
        self._authored: set[Path] = set()
        self._written_by_runs: set[Path] = set()

    def run_until(self, stopped: threading.Event) -> int:
        self._watcher.add(self._files.roots)
        is_first = True
        while not stopped.is_set():
            output = self._run(is_first=is_first)
            is_first = False
            if output and output.results.interrupted:
                break
            if output and any(trial.fault and trial.fault.over_budget for trial in self.trials):
                return EXIT_CODES["inconclusive"]
            if output:
                self._display.wait()
            self._edits = set()
            while not (self._edits or stopped.is_set()):
                self._edits = self._take_edits()
            self._wait_for_folder(stopped)
        return EXIT_INTERRUPTED

    def _wait_for_folder(self, stopped: threading.Event) -> None:
        """`label` saves its file, which is an edit, while it still holds the folder."""
        while self._plan and Store(self._plan.settings.out).is_in_use() and not stopped.wait(0.2):
            self._display.wait_for_folder(self._plan.settings.out)

    def _run(self, *, is_first: bool) -> RunOutput | None:
        catalog = loading.load(self._paths, self._flags, self._environ)
        self._files.add_catalog(catalog)
        self._watcher.add(self._files.roots)
        spent_before = self.spent_usd
        try:
            _refuse_dry_run(catalog)
            with self._display.progress() as progress:
                output = execution.run(
                    catalog, self._flags, self._environ, progress, notes=self._notes, series=self
                )
        except _NothingChangedError:
            self._display.nothing_affected(list(filter(self._files.is_input, self._edits_to_name())))
            return None
        except SkillEvalError as error:
            if is_first and not self._may_be_fixed_by_an_edit(error, catalog):
                raise
            self._done = None
            self._display.refuse(error)
            return None
        assert self._plan
        self._ended_at = time.time()
        self._runs_without_an_author += 1
        self._done = _describe(self._plan)
        limit_usd = self._plan.settings.max_cost
        self._display.show(output.results, output.out, output.messages)
        self._display.account(self.spent_usd - spent_before, self.spent_usd, limit_usd)
        if not output.results.interrupted:
            # If all was reused, the judge's SDK has yet to be imported, which would slow the first edit.
            for settings in self._plan.judge_settings:
                background.start(functools.partial(importlib.import_module, settings.judge_provider))
        return output

    def _may_be_fixed_by_an_edit(self, error: SkillEvalError, catalog: Catalog) -> bool:
        if isinstance(error, MissingCredentialsError) or not all(map(os.path.exists, self._paths)):
            return False
        return bool(catalog.errors() or (isinstance(error, InputError) and error.problems))

    def accept(self, plan: Plan, scratch: Path) -> None:
        self._files.add_plan(plan, scratch)
        self._watcher.add(self._files.roots)
        if _describe(plan) == self._done:
            # Saving a skill or a case unchanged is the way to ask for another try of what broke.
            saved = [path for path in self._edits if _written_at(path) > self._ended_at]
            if not (any(map(self._files.is_definition, saved)) and any(trial.fault for trial in self.trials)):
                raise _NothingChangedError
            self.trials = [trial for trial in self.trials if not trial.fault]
        self._plan = plan
        self._display.start(self._edits_to_name())

    def _edits_to_name(self) -> list[Path]:
        """A program that saves through a temporary file, as `sed -i` does, has removed that by now."""
        lasting = [path for path in self._edits if os.path.lexists(path) or self._files.is_definition(path)]
        return sorted(lasting or self._edits)

    def finish(self, trials: Sequence[Trial]) -> None:
        super().finish(trials)
        self._publishing_at = time.time()

    def _take_edits(self) -> set[Path]:
        """A script or a reporter may write beside the evals, which must not set off one paid run after another."""
        edits = set(filter(self._files.is_edit, self._watcher.take_changes()))
        self._authored.update(path for path in edits if _written_at(path) > self._ended_at)
        if any(path in self._authored or self._files.is_definition(path) for path in edits):
            self._runs_without_an_author = 0
            return edits
        if self._has_a_reporter():
            edits = {path for path in edits if _written_at(path) < self._publishing_at}
        if not edits:
            return edits
        if edits <= self._written_by_runs or self._runs_without_an_author >= _MOST_RUNS_WITHOUT_AN_AUTHOR:
            self._written_by_runs |= edits
            self._display.pass_over(sorted(edits))
            return set()
        return edits

    def _has_a_reporter(self) -> bool:
        suites = self._plan.suites if self._plan else []
        return any(name not in REPORTERS.built_in for suite in suites for name in suite.settings.export)


def _written_at(path: Path) -> float:
    """For a file that is gone, when its folder last changed."""
    for each in (path, *path.parents):
        with contextlib.suppress(OSError):
            return max(each.lstat().st_mtime, each.lstat().st_ctime)
    return 0


def _refuse_dry_run(catalog: Catalog) -> None:
    if catalog.flags.dry_run or any(suite.settings.dry_run for suite in catalog.suites):
        raise InputError("--watch runs the evals, and dry-run says not to. Leave out one of them.")


def _describe(plan: Plan) -> object:
    """Equal for two plans that would give the same results, once all is reused."""
    suites = [
        (suite.name, suite.settings, suite.labels, suite.skipped, [case.name for case in suite.cases])
        for suite in plan.run.suites
    ]
    return plan.run.fingerprint, [planned.key for planned in plan.trials], suites, plan.run.untested
