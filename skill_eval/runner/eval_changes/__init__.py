"""What a change did to the evals. The base's are exported and loaded, and nothing in them is run."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from skill_eval import loading
from skill_eval.errors import InputError
from skill_eval.models.eval_changes import EvalChanges
from skill_eval.models.run import Run
from skill_eval.models.suite import Catalog
from skill_eval.runner.eval_changes.trees import Trees
from skill_eval.settings import Settings
from skill_eval.system import git
from skill_eval.system.scratch import scratch_folder

_logger = logging.getLogger(__name__)

_NOT_FOR_LOADING = {
    *("case", "tag", "shard", "dry_run", "skip_invalid", "base_ref"),
    *("pass_threshold", "gate", "min_lift", "fail_on_weakened_evals"),
}
"""As flags, these would hide what the settings files say."""


def find_eval_changes(catalog: Catalog, flags: Settings, environ: Mapping[str, str]) -> EvalChanges | None:
    """Against the `base-ref` of the flags, or else of the first suite that has one. None without one."""
    refs = [flags.base_ref, *(suite.settings.base_ref for suite in catalog.suites)]
    ref = next(filter(None, refs), None)
    changes = compare_evals(catalog.paths, ref, flags, environ) if ref else None
    if changes is None and flags.fail_on_weakened_evals:
        fix = "Give the paths of evals in a git repository." if ref else "Give --base-ref too."
        raise InputError(f"--fail-on-weakened-evals: there are no earlier evals to compare with. {fix}")
    return changes


def with_current_eval_changes(run: Run, environ: Mapping[str, str]) -> Run:
    """For `regrade`, which grades by today's evals. Away from its repository, a run keeps what it has."""
    stored = run.eval_changes
    if stored is None or stored.commit is None or not all(path.exists() for path in run.paths):
        return run
    of_workflow = tuple(change for change in stored.changes if change.part == "workflow")
    flags = run.flags
    if any(change.protected for change in of_workflow):
        flags = Settings(fail_on_weakened_evals=True).over(flags)
    try:
        found = compare_evals(run.paths, stored.commit, flags, environ)
    except InputError:
        return run
    if found is None or found.commit != stored.commit:
        return run
    # The attempts were made with the skills of that time, so what is stored about those still holds.
    return run.model_copy(
        update={"eval_changes": stored.model_copy(update={"changes": of_workflow + found.changes})}
    )


def compare_evals(
    paths: Sequence[Path], ref: str, flags: Settings, environ: Mapping[str, str]
) -> EvalChanges | None:
    """Of all the evals under `paths`, since the merge base with `ref`. None if no path is in a repository."""
    by_repository: dict[Path, list[Path]] = {}
    for path in paths:
        if top := git.repository_root(path):
            by_repository.setdefault(top, []).append(path)
    if not by_repository:
        return None
    try:
        first, *others = (_compare(top, inside, ref, flags, environ) for top, inside in by_repository.items())
    except OSError as error:
        raise InputError(
            f"The evals could not be compared with {ref}: {error}. Fix that, and run again."
        ) from error
    for other in others:
        lists = {name: value + getattr(other, name) for name, value in first if isinstance(value, tuple)}
        first = first.model_copy(update=lists)
    return first


def _compare(
    top: Path, paths: Sequence[Path], ref: str, flags: Settings, environ: Mapping[str, str]
) -> EvalChanges:
    from skill_eval.runner.eval_changes.catalogs import CatalogComparison

    commit = git.merge_base(top, ref)
    if not git.changed_since(top, commit):
        return EvalChanges(base_ref=ref, commit=commit)
    given = {name: value for name, value in flags.given().items() if name not in _NOT_FOR_LOADING}
    shared = Settings.model_construct(**given)
    with scratch_folder() as scratch:
        trees = Trees(top, commit, scratch)
        base = loading.load(list(filter(None, map(trees.path_at_base, paths))), shared, environ)
        # Loaded again, since the run's own catalog may hold only the selected cases or the changed skills.
        today = loading.load(paths, shared, environ)
        own = tuple(suite for suite in today.suites if git.repository_root(suite.root) == top)
        comparison = CatalogComparison(base, today.model_copy(update={"suites": own}), flags, trees)
        changes = comparison.list_changes()
        _logger.debug("%d changes to the evals in %s since %s", len(changes), top, commit)
        return EvalChanges(
            base_ref=ref,
            commit=commit,
            changes=tuple(changes),
            changed_skills=tuple(comparison.changed_skills()),
            changed_descriptions=tuple(comparison.changed_descriptions()),
            changed_without_evals=tuple(comparison.changed_without_evals()),
        )
