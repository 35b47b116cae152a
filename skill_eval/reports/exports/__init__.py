"""What `--export` asks for: the built-in files beside the evals, and reporters from plugins."""

import inspect
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from skill_eval import logs
from skill_eval.errors import InputError, SkillEvalError
from skill_eval.models.results import Results
from skill_eval.models.run import Run, SuiteRecord
from skill_eval.models.trial import ReadBlob, Trial
from skill_eval.reports.exports.paths import file_names, refuse_links
from skill_eval.settings import REPORTERS, check_export_name

Reporter = Callable[[Results, Path], object]
"""A plugin. It is called once for a run, with the results and the `--out` folder."""

_logger = logging.getLogger(__name__)


def check_exports(run: Run) -> Iterator[str]:
    """Yield each reason why the exports that a planned run asks for could not be written."""
    for suite in run.suites:
        for name in suite.settings.export:
            try:
                if name in REPORTERS.built_in:
                    REPORTERS[name].check(suite, _own_folder(suite, run))
                else:
                    _load_reporter(name)
            except (OSError, SkillEvalError) as error:
                yield str(error)


def write_exports(run: Run, results: Results, trials: Sequence[Trial], read_blob: ReadBlob) -> Iterator[str]:
    """Write the built-in exports that each suite asks for, and yield a message about each."""
    for suite, result in zip(run.suites, results.suites, strict=True):
        for name in suite.settings.export:
            if name not in REPORTERS.built_in:
                continue
            try:
                folder = _own_folder(suite, run)
                paths = REPORTERS[name].write(suite, result, results, trials, read_blob, folder)
                yield f"Exported {name}: {len(paths)} files under {folder or suite.root}"
            except (OSError, SkillEvalError) as error:
                yield f"warning: {name} could not be exported: {error}"


def call_reporters(run: Run, results: Results, out: Path) -> Iterator[str]:
    """Call each plugin that any suite asks for, and yield a message about each."""
    names = dict.fromkeys(name for suite in run.suites for name in suite.settings.export)
    for name in names:
        if name in REPORTERS.built_in:
            continue
        _logger.debug("calling the reporter %s", name)
        try:
            # It gets a copy, and may not end the process, so that it cannot change the verdict.
            _load_reporter(name)(results.model_copy(deep=True), out)
        except (Exception, SystemExit) as error:
            yield (
                f'warning: the reporter "{name}" failed ({logs.describe_error(error)}). The verdict stands, '
                f"and the results are in {out}. {logs.save_traceback(error)}"
            )
        else:
            yield f"Exported {name}"


def _load_reporter(name: str) -> Reporter:
    try:
        check_export_name(name)
    except ValueError as error:
        raise InputError(f"--export: {error}.") from None
    reporter: Reporter = REPORTERS[name]
    if not _is_reporter(reporter):
        raise InputError(
            f'The reporter "{name}" is not a plain function of (results, out). Fix or uninstall its plugin.'
        )
    return reporter


def _is_reporter(plugin: Reporter) -> bool:
    # Calling one of these would succeed and run none of its code.
    deferred = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(is_deferred(plugin) for is_deferred in deferred):
        return False
    try:
        inspect.signature(plugin).bind("results", "out")
    except TypeError:
        return False
    except ValueError:
        pass  # A compiled function may have no signature to read.
    return True


def _own_folder(suite: SuiteRecord, run: Run) -> Path | None:
    """A folder for a suite that shares its root, where it would otherwise replace the others' files."""
    sharing = [each.name for each in run.suites if each.root == suite.root]
    if len(sharing) == 1:
        return None
    folder = suite.root / "results" / file_names(sharing)[suite.name]
    refuse_links([folder.parent, folder])
    return folder
